"""The strict ZIP (spec §3).

Names, sizes and checksums decide every other byte, so the reader writes those bytes again and demands equality.
No two ZIP tools can then see different members.
"""

import hashlib
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from zlib_ng.zlib_ng import crc32

from exhibit_format import limits
from exhibit_format.envelope.ahead import made_ahead
from exhibit_format.errors import Rejected
from exhibit_format.git.objects import CHUNK_BYTES

STATEMENT, BLOBS, ATTESTATIONS = "statement.dsse.json", "blobs/", "attestations/"

_LATER_NAME = re.compile(rb"blobs/[0-9a-f]{64}|attestations/[0-9a-f]{64}\.json")
_LOCAL_MAGIC = b"PK\x03\x04"
_LOCAL_BYTES, _LOCAL_EXTRA_BYTES = 30, 20
_ZIP64_VERSION = 45
_MADE_BY_UNIX = 0x0300
_UTF8_NAMES = 0x0800
_FIRST_DAY = 0x0021  # 1 January 1980, the earliest date that ZIP has
_SEE_ZIP64 = 0xFFFFFFFF  # in place of a size or an offset, which is then in the ZIP64 extra field
_FRESH_COPY = "ask the sender for a fresh copy"
_COPY_AGAIN = "a download or a copy may have stopped early, so get the file again"


class Member(NamedTuple):
    """One file in the container."""

    name: str
    size: int
    crc: int
    header_offset: int

    @property
    def offset(self) -> int:
        """Where the member's data begins."""
        return self.header_offset + _LOCAL_BYTES + len(self.name) + _LOCAL_EXTRA_BYTES


def write_container(file: BinaryIO, contents: Iterable[tuple[str, Iterable[bytes]]]) -> None:
    """Write members in the order given, into an empty file that can seek."""
    members = []
    for name, chunks in contents:
        member = Member(name, 0, 0, file.tell())
        file.write(_local_header(member))
        crc = 0
        for chunk in chunks:
            crc = crc32(chunk, crc)
            file.write(chunk)
        members.append(member._replace(size=file.tell() - member.offset, crc=crc))
        file.seek(member.header_offset)  # only now are the size and the checksum known
        file.write(_local_header(members[-1]))
        file.seek(0, os.SEEK_END)
    file.write(_directory(members, file.tell()))


def read_members(file: BinaryIO) -> list[Member]:
    """Return the container's members, having checked every byte that is not a member's data."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(_LOCAL_BYTES + len(STATEMENT))
    if not start.startswith(_LOCAL_MAGIC) or start[_LOCAL_BYTES:] != STATEMENT.encode():
        raise _not_an_exhibit(start)
    members: list[Member] = []
    position = 0
    while member := _read_local_header(file, position):
        if members:
            _check_place(member, members[-1])
        members.append(member)
        limits.enforce(len(members), 1 + limits.MAX_BLOBS + limits.MAX_ATTESTATIONS, "the number of members")
        position = member.offset + member.size
        if position > end:
            raise _incomplete()
    directory = _directory(members, position)
    file.seek(position)
    if file.read(len(directory) + 1) != directory:
        if end - position < len(directory):
            raise _incomplete()
        raise _bad("its directory does not match its members")
    limits.enforce(len(below(members, BLOBS)), limits.MAX_BLOBS, "the number of blobs")
    limits.enforce(len(below(members, ATTESTATIONS)), limits.MAX_ATTESTATIONS, "the number of attestations")
    return members


def below(members: Sequence[Member], folder: str) -> dict[str, Member]:
    """Return the members of one folder, by the digest that names them."""
    found = {}
    for member in members:
        if member.name.startswith(folder):
            digest = member.name.removeprefix(folder).removesuffix(".json")
            found[digest] = member
    return found


def chunks(file: BinaryIO, member: Member) -> Iterator[bytes]:
    """Yield a member's data, and raise `Rejected` at its end if the checksum does not match."""
    crc = 0
    for start in range(0, member.size, CHUNK_BYTES):
        file.seek(member.offset + start)
        chunk = file.read(min(CHUNK_BYTES, member.size - start))
        crc = crc32(chunk, crc)
        yield chunk
    if crc != member.crc:
        raise _bad(f"{member.name} does not match its checksum")


def check_digest(file: BinaryIO, member: Member, sha256: str) -> None:
    """Reject a member whose data does not have this SHA-256."""
    digest = hashlib.sha256()
    with made_ahead(chunks(file, member), member.size) as checked:
        for chunk in checked:
            digest.update(chunk)
    if digest.hexdigest() != sha256:
        raise Rejected("digest-mismatch", f"{member.name} does not have the digest that names it", _FRESH_COPY)


