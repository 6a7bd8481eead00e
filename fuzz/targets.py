"""Each target returns if its input is accepted and raises `ExhibitError` if it is refused. All else is a find.

A target repairs the signatures and digests around its input, so that the input reaches the parser it is meant for.
"""

import base64
import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from conformance.generator import git_objects, signing, zip_bytes, zstd_frames
from conformance.generator.draft import BUGGY, CREATED, FIXED
from conformance.generator.edits import to_json
from conformance.generator.signing import AUTHOR
from exhibit_format.envelope import container, dsse, key_files, strict_json
from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import FILE, SYMLINK, Entry, Tree, folders_of, read_tree, write_tree
from exhibit_format.model import collection
from exhibit_format.model.blobs import Blob, BlobFile, BlobFormat
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.flip import FlipClaim
from exhibit_format.model.records import RunRecord
from exhibit_format.model.wheels import open_wheel, wheel_blob
from exhibit_format.rules.evidence import read_records
from exhibit_format.rules.flip1.case import flip_sides, judge_records
from exhibit_format.rules.sides import derive_sides
from exhibit_format.trust import allowed_signers
from exhibit_format.trust.attestations import read_attestation, read_statement_about
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.writer import add_files
from fuzz import seeds
from verifier.cli.summary import report_fields
from verifier.ecosystems.events import read_report, read_trace
from verifier.sandbox.base import Exit
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.context import Context
from verifier.sandbox.job_output import Overflow, Receiver
from verifier.verify.verifying import Checks, verify_exhibit

_REFERENCE = re.compile(re.escape(seeds.REFERENCE) + rb"([btc][0-9])")


@dataclass(frozen=True)
class Target:
    """`inputs` is its share of a full run, smaller where an input is slow."""

    run: Callable[[bytes], None]
    seeds: Callable[[], Iterable[bytes]]
    inputs: int
    is_json: bool = False

    def first_inputs(self) -> list[bytes]:
        return sorted({seed for seed in self.seeds() if len(seed) <= seeds.MAX_INPUT_BYTES})


def zip_container(data: bytes) -> None:
    file, again = io.BytesIO(data), io.BytesIO()
    members = container.read_members(file)
    container.write_container(again, [(member.name, container.chunks(file, member)) for member in members])
    assert again.getvalue() == data


def zstd_frame(data: bytes) -> None:
    read_pack(_blob(data[2:], int.from_bytes(data[:2]), "sha1"), keep_blobs=False)


def pack(data: bytes) -> None:
    whole = data + hashlib.sha1(data).digest()
    store = read_pack(_blob(zstd_frames.frame(whole), len(whole), "sha1"))
    kinds = (store.commits.values(), store.trees.values(), map(store.read, store.blobs))
    objects = [git_objects.Object(kind, each) for kind, contents in enumerate(kinds, 1) for each in contents]
    assert git_objects.pack_body(objects) == data


def tree(data: bytes) -> None:
    """Several trees, each of which can name a blob, an earlier tree, or a commit of one."""
    store = ObjectStore("sha1", keep_blobs=False)
    ids, root = {b"b0": store.add("blob", b"")}, ""
    for number, text in enumerate(data.split(seeds.TREE_SEPARATOR)[:4]):
        root = store.add("tree", _REFERENCE.sub(lambda found: bytes.fromhex(ids.get(found[1], "0" * 40)), text))
        ids[b"t%d" % number], ids[b"c%d" % number] = root, store.add("commit", git_objects.commit_text(root))
    found = read_tree(store, root, ["m", "m/m"])
    for path in found.files:
        paths.check(path)
    assert read_tree(store, write_tree(store, found.files)).files == found.files
    sides = derive_sides({"buggy": read_tree(store, ids[b"t0"]), "fixed": found}, "fixed", ["a/test_a.py"], None)
    assert all(folders_of(side.files).isdisjoint(side.files) for side in sides.trees.values())


def json_text(data: bytes) -> None:
    value = strict_json.parse(data, "bad-statement", "the text")
    assert strict_json.parse(strict_json.encode(value), "bad-statement", "the text") == value == json.loads(data)


