"""Run the rounds of neighbouring tests that the rules `flip/2` ask for.

Each module runs in a sandbox of its own, so one that cannot be loaded does not stop the others.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.records2 import TestRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.results import unfinished_session
from exhibit_format.rules.flip2.judge import neighbours_of
from exhibit_format.rules.flip2.neighbours import Neighbours, Round
from exhibit_format.rules.flip2.results import version2
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.support.wording import some_of
from verifier.trial.harness import Harness, Run, records_of
from verifier.trial.module_runs import Budget, ModuleRuns, run_module
from verifier.trial.round_record import merge_round


@dataclass(frozen=True)
class EarlierRuns:
    """What `pack` saw while it chose the claim's tests.

    `whole_modules` has the runs of each whole module with the first seed, by side and module. `failures_on_fixed` has,
    by seed, the failures of tests that were then left out as unsteady.
    """

    whole_modules: Mapping[tuple[str, str], Sequence[Run]] = field(default_factory=dict)
    failures_on_fixed: Mapping[int, Sequence[TestRecord2]] = field(default_factory=dict)


def run_neighbours(
    harness: Harness,
    claim: Flip2Claim,
    named_runs: Mapping[str, Sequence[Run]],
    earlier: EarlierRuns,
    progress: Progress,
) -> dict[str, list[Run]]:
    """Return each side's rounds. `named_runs` are the runs of the claim's own tests."""
    rounds = _Rounds(harness, claim, named_runs, earlier, progress)
    if FIXED not in harness.sides.trees:
        rounds.run(BUGGY, rounds.selectors)
        return {BUGGY: rounds.made[BUGGY]}
    first = rounds.run(FIXED, rounds.selectors)

    # What the verdict depends on goes first, in case the time runs out.
    on_buggy = [file_of(test) for test in rounds.so_far().fixed[0].failed]
    if rounds.so_far().fixed[0].needs_comparing:  # it does not if a run was only stopped by the budget
        on_buggy += [module.module for module in first if _may_have_regressed(module)]
    # Exports list the tests that pass on both sides, so those of `also` run in any case, as does what costs nothing.
    on_buggy += map(file_of, claim.also)
    on_buggy += [module for module in rounds.selectors if _ran_to_the_end(rounds.already_made(BUGGY, 1, module))]
    if on_buggy:
        rounds.run(BUGGY, on_buggy)

    with_suspects = [file_of(test) for test in rounds.so_far().suspects()]
    if with_suspects:
        rounds.run(FIXED, with_suspects)
        rounds.run(BUGGY, with_suspects)
    # A round's number is its seed, so a failure with a later seed needs all the rounds up to it.
    while len(rounds.made[FIXED]) < max(earlier.failures_on_fixed, default=0):
        rounds.run(FIXED, ())
    return rounds.made


def has_one_module(claim: Flip2Claim) -> bool:
    """Return whether all the neighbours lie in one module, so that their rounds keep only one core busy."""
    return len(set(map(file_of, [*claim.tests, *claim.also]))) == 1


class _Rounds:
    """Makes one round after another. `selectors` says what to run of each module, the claim's own modules first."""

    def __init__(
        self,
        harness: Harness,
        claim: Flip2Claim,
        named_runs: Mapping[str, Sequence[Run]],
        earlier: EarlierRuns,
        progress: Progress,
    ) -> None:
        self._progress = progress
        self._harness = harness
        self._claim = claim
        self._named_runs = named_runs
        self._earlier = earlier
        self.made: dict[str, list[Run]] = {BUGGY: [], FIXED: []}
        self.selectors: dict[str, list[str]] = {}
        for selector in dict.fromkeys([*map(file_of, claim.tests), *claim.also]):
            self.selectors.setdefault(file_of(selector), []).append(selector)

    def so_far(self) -> Neighbours:
        return neighbours_of(self._claim, records_of(self.made))

    def run(self, side: str, modules: Collection[str]) -> list[ModuleRuns]:
        """Add a round of these modules to a side, and return its runs."""
        number = len(self.made[side]) + 1
        seconds = self._harness.time_factor * self._claim.neighbour_seconds
        budget = Budget(seconds)
        known = [module for module in dict.fromkeys(modules) if module in self.selectors]  # a run can report any id
        to_run = [module for module in known if not _ran_to_the_end(self.already_made(side, number, module))]
        if to_run:
            self._progress.step(_round_text(side, number, to_run, seconds), total=len(known))

        def run_one(module: str) -> ModuleRuns:
            made = self.already_made(side, number, module)
            runs = run_module(self._harness, side, self.selectors[module], number, budget, made)
            if to_run:
                self._progress.advance()
            return runs

        done = run_all([partial(run_one, module) for module in known], self._harness.sandbox)
        needed = set(self._claim.tests)
        for first in self.so_far().fixed[:1]:
            needed.update(first.failed, first.skipped)
        failures = self._earlier.failures_on_fixed.get(number, ()) if side == FIXED else ()
        self.made[side].append(merge_round(self._harness, side, number, done, needed, failures))
        return done

    def already_made(self, side: str, seed: int, module: str) -> Sequence[Run]:
        """Return the runs of the whole module on this side and with this seed, if there are any."""
        if module not in self.selectors[module]:
            return ()
        runs = self._earlier.whole_modules.get((side, module), ())
        if seed == 1 and runs and runs[0].record.tree == self._harness.sides.ids[side]:
            return runs
        for run in self._named_runs[side][seed - 1 : seed]:
            ran = [test.id for test in run.record.tests]
            if ran == list(run.collected) and set(map(file_of, self._claim.tests)) == {module}:
                return [run]
        return ()


def _round_text(side: str, number: int, modules: Collection[str], seconds: int) -> str:
    again = " again, to rule out chance" if number > 1 else ""
    return f"Running the neighbouring tests in {some_of(modules)} on the {side} side{again} (at most {seconds} s)"


def _ran_to_the_end(runs: Sequence[Run]) -> bool:
    return bool(runs) and not unfinished_session(runs[-1].record)


def _may_have_regressed(module: ModuleRuns) -> bool:
    """Return whether a module's runs on the fixed side show anything that has to be compared with the buggy side."""
    return any(Round(version2(run.record)).needs_comparing for run in module.runs)
