"""What the runs of a mission say about one check's tests (spec §16.4). These rules are frozen."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from exhibit_format.git import paths
from exhibit_format.model.mission import MissionReason
from exhibit_format.model.records import Failure, RunRecord
from exhibit_format.model.test_ids import file_of, selectors_of, selects
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.sides import Sides

# The specification makes this text of Python's a part of the rules.
_MISSING_MODULE = re.compile(r"No module named '([^'.]+)")
_SIGNS_OF_MISSING_CODE = ("builtins.ImportError", "builtins.AttributeError")


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with a test, a file or a run.

    `what` is in the judge's own words, and follows the `subject`. Words from the tests or the mission, which can quote
    source, are only in `quotation` and in the message of the `cause`. `reason` is what the fault comes to if it is not
    held against the agent.
    """

    subject: str
    what: str
    reason: MissionReason = "check-failed"
    cause: Failure | None = None
    quotation: str = ""

    @property
    def identity(self) -> tuple[str | None, ...]:
        """A value that is equal for the same fault in two runs."""
        signature = results.Result("failed", self.cause).signature
        return self.subject, self.reason, _missing_module(self), *signature

    def __str__(self) -> str:
        parts = [f"{self.subject} {self.what}"]
        if self.quotation:
            parts.append(self.quotation)
        if self.cause:
            parts.append(results.describe(self.cause))
        return ": ".join(parts)


class Objection(NamedTuple):
    """Why a check's tests did not pass."""

    reason: MissionReason
    faults: Sequence[Fault]


@dataclass(frozen=True)
class TestsJudge:
    """Judges tests by the runs after the agent's work, and by one run from before it.

    `known` are the claim's tests, and `own_names` the top-level modules that the agent might have supplied.
    """

    __test__ = False

    sides: Sides
    before: RunRecord
    after: Sequence[RunRecord]
    known: Sequence[str]
    own_names: Collection[str]

    def judge(self, selectors: Sequence[str]) -> Objection | None:
        """Return why the selected tests did not pass, or None if every one passed in every run."""
        if any(run.ending == "stopped" for run in self.after):
            return Objection("crashed", [Fault("a run", "was stopped at a ceiling of the sandbox")])
        faults_by_run = [list(self._faults(run, selectors)) for run in self.after]
        if not any(faults_by_run):
            return None

        stable_faults = _in_every_run(faults_by_run)
        if not stable_faults:
            first = next(faults[0] for faults in faults_by_run if faults)
            return Objection("flaky", [replace(first, what=f"{first.what} in some runs only", reason="flaky")])

        earlier = {fault.identity for fault in self._faults(self.before, selectors)}
        agents_faults = [
            fault for fault in stable_faults if self._was_asked_to_cure(fault) or not self._predates(fault, earlier)
        ]
        if agents_faults:
            return Objection("check-failed", agents_faults)
        # None of the faults is the agent's, so the check cannot count as failed.
        if stable_faults[0].reason == "check-failed":
            return Objection("setup-error", stable_faults)
        return Objection(stable_faults[0].reason, stable_faults)

    def _predates(self, fault: Fault, earlier: Collection[object]) -> bool:
        """Return whether the fault was there before the agent began, or may have been."""
        if fault.identity in earlier:
            return True
        # A start that could not be loaded showed none of the faults that lie in the tests themselves.
        start_did_not_load = any(part.outcome == "failed" for part in self.before.collection)
        return start_did_not_load and fault.cause is not None and not self._in_product(fault.cause)

    def _in_product(self, cause: Failure) -> bool:
        return cause.file is not None and not self.sides.is_test_file(cause.file)

    def _was_asked_to_cure(self, fault: Fault) -> bool:
        """Return whether the fault counts against the agent even if it was there before the agent began."""
        missing_module = _missing_module(fault)
        if missing_module:
            return missing_module in self.own_names
        cause = fault.cause
        if fault.reason == "setup-error" and cause:
            return self._in_product(cause) or any(results.matches(cause, sign) for sign in _SIGNS_OF_MISSING_CODE)
        return fault.reason == "check-failed"

    def _faults(self, run: RunRecord, selectors: Sequence[str]) -> Iterator[Fault]:
        """Yield the fault of the run as a whole, or if it has none, those of the selected tests."""
        tampering = results.tampering(run, self.sides.is_test_file, self.sides.changed)
        crash = results.crash(run)
        if tampering:
            yield Fault("a run", tampering, "tampered")
        elif run.ending == "timeout":
            yield Fault("a run", f"ran out of time{during(run)}")
        elif crash:
            yield Fault("a run", f"{crash}{during(run)}")
        else:
            yield from _faults_of_recorded_tests(run, selectors)
            yield from self._faults_of_missing_tests(run, selectors)

    def _faults_of_missing_tests(self, run: RunRecord, selectors: Sequence[str]) -> list[Fault]:
        """Return a fault for each module that was not loaded, or else for each expected test that has no record."""
        present: set[str] = set()
        for test in run.tests:
            if is_selected(test.id, selectors):
                present.update(selectors_of(test.id))
        known = [*self.known, *(test.id for test in self.before.tests)]
        expected = [test for test in known if is_selected(test, selectors)]
        missing = [test for test in dict.fromkeys([*expected, *selectors]) if test not in present]

        modules = {file_of(selector) for selector in selectors}
        unloaded = list(_unloaded(run, modules, anywhere=bool(missing)))
        return unloaded or [Fault(test, "did not run", "not-run") for test in missing]


