"""What one run says about itself and about one test, under `flip/2` and `mission/2` (spec §20.3).

Nothing here knows a language. The runner states the facts, and these functions say what they amount to.
"""

from collections.abc import Collection, Sequence

from exhibit_format.model.flip import BUGGY, EXPECT_CRASH, EXPECT_TIMEOUT
from exhibit_format.model.records import Failure, Phase, RunRecord
from exhibit_format.model.records2 import RunRecord2, TestRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.judge import result_of_skipped_module
from exhibit_format.rules.flip1.results import Result, failed_part_text, reported_false_pass, unfinished_session
from exhibit_format.rules.sides import Sides

# These stand for failures that have no exception of their own.
_RETURNED_FALSE = Failure(exception="returned False")
_UNDESCRIBED = Failure(exception="")
_NOT_DEFINED = "missing name"


def version2(run: RunRecord) -> RunRecord2:
    """Return the record as what it must be. Only a program that builds a draft wrongly can meet the error."""
    if not isinstance(run, RunRecord2):
        raise TypeError("these rules judge records of the type RunRecord2")
    return run


def result_of(test: TestRecord2 | None, run: RunRecord2) -> Result:
    """Return how a test fared, on whichever side. A failure in any phase is a failure."""
    if not test:
        return Result("not-run", why="the runner did not run it")
    failure = _first_failure(test, run)
    if failure:
        is_new_name = test.missing is not None and test.missing.kind == "name"
        return Result("failed", failure, new_name=test.missing.name if test.missing and is_new_name else None)
    for phase in test.phases():
        if phase.outcome in ("skipped", "xfailed"):
            return Result("not-run", why=f"it was {phase.outcome}", quotation=phase.note)
        if phase.outcome == "failed":
            return Result("not-run", why="it was reported as failed, but raised nothing")
    expected_phases = (test.setup, test.call, test.teardown) if run.grade == "phases" else (test.call, *test.phases())
    if not all(phase and phase.outcome == "passed" for phase in expected_phases):
        return Result("not-run", why="it did not run to its end")
    if test.never_awaited:
        return Result("not-run", why="it is a coroutine that was never awaited")
    return Result("passed")


def results_in(run: RunRecord2, tests: Sequence[str], expect: str | None) -> dict[str, Result]:
    """Return how each named test fared in one run, given what the claim expects of the buggy side."""
    wanted = set(tests)
    records = {test.id: test for test in run.tests if test.id in wanted}
    missing_by_file = {missing.file: missing.name for missing in run.missing_imports}
    ended_in = test_that_ended_as_expected(run, expect)
    result_if_skipped = result_of_skipped_module(run)
    found = {}
    for test in tests:
        missing_name = missing_by_file.get(file_of(test))
        if test == ended_in:
            found[test] = Result("failed", Failure(exception=str(expect)))
        elif test in records:
            found[test] = _result_on_side(records[test], run)
        elif missing_name is not None and run.side == BUGGY:  # the test could not even be defined without that name
            failure = Failure(exception=_NOT_DEFINED, file=file_of(test), message=missing_name)
            found[test] = Result("failed", failure, new_name=missing_name)
        else:
            found[test] = result_if_skipped or result_of(None, run)
    return found


def test_that_ended_as_expected(run: RunRecord2, expect: str | None) -> str | None:
    """Return the test in whose call a run of the buggy side hung or crashed, if the claim expects just that."""
    hung = expect == EXPECT_TIMEOUT and run.ending == "timeout"
    crashed = expect == EXPECT_CRASH and run.ending == "exited"
    if run.side != BUGGY or not (hung or crashed) or not run.tests or run.reported_status is not None:
        return None
    last = run.tests[-1]
    was_set_up = last.setup.outcome == "passed" if last.setup else run.grade == "outcomes"
    call_is_unfinished = last.call and last.call.outcome == "unfinished"
    return last.id if was_set_up and call_is_unfinished else None


def tampering(run: RunRecord2, sides: Sides, guarded: Collection[str]) -> str | None:
    """Return what the run did to code, to tests, to `guarded` paths or to its own report, or None if nothing.

    A test may write its own data again, so long as the file ends with the bytes that it had.
    """
    for path in run.changed:
        if path.endswith(sides.code_endings) or sides.is_test_file(path) or path in guarded:
            return f"changed {path}"
    for path in run.restored:
        if path.endswith(sides.code_endings) or path in guarded:
            return f"wrote to {path}"
    return reported_false_pass(run)


def crash(run: RunRecord2) -> str | None:
    """Return how the run ended, or None if it reached its end marker with an exit status that fits its results."""
    unfinished = unfinished_session(run)
    if unfinished:
        return unfinished
    has_unexplained_status = run.exit_status != 0 and bool(run.tests) and not _has_any_fault(run)
    if run.exit_status != run.reported_status or has_unexplained_status:
        return f"ended with exit status {run.exit_status}, which its results contradict"
    return None


def load_failure(run: RunRecord2) -> tuple[str, Failure | None] | None:
    """Return what kept the run from loading its tests, with the exception if there was one, or None.

    Only the buggy side may lack a name that a test file imports.
    """
    if run.missing_imports and run.side != BUGGY:
        missing = run.missing_imports[0]
        return f"{missing.file} imports {missing.name}, which does not exist", None
    excused = {missing.file for missing in run.missing_imports}
    for part in run.collection:
        if part.outcome == "failed" and part.id not in excused:
            return failed_part_text(part.id), part.raised
    return None


def _first_failure(test: TestRecord2, run: RunRecord2) -> Failure | None:
    """Return the earliest thing that went wrong in a test, if anything did."""
    failure = (
        _failure_in(test.setup, run)
        or test.failed_subtest
        or _failure_in(test.call, run)
        or _failure_in(test.teardown, run)
        or test.uncaught
    )
    if not failure and test.returned_false:
        return _RETURNED_FALSE
    return failure


def _failure_in(phase: Phase | None, run: RunRecord2) -> Failure | None:
    if not phase or phase.outcome not in ("passed", "failed"):
        return None
    if phase.outcome == "failed" and run.grade == "outcomes":
        return phase.raised or _UNDESCRIBED
    return phase.raised


def _result_on_side(test: TestRecord2, run: RunRecord2) -> Result:
    """Return a named test's result. A failed set-up or teardown counts only where it can be the bug."""
    result = result_of(test, run)
    if result.kind != "failed":
        return result
    call_failed = bool(test.failed_subtest or _failure_in(test.call, run))
    lacks_module = test.missing is not None and test.missing.kind == "module"
    can_be_the_bug = run.side == BUGGY and (call_failed or not lacks_module)
    for name, phase in (("set-up", test.setup), ("teardown", test.teardown)):
        if phase and phase.outcome == "failed" and not can_be_the_bug:
            return Result("setup-error", phase.raised, f"its {name} failed")
    return result


def _has_any_fault(run: RunRecord2) -> bool:
    """Return whether the record has anything for which a runner may exit with a status other than 0."""
    if any(part.outcome == "failed" for part in run.collection) or run.missing_imports:
        return True
    for test in run.tests:
        if _first_failure(test, run) or any(phase.outcome in ("failed", "xfailed") for phase in test.phases()):
            return True
    return False
