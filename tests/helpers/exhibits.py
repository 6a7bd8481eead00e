"""Tiny exhibits that need no sandbox. Their runtime is made up and their records are written by hand."""

import base64
import functools
import hashlib
import json
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.envelope import dsse, in_toto
from exhibit_format.envelope.archive import write_archive
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack, write_pack
from exhibit_format.git.source import State, read_states
from exhibit_format.git.trees import read_tree
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.environment import PytestRun, PythonEnvironment, Runtime
from exhibit_format.model.flip import FlipClaim
from exhibit_format.model.host import Host
from exhibit_format.model.records import Failure, Phase, RunRecord, TestRecord, Trace
from exhibit_format.rules.evidence import Records, log_path
from exhibit_format.rules.flip1.case import flip_sides, judge_records
from exhibit_format.rules.kinds import RUN_KINDS
from exhibit_format.trust.attestations import WITNESS_TYPE, Testimony, sign_testimony
from exhibit_format.writer import Draft, add_files, build_exhibit

SCHEMAS = Path(__file__).parents[2] / "spec" / "schemas"

TEST = "tests/test_calc.py::test_add"
BUGGY_FILES = {"calc.py": b"def add(a, b):\n    return a - b\n"}
FIXED_FILES = {
    "calc.py": b"def add(a, b):\n    return a + b\n",
    "tests/test_calc.py": b"from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
FAILURE = Failure(
    exception="builtins.AssertionError",
    bases=("builtins.Exception", "builtins.BaseException"),
    file="tests/test_calc.py",
    function="test_add",
    line=5,
    message="assert -1 == 3",
)
CREATED = datetime(2025, 1, 1, tzinfo=UTC)
HOST = Host(platform="linux-x86_64", sandbox="bwrap")
PASSED = Phase(outcome="passed")


def key(name: str) -> PrivateKey:
    """The same key for the same name."""
    return PrivateKey(hashlib.sha256(name.encode()).digest())


def passing(test=TEST, **changes) -> TestRecord:
    return replace(TestRecord(id=test, setup=PASSED, call=PASSED, teardown=PASSED), **changes)


def failing(test=TEST, **failure_changes) -> TestRecord:
    return passing(test, call=Phase(outcome="failed", raised=replace(FAILURE, **failure_changes)))


def run_of(*tests: TestRecord, **changes) -> RunRecord:
    """A run with the exit status that its tests call for. `place_runs` gives it its side, tree and seed."""
    status = int(any(phase.outcome == "failed" for test in tests for phase in test.phases()))
    run = RunRecord(side="", tree="", hash_seed=0, ending="exited", exit_status=status, reported_status=status)
    return replace(run, tests=tests, **changes)


def place_runs(runs, sides) -> dict[str, list[RunRecord]]:
    return {
        side: [replace(run, side=side, tree=tree, hash_seed=seed) for seed, run in enumerate(runs[side], 1)]
        for side, tree in sides.ids.items()
    }


def commit_states(objects: ObjectStore, files_by_state) -> dict[str, State]:
    """Each state is a commit whose parent is the one before."""
    states, parent = {}, ""
    for name, files in files_by_state.items():
        tree, who = add_files(objects, files), "Test <test@example.org> 1735689600 +0000"
        commit = objects.add("commit", f"tree {tree}\n{parent}author {who}\ncommitter {who}\n\n{name}\n".encode())
        states[name], parent = State(tree=tree, commit=commit), f"parent {commit}\n"
    return states


def small_exhibit(path, signer, *, thin=False, **changes) -> str:
    """Write a valid exhibit, VERIFIED unless `changes` (see `small_draft`) make it otherwise. Returns its id."""
    with tempfile.TemporaryDirectory() as scratch:
        return build_exhibit(small_draft(Path(scratch), **changes), path, signer=signer, thin=thin, overwrite=True)


def small_draft(scratch, *, buggy=BUGGY_FILES, fixed=FIXED_FILES, hash_format="sha1", runs=None, **changes) -> Draft:
    """`changes` are fields of FlipClaim or of Draft. The claim states what the judge finds, unless they say otherwise.

    `buggy` and `fixed` are files by path. With `fixed` None, the buggy state gets the test. `runs` has a list of
    `run_of` for each side.
    """
    stated = {name: changes.pop(name) for name in FlipClaim.__struct_fields__ if name in changes}
    claim = replace(FlipClaim(text="add subtracts", tests=(TEST,), reruns=1, verdict="UNCERTAIN"), **stated)
    run = changes.pop("run", PytestRun(timeout_seconds=60))
    objects = ObjectStore(hash_format)
    states = commit_states(
        objects, {"buggy": FIXED_FILES | buggy} if fixed is None else {"buggy": buggy, "fixed": fixed}
    )
    sides = flip_sides(claim, run, read_states(objects, states, ()))
    records = _records(claim, sides, runs)
    judged = judge_records(claim, sides, records, {})
    claim = replace(claim, **{"verdict": judged.verdict, "reason": judged.reason, "reach": judged.reach} | stated)
    logs = {log_path(side, 1): f"output on the {side} side\n".encode() for side in states}
    environment, runtime = _made_up_environment(scratch)
    parts = {"objects": objects, "states": states, "claim": claim, "run": run, "evidence": dict(records.files()) | logs}
    usual = {"environment": environment, "blobs": [runtime], "host": HOST, "name": "calc", "created": CREATED}
    return Draft(**parts | usual | changes)


def _records(claim, sides, runs) -> Records:
    usual = {"buggy": [run_of(*map(failing, claim.tests))], "fixed": [run_of(*map(passing, claim.tests))]}
    placed = place_runs({side: each * claim.reruns for side, each in usual.items()} | (runs or {}), sides)
    called = dict.fromkeys(sorted(sides.changed), ("add",))
    return Records(placed, [Trace(side="buggy", tree=sides.ids["buggy"], called=called)])


def _made_up_environment(scratch):
    objects = ObjectStore()
    tree = add_files(objects, {"usr/bin/python3": b"not an interpreter\n"})
    pack = write_pack(objects, scratch / "runtime")
    runtime = Runtime(
        pack=pack.blob.sha256, tree=tree, python="usr/bin/python3", version="3.11.0", platform=HOST.platform
    )
    return PythonEnvironment(runtime=runtime, wheels=()), pack


def members_of(path) -> tuple[bytes, dict[str, bytes], dict[str, bytes]]:
    """The envelope, and the blobs and attestations by digest, as a stock ZIP reader sees them."""
    with zipfile.ZipFile(path) as archive:
        blobs, attestations = (
            {Path(name).stem: archive.read(name) for name in archive.namelist() if name.startswith(folder)}
            for folder in ("blobs/", "attestations/")
        )
        return archive.read("statement.dsse.json"), blobs, attestations


def write_members(path, envelope, blobs, attestations) -> None:
    with open(path, "w+b") as file:
        write_archive(
            file, envelope, *({name: [data] for name, data in each.items()} for each in (blobs, attestations))
        )


def payload_of(envelope: bytes) -> bytes:
    return base64.b64decode(json.loads(envelope)["payload"])


def resign(path, signer, edit) -> None:
    """Let `edit` change the statement, as a dict, and sign what comes of it with no check."""
    envelope, blobs, attestations = members_of(path)
    statement = json.loads(payload_of(envelope))
    edit(statement)
    write_members(path, dsse.seal(json.dumps(statement).encode(), signer), blobs, attestations)


def attach(path, data: bytes) -> None:
    """Add any bytes as an attestation."""
    envelope, blobs, attestations = members_of(path)
    write_members(path, envelope, blobs, attestations | {hashlib.sha256(data).hexdigest(): data})


def cosign(path, signer, **changes) -> bytes:
    """Add a witness's word that a sealed replay reproduced the claim. `changes` are fields of Testimony."""
    fields = {"witness": signer.public_key.openssh, "created": in_toto.timestamp(CREATED), "producer": "test"}
    testimony = Testimony(**fields | {"checked": "sealed", "outcome": "reproduced", "host": HOST} | changes)
    data = sign_testimony(hashlib.sha256(payload_of(members_of(path)[0])).hexdigest(), testimony, signer)
    attach(path, data)
    return data


def validate_against_schemas(path) -> None:
    """Check the envelopes, statements, records and traces of an exhibit. Reads no blob but the evidence."""
    with zipfile.ZipFile(path) as archive, tempfile.NamedTemporaryFile() as copy:
        predicate = _validate_signed(archive.read("statement.dsse.json"), "statement")["predicate"]
        for name in archive.namelist():
            if name.startswith("attestations/") and _is_from_a_witness(archive.read(name)):
                _validate_signed(archive.read(name), "witness-statement")
        [pin] = [blob for blob in predicate["blobs"] if blob["sha256"] == predicate["evidence"]["pack"]]
        Path(copy.name).write_bytes(archive.read(f"blobs/{pin['sha256']}"))
        evidence = read_tree(read_pack(BlobFile(Blob(**pin), Path(copy.name))), predicate["evidence"]["tree"])
    version = "-2" if RUN_KINDS[predicate["run"]["kind"]].record_version == 2 else ""
    for name in evidence.files:
        if name.endswith(".json") and name.startswith(("runs/", "also/", "neighbours/", "observations/", "traces/")):
            schema = "trace" if name.startswith("traces/") else "run-record"
            _validator(schema + version).validate(json.loads(evidence.read(name)))


def _is_from_a_witness(data: bytes) -> bool:
    try:
        return json.loads(payload_of(data))["predicateType"] == WITNESS_TYPE
    except (ValueError, KeyError, TypeError):
        return False


def _validate_signed(envelope: bytes, schema: str):
    _validator("envelope").validate(json.loads(envelope))
    statement = json.loads(payload_of(envelope))
    _validator(schema).validate(statement)
    return statement


@functools.cache
def _validator(name: str):
    from jsonschema import Draft202012Validator

    return Draft202012Validator(json.loads((SCHEMAS / f"{name}.json").read_bytes()))
