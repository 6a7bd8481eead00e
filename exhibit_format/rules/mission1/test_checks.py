"""What the runs of a mission say about one check's tests (spec §16.4). These rules are frozen."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.model.mission import MissionReason
from exhibit_format.model.records import Failure, RunRecord
from exhibit_format.model.test_ids import file_of, selects
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.sides import Sides

_MISSING_MODULE = re.compile(r"No module named '([^'.]+)")
_SIGNS_OF_MISSING_CODE = ("builtins.ImportError", "builtins.AttributeError")


@dataclass(frozen=True)
class Fault:
    """`reason` is what the fault comes to if it is not held against the agent."""

    subject: str
    what: str
    reason: MissionReason = "check-failed"
    cause: Failure | None = None

    @property
    def identity(self) -> tuple[str | None, ...]:
        return self.subject, self.reason, _missing_module(self), *results.Result("failed", self.cause).signature

    def __str__(self) -> str:
        return f"{self.subject} {self.what}" + (f": {results.describe(self.cause)}" if self.cause else "")


@dataclass(frozen=True)
class TestsJudge:
    """`known` are the claim's tests, and `own_names` the top-level modules that the agent might have supplied."""

    __test__ = False

    sides: Sides
    before: RunRecord
    after: Sequence[RunRecord]
    known: Sequence[str]
    own_names: Collection[str]

    def judge(self, selectors: Sequence[str]) -> tuple[MissionReason, Sequence[Fault]] | None:
        """None if every test passed in every run."""
        if any(run.ending == "stopped" for run in self.after):
            return "crashed", [Fault("a run", "was stopped at a ceiling of the sandbox")]
        by_run = [list(self._faults(run, selectors)) for run in self.after]
        if not any(by_run):
            return None
        stable = set.intersection(*({fault.subject for fault in faults} for faults in by_run))
        faults = [fault for fault in by_run[0] if fault.subject in stable]
        if not faults:
            first = next(fault for faults in by_run for fault in faults)
            return "flaky", [Fault(first.subject, f"{first.what} in some runs only", "flaky", first.cause)]
        earlier = {fault.identity for fault in self._faults(self.before, selectors)}
        if own := [fault for fault in faults if self._curable(fault) or not self._predates(fault, earlier)]:
            return "check-failed", own
        return ("setup-error" if faults[0].reason == "check-failed" else faults[0].reason), faults

    def _predates(self, fault: Fault, earlier: Collection[object]) -> bool:
        """A start that cannot be loaded shows none of the faults that lie behind, in the tests themselves."""
        concealed = any(part.outcome == "failed" for part in self.before.collection)
        return fault.identity in earlier or (
            concealed and fault.cause is not None and not self._in_product(fault.cause)
        )

    def _in_product(self, cause: Failure) -> bool:
        return cause.file is not None and not self.sides.is_test_file(cause.file)

    def _curable(self, fault: Fault) -> bool:
        """Whether a fault that was there before the agent began is one that it was asked to cure."""
        if missing := _missing_module(fault):
            return missing in self.own_names
        if fault.reason == "setup-error" and (cause := fault.cause):
            return self._in_product(cause) or any(results.matches(cause, each) for each in _SIGNS_OF_MISSING_CODE)
        return fault.reason == "check-failed"

    def _faults(self, run: RunRecord, selectors: Sequence[str]) -> Iterator[Fault]:
        if deed := results.tampering(run, self.sides.is_test_file, self.sides.changed):
            yield Fault("a run", deed, "tampered")
        elif run.ending == "timeout":
            yield Fault("a run", f"ran out of time{_during(run)}")
        elif how := results.crash(run):
            yield Fault("a run", f"{how}{_during(run)}")
        else:
            yield from self._faults_of_session(run, selectors)

    def _faults_of_session(self, run: RunRecord, selectors: Sequence[str]) -> Iterator[Fault]:
        def selected(test: str) -> bool:
            return any(selects(selector, test) for selector in selectors)

        ran = [test for test in run.tests if selected(test.id)]
        for test in ran:
            result = results.result_of(test)
            if result.kind == "failed":
                yield Fault(test.id, "fails", cause=result.failure)
            elif result.kind != "passed":
                yield Fault(test.id, f"did not pass, as {result.note}", result.kind, result.failure)
            elif test.skipped_subtests:
                yield Fault(test.id, "skipped a subtest", "not-run")
        present = {name for test in ran for name in _selectors_of(test.id)}
        known = filter(selected, [*self.known, *(test.id for test in self.before.tests)])
        missing = [test for test in dict.fromkeys([*known, *selectors]) if test not in present]
        unloaded = list(_unloaded(run, set(map(file_of, selectors)), anywhere=bool(missing)))
        yield from unloaded or (Fault(test, "did not run", "not-run") for test in missing)


def _unloaded(run: RunRecord, modules: Collection[str], *, anywhere: bool) -> Iterator[Fault]:
    """pytest names a module from its own root. What is not a module, such as a conftest.py, concerns any check."""
    parts = [part for part in run.collection if any(f"/{each}".endswith(f"/{file_of(part.id)}") for each in modules)]
    for part in parts or (run.collection if anywhere else ()):
        if part.outcome == "failed":
            yield Fault(part.id or "pytest", "could not be loaded", "setup-error", part.raised)
        else:
            yield Fault(part.id or "pytest", "was skipped" + (f": {part.note}" if part.note else ""), "not-run")


def _selectors_of(test: str) -> Iterator[str]:
    yield test
    yield from (test[: found.start()] for found in re.finditer(r"(?=::|\[)", test))


def _missing_module(fault: Fault) -> str | None:
    if fault.cause and results.matches(fault.cause, "builtins.ModuleNotFoundError"):
        return found[1] if (found := _MISSING_MODULE.match(fault.cause.message)) else None
    return None


def _during(run: RunRecord) -> str:
    test = results.interrupted_call(run)
    return f" in {test}" if test else ""


def names_in(files: Collection[str]) -> set[str]:
    """What the Python files among these could be imported as, from any folder above them."""
    code = (path for path in files if path.endswith(results.CODE_ENDINGS))
    return {paths.name(place).partition(".")[0] for path in code for place in (path, *paths.ancestors(path))}
