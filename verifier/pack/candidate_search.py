"""Find an environment in which some of a proposal's candidate tests flip."""

from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import Flip2Claim, waivers_of
from exhibit_format.model.layers import services_of
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import TestRecord2
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.planning import Conclusion, Feedback, Plan, PlanRequest, Rank
from verifier.pack.candidate_runs import CandidateRuns
from verifier.pack.choice import Choice, choose_tests, likely_meant
from verifier.pack.environment_search import find_environment
from verifier.pack.proposal import Proposal, last_state
from verifier.pack.service_hints import lacks_a_server
from verifier.pack.services import with_services
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.trial.harness import Harness


@dataclass(frozen=True)
class EnvironmentAttempt:
    """The environment that did best, how the candidates ran in it, and which of them go into the claim."""

    conclusion: Conclusion
    candidates: CandidateRuns
    choice: Choice


def try_candidates(proposal: Proposal, intake: Intake, context: Context) -> EnvironmentAttempt:
    """Run the candidate tests in one environment after another, and return the best attempt.

    The tests that the fix brought or changed go first. The rest of their modules are tried only if none of those flips.
    """
    all_tests = list(proposal.claim.tests)
    first_tests = all_tests if proposal.is_named else list(proposal.changed_tests or all_tests)

    def run(selectors: Sequence[str], plan: Plan, harness: Harness) -> tuple[CandidateRuns, Choice]:
        candidates = CandidateRuns(harness, proposal.claim, selectors, plan.warning_class)
        candidates.perform(context.progress)
        return candidates, choose_tests(candidates, proposal.is_new)

    def run_all_tests(plan: Plan, harness: Harness) -> tuple[CandidateRuns, Choice]:
        context.progress.note("no new or changed test shows the bug; trying the older ones too")
        return run(all_tests, plan, harness)

    def run_tests(plan: Plan, harness: Harness) -> tuple[tuple[CandidateRuns, Choice], Feedback]:
        candidates, choice = run(first_tests, plan, harness)
        # While the first tests do not work, another environment is likelier to help than more tests.
        if _older_tests_may_flip(candidates, choice) and _all_pass_with_fix(candidates):
            candidates, choice = run_all_tests(plan, harness)
        return (candidates, choice), _feedback(candidates, choice, proposal)

    plans = proposal.planner.plans(plan_request(proposal, intake), context)
    conclusion, (candidates, choice) = find_environment(
        with_services(plans, proposal.environment, context), run_tests, context
    )
    if _older_tests_may_flip(candidates, choice):
        candidates, choice = run_all_tests(conclusion.plan, candidates.harness)
    return EnvironmentAttempt(conclusion, candidates, choice)


def _older_tests_may_flip(candidates: CandidateRuns, choice: Choice) -> bool:
    """Return whether the bug is yet to be shown, and running the rest of the modules could show it."""
    if choice.flips and not all(candidates.result(BUGGY, test).new_name for test in choice.tests):
        return False
    if "timeout" in candidates.endings.values():  # the author should not wait for the same timeout twice
        return False
    if not choice.flips and _is_refused_by_a_server(candidates):  # the rest would be too, often after slow retries
        return False
    for selector in candidates.claim.tests:
        cannot_be_loaded = any(module == selector for _, module in candidates.load_errors)
        if selector not in candidates.selectors and not cannot_be_loaded:
            return True
    return False


def _is_refused_by_a_server(candidates: CandidateRuns) -> bool:
    side = candidates.last_side
    failures = [failure.message for failure in candidates.failures(side, candidates.tests)]
    services = services_of(candidates.harness.environment)
    return bool(failures) and lacks_a_server(failures, [], candidates.logs(side), services)


def _all_pass_with_fix(candidates: CandidateRuns) -> bool:
    return not candidates.load_errors_on(FIXED) and all(
        candidates.result(FIXED, test).kind == "passed" for test in candidates.tests
    )


def plan_request(proposal: Proposal, intake: Intake) -> PlanRequest:
    """Return what to ask of the planner for a proposal's tests."""
    claim = proposal.claim
    return PlanRequest(
        tree=last_state(proposal.states),
        run=proposal.run,
        sides_for=proposal.sides,
        named_modules=list(map(file_of, claim.tests)),
        modules=list(dict.fromkeys(map(file_of, (*claim.tests, *claim.also)))),
        likely_tests=_likely_tests(proposal),
        summary=claim.text.partition("\n")[0],
        expect=claim.expect,
        options=proposal.environment,
        date=intake.date,
        release=None if intake.date_is_certain else intake.release,
        version=intake.version,
        may_try_own_pins=isinstance(claim, Flip2Claim) and FIXED in proposal.states,
        may_keep_own_pins="dependency-change" in waivers_of(claim),
    )


