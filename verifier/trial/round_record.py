"""Merge the runs of one round of neighbours into one record that fits the format's limits, and one log."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from msgspec.structs import replace

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.model import records
from exhibit_format.model.records2 import RunRecord2, TestRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.results import unfinished_session
from exhibit_format.rules.flip2.results import result_of, version2
from verifier.trial.harness import Harness, Run
from verifier.trial.module_runs import ModuleRuns

_MAX_BYTES_OF_TESTS = limits.MAX_RECORD_BYTES // 2
_MAX_MESSAGE_CHARACTERS = 300
_MAX_IDS_NOT_JUDGED = 20  # of one module. For more, the record names the module.
_MAX_LOG_BYTES = limits.MIB


@dataclass
class _Findings:
    """What the runs of a round show, gathered module by module."""

    tests: dict[str, TestRecord2] = field(default_factory=dict)
    collection: list[records.Collection] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)
    logs: list[bytes] = field(default_factory=list)

    def add(self, module: ModuleRuns) -> None:
        not_judged = list(module.waiting)
        for run in module.runs:
            record = version2(run.record)
            cut_short = _cut_short_by_ceiling(run)
            not_judged += cut_short
            self.tests |= {test.id: test for test in record.tests if test.id not in cut_short}
            if record.exit_status != 0 or unfinished_session(record) or record.changed:
                self.logs.append(run.log)
        if module.runs and not module.runs[0].ceiling:
            self.collection += _collection_of(module.module, module.runs[0].record)
        self.not_judged += not_judged if len(not_judged) <= _MAX_IDS_NOT_JUDGED else [module.module]


def merge_round(
    harness: Harness,
    side: str,
    number: int,
    modules: Sequence[ModuleRuns],
    needed: Collection[str],
    earlier_failures: Iterable[TestRecord2] = (),
) -> Run:
    """Return a round as one run, whose log has only the runs in which something went wrong.

    If there is no room for every test, those in `needed` come first, and then those that did not pass.
    `earlier_failures` come from another run of this side with this seed, and replace what this round saw.
    """
    found = _Findings()
    for module in modules:
        found.add(module)
    found.tests |= {test.id: test for test in earlier_failures}
    runs = [version2(run.record) for module in modules for run in module.runs]
    exit_status = next((run.exit_status for run in runs if run.exit_status), 0)
    record = RunRecord2(
        side=side,
        tree=harness.sides.ids[side],
        hash_seed=number,
        grade=runs[0].grade if runs else "phases",
        ending="exited",  # how each run ended shows in its tests
        exit_status=exit_status,
        reported_status=exit_status,
        collection=tuple(found.collection),
        missing_imports=tuple(dict.fromkeys(chain.from_iterable(run.missing_imports for run in runs))),
        changed=harness.paths_to_record(sorted({path for run in runs for path in run.changed})),
        restored=harness.paths_to_record(sorted({path for run in runs for path in run.restored})),
        milliseconds=sum(run.milliseconds for run in runs),
    )
    tests = _tests_with_room(list(map(_with_short_messages, found.tests.values())), needed, record)
    without_room = found.tests.keys() - {test.id for test in tests}
    out_of_time = sorted({*found.not_judged, *map(file_of, without_room)})
    record = replace(record, tests=tests, out_of_time=tuple(out_of_time))
    return Run(record, b"\n".join(found.logs)[-_MAX_LOG_BYTES:], collected=(), ceiling=None)


def _cut_short_by_ceiling(run: Run) -> set[str]:
    """Return the tests whose result may be due to a limit of this machine or to the round's budget."""
    record = version2(run.record)
    if not run.ceiling:
        return set()
    suspects = record.tests[-1:] if record.reported_status is None else record.tests
    return {test.id for test in suspects if result_of(test, record).kind != "passed"}


def _collection_of(module: str, run: records.RunRecord) -> list[records.Collection]:
    """Return what kept a module from loading, under the module's own name, whichever file was the cause."""
    parts = [part for part in run.collection if file_of(part.id) == module or not run.tests]
    if not parts and not run.tests and unfinished_session(run):
        return [records.Collection(id=module, outcome="failed", note="the run ended before its first test")]
    parts.sort(key=lambda part: part.outcome != "failed")
    return [
        replace(part, id=module, raised=_short(part.raised), note=part.note[:_MAX_MESSAGE_CHARACTERS])
        for part in parts[:1]
    ]


def _tests_with_room(tests: Sequence[TestRecord2], needed: Collection[str], run: RunRecord2) -> tuple[TestRecord2, ...]:
    """Return as many of the tests as a record has room for, in their order."""
    kept = set()
    size = 0
    for test in sorted(tests, key=lambda each: (each.id not in needed, result_of(each, run).kind == "passed")):
        size += len(strict_json.encode(test))
        if size > _MAX_BYTES_OF_TESTS:
            break
        kept.add(test.id)
    return tuple(test for test in tests if test.id in kept)


def _with_short_messages(test: TestRecord2) -> TestRecord2:
    return replace(
        test,
        setup=_short_phase(test.setup),
        call=_short_phase(test.call),
        teardown=_short_phase(test.teardown),
        failed_subtest=_short(test.failed_subtest),
        uncaught=_short(test.uncaught),
    )


def _short_phase(phase: records.Phase | None) -> records.Phase | None:
    if not phase:
        return None
    return replace(phase, raised=_short(phase.raised), note=phase.note[:_MAX_MESSAGE_CHARACTERS])


def _short(failure: records.Failure | None) -> records.Failure | None:
    if not failure:
        return None
    return replace(failure, message=failure.message[:_MAX_MESSAGE_CHARACTERS])