def envelope(data: bytes) -> None:
    signed, fields = dsse.unseal(data), json.loads(data)
    assert (fields["payload"], fields["signatures"][0]["keyid"]) == (signing.b64(signed.payload), signed.signer.openssh)
    assert signed.payload in _signed_payloads()


def statement(data: bytes) -> None:
    """All of `exf verify --no-replay --json`, with whichever of the vectors' blobs the statement pins."""
    pinned = sorted(seeds.blobs().keys() & re.findall('"sha256":"(.{64})","size"', data.decode(errors="replace")))
    members = [zip_bytes.Member(container.STATEMENT, _sealed(data))]
    members += [zip_bytes.Member(f"blobs/{digest}", seeds.blobs()[digest]) for digest in pinned]
    checks = Checks(policy=TrustPolicy(any_signer=True), now=datetime.now(UTC), replay=None)
    report = verify_exhibit(_file(zip_bytes.container(members)), checks, Context())
    json.dumps(report_fields(report))
    if report.error:
        raise report.error


def testimony(data: bytes) -> None:
    read_statement_about(sealed := _sealed(data), seeds.EXHIBIT_ID)
    read_attestation(sealed, seeds.EXHIBIT_ID)


class _Case(Struct):
    claim: FlipClaim
    runs: dict[str, list[dict[str, Any]]]
    traces: dict[str, dict[str, Any]]


def records(data: bytes) -> None:
    case = strict_json.decode(data, _Case, "bad-record", "the case")
    sides = flip_sides(case.claim, PytestRun(timeout_seconds=1), _states(bool(case.runs.get("fixed"))))
    files = {}
    for side, tree_id in sides.ids.items():
        about = {"side": side, "tree": tree_id}
        for number, run in enumerate(case.runs.get(side, ()), 1):
            files[f"runs/{side}/{number}.json"] = to_json(about | {"hash_seed": number} | run)
        files[f"traces/{side}.json"] = to_json(about | case.traces.get(side, {}))
    read = read_records(_tree_of(files), sides.ids)
    if judge_records(case.claim, sides, read, {}).verdict == "VERIFIED":
        assert case.claim.tests and len(read.runs["buggy"]) == len(read.runs["fixed"]) == case.claim.reruns
        for test in case.claim.tests:
            assert all(_passes(run, test) for run in read.runs["fixed"])
            assert not any(_passes(run, test) for run in read.runs["buggy"])


def trust_file(data: bytes) -> None:
    with suppress(UsageError):
        allowed_signers.read_revoked(data)
    for signer in allowed_signers.read_allowed_signers(data).values():
        line = replace(signer, name="name").line
        assert allowed_signers.read_allowed_signers(line.encode()) == {1: replace(signer, name="name")}


def key_file(data: bytes) -> None:
    label = b"PRIVATE KEY" if data[:1] == b"\1" else b"OPENSSH PRIVATE KEY"
    armoured = b"-----BEGIN %s-----\n%s-----END %s-----\n" % (label, base64.encodebytes(data[1:]), label)
    key_files.public_half(armoured)
    assert len(key_files.read_seed(armoured, None)) == 32


def index(data: bytes) -> None:
    found = collection.read_index(sealed := _sealed(data))
    collection.check_history(found, collection.read_entries(io.BytesIO(), found), lambda _: sealed, None)


def member_list(data: bytes) -> None:
    count, digest = len(io.BytesIO(data).readlines()), signing.sha256(data)
    predicate = collection.IndexPredicate(curator="", created=CREATED, producer="", count=count, previous=None)
    entries = collection.read_entries(io.BytesIO(data), replace(_any_index(), predicate=predicate, digest=digest))
    assert b"".join(entry.line for entry in entries) == data


def wheel(data: bytes) -> None:
    blob = wheel_blob(_file(data))
    with open_wheel(blob, "a-1-py3-none-any.whl") as archive:
        assert sum(len(archive.read(member)) for member in archive.infolist()) <= blob.blob.expanded_size


def _traced_tree() -> Tree:
    """Return the fixed state with two symbolic links, one of which leads into itself."""
    tree = _tree_of(FIXED)
    targets = {"link": b".", "loop": b"loop/.."}
    links = {path: Entry(SYMLINK, tree.objects.add("blob", target)) for path, target in targets.items()}
    return Tree(tree.objects, {**tree.files, **links})


