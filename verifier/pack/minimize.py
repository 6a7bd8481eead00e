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
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import flip_sides, judge_records
from exhibit_format.rules.flip1.judge import Judgement, results_in
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.python.analysis import minimize_cuts
from verifier.ecosystems.python.analysis.editable_source import Source, read_source
from verifier.ecosystems.python.analysis.minimize_cuts import Cut, Name
from verifier.sandbox.parallel import run_all
from verifier.source.intake import Intake, with_test_modules
from verifier.support.progress import Progress
from verifier.support.wording import some_of
from verifier.trial.flip_runs import TRACING_SLOWDOWN, Trial, run_trial
from verifier.trial.harness import Harness

_SLOWDOWN, _SLACK_SECONDS = 4, 3
_REACH = (None, "none", "loaded", "called")


@dataclass(frozen=True)
class Minimized:
    """`original` is the fixed state that was asked for. `finished` is false if the budget ran out first."""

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
    """`given` holds a VERIFIED trial of the claim."""
    sources, warnings = _stand_alone_modules(given, claim)
    search = _Search(given, claim, time.monotonic() + seconds)
    for module, source in sources.items():
        progress.step(f"Shrinking {module}")
        search.shrink(module, source)
    if not search.shrunk:
        why = "nothing could be deleted" if search.finished else "the budget ran out before anything could be deleted"
        return dataclasses.replace(given, warnings=[*warnings, f"not minimized: {why}"] if sources else warnings)
    intake = with_test_modules(given.intake, search.shrunk)
    states = read_states(intake.objects, intake.states, intake.submodules)
    harness = dataclasses.replace(given.harness, sides=flip_sides(claim, given.harness.settings, states))
    trial = run_trial(harness, claim, progress)
    if not search.is_same_flip(trial.judgement, harness.sides):
        why = trial.judgement.detail if trial.judgement.reason else "it no longer flips in the same way"
        warnings.append(f"not minimized: the original is packed, since the shrunken test failed its full trial: {why}")
        return dataclasses.replace(given, warnings=warnings)
    if not search.finished:
        warnings.append("the budget ran out, so the test may shrink further; --minimize-budget raises it")
    before, after = (
        sum(len(each.sides.trees[FIXED].read(module).splitlines()) for module in search.shrunk)
        for each in (given.harness, harness)
    )
    minimized = Minimized(given.intake.states[FIXED], tuple(search.shrunk), before, after, search.finished)
    return Shrinking(intake, harness, trial, warnings, minimized)


def _stand_alone_modules(given: Shrinking, claim: FlipClaim) -> tuple[dict[str, Source], list[str]]:
    intake = given.intake
    states = read_states(intake.objects, intake.states, intake.submodules)
    sources, skipped = {}, defaultdict(list)
    for module in dict.fromkeys(map(file_of, claim.tests)):
        if module in states[BUGGY].files:
            skipped["only a test module that the fix adds is shrunk"].append(module)
        elif any(is_within(module, folder) for folder in intake.submodules):
            skipped["a submodule's commit cannot be changed"].append(module)
        elif any(is_within(module, file_of(selector)) for selector in claim.also):
            skipped["--also asks for the other tests in it"].append(module)
        elif not (source := read_source(states[FIXED].read(module)) if module.endswith(".py") else None):
            skipped["exf's own Python cannot parse it"].append(module)
        else:
            sources[module] = source
    return sources, [f"not minimized: {some_of(modules)}; {why}" for why, modules in skipped.items()]


