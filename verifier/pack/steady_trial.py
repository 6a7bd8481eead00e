"""Run the trial of the chosen tests, and once more without any that prove unsteady."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from exhibit_format.model.flip import BUGGY, FlipClaim
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.judge import results_in
from exhibit_format.rules.registry import rules_for
from verifier.pack.candidate_search import EnvironmentAttempt
from verifier.pack.environment_search import harness_for
from verifier.pack.proposal import Proposal
from verifier.sandbox.context import Context
from verifier.trial.flip_runs import Trial, run_trial
from verifier.trial.harness import Harness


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
    tried = _run(choice.tests, choice.dropped, proposal, attempt, context)
    unsteady = _unsteady_tests(tried) - choice.named
    remaining = [test for test in choice.tests if test not in unsteady]
    if not tried.trial.judgement.reason or not unsteady or not remaining:
        return tried
    dropped = dict(choice.dropped)
    dropped |= {test: "did not flip the same way in every run" for test in choice.tests if test in unsteady}
    return _run(remaining, dropped, proposal, attempt, context)


def _run(
    tests: Sequence[str], dropped: Mapping[str, str], proposal: Proposal, attempt: EnvironmentAttempt, context: Context
) -> TriedClaim:
    claim = replace(proposal.claim, tests=tuple(tests))
    harness = attempt.candidates.harness
    # Which files are test files depends on the claim's modules, so fewer modules can mean other sides.
    if set(map(file_of, tests)) != set(map(file_of, proposal.claim.tests)):
        plan = attempt.conclusion.plan
        sides = rules_for(claim).sides(claim, plan.run, proposal.states)
        harness = harness_for(dataclasses.replace(plan, sides=sides), context)
    trial = run_trial(harness, claim, context.progress, attempt.candidates.reusable_runs(tests))
    return TriedClaim(claim, harness, trial, dropped)


def _unsteady_tests(tried: TriedClaim) -> set[str]:
    """Return the tests that had the wrong result on some side, or not the same one in each of its runs."""
    claim = tried.claim
    unsteady = set()
    for side, runs in tried.trial.records.runs.items():
        results_by_run = [results_in(run, claim.tests, claim.expect, tried.harness.sides) for run in runs]
        wanted = "failed" if side == BUGGY else "passed"
        for test in claim.tests:
            signatures = {results[test].signature for results in results_by_run}
            if results_by_run[0][test].kind != wanted or len(signatures) > 1:
                unsteady.add(test)
    return unsteady