def events(data: bytes) -> None:
    """A JSON array stands for its items, one on each line. Whatever the probe says has to give a valid record."""
    lines = data.removeprefix(b"[").removesuffix(b"]").replace(b'},{"', b'}\n{"') + b"\n"
    read_trace(lines, _traced_tree(), None, lambda path: path.startswith("tests/"))
    session = read_report(lines)
    about = {"side": "buggy", "tree": "0" * 40, "hash_seed": 1, "ending": "exited", "exit_status": 0}
    said = {"reported_status": session.status, "collection": session.collection, "tests": session.tests}
    try:
        strict_json.decode(strict_json.encode(about | said), RunRecord, "bad-record", "the record")
    except Rejected as error:
        raise AssertionError(error) from None


def frame_stream(data: bytes) -> None:
    snapshots = len(data) % 2 == 1  # as for an agent, which may send links
    receiver = Receiver({"calc.py": Entry(FILE, "00")}, Ceilings(), lambda: None, None, snapshots=snapshots)
    with suppress(Overflow):
        for piece in (data[:7], data[7:]):
            receiver.feed(piece)
    outcome = receiver.output(Exit(0, b""))
    for found in (outcome.added, outcome.outputs, *outcome.snapshots.values()):
        assert read_tree(found.objects, write_tree(found.objects, found.files)).files == found.files


TARGETS = {
    "container": Target(zip_container, seeds.small_containers, 200_000),
    "zstd": Target(zstd_frame, seeds.zstd_packs, 40_000),
    "pack": Target(pack, seeds.pack_bodies, 60_000),
    "tree": Target(tree, seeds.trees, 80_000),
    "wheel": Target(wheel, seeds.wheels, 30_000),
    "json": Target(json_text, seeds.events, 150_000),
    "envelope": Target(envelope, seeds.envelopes, 40_000, is_json=True),
    "statement": Target(statement, seeds.statements, 12_000, is_json=True),
    "testimony": Target(testimony, seeds.testimonies, 10_000, is_json=True),
    "records": Target(records, seeds.cases, 25_000, is_json=True),
    "trust-file": Target(trust_file, seeds.trust_files, 100_000),
    "key-file": Target(key_file, seeds.key_files, 50_000),
    "index": Target(index, seeds.indexes, 10_000, is_json=True),
    "member-list": Target(member_list, seeds.member_lists, 100_000),
    "events": Target(events, seeds.events, 60_000, is_json=True),
    "frames": Target(frame_stream, seeds.frame_streams, 60_000),
}


def _passes(run: RunRecord, test: str) -> bool:
    """Said again without the judge's code."""
    for record in run.tests:
        if record.id == test and not record.failed_subtest:
            phases = (record.setup, record.call, record.teardown)
            return all(phase and phase.outcome == "passed" and not phase.raised for phase in phases)
    return False


def _sealed(payload: bytes) -> bytes:
    return to_json(signing.envelope(payload, AUTHOR))


def _file(data: bytes) -> Path:
    os.ftruncate(_memory_file(), 0)
    os.pwrite(_memory_file(), data, 0)
    return Path(f"/proc/self/fd/{_memory_file()}")


def _blob(data: bytes, expanded_size: int, blob_format: BlobFormat) -> BlobFile:
    blob = Blob(sha256=signing.sha256(data), size=len(data), expanded_size=expanded_size, format=blob_format)
    return BlobFile(blob, _file(data))


def _tree_of(files: Any) -> Tree:
    store = ObjectStore()
    return read_tree(store, add_files(store, files))


@cache
def _memory_file() -> int:
    return os.memfd_create("input")


@cache
def _states(with_fix: bool) -> dict[str, Tree]:
    return {"buggy": _tree_of(BUGGY), "fixed": _tree_of(FIXED)} if with_fix else {"buggy": _tree_of(FIXED)}


@cache
def _signed_payloads() -> set[bytes]:
    return set(seeds.testimonies())


@cache
def _any_index() -> collection.Index:
    return collection.read_index(_sealed(next(seeds.indexes())))
