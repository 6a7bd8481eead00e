"""Try the runner that suits the project best, and another if that one cannot run the tests."""

import dataclasses

from exhibit_format.errors import CannotRun
from exhibit_format.model.flip import FIXED
from verifier.pack.candidate_search import EnvironmentAttempt, try_candidates
from verifier.pack.choice import likely_meant
from verifier.pack.proposal import Proposal
from verifier.sandbox.context import Context
from verifier.source.intake import Intake


def try_runners(proposal: Proposal, intake: Intake, context: Context) -> tuple[Proposal, EnvironmentAttempt, list[str]]:
    """Return the proposal whose runner did best, its attempt, and a warning if that was not the first choice."""
    first = proposal.runner
    context.progress.note(f"running the tests with {first.title}, since {first.reason}")
    attempt = try_candidates(proposal, intake, context)
    if proposal.other_runner is None or attempt.choice.complete:
        return proposal, attempt, []
    if first.finds_all_tests and _tests_work(attempt, proposal):
        return proposal, attempt, []

    other = dataclasses.replace(proposal, runner=proposal.other_runner, other_runner=None)
    title = other.runner.title
    context.progress.note(f"the tests do not work under {first.title}; trying {title}")
    try:
        other_attempt = try_candidates(other, intake, context)
    except CannotRun as error:
        context.progress.note(f"{title} cannot be used: {error.message}")
        return proposal, attempt, []
    if not other_attempt.choice.complete and not _only_second_ran(attempt, other_attempt):
        context.progress.note(f"{title} does no better, so the result is that of {first.title}")
        return proposal, attempt, []
    warning = f"the tests did not work under {first.title}, so they ran under {title}; --runner names the one to use"
    return other, other_attempt, [warning]


def _tests_work(attempt: EnvironmentAttempt, proposal: Proposal) -> bool:
    """Return whether the tests that the author most likely meant pass with the fix, or finish if there is none."""
    candidates = attempt.candidates
    side = candidates.last_side
    wanted = ("passed",) if side == FIXED else ("passed", "failed")
    tests = likely_meant(candidates, attempt.choice, proposal.is_new)
    kinds = [candidates.result(side, test).kind for test in tests]
    has_trouble = any(kind in ("failed", "setup-error") and kind not in wanted for kind in kinds)
    return any(kind in wanted for kind in kinds) and not has_trouble


def _only_second_ran(first: EnvironmentAttempt, second: EnvironmentAttempt) -> bool:
    """Return whether tests finished in the second attempt alone, which then explains a refusal better."""
    return not first.candidates.count_finished() and bool(second.candidates.count_finished())
