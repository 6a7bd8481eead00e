"""A first run of each candidate module on each side, and the choice of tests that follows from it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of, selects
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.flip1.judge import results_in
from exhibit_format.rules.flip1.results import Result
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.harness import Harness, Run

_MOST_RESTARTS = 3  # after a test that hangs or crashes, for those behind it
_ENDINGS = ("timeout", "crash")
# A statement and its records have to stay small. Tests that the author named get more room than those that exf chose.
_MOST_TESTS, _MOST_NAMED_TESTS, _MOST_ID_BYTES = 200, 1000, 64 * 1024
ONLY_A_WARNING = "failed only for a warning, which --expect can name"
_ABSENT = Result("not-run", why="pytest did not run it")


@dataclass(frozen=True)
class Choice:
    """The tests that go into the claim.

    `dropped` says why each other test was left out. `complete` is whether every wish of the author is met. `named` has
    the tests that the author named and that therefore have to flip, whether or not there was room for them.
    """

    tests: tuple[str, ...]
    dropped: Mapping[str, str]
    flips: int
    complete: bool
    named: frozenset[str] = frozenset()

    @property
    def warnings(self) -> list[str]:
        left_out = self.named.difference(self.tests)
        if not left_out or not self.complete:
            return []
        return [
            f"{len(left_out):,} of the named tests flipped in one run, but are not in the claim: it has room for "
            f"{_MOST_NAMED_TESTS:,} named tests and {_MOST_ID_BYTES // 1024} KiB of ids"
        ]


@dataclass
class CandidateRuns:
    """`heed_warnings` is off while a project's configuration, rather than a test, may be what fails on a warning."""

    harness: Harness
    selectors: Sequence[str]
    expect: str | None
    heed_warnings: bool
    runs: dict[str, list[Run]] = field(default_factory=dict)
    results: dict[str, dict[str, Result]] = field(default_factory=dict)
    load_failures: dict[tuple[str, str], str] = field(default_factory=dict)  # by side and module
    endings: dict[tuple[str, str], str] = field(default_factory=dict)  # by side and test, for those that ended a run

    def perform(self, progress: Progress) -> None:
        modules = list(dict.fromkeys(map(file_of, self.selectors)))
        work = [(side, module) for module in modules for side in self.harness.sides.trees]
        progress.step("Trying the tests", total=len(work))
        done = run_all([partial(self._run_module, *each, progress) for each in work], self.harness.sandbox)
        for (side, module), runs in zip(work, done, strict=True):
            if trouble := results.setup_trouble(runs[0].record):
                what, failure = trouble
                self.load_failures[side, module] = f"{what}: {results.describe(failure)}" if failure else what
            self.runs.setdefault(side, []).extend(runs)
            for run in runs:
                self.results.setdefault(side, {}).update(self._results_of(run))
                if (test := results.interrupted_call(run.record)) and self.result(side, test).kind == "not-run":
                    self.endings[side, test] = run.record.ending

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(test for side in reversed(self.results) for test in self.results[side]))

    def result(self, side: str, test: str) -> Result:
        return self.results[side].get(test, _ABSENT)

    @property
    def sound_side(self) -> str:
        """Where the tests should work: the fixed side, if there is one."""
        return list(self.results)[-1]

    def skips(self, tests: Iterable[str]) -> list[str]:
        """Why any of these tests, or any whole module, did not run on the sound side."""
        side = self.sound_side
        notes = [each.note for test in tests if (each := self.result(side, test)).kind == "not-run"]
        return notes + [part.note for run in self.runs[side] for part in run.record.collection if part.note]

    def likely_meant(self, choice: Choice, is_new: Callable[[str], bool]) -> list[str]:
        if choice.flips:
            return list(choice.tests)
        return list(dict.fromkeys([*choice.tests, *(list(filter(is_new, self.tests)) or self.tests)]))

    def choose(self, is_new: Callable[[str], bool]) -> Choice:
        why = {test: self.why_not(test) for test in self.tests}
        kept = [test for selector in self.selectors if "::" in selector for test in self._named(selector, why)]
        insisted = set(kept)
        whole_modules = {selector for selector in self.selectors if "::" not in selector}
        kept += [test for test, reason in why.items() if not reason and file_of(test) in whole_modules]
        if self.expect in _ENDINGS and not insisted:
            kept = kept[:1]  # the first such test ends the session
        not_flipping = {test for test in insisted if test not in why or why[test]}
        tests = _within_limits(list(dict.fromkeys(kept)), insisted, not_flipping) or [self._most_telling(is_new)]
        flips = sum(test in why and not why[test] for test in tests)
        dropped = {test: reason or "no room in the exhibit" for test, reason in why.items() if test not in tests}
        return Choice(tuple(tests), dropped, flips, flips == len(tests), frozenset(insisted))

    def why_not(self, test: str) -> str | None:
        buggy = self.result(BUGGY, test)
        for side in reversed(self.results):
            if ending := self.endings.get((side, test)):
                did, expect = ("ran out of time", "timeout") if ending == "timeout" else ("crashed", "crash")
                return f"{did} on the {side} side" + (f"; --expect {expect} admits that" if side == BUGGY else "")
            if (result := self.result(side, test)).kind in ("setup-error", "not-run"):
                return f"on the {side} side {self.load_failures.get((side, file_of(test)), result.note)}"
        if FIXED in self.results and self.result(FIXED, test).kind == "failed":
            return "failed on both sides" if buggy.failure else "passed on the buggy side and failed on the fixed"
        if not buggy.failure:
            return "passed on both sides" if FIXED in self.results else "passed"
        if self.expect and not results.matches(buggy.failure, self.expect):
            return f"failed, but not with {self.expect}"
        if results.matches(buggy.failure, "Warning") and not self.heed_warnings:
            return ONLY_A_WARNING
        return None

    def first_runs(self, tests: Sequence[str]) -> dict[str, Run]:
        """The runs that can count as run 1: they ran these tests and no others, or else sink the claim anyway."""
        only = {side: runs[0] for side, runs in self.runs.items() if len(runs) == 1}
        settled = {
            side: run
            for side, run in only.items()
            if [test.id for test in run.record.tests] == list(tests)
            or (results.setup_trouble(run.record) and not run.record.tests)
        }
        hung = {  # so that the author does not wait for the same timeout twice
            side: run
            for side, runs in self.runs.items()
            for run in runs
            if (test := results.interrupted_call(run.record) or "") in tests
            and self.endings.get((side, test)) == "timeout"
        }
        return (settled if len(set(map(file_of, self.selectors))) == 1 else {}) | hung

    def _run_module(self, side: str, module: str, progress: Progress) -> list[Run]:
        selectors = [selector for selector in self.selectors if file_of(selector) == module]
        runs = [self.harness.run(side, selectors, exact=False)]
        waiting = [test for test in runs[0].collected if any(selects(each, test) for each in selectors)]
        while len(runs) <= _MOST_RESTARTS and results.crash(runs[-1].record) and runs[-1].record.tests:
            begun = {test.id for test in runs[-1].record.tests}
            waiting = [test for test in waiting if test not in begun]
            if runs[-1].record.ending == "timeout":
                hung = runs[-1].record.tests[-1].id
                progress.note(f"{hung} ran out of time on the {side} side")
                # Each hang costs a whole timeout, and the function's other parameters are the likeliest to.
                waiting = [test for test in waiting if not selects(hung.partition("[")[0], test)]
            if not waiting or (self.expect in _ENDINGS and side == BUGGY):
                break
            runs.append(self.harness.run(side, waiting))
        progress.advance()
        return runs

    def _results_of(self, run: Run) -> dict[str, Result]:
        return results_in(run.record, [test.id for test in run.record.tests], self.expect, self.harness.sides)

    def _named(self, selector: str, why: Mapping[str, str | None]) -> Iterator[str]:
        """Of a named function's parameters, only those that behave alike and well on both sides may be left out."""
        matched = [test for test in why if selects(selector, test)]
        if selector in why or not matched:
            yield selector
        elif all(why[test] for test in matched):
            yield from matched
        else:
            for test in matched:
                kinds = {self.result(side, test).kind for side in self.results}
                # A parameter that hangs or crashes has no result either, and keeps those behind it from running.
                ended_a_run = any((side, test) in self.endings for side in self.results)
                if ended_a_run or kinds not in ({"passed"}, {"not-run"}):
                    yield test

    def _most_telling(self, is_new: Callable[[str], bool]) -> str:
        """Nothing flips. The judge is shown the test that the author most likely meant, so that it can say why."""

        def rank(test: str) -> tuple[bool, bool, bool, bool]:
            kinds = {self.result(side, test).kind for side in self.results}
            return (BUGGY, test) in self.endings, is_new(test), len(kinds) > 1, kinds != {"passed"}

        tested = set(map(file_of, self.tests))
        unloadable = [module for _, module in self.load_failures if module not in tested]
        return unloadable[0] if unloadable else max(self.tests, key=rank, default=self.selectors[0])


def _within_limits(tests: list[str], named: set[str], not_flipping: set[str]) -> list[str]:
    """Return as many of the tests as a claim has room for, in their order.

    Named tests that do not flip get their room first, so that the judge sees them wherever they stand.
    """
    kept: set[str] = set()
    size = 0
    for test in sorted(tests, key=lambda each: (each not in not_flipping, each not in named)):
        size += len(test.encode())
        most_tests = _MOST_NAMED_TESTS if test in named else _MOST_TESTS
        if len(kept) >= most_tests or size > _MOST_ID_BYTES:
            break
        kept.add(test)
    return [test for test in tests if test in kept]
