"""What the runs of the neighbouring tests show (spec §20.5).

Round 1 runs all the neighbours on the fixed side. If any fails, round 1 follows on the buggy side. If one that failed
passes there, both sides get round 2, so that a flaky test is not taken for a broken one.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import RunRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip2.results import result_of

ROUNDS = 2
_DID_NOT_END = Failure(exception="it hung or crashed")


class Round:
    """One run of the neighbours on one side."""

    def __init__(self, run: RunRecord2) -> None:
        self.run = run

    @cached_property
    def passed(self) -> set[str]:
        """The ids of the tests that passed."""
        return {test.id for test in self.run.tests if result_of(test, self.run).kind == "passed"}

    @cached_property
    def failed(self) -> dict[str, Failure]:
        """How each test failed, by id. A test that never ended has failed too."""
        failures = {}
        for test in self.run.tests:
            failure = result_of(test, self.run).failure
            if failure:
                failures[test.id] = failure
            elif any(phase.outcome == "unfinished" for phase in test.phases()):
                failures[test.id] = _DID_NOT_END
        return failures

    @cached_property
    def unloadable_files(self) -> set[str]:
        """The test files that could not be loaded as they are written."""
        failed_to_load = {file_of(part.id) for part in self.run.collection if part.outcome == "failed"}
        return failed_to_load | {missing.file for missing in self.run.missing_imports}

    @cached_property
    def was_cut_short(self) -> bool:
        """Whether a crash or a failure to load, and not the time budget, may have kept tests from running.

        What fails to load can be a folder or a shared file, so its id need not be the file of any test.
        """
        has_load_failure = any(part.outcome == "failed" for part in self.run.collection)
        return (has_load_failure or self.run.reported_status is None) and not self.run.out_of_time

    def fails(self, test: str) -> bool:
        """Return whether the test failed, its file could not be loaded, or the run was cut short without it."""
        is_lost = self.was_cut_short and test not in self._recorded
        return test in self.failed or file_of(test) in self.unloadable_files or is_lost

    @cached_property
    def _recorded(self) -> set[str]:
        return {test.id for test in self.run.tests}


class Neighbours:
    """The rounds of both sides."""

    def __init__(self, runs: Mapping[str, Sequence[RunRecord2]], named_tests: Collection[str]) -> None:
        self.buggy = [Round(run) for run in runs.get(BUGGY, ())]
        self.fixed = [Round(run) for run in runs.get(FIXED, ())]
        self._named = set(named_tests)

    def rounds_needed(self) -> dict[str, int]:
        """Return how many rounds each side must have, given the rounds that there are so far."""
        first = self.fixed[0] if self.fixed else None
        if not first or not (first.failed or first.unloadable_files or first.was_cut_short):
            return {FIXED: 1, BUGGY: 0}
        if not self.suspects():
            return {FIXED: 1, BUGGY: 1}
        return {FIXED: ROUNDS, BUGGY: ROUNDS}

    def suspects(self) -> list[str]:
        """Return the tests that pass on the buggy side and fail on the fixed side in round 1."""
        if not self.buggy or not self.fixed:
            return []
        return sorted(test for test in self.buggy[0].passed - self._named if self.fixed[0].fails(test))

    def broken(self) -> list[str]:
        """Return the suspects that no later round clears, by failing on the buggy side or passing on the fixed."""
        broken = []
        for test in self.suspects():
            # Only the test's own failure clears it. On the buggy side its file may well lack a name that it imports.
            fails_before = any(test in later.failed for later in self.buggy[1:])
            passes_after = any(test in later.passed and not later.fails(test) for later in self.fixed[1:])
            if not fails_before and not passes_after:
                broken.append(test)
        return broken
