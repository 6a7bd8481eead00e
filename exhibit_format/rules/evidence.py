"""The evidence tree of a flip: where records and logs lie, and which tree each must be about (spec §6.3)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.records import RunRecord, TestRecord, Trace

R = TypeVar("R", RunRecord, Trace)


@dataclass(frozen=True)
class Records:
    """`also` has one run a side of further tests, which never bear on the verdict."""

    runs: Mapping[str, Sequence[RunRecord]] = field(default_factory=dict)
    traces: Sequence[Trace] = ()
    also: Mapping[str, RunRecord] = field(default_factory=dict)

    def files(self) -> Iterator[tuple[str, bytes]]:
        for side, runs in self.runs.items():
            yield from ((f"runs/{side}/{number}.json", strict_json.encode(run)) for number, run in enumerate(runs, 1))
        yield from ((f"traces/{trace.side}.json", strict_json.encode(trace)) for trace in self.traces)
        yield from ((f"also/{side}.json", strict_json.encode(run)) for side, run in self.also.items())


def log_path(side: str, number: int) -> str:
    return f"runs/{side}/{number}.log"


def read_records(evidence: Tree, tree_ids: Mapping[str, str]) -> Records:
    total = sum(evidence.size(path) for path in evidence.files if path.endswith(".json"))
    limits.enforce(total, limits.MAX_RECORD_TOTAL_BYTES, "the size of all records")

    def read(path: str, model: type[R], side: str) -> R:
        if not evidence.is_file(path):
            raise Rejected("bad-record", f"{path} is missing from the evidence")
        limits.enforce(evidence.size(path), limits.MAX_RECORD_BYTES, f"the size of {path}")
        record = strict_json.decode(evidence.read(path), model, "bad-record", path)
        # Without this, records of other code, or of the other side, could be passed off as this side's.
        if (record.side, record.tree) != (side, tree_ids[side]):
            raise Rejected("record-mismatch", f"{path} is not about the {side} side of this exhibit")
        return record

    def runs(side: str) -> Iterator[RunRecord]:
        count = sum(path.startswith(f"runs/{side}/") and path.endswith(".json") for path in evidence.files)
        limits.enforce(count, limits.MAX_RERUNS, "the number of runs on a side")
        earlier_tests: tuple[TestRecord, ...] = ()
        for number in range(1, count + 1):
            run = read(f"runs/{side}/{number}.json", RunRecord, side)
            if run.hash_seed != number:
                raise Rejected("record-mismatch", f"run {number} of the {side} side has the hash seed {run.hash_seed}")
            if run.tests == earlier_tests:  # as in most reruns, which then share one copy
                run = replace(run, tests=earlier_tests)
            elif len({test.id for test in run.tests}) != len(run.tests):
                raise Rejected("bad-record", f"run {number} of the {side} side has a test twice")
            earlier_tests = run.tests
            yield run

    def by_side(folder: str, model: type[R]) -> dict[str, R]:
        places = {side: f"{folder}/{side}.json" for side in tree_ids}
        return {side: read(path, model, side) for side, path in places.items() if path in evidence.files}

    all_runs = {side: tuple(runs(side)) for side in tree_ids}
    return Records(all_runs, tuple(by_side("traces", Trace).values()), by_side("also", RunRecord))
