"""First inputs for the parts of an exhibit and for key files, mostly taken from the conformance vectors."""

import base64
import hashlib
import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

import zstandard

from conformance.generator import authorities, signing, zip_bytes, zstd_frames
from conformance.generator.draft import BUGGY, CREATED, FIXED, Draft, build
from conformance.generator.git_objects import Store, pack_body
from conformance.generator.sections import timestamps
from conformance.generator.signing import AUTHOR, WITNESS
from conformance.generator.witnesses import attestation
from conformance.suite import INDEX, VECTORS, read_archive
from exhibit_format import ExhibitError
from exhibit_format.envelope import container, strict_json
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.model import collection
from fuzz.target import MAX_INPUT_BYTES

PLAIN_EXHIBIT, EXHIBIT_ID = build(Draft())
DATED_BYTES = timestamps.OWN
DATED_AT = datetime(2025, 1, 2, 3, 4, 5, tzinfo=UTC)
TREE_SEPARATOR, REFERENCE = b"\n--\n", b"object-number-----"


@cache
def containers() -> list[bytes]:
    files = (data for path in sorted(VECTORS.glob("*.tar.gz")) for data in read_archive(path).values())
    return [data for data in files if len(data) < 4 * MAX_INPUT_BYTES]


def small_containers() -> Iterator[bytes]:
    names = [container.STATEMENT, f"blobs/{'a' * 64}", f"blobs/{'b' * 64}", f"attestations/{'a' * 64}.json"]
    return (zip_bytes.container([zip_bytes.Member(name, b"") for name in names[:count]]) for count in (1, 2, 4))


@cache
def members() -> list[dict[str, bytes]]:
    found = []
    for file in map(io.BytesIO, containers()):
        with suppress(ExhibitError):
            found.append({each.name: b"".join(container.chunks(file, each)) for each in container.read_members(file)})
    return found


@cache
def blobs() -> dict[str, bytes]:
    return {signing.sha256(data): data for each in members() for name, data in each.items() if "blobs/" in name}


def statements() -> Iterator[bytes]:
    return _payloads(each[container.STATEMENT] for each in members())


def layered_statements() -> Iterator[bytes]:
    """Yield the statements that have layers or services, or an environment of a later kind than `cpython`."""
    marks = (b'"layers"', b'"services"', b'"cpython-per-side"', b'"crates"')
    return (payload for payload in statements() if any(mark in payload for mark in marks))


def timestamp_responses() -> Iterator[bytes]:
    """Yield responses that date the plain exhibit at one time, with different certificates in them."""
    for carried in ((authorities.AUTHORITY,), (authorities.AUTHORITY, authorities.ROOT), ()):
        yield authorities.response(DATED_BYTES, f"{DATED_AT:%Y%m%d%H%M%SZ}", carried=carried)


def envelopes() -> list[bytes]:
    dissent = attestation(WITNESS, outcome="diverged", detail="it passed", python="3.11.0", reruns=5)
    return [attest(EXHIBIT_ID) for attest in (attestation(WITNESS), dissent)]


def testimonies() -> Iterator[bytes]:
    return _payloads(envelopes())


def pack_bodies() -> Iterator[bytes]:
    for files in ({}, {"empty": b""}, BUGGY, FIXED):
        store = Store()
        store.tree(files)
        yield pack_body(store.objects())


def zstd_packs() -> Iterator[bytes]:
    """Each starts with two bytes of expanded size."""
    for body in pack_bodies():
        pack = body + hashlib.sha1(body).digest()
        for spell in (zstd_frames.frame, zstd_frames.frame_with_checksum, zstandard.compress):
            yield len(pack).to_bytes(2) + spell(pack)


def trees() -> Iterator[bytes]:
    def tree(*entries: tuple[bytes, bytes]) -> bytes:
        return b"".join(b"%s\0%s%s" % (entry, REFERENCE, reference) for entry, reference in entries)

    tests = tree((b"100644 conftest.py", b"b0"), (b"100755 test_a.py", b"b0"), (b"120000 \xff", b"b0"))
    middle = tree((b"100664 __init__.py", b"b0"), (b"040000 testing", b"t0"), (b"40000 tests", b"t0"))
    yield tests
    yield TREE_SEPARATOR.join([tests, middle, tree((b"40000 a", b"t1"), (b"160000 m", b"c1"), (b"40000 src", b"t1"))])


def trust_files() -> list[bytes]:
    vectors = map(json.loads, INDEX.read_text(encoding="utf-8").splitlines())
    texts = sorted({text for vector in vectors for text in (vector["trust"], vector["revoked"])})
    return [*(text.encode() for text in texts), signing.grant(AUTHOR, "author").encode("utf-16")]


def key_files() -> list[bytes]:
    """The target adds the armour and the base64."""
    openssh = base64.b64decode(b"".join(PrivateKey(bytes(32)).to_file_bytes().splitlines()[1:-1]))
    return [b"\0" + openssh, b"\1" + bytes.fromhex("302e020100300506032b657004220420") + bytes(32)]


def member_lists() -> list[bytes]:
    return [b"", f"{'a' * 64}\n{'b' * 64} second-1.0\n{'c' * 64} third\n".encode()]


def indexes() -> Iterator[bytes]:
    key = PrivateKey(bytes(32))
    for previous in (None, EXHIBIT_ID):
        fields = {"created": CREATED, "producer": "fuzz", "count": 0, "previous": previous, "title": "Bugs"}
        fields["curator"] = AUTHOR.text
        predicate = strict_json.convert(fields, collection.IndexPredicate, "bad-statement", "the seed")
        yield from _payloads([collection.sign_index(predicate, [], key)])


def wheels() -> Iterator[bytes]:
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name in ("a/", "a/é.py", "a-1.dist-info/WHEEL"):
                archive.writestr(zipfile.ZipInfo(name), b"Wheel-Version: 1.0\n" * 2, method)
            with archive.open(zipfile.ZipInfo("large"), "w", force_zip64=True) as member:
                member.write(b"x")
        yield file.getvalue()


def _payloads(sealed: Iterable[bytes]) -> Iterator[bytes]:
    for envelope in sealed:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            yield base64.b64decode(json.loads(envelope)["payload"])
