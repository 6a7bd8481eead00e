"""Run each candidate module once on each side, and say of each test whether it flips."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure
from exhibit_format.model.test_ids import file_of, selects, without_parameters
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.flip1.judge import results_in
from exhibit_format.rules.flip1.results import Result
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.harness import Harness, Run

_MAX_RESTARTS = 3  # after a test that hangs or crashes, for those behind it
_ONLY_A_WARNING = "failed only for a warning, which --expect can name"


@dataclass
class CandidateRuns:
    """The first runs of the candidate tests in one environment. `perform` makes them."""

    harness: Harness
    selectors: Sequence[str]
    expect: str | None
    warning_class: str | None  # a failure of this class does not count as a flip
    runs: dict[str, list[Run]] = field(default_factory=dict)  # by side
    results: dict[str, dict[str, Result]] = field(default_factory=dict)  # by side, and then by test
    load_errors: dict[tuple[str, str], str] = field(default_factory=dict)  # by side and module
    endings: dict[tuple[str, str], str] = field(default_factory=dict)  # by side and test, for those that ended a run

    def perform(self, progress: Progress) -> None:
        """Run each module on each side, so that one which cannot be loaded does not hide the others."""
        work = []
        for module in self._modules:
            work += [(side, module) for side in self.harness.sides.trees]
        progress.step("Trying the tests", total=len(work))
        done = run_all(
            [partial(self._run_module, side, module, progress) for side, module in work], self.harness.sandbox
        )
        for (side, module), runs in zip(work, done, strict=True):
            self._keep(side, module, runs)

    @property
    def tests(self) -> list[str]:
        """Every test that any side ran, in the last side's order."""
        tests: list[str] = []
        for side in reversed(self.results):
            tests += self.results[side]
        return list(dict.fromkeys(tests))

    @property
    def last_side(self) -> str:
        """The side where the tests should work: the fixed one, if there is one."""
        return list(self.results)[-1]

    @property
    def all_runs(self) -> list[Run]:
        return list(itertools.chain.from_iterable(self.runs.values()))

    @property
    def expects_an_ending(self) -> bool:
        """Whether the bug is that a test ends its run."""
        return self.expect in ("timeout", "crash")

    def result(self, side: str, test: str) -> Result:
        return self.results[side].get(test) or Result("not-run", why=f"{self.harness.runner.name} did not run it")

    def kinds_of(self, test: str) -> set[str]:
        """Return the kinds of result that a test had, over all sides."""
        return {self.result(side, test).kind for side in self.results}

    def count_finished(self) -> int:
        """Return how many results, over all sides, are a pass or a failure."""
        count = 0
        for by_test in self.results.values():
            count += sum(result.kind in ("passed", "failed") for result in by_test.values())
        return count

    def failures(self, side: str, tests: Iterable[str]) -> list[Failure]:
        failures = (self.result(side, test).failure for test in tests)
        return [failure for failure in failures if failure]

    def load_errors_on(self, side: str) -> list[str]:
        return [error for (its_side, _), error in self.load_errors.items() if its_side == side]

    def logs(self, side: str) -> list[bytes]:
        return [run.log for run in self.runs[side]]

    def skips(self, tests: Iterable[str]) -> list[str]:
        """Return why any of these tests, or any whole module, did not run on the last side."""
        reasons = []
        for test in tests:
            result = self.result(self.last_side, test)
            if result.kind == "not-run":
                reasons.append(result.note)
        for run in self.runs[self.last_side]:
            reasons += [part.note for part in run.record.collection if part.note]
        return reasons

    def why_no_flip(self, test: str) -> str | None:
        """Return why a test cannot go into the claim, or None if it flips."""
        for side in reversed(self.results):
            if why := self._why_unfinished(side, test):
                return why
        failure = self.result(BUGGY, test).failure
        if FIXED in self.results and self.result(FIXED, test).kind == "failed":
            return "failed on both sides" if failure else "passed on the buggy side and failed on the fixed"
        if not failure:
            return "passed on both sides" if FIXED in self.results else "passed"
        if self.expect and not results.matches(failure, self.expect):
            return f"failed, but not with {self.expect}"
        if self.warning_class and results.matches(failure, self.warning_class):
            return _ONLY_A_WARNING
        return None

    def flipping_warning(self) -> Failure | None:
        """Return a warning that fails a test on the buggy side alone, if warnings do not count and there is one."""
        for test in self.tests:
            if self.why_no_flip(test) == _ONLY_A_WARNING:
                return self.result(BUGGY, test).failure
        return None

    def reusable_runs(self, tests: Sequence[str]) -> dict[str, Run]:
        """Return the runs, by side, that can count as the first of a trial of these tests."""
        reusable = {}
        for side, runs in self.runs.items():
            if len(self._modules) == 1 and len(runs) == 1 and _would_be_repeated(runs[0], tests):
                reusable[side] = runs[0]
            # A hang decides the trial anyway, and the author should not wait for the same timeout twice.
            for run in runs:
                hung = results.interrupted_call(run.record)
                if hung and hung in tests and self.endings.get((side, hung)) == "timeout":
                    reusable[side] = run
        return reusable

    @property
    def _modules(self) -> list[str]:
        return list(dict.fromkeys(map(file_of, self.selectors)))

    def _run_module(self, side: str, module: str, progress: Progress) -> list[Run]:
        """Run a module's candidates. If one hangs or crashes, start again with those behind it."""
        selectors = [selector for selector in self.selectors if file_of(selector) == module]
        runs = [self.harness.run(side, selectors, exact=False)]
        waiting = [test for test in runs[0].collected if any(selects(each, test) for each in selectors)]
        for _ in range(_MAX_RESTARTS):
            record = runs[-1].record
            if not results.crash(record) or not record.tests:
                break
            begun = {test.id for test in record.tests}
            waiting = [test for test in waiting if test not in begun]
            if record.ending == "timeout":
                hung = record.tests[-1].id
                progress.note(f"{hung} ran out of time on the {side} side")
                # Each hang costs a whole timeout, and the function's other parameters are the likeliest to hang too.
                waiting = [test for test in waiting if not selects(without_parameters(hung), test)]
            if not waiting or (self.expects_an_ending and side == BUGGY):
                break
            runs.append(self.harness.run(side, waiting))
        progress.advance()
        return runs

    def _keep(self, side: str, module: str, runs: Sequence[Run]) -> None:
        """Note the results of one module's runs on one side."""
        if load_error := results.load_failure(runs[0].record):
            what, failure = load_error
            self.load_errors[side, module] = f"{what}: {results.describe(failure)}" if failure else what
        self.runs.setdefault(side, []).extend(runs)
        by_test = self.results.setdefault(side, {})
        for run in runs:
            tests = [test.id for test in run.record.tests]
            by_test.update(results_in(run.record, tests, self.expect, self.harness.sides))
            interrupted = results.interrupted_call(run.record)
            if interrupted and self.result(side, interrupted).kind == "not-run":
                self.endings[side, interrupted] = run.record.ending

    def _why_unfinished(self, side: str, test: str) -> str | None:
        """Return why a test neither passed nor failed on a side, or None if it did."""
        if ending := self.endings.get((side, test)):
            happened, expect = ("ran out of time", "timeout") if ending == "timeout" else ("crashed", "crash")
            hint = f"; --expect {expect} admits that" if side == BUGGY else ""
            return f"{happened} on the {side} side{hint}"
        result = self.result(side, test)
        if result.kind in ("setup-error", "not-run"):
            return f"on the {side} side {self.load_errors.get((side, file_of(test)), result.note)}"
        return None


def _would_be_repeated(run: Run, tests: Sequence[str]) -> bool:
    """Return whether a run ran these tests and no others, or could not load any, as a new run would not either."""
    ran = [test.id for test in run.record.tests]
    return ran == list(tests) or (not ran and results.load_failure(run.record) is not None)
