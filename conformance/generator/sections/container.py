"""§3: the one form of the ZIP."""

from collections.abc import Callable, Iterator

from conformance.generator.cases import Case, case
from conformance.generator.edits import flip, swap
from conformance.generator.tables import LIMIT
from conformance.generator.zip_bytes import Member

LEVEL = 1

_CENTRAL, _END64, _LOCATOR = b"PK\x01\x02", b"PK\x06\x06", b"PK\x06\x07"
_MembersEdit = Callable[[list[Member]], list[Member]]


def cases() -> Iterator[Case]:
    yield case("plain", "C1 C2 C3 C4 C5 C7", "ok")
    yield from _starts()
    yield from _names_and_order()
    yield from _headers()
    yield from _numbers()


def _starts() -> Iterator[Case]:
    for name, edit in {
        "empty-file": lambda data: b"",
        "48-bytes": lambda data: data[:48],
        "script-in-front": lambda data: b"#!/bin/sh\n" + data,
        "other-magic": flip(3),
        "other-zip": swap(b"statement", b"Statement"),
    }.items():
        yield case(name, "C1", "not-an-exhibit", file=edit)
    yield case("envelope-last", "C1", "not-an-exhibit", members=lambda members: [*members[1:], members[0]])
    yield case("49-bytes", "C1 C3", "bad-container", file=lambda data: data[:49])


def _names_and_order() -> Iterator[Case]:
    yield case("longer-first-name", "C2", "bad-container", members=_changing(0, name="statement.dsse.json.bak"))
    for name, member in {
        "unknown-member": "notes.txt",
        "uppercase-digest": "blobs/" + "f" * 63 + "F",
        "long-digest": "blobs/" + "f" * 65,
        "name-climbs-out": "blobs/" + "f" * 64 + "/../../x",
        "name-ends-in-newline": "blobs/" + "f" * 64 + "\n",
        "attestation-without-ending": "attestations/" + "f" * 64,
        "folder-entry": "attestations/",
    }.items():
        yield case(name, "C2", "bad-container", members=_adding(Member(member, b"")))
    orders: dict[str, _MembersEdit] = {
        "second-envelope": lambda members: [members[0], *members],
        "blob-twice": lambda members: [*members[:2], *members[1:]],
        "blobs-descending": lambda members: [members[0], *members[3:0:-1], *members[4:]],
        "attestation-before-blobs": lambda members: [members[0], members[4], *members[1:4], members[5]],
        "attestations-descending": lambda members: [*members[:4], members[5], members[4]],
    }
    for name, order in orders.items():
        yield case(name, "C4", "bad-container", members=order, attestations=[lambda _: b"1", lambda _: b"2"])


def _headers() -> Iterator[Case]:
    fields = {"version": 4, "flags": 6, "method": 8, "time": 10, "short-size": 18, "extra-length": 28, "extra-id": 49}
    for name, offset in (fields | {"second-size": 61}).items():
        yield case(f"local-{name}", "C3", "bad-container", file=flip(offset))
    huge = b"\xff" * 16
    yield case("size-past-the-end", "C3", "bad-container", file=lambda data: data[:53] + huge + data[69:])
    yield case("cut-in-a-member", "C3", "bad-container", file=lambda data: data[:500])
    yield case("cut-in-a-header", "C3", "bad-container", file=lambda data: data[: data.index(b"blobs/") + 70])
    for name, edit in {
        "no-directory": lambda data: data[: data.index(_CENTRAL)],
        "gap-before-directory": swap(_CENTRAL, b"\0" + _CENTRAL),
        "central-crc": flip(16, _CENTRAL),
        "central-mode": flip(40, _CENTRAL),
        "central-name": flip(46, _CENTRAL),
        "central-offset": flip(85, _CENTRAL),
        "end64-count": flip(24, _END64),
        "locator-offset": flip(8, _LOCATOR),
        "comment": lambda data: data[:-2] + b"\x02\0hi",
        "last-byte-missing": lambda data: data[:-1],
        "byte-after-the-end": lambda data: data + b"\0",
    }.items():
        yield case(name, "C5", "bad-container", file=edit)
    for name, index in {"envelope": 0, "blob": 1, "attestation": 4}.items():
        wrong = _changing(index, crc=1)
        yield case(f"{name}-crc", "C7", "bad-container", members=wrong, attestations=[lambda _: b"junk"])


def _numbers() -> Iterator[Case]:
    blobs, attestations = LIMIT["MAX_BLOBS"], LIMIT["MAX_ATTESTATIONS"]

    def filler(count: int) -> _MembersEdit:
        return lambda members: [members[0], *(Member(f"blobs/{number:064x}", b"") for number in range(count))]

    def junk(count: int) -> list[Callable[[str], bytes]]:
        return [_constant(b"%d" % number) for number in range(count)]

    yield case("most-attestations", "C6 MAX_ATTESTATIONS", "ok", attestations=junk(attestations))
    yield case("too-many-attestations", "C6 MAX_ATTESTATIONS", "limit-exceeded", attestations=junk(attestations + 1))
    # These blobs are not in the statement, which a verifier finds only if it gets past step 1.
    yield case("most-blobs", "C6 S7 MAX_BLOBS", "unsigned-member", members=filler(blobs))
    yield case("too-many-blobs", "C6 MAX_BLOBS", "limit-exceeded", members=filler(blobs + 1))
    endless = filler(blobs + attestations + 1)
    yield case("stops-counting-members", "C6", "limit-exceeded", members=endless, file=lambda data: data[:-1])


def _constant(data: bytes) -> Callable[[str], bytes]:
    return lambda _: data


def _adding(member: Member) -> _MembersEdit:
    return lambda members: [*members, member]


def _changing(index: int, *, name: str | None = None, crc: int | None = None) -> _MembersEdit:
    return lambda members: [
        Member(name or member.name, member.data, crc) if number == index else member
        for number, member in enumerate(members)
    ]
