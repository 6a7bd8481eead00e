"""What one run says about itself and about one test (spec §6.4).

`flip/1` and `mission/1` both start from these functions, so they are frozen. Later rules bring their own.
"""

from collections.abc import Callable, Collection
from typing import Literal

from msgspec import Struct

from exhibit_format.model.records import Failure, RunRecord, TestRecord

CODE_ENDINGS = (".py", ".pyc", ".so")

# pytest's exit statuses.
_PASSED, _TESTS_FAILED, _INTERRUPTED, _INTERNAL_ERROR, _USAGE_ERROR, _NOTHING_COLLECTED = range(6)


class Result(Struct, frozen=True):
    """How one test fared in one run.

    `why` says in the judge's words why the test neither passed nor failed. `quotation` has the test's own words, such
    as its reason for skipping. `new_name`, which only later rules set, is a name whose absence is the failure.
    """

    kind: Literal["passed", "failed", "setup-error", "not-run"]
    failure: Failure | None = None
    why: str = ""
    quotation: str = ""
    new_name: str | None = None

    @property
    def note(self) -> str:
        """`why` and `quotation` in one phrase, for people."""
        return f"{self.why}: {self.quotation}" if self.quotation else self.why

    @property
    def signature(self) -> tuple[str | None, ...]:
        """A value that is equal for the same result. Messages hold addresses and times, so they are left out."""
        if not self.failure:
            return (self.kind,)
        return self.kind, self.failure.exception, self.failure.file, self.failure.function


def result_of(test: TestRecord | None) -> Result:
    """Return the result that a test's record shows. A test without a record did not run."""
    if not test:
        return Result("not-run", why="pytest did not run it")
    for name, phase in (("set-up", test.setup), ("teardown", test.teardown)):
        if phase and phase.outcome == "failed":
            return Result("setup-error", phase.raised, f"its {name} failed")
    for phase in test.phases():
        if phase.outcome in ("skipped", "xfailed"):
            return Result("not-run", why=f"it was {phase.outcome}", quotation=phase.note)
    is_unfinished = any(phase.outcome == "unfinished" for phase in test.phases())
    if not (test.setup and test.call and test.teardown) or is_unfinished:
        return Result("not-run", why="it did not run to its end")
    failure = test.failed_subtest or test.call.raised
    if failure:
        return Result("failed", failure)
    if test.call.outcome == "failed":
        return Result("not-run", why="it was reported as failed, but raised nothing")
    return Result("passed")


def tampering(run: RunRecord, is_test_file: Callable[[str], bool], guarded: Collection[str]) -> str | None:
    """Return what the run did to code, to tests, to `guarded` paths or to its own report, or None if nothing."""
    for verb, touched in (("changed", run.changed), ("wrote to", run.restored)):
        for path in touched:
            if path.endswith(CODE_ENDINGS) or is_test_file(path) or path in guarded:
                return f"{verb} {path}"
    return reported_false_pass(run)


def reported_false_pass(run: RunRecord) -> str | None:
    """Return words about a phase that raised an exception and was reported as passed, or None."""
    for test in run.tests:
        for phase in (test.setup, test.call, test.teardown):
            if phase and phase.raised and phase.outcome == "passed":
                return f"reported a pass for {test.id}, which raised an exception"
    return None


def crash(run: RunRecord) -> str | None:
    """Return how the run ended, or None if it ended as a pytest session should."""
    unfinished = unfinished_session(run)
    if unfinished:
        return unfinished
    if run.exit_status != run.reported_status or run.exit_status not in _fitting_statuses(run):
        return f"ended with exit status {run.exit_status}, which its results contradict"
    return None


def unfinished_session(run: RunRecord) -> str | None:
    """Return how the run ended before its session did, or None if the session finished."""
    if run.ending != "exited":
        return "was stopped at a ceiling of the sandbox"
    if run.reported_status is None or _has_phase(run, "unfinished"):
        how = f"signal {-run.exit_status}" if run.exit_status < 0 else f"exit status {run.exit_status}"
        return f"ended before its session did, with {how}"
    return None


def load_failure(run: RunRecord) -> tuple[str, Failure | None] | None:
    """Return what kept the session from loading its tests, with the exception if there was one, or None."""
    for part in run.collection:
        if part.outcome == "failed":
            return failed_part_text(part.id), part.raised
    refused = run.exit_status == run.reported_status == _USAGE_ERROR
    return ("pytest refused its configuration", None) if refused else None


def failed_part_text(part_id: str) -> str:
    """Return the words for a failed entry of `collection`. One with no id may be a plugin, a setting or the runner."""
    return f"{part_id} could not be loaded" if part_id else "the tests could not be started"


def interrupted_call(run: RunRecord) -> str | None:
    """Return the id of the test in whose call phase the session ended, if it did."""
    if not run.tests or run.reported_status is not None:
        return None
    last = run.tests[-1]
    was_set_up = last.setup and last.setup.outcome == "passed"
    call_is_unfinished = last.call and last.call.outcome == "unfinished"
    return last.id if was_set_up and call_is_unfinished else None


def matches(failure: Failure, expected: str) -> bool:
    """Return whether the failure's class, or one of its bases, is the expected one.

    `expected` is a class's bare name, or a dotted name that starts with the class's top-level package.
    """
    expected_package = expected.partition(".")[0]
    expected_name = expected.rpartition(".")[2]
    for candidate in (failure.exception, *failure.bases):
        same_name = candidate.rpartition(".")[2] == expected_name
        package_fits = "." not in expected or candidate.partition(".")[0] == expected_package
        if same_name and package_fits:
            return True
    return False


def describe(failure: Failure) -> str:
    """Return a failure in one line, for people: its class, the start of its message, and where it arose."""
    text = failure.exception.removeprefix("builtins.") or "a failure of no stated class"
    first_line = failure.message.strip().partition("\n")[0][:200]
    if first_line:
        text += f": {first_line}"
    if failure.file:
        text += f" in {failure.file}"
        if failure.line is not None:
            text += f":{failure.line}"
        if failure.function:
            text += f" ({failure.function})"
    return text


def _has_phase(run: RunRecord, outcome: str) -> bool:
    """Return whether any phase of any test has this outcome. Plain loops are fastest on a million phases."""
    for test in run.tests:
        for phase in (test.setup, test.call, test.teardown):
            if phase and phase.outcome == outcome:
                return True
    return False


def _fitting_statuses(run: RunRecord) -> set[int]:
    """Return the exit statuses that pytest can give for the results in this run."""
    if any(part.outcome == "failed" for part in run.collection):
        return {_TESTS_FAILED, _INTERRUPTED, _INTERNAL_ERROR, _USAGE_ERROR}
    if _has_phase(run, "failed"):
        return {_TESTS_FAILED}
    if any(test.failed_subtest or (test.call and test.call.outcome == "xfailed") for test in run.tests):
        # pytest's count of subtests depends on its version, and it fails a strict xfail that passes.
        return {_PASSED, _TESTS_FAILED}
    return {_PASSED} if run.tests else {_PASSED, _USAGE_ERROR, _NOTHING_COLLECTED}
