"""A valid exhibit, with a place to damage each stage of it. Later stages hash and sign whatever they are given."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from conformance.generator import signing, zstd_frames
from conformance.generator.edits import Edit, edited, to_json, unchanged
from conformance.generator.git_objects import COMMIT, Files, Store, commit_text, pack_body
from conformance.generator.records import MODULE, TEST, Record, failing, passing, run
from conformance.generator.signing import AUTHOR, Key, sha256
from conformance.generator.zip_bytes import Member, container

BUGGY: Files = {"calc.py": b"def add(a, b): return a - b\n"}
FIXED: Files = {
    "calc.py": b"def add(a, b): return a + b\n",
    MODULE: b"from calc import add\ndef test_add(): assert add(1, 2) == 3\n",
}
CREATED = "2025-01-01T00:00:00Z"
HOST = {"platform": "linux-x86_64"}

Changes = Mapping[str, Any]  # for `edited`


@dataclass(frozen=True, kw_only=True)
class Draft:
    # The states. Each vector says what its test files or its sides are: the generator has no copy of §6.2.
    buggy: Files = field(default_factory=lambda: BUGGY)
    fixed: Files | None = field(default_factory=lambda: FIXED)
    states: Mapping[str, Files] | None = None  # in place of those two, for another kind of claim
    test_places: Sequence[str] = ("tests",)
    sides: Mapping[str, Files] | None = None
    hash_format: str = "sha1"
    commit: Edit | None = unchanged  # None for states without commits
    # The source pack, from its objects to its entry in `blobs`.
    objects: Callable[[list[Any]], list[Any]] = unchanged
    pack_body: Edit = unchanged
    pack: Edit = unchanged
    frame: Edit = zstd_frames.frame
    pin: Changes = field(default_factory=dict)
    # The other blobs.
    buggy_runs: Sequence[Record] = (run(failing()),)
    fixed_runs: Sequence[Record] = (run(passing()),)
    runs: Mapping[str, Sequence[Record]] | None = None  # likewise
    neighbours: Mapping[str, Sequence[Record]] = field(default_factory=dict)
    traces: Mapping[str, Record] = field(default_factory=lambda: {"buggy": {"called": {"calc.py": ["add"]}}})
    evidence: Callable[[dict[str, Any]], Files] = unchanged
    builds: Mapping[str, Files] = field(default_factory=dict)
    layers: Sequence[Record] = ()  # each gets the same small tree, unless it names another
    ecosystem: str | None = None  # gives an environment of the kind `layers`, with a dependency tree
    wheels: Mapping[str, bytes] = field(default_factory=dict)
    left_out: Sequence[str] = ()  # of "source", "evidence", "runtime", "builds" and the wheels' file names
    # The statement and its envelope.
    claim: Changes = field(default_factory=dict)
    predicate: Changes = field(default_factory=dict)
    statement: Changes = field(default_factory=dict)
    payload: Edit = unchanged
    payload_type: str = signing.PAYLOAD_TYPE
    signer: Key = AUTHOR
    envelope: Changes = field(default_factory=dict)
    envelope_text: Edit = unchanged
    # The container. An attestation is made from the exhibit's id.
    attestations: Sequence[Callable[[str], bytes]] = ()
    members: Callable[[list[Member]], list[Member]] = unchanged
    file: Edit = unchanged


def build(draft: Draft) -> tuple[bytes, str]:
    """The file, and the exhibit's id."""
    blobs = _Blobs()
    payload = draft.payload(to_json(_statement(draft, blobs)))
    envelope = edited(signing.envelope(payload, draft.signer, draft.payload_type), draft.envelope)
    present = {sha256(data): data for role, data in blobs.by_role.items() if role not in draft.left_out}
    attestations = [attest(sha256(payload)) for attest in draft.attestations]
    members = [Member("statement.dsse.json", draft.envelope_text(to_json(envelope)))]
    members += sorted(Member(f"blobs/{digest}", data) for digest, data in present.items())
    members += sorted(Member(f"attestations/{sha256(data)}.json", data) for data in attestations)
    return draft.file(container(draft.members(members))), sha256(payload)


class _Blobs:
    def __init__(self) -> None:
        self.by_role: dict[str, bytes] = {}
        self.pins: dict[str, Record] = {}

    def add(self, role: str, data: bytes, expanded_size: int, blob_format: str) -> str:
        digest, self.by_role[role] = sha256(data), data
        self.pins[digest] = {"sha256": digest, "size": len(data), "expanded_size": expanded_size, "format": blob_format}
        return digest

    def add_pack(self, role: str, store: Store, damage: Draft = Draft()) -> str:
        body = damage.pack_body(pack_body(damage.objects(store.objects())))
        pack = damage.pack(body + hashlib.new(store.hash_format, body).digest())
        digest = self.add(role, damage.frame(pack), len(pack), store.hash_format)
        self.pins[digest] = edited(self.pins[digest], damage.pin)
        return digest

    def add_trees(self, role: str, trees: Mapping[str, Files]) -> dict[str, Record]:
        store = Store("sha256")
        ids = {name: store.tree(files) for name, files in trees.items()}
        return {name: {"pack": self.add_pack(role, store), "tree": tree} for name, tree in ids.items()}