def _likely_tests(proposal: Proposal) -> list[str]:
    """Return the tests that get their packages from the start. Others get theirs only if none of these flips."""
    likely = [*proposal.changed_tests, *proposal.claim.also]
    if proposal.is_named:
        changed_modules = set(map(file_of, proposal.changed_tests))
        likely += [selector for selector in proposal.claim.tests if selector not in changed_modules]
    return likely


def _feedback(candidates: CandidateRuns, choice: Choice, proposal: Proposal) -> Feedback:
    """Return what the candidates' runs tell the planner."""
    failing_new_tests = _new_tests_failing_with_fix(candidates, proposal)
    # With nothing that flips, any test might be the one that was meant.
    relevant = list(dict.fromkeys([*choice.tests, *(failing_new_tests if choice.flips else candidates.tests)]))
    likely = likely_meant(candidates, choice, proposal.is_new)
    # Once the chosen tests flip, no package is added for the sake of a module that has none of them.
    is_settled = choice.complete and not failing_new_tests and not proposal.is_named
    misbehave = not is_settled and _tests_misbehave(candidates, choice, relevant)
    return Feedback(
        rank=Rank(choice.complete, choice.flips, candidates.count_finished()),
        failures=_failures_on_any_side(candidates, relevant),
        skips=[] if is_settled else candidates.skips(relevant),
        suspect_logs=candidates.logs(candidates.last_side) if misbehave else [],
        all_logs=[run.log for run in candidates.all_runs],
        load_errors=[] if is_settled else list(candidates.load_errors.values()),
        collection_failures=_collection_failures(candidates),
        failures_by_side={side: _all_failures(candidates, side) for side in candidates.runs},
        tests_misbehave=misbehave,
        intended_test_passes=not choice.flips and _passes_on_buggy(candidates, _intended_tests(choice, proposal)),
        likely_test_passes=_passes_on_buggy(candidates, likely),
        likely_skips=candidates.skips(likely),
        flipping_warning=candidates.flipping_warning(),
    )


def _new_tests_failing_with_fix(candidates: CandidateRuns, proposal: Proposal) -> list[str]:
    """Return the tests that the fix brought and that fail on the fixed side. With a further package they may flip."""
    on_fixed = candidates.results.get(FIXED, {})
    failing = [test for test, result in on_fixed.items() if result.kind in ("failed", "setup-error")]
    return list(filter(proposal.is_new, failing))


def _all_failures(candidates: CandidateRuns, side: str) -> list[Failure]:
    """Return all that a side's runs raised, and not only each test's first failure."""
    raised: list[Failure | None] = []
    for run in candidates.runs[side]:
        raised += [part.raised for part in run.record.collection]
        for test in run.record.tests:
            raised += [test.failed_subtest, *(phase.raised for phase in test.phases())]
            if isinstance(test, TestRecord2):
                raised.append(test.uncaught)
    return [failure for failure in raised if failure]


def _tests_misbehave(candidates: CandidateRuns, choice: Choice, tests: Sequence[str]) -> bool:
    """Return whether the last side does not show what it should: passes if it is the fixed one, or else the bug."""
    side = candidates.last_side
    if candidates.load_errors_on(side) or (side == BUGGY and not choice.complete):
        return True
    wanted = "passed" if side == FIXED else "failed"
    return any(candidates.result(side, test).kind != wanted for test in tests)


def _intended_tests(choice: Choice, proposal: Proposal) -> list[str]:
    """Return the chosen tests that the author named or the fix brought, as opposed to older ones in a module."""
    whole_modules = proposal.claim.tests
    return [test for test in choice.tests if file_of(test) not in whole_modules or proposal.is_new(test)]


def _passes_on_buggy(candidates: CandidateRuns, tests: Sequence[str]) -> bool:
    return any(candidates.result(BUGGY, test).kind == "passed" for test in tests)


def _failures_on_any_side(candidates: CandidateRuns, tests: Sequence[str]) -> list[Failure]:
    failures = []
    for side in candidates.results:
        failures += candidates.failures(side, tests)
    return failures


def _collection_failures(candidates: CandidateRuns) -> list[Failure]:
    failures = []
    for run in candidates.all_runs:
        failures += [part.raised for part in run.record.collection if part.raised]
    return failures
