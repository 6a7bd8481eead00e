"""The container, byte for byte as spec §3 spells it."""

import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

_hex = bytes.fromhex


class Member(NamedTuple):
    name: str
    data: bytes
    crc: int | None = None  # None for the right one


def container(members: Sequence[Member]) -> bytes:
    body, centrals = bytearray(), bytearray()
    for member in members:
        name, size = member.name.encode(), len(member.data)
        crc = zlib.crc32(member.data) if member.crc is None else member.crc
        shared = _hex("2d00 0008 0000 0000 2100") + struct.pack("<I8sH", crc, b"\xff" * 8, len(name))
        centrals += _hex("504b0102 2d03") + shared + _hex("1c00 0000 0000 0000 0000a481 ffffffff")
        centrals += name + _hex("01001800") + struct.pack("<3Q", size, size, len(body))
        body += _hex("504b0304") + shared + _hex("1400") + name + _hex("01001000") + struct.pack("<2Q", size, size)
        body += member.data
    count = len(members)
    end64 = _hex("504b0606") + struct.pack(
        "<Q4s2I4Q", 44, _hex("2d032d00"), 0, 0, count, count, len(centrals), len(body)
    )
    locator = _hex("504b0607") + struct.pack("<IQI", 0, len(body) + len(centrals), 1)
    return bytes(body + centrals) + end64 + locator + _hex("504b0506 0000 0000 ffff ffff ffffffff ffffffff 0000")