def _statement(draft: Draft, blobs: _Blobs) -> Record:
    claim = {"kind": "flip", "rules": "flip/1", "text": "add subtracts", "tests": [TEST], "reruns": 1}
    claim |= {"expect": None, "verdict": "VERIFIED", "reason": None, "reach": "called"}
    source = _source(draft, blobs)
    predicate: Record = {
        "author": draft.signer.text,
        "created": CREATED,
        "producer": "conformance",
        "source": source,
        "claim": edited(claim, draft.claim),
        "run": {"kind": "pytest", "timeout_seconds": 60},
        "environment": _environment(draft, blobs),
        "evidence": blobs.add_trees("evidence", {"": draft.evidence(_evidence(draft))})[""],
        "host": HOST,
        "blobs": [pin for _, pin in sorted(blobs.pins.items())],
    }
    predicate = edited(predicate, draft.predicate)
    # A vector that rewrites the states gets subjects to match, unless it has left no states to read.
    states = predicate.get("source", source).get("states", source["states"])
    statement = {
        "_type": signing.STATEMENT_TYPE,
        "subject": [_subject(name, state) for name, state in sorted(states.items())],
        "predicateType": "urn:exhibit-format:exhibit:v1",
        "predicate": predicate,
    }
    return edited(statement, draft.statement)


def _subject(name: str, state: Record) -> Record:
    commit = {"gitCommit": state["commit"]} if state.get("commit") else {}
    return {"name": name, "digest": {"gitTree": state["tree"]} | commit}


def _states(draft: Draft) -> dict[str, Files]:
    return dict(draft.states or {"buggy": draft.buggy} | ({} if draft.fixed is None else {"fixed": draft.fixed}))


def _source(draft: Draft, blobs: _Blobs) -> Record:
    store, states, parent = Store(draft.hash_format), {}, None
    for name, files in _states(draft).items():
        state = states[name] = {"tree": store.tree(files)}
        if draft.commit:
            parent = state["commit"] = store.add(COMMIT, draft.commit(commit_text(state["tree"], parent)))
    return {"pack": blobs.add_pack("source", store, draft), "states": states}


def _environment(draft: Draft, blobs: _Blobs) -> Record:
    runtime = blobs.add_trees("runtime", {"": {"python": b"not an interpreter\n"}})[""]
    wheels = [{"filename": name, "sha256": blobs.add(name, data, 0, "wheel")} for name, data in draft.wheels.items()]
    builds = {"builds": blobs.add_trees("builds", draft.builds)} if draft.builds else {}
    runtime |= {"python": "python", "version": "3.11.0"} | HOST
    environment: Record = {"kind": "cpython", "runtime": runtime, "wheels": wheels} | builds
    if draft.ecosystem is not None:
        dependencies = blobs.add_trees("dependencies", {"": {"packages.json": b"[]"}})[""] | {"count": 0}
        environment = {"kind": "layers", "ecosystem": draft.ecosystem, "runtime": runtime, "dependencies": dependencies}
    if draft.layers:
        tree = blobs.add_trees("layer", {"": {"server": b"not a server\n"}})[""]
        environment["layers"] = [tree | layer for layer in draft.layers]
    return environment


def _sides(draft: Draft) -> Mapping[str, Files]:
    def part(files: Files, *, tests: bool) -> dict[str, Any]:
        places = tuple(f"{place}/" for place in draft.test_places)
        return {path: node for path, node in files.items() if f"{path}/".startswith(places) == tests}

    given = part(draft.fixed or draft.buggy, tests=True)
    return draft.sides or {name: part(files, tests=False) | given for name, files in _states(draft).items()}


def _evidence(draft: Draft) -> dict[str, Any]:
    files, runs = {}, draft.runs or {"buggy": draft.buggy_runs, "fixed": draft.fixed_runs}
    for side, side_files in _sides(draft).items():
        about: Record = {"side": side, "tree": Store(draft.hash_format).tree(side_files)}
        for number, record in enumerate(runs[side], 1):
            files[f"runs/{side}/{number}.json"] = to_json(about | {"hash_seed": number} | record)
        for number, record in enumerate(draft.neighbours.get(side, ()), 1):
            files[f"neighbours/{side}/{number}.json"] = to_json(about | {"hash_seed": number} | record)
        if side in draft.traces:
            files[f"traces/{side}.json"] = to_json(about | draft.traces[side])
    return files
