"""The evidence tree of a flip: where records and logs lie, and which tree each must be about (spec §6.3)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeVar, get_type_hints, overload

from msgspec import msgpack
from msgspec.structs import replace

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.records import RunRecord, TestRecord, Trace
from exhibit_format.model.records2 import RunRecord2, Trace2

R = TypeVar("R", bound=RunRecord | Trace)

# Runs of the buggy state's own versions of the changed test files, on the fixed code and on the buggy code; and runs of
# each named test alone.
OLD_TESTS, OLD_TESTS_BEFORE, ALONE = OBSERVATIONS = ("old-tests", "old-tests-before", "alone")

# Decoded, a record can take fifteen times its size. A side with more than this keeps its runs encoded.
_MAX_DECODED_BYTES_PER_SIDE = 4 * limits.MIB


@dataclass(frozen=True)
class Records:
    """The runs and traces of a trial.

    Under `flip/1`, `also` has one run a side of further tests, which never bear on the verdict. Later rules judge
    `neighbours`, which has each side's rounds. No judge reads `observations`: further runs that inform readers.
    """

    runs: Mapping[str, Sequence[RunRecord]] = field(default_factory=dict)
    traces: Sequence[Trace] = ()
    also: Mapping[str, RunRecord] = field(default_factory=dict)
    neighbours: Mapping[str, Sequence[RunRecord]] = field(default_factory=dict)
    observations: Mapping[str, RunRecord] = field(default_factory=dict)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the path and content of each record's file in the evidence tree."""
        for folder, runs_by_side in (("runs", self.runs), ("neighbours", self.neighbours)):
            for side, runs in runs_by_side.items():
                for number, run in enumerate(runs, 1):
                    yield f"{folder}/{side}/{number}.json", strict_json.encode(run)
        for name, run in self.observations.items():
            yield f"observations/{name}.json", strict_json.encode(run)
        for trace in self.traces:
            yield f"traces/{trace.side}.json", strict_json.encode(trace)
        for side, run in self.also.items():
            yield f"also/{side}.json", strict_json.encode(run)


def log_path(side: str, number: int) -> str:
    """Return where the log of a run lies in the evidence tree."""
    return f"runs/{side}/{number}.log"


def read_records(evidence: Tree, tree_ids: Mapping[str, str]) -> Records:
    """Return the records in the evidence, each checked to be about its side. `tree_ids` has the id of each side."""
    _limit_total_size(evidence)
    runs = {side: _read_runs(evidence, "runs", RunRecord, side, tree_id) for side, tree_id in tree_ids.items()}
    traces = _read_one_per_side(evidence, "traces", Trace, tree_ids)
    also = _read_one_per_side(evidence, "also", RunRecord, tree_ids)
    return Records(runs, tuple(traces.values()), also)


def read_records2(evidence: Tree, tree_ids: Mapping[str, str], traced_ids: Mapping[str, str] | None = None) -> Records:
    """Return the records of the second version, with the rounds of neighbours and the observations (spec §20.2).

    `traced_ids` are the trees that the traces must be about, if those are not the sides.
    """
    _limit_total_size(evidence)
    runs = {}
    neighbours = {}
    for side, tree_id in tree_ids.items():
        runs[side] = _read_runs(evidence, "runs", RunRecord2, side, tree_id)
        neighbours[side] = _read_runs(evidence, "neighbours", RunRecord2, side, tree_id)
    traces = _read_one_per_side(evidence, "traces", Trace2, traced_ids or tree_ids)
    observations = {}
    for name in OBSERVATIONS:
        if f"observations/{name}.json" in evidence.files:
            observations[name] = _decode_record(evidence, f"observations/{name}.json", RunRecord2)
    return Records(runs, tuple(traces.values()), neighbours=neighbours, observations=observations)


def _limit_total_size(evidence: Tree) -> None:
    total_bytes = sum(evidence.size(path) for path in evidence.files if path.endswith(".json"))
    limits.enforce(total_bytes, limits.MAX_RECORD_TOTAL_BYTES, "the size of all records")


