"""Shrink the test modules that a fix adds, for as long as the same flip holds.

The shrunken module is in no commit. So the fixed state becomes a bare tree, and all its records are made anew.
"""

import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from exhibit_format.git.paths import is_within
from exhibit_format.git.source import State, read_states
from exhibit_format.git.trees import Entry, Tree
from exhibit_format.model.flip import BUGGY, EXPECT_TIMEOUT, FIXED, FlipClaim
from exhibit_format.model.records import Failure
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.capabilities import Cut, ShrinkableModule
from verifier.ecosystems.registry import capabilities_for
from verifier.sandbox.parallel import run_all
from verifier.source.intake import Intake, with_test_modules
from verifier.support.progress import Progress
from verifier.support.wording import some_of
from verifier.trial.flip_runs import TRACING_SLOWDOWN, Trial, run_trial
from verifier.trial.harness import Harness

# A run of a shrunken module gets this many times the time of the slowest original run, and some seconds more.
_SLOWDOWN = 4
_SLACK_SECONDS = 3
_REACHES_WEAKEST_FIRST = (None, "none", "read", "loaded", "called")


@dataclass(frozen=True)
class Minimized:
    """What shrinking did.

    `original` is the fixed state that was asked for. `finished` is false if the budget ran out first.
    """

    original: State
    modules: tuple[str, ...]
    lines_before: int
    lines_after: int
    finished: bool


@dataclass(frozen=True)
class Shrinking:
    """What to pack. Without `minimized` that is what was given, and the warnings say why."""

    intake: Intake
    harness: Harness
    trial: Trial
    warnings: Sequence[str] = ()
    minimized: Minimized | None = None


def minimize(given: Shrinking, claim: FlipClaim, seconds: int, progress: Progress) -> Shrinking:
    """Return the source and trial with the test modules shrunk. `given` holds an admitted trial of the claim."""
    modules, warnings = _shrinkable_modules(given, claim)
    search = _Search(given, claim, deadline=time.monotonic() + seconds)
    for path, module in modules.items():
        progress.step(f"Shrinking {path}")
        search.shrink(path, module)
    if not search.shrunk:
        if not search.finished:
            warnings.append("not minimized: the budget ran out before anything could be deleted")
        elif modules:
            warnings.append("not minimized: nothing could be deleted")
        return dataclasses.replace(given, warnings=warnings)

    intake = with_test_modules(given.intake, search.shrunk)
    states = read_states(intake.objects, intake.states, intake.submodules)
    sides = rules_for(claim).sides(claim, given.harness.settings, states)
    harness = dataclasses.replace(given.harness, sides=sides)
    trial = run_trial(harness, claim, progress)
    if not search.is_same_flip(trial.judgement, sides):
        why = trial.judgement.detail if trial.judgement.reason else "it no longer flips in the same way"
        warnings.append(f"not minimized: the original is packed, since the shrunken test failed its full trial: {why}")
        return dataclasses.replace(given, warnings=warnings)
    if not search.finished:
        warnings.append("the budget ran out, so the test may shrink further; --minimize-budget raises it")
    paths = tuple(search.shrunk)
    minimized = Minimized(
        original=given.intake.states[FIXED],
        modules=paths,
        lines_before=_count_lines(given.harness.sides, paths),
        lines_after=_count_lines(sides, paths),
        finished=search.finished,
    )
    return Shrinking(intake, harness, trial, warnings, minimized)


def _shrinkable_modules(given: Shrinking, claim: FlipClaim) -> tuple[dict[str, ShrinkableModule], list[str]]:
    """Return the claim's test modules that may be shrunk, by path, and warnings that say why the others may not."""
    intake = given.intake
    minimizer = capabilities_for(given.harness.installation.environment).minimizer()
    states = read_states(intake.objects, intake.states, intake.submodules)
    modules = {}
    skipped = defaultdict(list)  # by reason
    for path in dict.fromkeys(map(file_of, claim.tests)):
        if path in states[BUGGY].files:
            skipped["only a test module that the fix adds is shrunk"].append(path)
        elif any(is_within(path, folder) for folder in intake.submodules):
            skipped["a submodule's commit cannot be changed"].append(path)
        elif any(is_within(path, file_of(selector)) for selector in claim.also):
            skipped["--also asks for the other tests in it"].append(path)
        else:
            module = minimizer.read(path, states[FIXED].read(path))
            if module:
                modules[path] = module
            else:
                skipped["exf cannot parse it"].append(path)
    return modules, [f"not minimized: {some_of(paths)}; {why}" for why, paths in skipped.items()]