def names_in(files: Collection[str]) -> set[str]:
    """Return the names by which the Python files among these could be imported, from any folder above them."""
    names = set()
    for path in files:
        if path.endswith(results.CODE_ENDINGS):
            for place in (path, *paths.ancestors(path)):
                names.add(paths.name(place).partition(".")[0])
    return names


def _in_every_run(faults_by_run: Sequence[Sequence[Fault]]) -> list[Fault]:
    """Return the faults of the first run whose subjects have a fault in every run."""
    subjects = {fault.subject for fault in faults_by_run[0]}
    for faults in faults_by_run[1:]:
        subjects &= {fault.subject for fault in faults}
    return [fault for fault in faults_by_run[0] if fault.subject in subjects]


def is_selected(test: str, selectors: Sequence[str]) -> bool:
    """Return whether any of the selectors selects the test."""
    return any(selects(selector, test) for selector in selectors)


def _faults_of_recorded_tests(run: RunRecord, selectors: Sequence[str]) -> Iterator[Fault]:
    """Yield a fault for each selected test that has a record and did not wholly pass."""
    for test in run.tests:
        if not is_selected(test.id, selectors):
            continue
        result = results.result_of(test)
        if result.kind == "failed":
            yield Fault(test.id, "fails", cause=result.failure)
        elif result.kind != "passed":
            yield Fault(test.id, f"did not pass, as {result.why}", result.kind, result.failure, result.quotation)
        elif test.skipped_subtests:
            yield Fault(test.id, "skipped a subtest", "not-run")


def _unloaded(run: RunRecord, modules: Collection[str], *, anywhere: bool) -> Iterator[Fault]:
    """Yield a fault for each of the modules that failed to load or skipped itself.

    If there is none and `anywhere` is set, whatever else did so counts: a conftest.py concerns any check.
    """
    parts = [part for part in run.collection if _names_one_of(file_of(part.id), modules)]
    if not parts and anywhere:
        parts = list(run.collection)
    for part in parts:
        subject = part.id or "pytest"
        if part.outcome == "failed":
            yield Fault(subject, "could not be loaded", "setup-error", part.raised)
        else:
            yield Fault(subject, "was skipped", "not-run", quotation=part.note)


def _names_one_of(path: str, modules: Collection[str]) -> bool:
    """Return whether a path is the end of a module's path. pytest names a module from its own root folder."""
    return any(f"/{module}".endswith(f"/{path}") for module in modules)


def _missing_module(fault: Fault) -> str | None:
    """Return the top-level module that Python could not find, if that is the fault's cause."""
    if not fault.cause or not results.matches(fault.cause, "builtins.ModuleNotFoundError"):
        return None
    found = _MISSING_MODULE.match(fault.cause.message)
    return found[1] if found else None


def during(run: RunRecord) -> str:
    """Return words that name the test in which the run ended, if it ended in one."""
    test = results.interrupted_call(run)
    return f" in {test}" if test else ""