def _read_runs(evidence: Tree, folder: str, model: type[RunRecord], side: str, tree_id: str) -> Sequence[RunRecord]:
    """Return the runs of one side that lie in a folder, in order."""
    run_paths = [path for path in evidence.files if path.startswith(f"{folder}/{side}/") and path.endswith(".json")]
    limits.enforce(len(run_paths), limits.MAX_RERUNS, "the number of runs on a side")
    runs = _checked_runs(evidence, folder, model, side, tree_id, len(run_paths))
    if sum(map(evidence.size, run_paths)) > _MAX_DECODED_BYTES_PER_SIDE:
        return _EncodedRuns(runs, model)
    return tuple(runs)


def _checked_runs(
    evidence: Tree, folder: str, model: type[RunRecord], side: str, tree_id: str, count: int
) -> Iterator[RunRecord]:
    """Yield the runs of one side, each with its own number as its hash seed and with no test twice."""
    earlier_tests: tuple[TestRecord, ...] = ()
    for number in range(1, count + 1):
        run = _read_record(evidence, f"{folder}/{side}/{number}.json", model, side, tree_id)
        if run.hash_seed != number:
            raise Rejected("record-mismatch", f"run {number} of the {side} side has the hash seed {run.hash_seed}")
        if run.tests == earlier_tests:  # as in most reruns, which then share one copy
            run = replace(run, tests=earlier_tests)
        elif len({test.id for test in run.tests}) != len(run.tests):
            raise Rejected("bad-record", f"run {number} of the {side} side has a test twice")
        earlier_tests = run.tests
        yield run


def _read_one_per_side(evidence: Tree, folder: str, model: type[R], tree_ids: Mapping[str, str]) -> dict[str, R]:
    """Return the record `FOLDER/SIDE.json` of each side that has one."""
    records = {}
    for side, tree_id in tree_ids.items():
        path = f"{folder}/{side}.json"
        if path in evidence.files:
            records[side] = _read_record(evidence, path, model, side, tree_id)
    return records


def _read_record(evidence: Tree, path: str, model: type[R], side: str, tree_id: str) -> R:
    """Return the record at a path, which must be about this side and this tree."""
    record = _decode_record(evidence, path, model)
    # Without this, records of other code, or of the other side, could be passed off as this side's.
    if (record.side, record.tree) != (side, tree_id):
        raise Rejected("record-mismatch", f"{path} is not about the {side} side of this exhibit")
    return record


def _decode_record(evidence: Tree, path: str, model: type[R]) -> R:
    if not evidence.is_file(path):
        raise Rejected("bad-record", f"{path} is missing from the evidence")
    limits.enforce(evidence.size(path), limits.MAX_RECORD_BYTES, f"the size of {path}")
    return strict_json.decode(evidence.read(path), model, "bad-record", path)


class _EncodedRun(NamedTuple):
    """A run in MessagePack. Its tests are apart from the rest, since reruns usually have the same ones."""

    tests: bytes
    rest: bytes


class _EncodedRuns(Sequence[RunRecord]):
    """Runs that are too large to hold decoded all at once. Each is decoded when it is asked for."""

    def __init__(self, runs: Iterable[RunRecord], model: type[RunRecord]) -> None:
        self._model = model
        self._runs: list[_EncodedRun] = []
        distinct_tests: dict[bytes, bytes] = {}
        for run in runs:
            tests = msgpack.encode(run.tests)
            rest = msgpack.encode(replace(run, tests=()))
            self._runs.append(_EncodedRun(distinct_tests.setdefault(tests, tests), rest))
        self._decode_tests = lru_cache(maxsize=1)(msgpack.Decoder(get_type_hints(model)["tests"]).decode)

    def __len__(self) -> int:
        return len(self._runs)

    @overload
    def __getitem__(self, index: int) -> RunRecord: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[RunRecord]: ...

    def __getitem__(self, index: int | slice) -> RunRecord | Sequence[RunRecord]:
        if isinstance(index, slice):
            return tuple(map(self._decode, self._runs[index]))
        return self._decode(self._runs[index])

    def _decode(self, run: _EncodedRun) -> RunRecord:
        return replace(msgpack.decode(run.rest, type=self._model), tests=self._decode_tests(run.tests))
