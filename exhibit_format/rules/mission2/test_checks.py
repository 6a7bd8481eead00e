"""What the runs of a mission say about one check's tests, read as `flip/2` reads them (spec §21.3)."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from exhibit_format.model.records import RunRecord
from exhibit_format.model.records2 import RunRecord2, TestRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip2 import results
from exhibit_format.rules.mission1.test_checks import Fault, TestsJudge, during, is_selected


class Tests2Judge(TestsJudge):
    """Finds faults by the results of `flip/2`. Whose fault each one is follows as under `mission/1`."""

    def _faults(self, run: RunRecord, selectors: Sequence[str]) -> Iterator[Fault]:
        record = results.version2(run)
        tampering = results.tampering(record, self.sides, self.sides.changed)
        crash = results.crash(record)
        if tampering:
            yield Fault("a run", tampering, "tampered")
        elif record.ending == "timeout":
            yield Fault("a run", f"ran out of time{during(record)}")
        elif crash:
            yield Fault("a run", f"{crash}{during(record)}")
        else:
            yield from _faults_of_recorded_tests(record, selectors)
            yield from _faults_of_missing_imports(record, selectors)
            yield from self._faults_of_missing_tests(record, selectors)

    def _predates(self, fault: Fault, earlier: Collection[object]) -> bool:
        # A start that lacked a name showed none of the faults of the tests that use it.
        if results.version2(self.before).missing_imports and fault.cause and not self._in_product(fault.cause):
            return True
        return super()._predates(fault, earlier)


def _faults_of_recorded_tests(run: RunRecord2, selectors: Sequence[str]) -> Iterator[Fault]:
    """Yield a fault for each selected test that has a record and did not wholly pass."""
    for test in run.tests:
        if not is_selected(test.id, selectors):
            continue
        result = results.result_of(test, run)
        if result.kind == "failed":
            fault = Fault(test.id, "fails", cause=result.failure)
            if _runner_could_not_set_up(test):
                fault = replace(fault, what="could not be set up", reason="setup-error")
            yield fault
        elif result.kind != "passed":
            yield Fault(test.id, f"did not pass, as {result.why}", "not-run", quotation=result.quotation)
        elif test.skipped_subtests:
            yield Fault(test.id, "skipped a subtest", "not-run")


def _runner_could_not_set_up(test: TestRecord2) -> bool:
    """Return whether the set-up failed in no file of the project, as it does when a plugin's fixture is absent."""
    raised = test.setup.raised if test.setup else None
    return raised is not None and raised.file is None and test.missing is None


def _faults_of_missing_imports(run: RunRecord2, selectors: Sequence[str]) -> Iterator[Fault]:
    """Yield a fault for each name that a test file imports and the product lacks.

    Another check's module does not count. A file that the tests share counts for all.
    """
    modules = set(map(file_of, selectors))
    files_with_tests = {file_of(test.id) for test in run.tests}
    for missing in run.missing_imports:
        if missing.file in modules or missing.file not in files_with_tests:
            yield Fault(missing.file, f"imports {missing.name}, which does not exist")
