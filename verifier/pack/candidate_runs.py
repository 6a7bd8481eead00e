"""Run each candidate module once on each side, and say of each test whether it flips."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.records import Failure, RunRecord
from exhibit_format.model.records2 import RunRecord2
from exhibit_format.model.test_ids import file_of, selects, without_parameters
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.flip1.results import Result
from exhibit_format.rules.flip2 import results as results2
from exhibit_format.rules.registry import rules_for
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.harness import Harness, Run
from verifier.trial.step_texts import sides_text, tests_text

_MAX_RESTARTS = 3  # after a test that hangs or crashes, for those behind it
_ONLY_A_WARNING = "failed only for a warning, which --expect can name"


@dataclass
class CandidateRuns:
    """The first runs of the candidate tests in one environment. `perform` makes them."""

    harness: Harness
    claim: FlipClaim  # its tests are still selectors
    selectors: Sequence[str]  # what to run: all of the claim's tests, or some of them
    warning_class: str | None  # a failure of this class does not count as a flip
    runs: dict[str, list[Run]] = field(default_factory=dict)  # by side
    module_runs: dict[tuple[str, str], Sequence[Run]] = field(default_factory=dict)  # by side and module
    results: dict[str, dict[str, Result]] = field(default_factory=dict)  # by side, and then by test
    load_errors: dict[tuple[str, str], str] = field(default_factory=dict)  # by side and module
    endings: dict[tuple[str, str], str] = field(default_factory=dict)  # by side and test, for those that ended a run

    def perform(self, progress: Progress) -> None:
        """Run each module on each side, so that one which cannot be loaded does not hide the others."""
        work = []
        for module in self._modules:
            work += [(side, module) for side in self.harness.sides.trees]
        progress.step(f"Trying {tests_text(self.selectors)} {sides_text(self.harness.sides.trees)}", total=len(work))
        done = run_all(
            [partial(self._run_module, side, module, progress) for side, module in work], self.harness.sandbox
        )
        for (side, module), runs in zip(work, done, strict=True):
            self._keep(side, module, runs)
        self._add_undefined_tests()

    @property
    def expect(self) -> str | None:
        return self.claim.expect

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

    def whole_module_runs(self) -> dict[tuple[str, str], Sequence[Run]]:
        """Return the runs, by side and module, of the modules that ran whole."""
        whole = set(self.selectors)
        return {(side, module): runs for (side, module), runs in self.module_runs.items() if module in whole}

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
            if not _crash(record) or not record.tests:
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
        if load_error := _load_failure(runs[0].record):
            what, failure = load_error
            self.load_errors[side, module] = f"{what}: {results.describe(failure)}" if failure else what
        self.runs.setdefault(side, []).extend(runs)
        self.module_runs[side, module] = runs
        by_test = self.results.setdefault(side, {})
        for run in runs:
            tests = [test.id for test in run.record.tests]
            by_test.update(self._results_in(run, tests))
            interrupted = results.interrupted_call(run.record)
            if interrupted and self.result(side, interrupted).kind == "not-run":
                self.endings[side, interrupted] = run.record.ending

    def _add_undefined_tests(self) -> None:
        """Note the failure of each test that the buggy side could not even define, where the rules count that."""
        absent = [test for test in self.tests if test not in self.results[BUGGY]]
        for module in self._modules:
            tests = [test for test in absent if file_of(test) == module]
            found = self._results_in(self.module_runs[BUGGY, module][0], tests)
            self.results[BUGGY].update({test: result for test, result in found.items() if result.new_name})

    def _results_in(self, run: Run, tests: Sequence[str]) -> dict[str, Result]:
        return rules_for(self.claim).results_in(self.claim, self.harness.sides, run.record, tests)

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
    return ran == list(tests) or (not ran and _load_failure(run.record) is not None)


def _crash(run: RunRecord) -> str | None:
    return results2.crash(run) if isinstance(run, RunRecord2) else results.crash(run)


def _load_failure(run: RunRecord) -> tuple[str, Failure | None] | None:
    return results2.load_failure(run) if isinstance(run, RunRecord2) else results.load_failure(run)
