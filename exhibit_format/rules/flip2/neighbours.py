"""What the runs of the neighbouring tests show (spec §20.5).

Round 1 runs all the neighbours on the fixed side. If any fails, is skipped or writes to the tree, round 1 follows on
the buggy side. If one passes only there, both sides get round 2, so that a flaky test is not taken for a broken one.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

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
    def skipped(self) -> set[str]:
        """The ids of the tests that began, and neither passed nor failed."""
        return {test.id for test in self.run.tests} - self.passed - self.failed.keys()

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

    @property
    def needs_comparing(self) -> bool:
        """Whether anything happened besides passes, for which the fix may be to blame."""
        run = self.run
        has_fault = any((self.failed, self.skipped, self.was_cut_short, run.collection, run.missing_imports))
        return has_fault or bool(run.changed or run.restored)

    def fails(self, test: str) -> bool:
        """Return whether the test began and did not pass, or was kept from running by its file or by a crash."""
        if test in self._recorded:
            return test not in self.passed
        return file_of(test) in self._files_not_loaded or self.was_cut_short

    @cached_property
    def _files_not_loaded(self) -> set[str]:
        return {file_of(part.id) for part in self.run.collection}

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
        if not self.fixed or not self.fixed[0].needs_comparing:
            return {FIXED: 1, BUGGY: 0}
        if not self.suspects():
            return {FIXED: 1, BUGGY: 1}
        return {FIXED: ROUNDS, BUGGY: ROUNDS}

    def suspects(self) -> list[str]:
        """Return the tests that pass on the buggy side and fail on the fixed side in round 1."""
        if not self.buggy or not self.fixed:
            return []
        return sorted(test for test in self.buggy[0].passed - self._named if self._fails_on_fixed(test, self.fixed[0]))

    def broken(self) -> list[str]:
        """Return the suspects that no later round clears, by failing on the buggy side or passing on the fixed."""
        broken = []
        for test in self.suspects():
            # Only the test's own failure clears it. On the buggy side its file may well lack a name that it imports.
            fails_before = any(test in later.failed or test in later.skipped for later in self.buggy[1:])
            passes_after = any(
                test in later.passed and not self._fails_on_fixed(test, later) for later in self.fixed[1:]
            )
            if not fails_before and not passes_after:
                broken.append(test)
        return broken

    def kept(self) -> list[str]:
        """Return the tests, other than the named ones, that pass in round 1 of every side."""
        if not self.buggy:
            return []
        passing = self.buggy[0].passed - self._named
        if self.fixed:
            passing &= self.fixed[0].passed
        return [test.id for test in self.buggy[0].run.tests if test.id in passing]

    def written_only_on_fixed(self) -> RunRecord2 | None:
        """Return round 1 of the fixed side with no tests, and only the writes that the buggy side did not make too."""
        if not self.buggy or not self.fixed:
            return None
        before, after = self.buggy[0].run, self.fixed[0].run
        changed_before = set(before.changed)
        written_before = changed_before.union(before.restored)
        changed = tuple(path for path in after.changed if path not in changed_before)
        restored = tuple(path for path in after.restored if path not in written_before)
        return replace(after, tests=(), changed=changed, restored=restored)

    def _fails_on_fixed(self, test: str, fixed: Round) -> bool:
        """Return whether the test fails in this round, or its file imports a name that only the buggy side has."""
        if fixed.fails(test):
            return True
        return bool(fixed.run.missing_imports) and file_of(test) in self._files_with_lost_names

    @cached_property
    def _files_with_lost_names(self) -> set[str]:
        lost = set(self.fixed[0].run.missing_imports) - set(self.buggy[0].run.missing_imports)
        return {missing.file for missing in lost}
