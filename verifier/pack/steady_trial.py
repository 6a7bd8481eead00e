"""Run the trial of the chosen tests, and once more without any that prove unsteady."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.records2 import RunRecord2, TestRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip2.neighbours import Round
from exhibit_format.rules.kinds import environment_kind
from exhibit_format.rules.registry import rules_for
from verifier.pack.candidate_search import EnvironmentAttempt
from verifier.pack.environment_search import harness_for
from verifier.pack.proposal import Proposal
from verifier.sandbox.context import Context
from verifier.trial.flip_runs import Trial, run_trial
from verifier.trial.harness import Harness
from verifier.trial.neighbour_runs import EarlierRuns

_MAX_BYTES_OF_ADDED_MODULES = 48 * 1024  # a statement has to stay small


@dataclass(frozen=True)
class TriedClaim:
    """A claim with its final tests, and its trial. `dropped` says why each other candidate was left out."""

    claim: FlipClaim
    harness: Harness
    trial: Trial
    dropped: Mapping[str, str]


def run_steady_trial(proposal: Proposal, attempt: EnvironmentAttempt, context: Context) -> TriedClaim:
    """Return the trial of the chosen tests. An unsteady one that exf chose itself is dropped, if others remain."""
    choice = attempt.choice
    tried = _run(choice.tests, choice.dropped, {}, proposal, attempt, context)
    unsteady = _unsteady_tests(tried) - choice.named
    remaining = [test for test in choice.tests if test not in unsteady]
    if not tried.trial.judgement.reason or not unsteady or not remaining:
        return tried
    dropped = dict(choice.dropped)
    dropped |= {test: "did not flip the same way in every run" for test in choice.tests if test in unsteady}
    return _run(remaining, dropped, _failures_on_fixed(tried.trial, unsteady), proposal, attempt, context)


def _run(
    tests: Sequence[str],
    dropped: Mapping[str, str],
    failures_on_fixed: Mapping[int, Sequence[TestRecord2]],
    proposal: Proposal,
    attempt: EnvironmentAttempt,
    context: Context,
) -> TriedClaim:
    claim = replace(proposal.claim, tests=tuple(tests))
    if isinstance(claim, Flip2Claim) and FIXED in proposal.states:
        claim = replace(claim, also=(*_other_candidate_modules(proposal, tests), *claim.also))
    harness = attempt.candidates.harness
    if isinstance(claim, Flip2Claim) and not environment_kind(harness.environment).differs_by_side:
        # This waiver would excuse a change that never ran, so it holds only where the sides' dependencies do differ.
        claim = replace(claim, waivers=tuple(waiver for waiver in claim.waivers if waiver != "dependency-change"))
    # Which files are test files depends on the claim's modules, so fewer modules can mean other sides.
    if set(map(file_of, tests)) != set(map(file_of, proposal.claim.tests)):
        plan = attempt.conclusion.plan
        sides = rules_for(claim).sides(claim, plan.run, proposal.states)
        harness = harness_for(dataclasses.replace(plan, sides=sides), context)
    earlier = EarlierRuns(attempt.candidates.whole_module_runs(), failures_on_fixed)
    trial = run_trial(harness, claim, context.progress, attempt.candidates.reusable_runs(tests), earlier)
    return TriedClaim(claim, harness, trial, dropped)


def _other_candidate_modules(proposal: Proposal, tests: Sequence[str]) -> list[str]:
    """Return the candidate modules in which no test was chosen, as far as there is room. They are neighbours too."""
    covered = {*map(file_of, tests), *proposal.claim.also}
    modules = []
    size = 0
    for module in dict.fromkeys(map(file_of, proposal.claim.tests)):
        size += len(module.encode())
        if module not in covered and size <= _MAX_BYTES_OF_ADDED_MODULES:
            modules.append(module)
    return modules


def _failures_on_fixed(trial: Trial, tests: Collection[str]) -> dict[int, list[TestRecord2]]:
    """Return, by seed, the records of these tests' failures on the fixed side. Only `flip/2` keeps them."""
    failures: dict[int, list[TestRecord2]] = {}
    for run in trial.runs.get(FIXED, ()):
        if run.ceiling or not isinstance(run.record, RunRecord2):
            continue
        failed = Round(run.record).failed
        for test in run.record.tests:
            if test.id in tests and test.id in failed:
                failures.setdefault(run.record.hash_seed, []).append(test)
    return failures


def _unsteady_tests(tried: TriedClaim) -> set[str]:
    """Return the tests that had the wrong result on some side, or not the same one in each of its runs."""
    claim = tried.claim
    unsteady = set()
    for side, runs in tried.trial.records.runs.items():
        results_by_run = [rules_for(claim).results_in(claim, tried.harness.sides, run, claim.tests) for run in runs]
        wanted = "failed" if side == BUGGY else "passed"
        for test in claim.tests:
            signatures = {results[test].signature for results in results_by_run}
            if results_by_run[0][test].kind != wanted or len(signatures) > 1:
                unsteady.add(test)
    return unsteady
