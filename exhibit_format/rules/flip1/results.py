"""What one run says about itself and about one test (spec §6.4). Every judge starts from these."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from exhibit_format.model.records import Failure, RunRecord, TestRecord

CODE_ENDINGS = (".py", ".pyc", ".so")

_PASSED, _TESTS_FAILED, _INTERRUPTED, _INTERNAL_ERROR, _USAGE_ERROR, _NOTHING_COLLECTED = range(6)


@dataclass(frozen=True)
class Result:
    kind: Literal["passed", "failed", "setup-error", "not-run"]
    failure: Failure | None = None
    note: str = ""

    @property
    def signature(self) -> tuple[str | None, ...]:
        """Two results are the same when these are. Messages hold addresses and times, so they are left out."""
        failure = self.failure
        return (self.kind, failure.exception, failure.file, failure.function) if failure else (self.kind,)


def result_of(test: TestRecord | None) -> Result:
    if not test:
        return Result("not-run", note="pytest did not run it")
    for name, phase in (("set-up", test.setup), ("teardown", test.teardown)):
        if phase and phase.outcome == "failed":
            return Result("setup-error", phase.raised, f"its {name} failed")
    for phase in test.phases():
        if phase.outcome in ("skipped", "xfailed"):
            return Result("not-run", note=f"it was {phase.outcome}" + (f": {phase.note}" if phase.note else ""))
    if not (test.setup and test.call and test.teardown) or any(each.outcome == "unfinished" for each in test.phases()):
        return Result("not-run", note="it did not run to its end")
    if failure := test.failed_subtest or test.call.raised:
        return Result("failed", failure)
    if test.call.outcome == "failed":
        return Result("not-run", note="it was reported as failed, but raised nothing")
    return Result("passed")


def tampering(run: RunRecord, is_test_file: Callable[[str], bool], guarded: Collection[str]) -> str | None:
    for deed, touched in (("changed", run.changed), ("wrote to", run.restored)):
        for path in touched:
            if path.endswith(CODE_ENDINGS) or is_test_file(path) or path in guarded:
                return f"{deed} {path}"
    for test in run.tests:
        for phase in (test.setup, test.call, test.teardown):
            if phase and phase.raised and phase.outcome == "passed":
                return f"reported a pass for {test.id}, which raised an exception"
    return None


def crash(run: RunRecord) -> str | None:
    """Why the run did not end as a pytest session should."""
    if run.ending != "exited":
        return "was stopped at a ceiling of the sandbox"
    if run.reported_status is None or _has_phase(run, "unfinished"):
        how = f"signal {-run.exit_status}" if run.exit_status < 0 else f"exit status {run.exit_status}"
        return f"ended before its session did, with {how}"
    if run.exit_status != run.reported_status or run.exit_status not in _fitting_statuses(run):
        return f"ended with exit status {run.exit_status}, which its results contradict"
    return None


def setup_trouble(run: RunRecord) -> tuple[str, Failure | None] | None:
    for part in run.collection:
        if part.outcome == "failed":
            return f"{part.id or 'pytest'} could not be loaded", part.raised
    return (
        ("pytest refused its configuration", None) if run.exit_status == _USAGE_ERROR == run.reported_status else None
    )


def interrupted_call(run: RunRecord) -> str | None:
    """The test in whose call phase the session ended, if it did."""
    last = run.tests[-1] if run.tests else None
    if last and last.call and last.call.outcome == "unfinished" and run.reported_status is None:
        return last.id if last.setup and last.setup.outcome == "passed" else None
    return None


def matches(failure: Failure, expected: str) -> bool:
    """`expected` is a class's bare name, or a dotted one from the same top-level package."""
    package, dot, name = expected.partition(".")[0], "." in expected, expected.rpartition(".")[2]
    return any(
        candidate.rpartition(".")[2] == name and (not dot or candidate.partition(".")[0] == package)
        for candidate in (failure.exception, *failure.bases)
    )


def describe(failure: Failure) -> str:
    said = failure.message.strip().partition("\n")[0][:200]
    where = ""
    if failure.file:
        where = f" in {failure.file}"
        if failure.line is not None:
            where += f":{failure.line}"
        if failure.function:
            where += f" ({failure.function})"
    return failure.exception.removeprefix("builtins.") + (f": {said}" if said else "") + where


def _has_phase(run: RunRecord, outcome: str) -> bool:
    """Return whether any phase of any test has this outcome. Plain loops are fastest on a million phases."""
    for test in run.tests:
        for phase in (test.setup, test.call, test.teardown):
            if phase and phase.outcome == outcome:
                return True
    return False


def _fitting_statuses(run: RunRecord) -> set[int]:
    if any(part.outcome == "failed" for part in run.collection):
        return {_TESTS_FAILED, _INTERRUPTED, _INTERNAL_ERROR, _USAGE_ERROR}
    if _has_phase(run, "failed"):
        return {_TESTS_FAILED}
    if any(test.failed_subtest or (test.call and test.call.outcome == "xfailed") for test in run.tests):
        # pytest's count of subtests depends on its version, and it fails a strict xfail that passes.
        return {_PASSED, _TESTS_FAILED}
    return {_PASSED} if run.tests else {_PASSED, _USAGE_ERROR, _NOTHING_COLLECTED}