def _read_local_header(file: BinaryIO, position: int) -> Member | None:
    """Return the member whose header is at this position, or None if the members have ended."""
    file.seek(position)
    fixed = file.read(_LOCAL_BYTES)
    if not fixed.startswith(_LOCAL_MAGIC):
        return None
    name_length = int.from_bytes(fixed[26:28], "little")
    name = file.read(name_length)
    extra = file.read(_LOCAL_EXTRA_BYTES)
    if len(extra) < _LOCAL_EXTRA_BYTES:
        raise _incomplete()
    is_allowed = name == STATEMENT.encode() if position == 0 else _LATER_NAME.fullmatch(name)
    if not is_allowed:
        raise _bad(f"it has a member named {name[:100].decode(errors='replace')!r}")
    crc = int.from_bytes(fixed[14:18], "little")
    size = int.from_bytes(extra[4:12], "little")
    member = Member(name.decode(), size, crc, position)
    if fixed + name + extra != _local_header(member):
        raise _bad(f"the header of {member.name} is not in its one allowed form")
    return member


def _check_place(member: Member, previous: Member) -> None:
    """Reject a member that is out of order: the statement, then blobs, then attestations, each by name."""

    def place(name: str) -> tuple[bool, bool, str]:
        return name != STATEMENT, name.startswith(ATTESTATIONS), name

    if place(member.name) <= place(previous.name):
        raise _bad(f"{member.name} is there twice or out of order")


def _shared_fields(member: Member, extra_bytes: int) -> bytes:
    """Return the fields that a member's local header and its central header have in common."""
    fixed = (_ZIP64_VERSION, _UTF8_NAMES, 0, 0, _FIRST_DAY)
    return struct.pack("<5H3I2H", *fixed, member.crc, _SEE_ZIP64, _SEE_ZIP64, len(member.name), extra_bytes)


def _local_header(member: Member) -> bytes:
    extra = struct.pack("<2H2Q", 1, 16, member.size, member.size)
    return _LOCAL_MAGIC + _shared_fields(member, len(extra)) + member.name.encode() + extra


def _central_header(member: Member) -> bytes:
    extra = struct.pack("<2H3Q", 1, 24, member.size, member.size, member.header_offset)
    start = b"PK\x01\x02" + struct.pack("<H", _MADE_BY_UNIX | _ZIP64_VERSION)
    rest = struct.pack("<3H2I", 0, 0, 0, 0o100644 << 16, _SEE_ZIP64)
    return start + _shared_fields(member, len(extra)) + rest + member.name.encode() + extra


def _directory(members: Sequence[Member], offset: int) -> bytes:
    """Return all that follows the members: the central directory, which starts at `offset`, and the end records."""
    headers = b"".join(map(_central_header, members))
    count = len(members)
    versions = (_MADE_BY_UNIX | _ZIP64_VERSION, _ZIP64_VERSION)
    end64 = b"PK\x06\x06" + struct.pack("<Q2H2I4Q", 44, *versions, 0, 0, count, count, len(headers), offset)
    locator = b"PK\x06\x07" + struct.pack("<IQI", 0, offset + len(headers), 1)
    end = b"PK\x05\x06" + struct.pack("<4H2IH", 0, 0, 0xFFFF, 0xFFFF, _SEE_ZIP64, _SEE_ZIP64, 0)
    return headers + end64 + locator + end


def _not_an_exhibit(start: bytes) -> Rejected:
    """Return the error for a file that does not begin as an exhibit does, given its first bytes."""
    if not start:
        return Rejected("not-an-exhibit", "the file is empty", _COPY_AGAIN)
    is_short = len(start) < _LOCAL_BYTES + len(STATEMENT)
    if is_short and _LOCAL_MAGIC.startswith(start[:4]) and STATEMENT.encode().startswith(start[_LOCAL_BYTES:]):
        return _incomplete("not-an-exhibit")
    hint = "check that you named the right file; `exf pack` makes exhibits, named *.exf"
    return Rejected("not-an-exhibit", "this file is not an exhibit", hint)


def _incomplete(reason: str = "bad-container") -> Rejected:
    return Rejected(reason, "the file is incomplete: its end is missing", _COPY_AGAIN)


def _bad(problem: str) -> Rejected:
    return Rejected("bad-container", f"the file is damaged: {problem}", _FRESH_COPY)