class _Search:
    """Deletes statements from test modules, and keeps each deletion after which the tests flip as before.

    `shrunk` has the smallest version so far of each module that lost something.
    """

    def __init__(self, given: Shrinking, claim: FlipClaim, deadline: float) -> None:
        self.shrunk: dict[str, Entry] = {}
        self.finished = True
        self._original = given.trial
        self._original_harness = given.harness
        self._claim = replace(claim, reruns=1)
        self._deadline = deadline
        self._refused: set[bytes] = set()
        self._settings = replace(given.harness.settings, timeout_seconds=_seconds_per_run(given, claim))

    def shrink(self, path: str, module: ShrinkableModule) -> None:
        """Delete from one module until nothing more can go, or the time is up."""
        cuts = module.cuts(self._marked_failures(path, module))
        deleted: set[int] = set()

        def delete(group: Sequence[Cut]) -> None:
            """Delete all of these, or else try each half. Later ones go first, since they use the earlier ones."""
            group = [cut for cut in group if cut.lines[-1] not in deleted or cut.lines[0] not in deleted]
            if not group or not self.finished:
                return
            lines = deleted.union(*(cut.lines for cut in group))
            if all(cut.allowed for cut in group) and self._try_deleting(path, module, lines):
                deleted.update(lines)
            elif len(group) == 1:
                delete_among(group[0].parts)
            else:
                middle = len(group) // 2
                delete(group[middle:])
                delete(group[:middle])

        def delete_among(siblings: Sequence[Cut]) -> None:
            delete([cut for cut in siblings if cut.allowed])
            delete([cut for cut in siblings if not cut.allowed])

        # One deletion can leave unused what an earlier pass had to keep.
        while True:
            deleted_before = len(deleted)
            delete_among(cuts)
            if len(deleted) == deleted_before:
                return

    def is_same_flip(self, judgement: Judgement, sides: Sides) -> bool:
        """Return whether the tests fail as the originals did, and reach the change at least as directly."""
        rank = _REACHES_WEAKEST_FIRST.index
        return self._fails_alike(judgement, sides) and rank(judgement.reach) >= rank(self._original.judgement.reach)

    def _fails_alike(self, judgement: Judgement, sides: Sides) -> bool:
        original = _failure_marks(self._original.judgement, self._original_harness.sides)
        if not judgement.waived.keys() <= self._original.judgement.waived.keys():
            return False
        return not judgement.reason and _failure_marks(judgement, sides) == original

    def _marked_failures(self, path: str, module: ShrinkableModule) -> dict[str, Failure | None]:
        """Run the marked copy of a module on the buggy side, and return how each of its tests failed."""
        tests = [test for test in self._claim.tests if file_of(test) == path]
        harness = self._harness_with(path, module.with_marks(tests))
        claim = replace(self._claim, expect=None)
        results = rules_for(claim).results_in(claim, harness.sides, harness.run(BUGGY, tests).record, tests)
        return {test: result.failure for test, result in results.items()}

    def _try_deleting(self, path: str, module: ShrinkableModule, lines: set[int]) -> bool:
        """Keep the module without these lines if it flips as before, and return whether it did."""
        self.finished = time.monotonic() < self._deadline
        if not self.finished:
            return False
        content = module.without(lines)
        if content in self._refused:
            return False
        if module.is_worth_running(content):
            harness = self._harness_with(path, content)
            if self._flips(harness):
                self.shrunk[path] = harness.sides.trees[FIXED].files[path]
                return True
        self._refused.add(content)
        return False

    def _flips(self, harness: Harness) -> bool:
        """Run each side once, and return whether that gives the original flip."""
        tests = self._claim.tests
        rules = rules_for(self._claim)
        done = run_all([partial(harness.run, side, tests) for side in harness.sides.trees], harness.sandbox)
        runs = {run.record.side: (run.record,) for run in done}
        # Tracing is slow, so the original's traces are used until all else holds. The neighbours run in the full trial.
        records = dataclasses.replace(self._original.records, runs=runs)
        judgement = rules.judge(self._claim, harness.sides, records, harness.builds)
        if not self._fails_alike(judgement, harness.sides):
            return False
        traces = tuple(harness.trace(trace.side, tests, slowdown=TRACING_SLOWDOWN) for trace in records.traces)
        records = dataclasses.replace(records, traces=traces)
        judgement = rules.judge(self._claim, harness.sides, records, harness.builds)
        return self.is_same_flip(judgement, harness.sides)

    def _harness_with(self, path: str, content: bytes) -> Harness:
        """Return a harness whose sides have this content for one module, and the shrunken versions of the others."""
        sides = self._original_harness.sides
        fixed = sides.trees[FIXED]
        modules = self.shrunk | {path: Entry(fixed.files[path].mode, fixed.objects.add("blob", content))}
        trees = {side: Tree(tree.objects, {**tree.files, **modules}) for side, tree in sides.trees.items()}
        sides = dataclasses.replace(sides, trees=trees)
        return dataclasses.replace(self._original_harness, settings=self._settings, sides=sides)


def _seconds_per_run(given: Shrinking, claim: FlipClaim) -> int:
    """Return the time limit for a run of a shrunken module, which is short because a deletion can cause a hang."""
    full = given.harness.settings.timeout_seconds
    if claim.expect == EXPECT_TIMEOUT:  # a bug that is a hang has to be given its full time
        return full
    slowest_milliseconds = 0
    for runs in given.trial.records.runs.values():
        for run in runs:
            slowest_milliseconds = max(slowest_milliseconds, run.milliseconds)
    return min(full, math.ceil(_SLOWDOWN * slowest_milliseconds / 1000) + _SLACK_SECONDS)


def _failure_marks(judgement: Judgement, sides: Sides) -> Mapping[str, tuple[object, ...]]:
    """Return each failure's signature with the text of its line, which tells two assertions of one test apart."""
    return {
        test: (failure.exception, failure.file, failure.function, _failing_line(failure, sides.trees[BUGGY]))
        for test, failure in judgement.failures.items()
    }


def _failing_line(failure: Failure, tree: Tree) -> bytes | None:
    if not failure.file or not failure.line or not tree.is_file(failure.file):
        return None
    lines = tree.read(failure.file).splitlines()
    return lines[failure.line - 1] if 0 < failure.line <= len(lines) else None


def _count_lines(sides: Sides, paths: Sequence[str]) -> int:
    return sum(len(sides.trees[FIXED].read(path).splitlines()) for path in paths)