class _Search:
    def __init__(self, given: Shrinking, claim: FlipClaim, deadline: float) -> None:
        self.shrunk: dict[str, Entry] = {}
        self.finished = True
        self._given, self._claim, self._deadline = given, replace(claim, reruns=1), deadline
        self._refused: set[bytes] = set()
        # A deletion can make a loop endless. A bug that is a hang has to be given its full time, though.
        settings, runs = given.harness.settings, [run for side in given.trial.records.runs.values() for run in side]
        short = math.ceil(_SLOWDOWN * max(run.milliseconds for run in runs) / 1000) + _SLACK_SECONDS
        seconds = settings.timeout_seconds if claim.expect == EXPECT_TIMEOUT else min(short, settings.timeout_seconds)
        self._settings = replace(settings, timeout_seconds=seconds)

    def shrink(self, module: str, source: Source) -> None:
        cuts, gone = minimize_cuts.find_cuts(source, self._stops(module, source)), set[int]()

        def delete(group: Sequence[Cut]) -> None:
            """All of them, or else each half. Later ones go first, since they use the earlier ones."""
            group = [cut for cut in group if cut.lines[-1] not in gone or cut.lines[0] not in gone]
            if not group or not self.finished:
                return
            lines = {number for cut in group for number in cut.lines}
            if all(cut.allowed for cut in group) and self._accepts(module, source, gone | lines):
                gone.update(lines)
            elif len(group) == 1:
                delete_among(group[0].parts)
            else:
                delete(group[len(group) // 2 :])
                delete(group[: len(group) // 2])

        def delete_among(siblings: Sequence[Cut]) -> None:
            delete([cut for cut in siblings if cut.allowed])
            delete([cut for cut in siblings if not cut.allowed])

        size = -1
        while size < len(gone):
            size = len(gone)
            delete_among(cuts)

    def is_same_flip(self, judgement: Judgement, sides: Sides) -> bool:
        reach = self._given.trial.judgement.reach
        return self._fails_alike(judgement, sides) and _REACH.index(judgement.reach) >= _REACH.index(reach)

    def _fails_alike(self, judgement: Judgement, sides: Sides) -> bool:
        original = _failures(self._given.trial.judgement, self._given.harness.sides)
        return not judgement.reason and _failures(judgement, sides) == original

    def _stops(self, module: str, source: Source) -> dict[Name, list[int | None]]:
        tests = [test for test in self._claim.tests if file_of(test) == module]
        marked = minimize_cuts.with_marks(source, set(map(minimize_cuts.function_name, tests)))
        harness, stops = self._harness(module, marked), defaultdict(list)
        for test, result in results_in(harness.run(BUGGY, tests).record, tests, None, harness.sides).items():
            line = minimize_cuts.marked_line(result.failure.message) if result.failure else None
            stops[minimize_cuts.function_name(test)].append(line)
        return dict(stops)

    def _accepts(self, module: str, source: Source, gone: set[int]) -> bool:
        self.finished = time.monotonic() < self._deadline
        if not self.finished or (content := minimize_cuts.without(source, gone)) in self._refused:
            return False
        parsed = read_source(content)
        if parsed and not minimize_cuts.orphans(source.tree, parsed.tree):
            harness = self._harness(module, content)
            if self._flips(harness):
                self.shrunk[module] = harness.sides.trees[FIXED].files[module]
                return True
        self._refused.add(content)
        return False

    def _flips(self, harness: Harness) -> bool:
        tests, traces = self._claim.tests, self._given.trial.records.traces
        done = run_all([partial(harness.run, side, tests) for side in harness.sides.trees], harness.sandbox)
        runs = {run.record.side: (run.record,) for run in done}
        # Tracing is slow, so the original's traces stand in until all else holds.
        judgement = judge_records(self._claim, harness.sides, Records(runs, traces), harness.builds)
        if not self._fails_alike(judgement, harness.sides):
            return False
        traces = tuple(harness.trace(trace.side, tests, slowdown=TRACING_SLOWDOWN) for trace in traces)
        judgement = judge_records(self._claim, harness.sides, Records(runs, traces), harness.builds)
        return self.is_same_flip(judgement, harness.sides)

    def _harness(self, module: str, content: bytes) -> Harness:
        harness = self._given.harness
        fixed = harness.sides.trees[FIXED]
        modules = self.shrunk | {module: Entry(fixed.files[module].mode, fixed.objects.add("blob", content))}
        trees = {side: Tree(tree.objects, {**tree.files, **modules}) for side, tree in harness.sides.trees.items()}
        return dataclasses.replace(
            harness, settings=self._settings, sides=dataclasses.replace(harness.sides, trees=trees)
        )


def _failures(judgement: Judgement, sides: Sides) -> Mapping[str, tuple[object, ...]]:
    """Each failure's signature, and the text of its line: two assertions of one test have the same signature."""

    def place(failure: Failure) -> list[bytes]:
        tree = sides.trees[BUGGY]
        known = failure.file and failure.line and tree.is_file(failure.file)
        return tree.read(failure.file or "").splitlines()[(failure.line or 1) - 1 :][:1] if known else []

    return {test: (each.exception, each.file, each.function, place(each)) for test, each in judgement.failures.items()}
