"""From a request to an unsigned exhibit and its verdict. No key is needed here, so any worker can do it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.errors import UsageError
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.records import RunRecord
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase, judge_records
from exhibit_format.rules.flip1.judge import results_in
from exhibit_format.writer import Draft
from verifier.ecosystems.python.plan.django_settings import set_up_for_django
from verifier.pack.advice import HINTS, explain
from verifier.pack.environment_search import EnvironmentAttempt, find_environment, harness_for
from verifier.pack.minimize import Minimized, Shrinking, minimize
from verifier.pack.proposal import Proposal, for_older_pytest, propose
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import run_all
from verifier.source.intake import Intake, take_states
from verifier.source.secret_files import Secret, secret_warnings, warn_of_secrets
from verifier.trial.draft import DraftSource, make_draft
from verifier.trial.flip_runs import Trial, run_trial
from verifier.trial.harness import Harness
from verifier.trial.remarks import remarks_on

_MAY_COME_FROM_A_CONVERSION = ("setup-error", "passes-on-buggy", "wrong-failure", "fails-on-fixed")
_CONVERSION_HINT = "a test may need a file as .gitattributes converts it in a checkout, which the note names"


@dataclass(frozen=True)
class Proof:
    """`dropped` says why each candidate test was left out. `log` is that of the run that the judge objected to."""

    draft: Draft
    case: FlipCase
    message: str
    hint: str | None
    warnings: Sequence[str]
    dropped: Mapping[str, str]
    log: Path | None
    minimized: Minimized | None = None
    secrets: Sequence[Secret] = ()


def read_request(request: PackRequest, context: Context) -> Intake:
    states = (request.repo, request.buggy, request.fixed)
    return take_states(
        *states, base=request.base, worktree=request.worktree, cache=context.cache, progress=context.progress
    )


def prove(request: PackRequest, intake: Intake, context: Context) -> Proof:
    proposal = propose(request, intake)
    secrets = warn_of_secrets(proposal.states, context.progress)
    warnings = [*secret_warnings(secrets), *intake.warnings]
    sides = proposal.sides()
    unrun = FlipCase(proposal.claim, sides, Records(), judge_records(proposal.claim, sides, Records(), {}))
    if unrun.judgement.reason == "no-change":
        draft = make_draft(unrun, _source_of(intake), proposal.run, cites=request.cites)
        return Proof(draft, unrun, unrun.judgement.detail, HINTS["no-change"], warnings, {}, None, secrets=secrets)
    if not proposal.claim.tests:
        hint = "name one that fails without the fix with --test; for a fix in several commits, add --base"
        raise UsageError("missing-test", "the fix changes no test module", "; ".join([*intake.warnings, hint]))
    if request.minimize_seconds and FIXED not in intake.states:
        hint = "only a fix shows that a smaller test still fails for the right reason; name one with --fixed"
        raise UsageError("bad-option", "--minimize needs a fixed state", hint)
    environment_attempt = find_environment(proposal, intake, context)
    if second := for_older_pytest(proposal, environment_attempt.plan.environment.wheels):
        context.progress.note(f"pytest is older than 9 here, so its settings are those in {second.config.path}")
        proposal, environment_attempt = second, find_environment(second, intake, context)
    if second := set_up_for_django(proposal, environment_attempt):
        context.progress.note("the tests need Django set up; trying pytest-django with the project's settings")
        proposal, environment_attempt = second, find_environment(second, intake, context)
    harness, claim, trial, dropped = _try_choice(proposal, environment_attempt, context)
    shrunk = Shrinking(intake, harness, trial)
    if request.minimize_seconds and not trial.judgement.reason:
        shrunk = minimize(shrunk, claim, request.minimize_seconds, context.progress)
        intake, harness, trial = shrunk.intake, shrunk.harness, shrunk.trial
    records = trial.records
    if claim.also and not trial.judgement.reason:
        records = dataclasses.replace(records, also=run_further_tests(harness, claim.also, context))
    case = FlipCase(claim, harness.sides, records, trial.judgement)
    draft = make_draft(
        case,
        _source_of(intake),
        harness.settings,
        sandbox=context.sandbox,
        environment=harness.environment,
        blobs=environment_attempt.plan.blobs.values(),
        attachments=dict(trial.logs()),
        cites=request.cites,
    )
    warnings += [*environment_attempt.plan.warnings, *environment_attempt.choice.warnings, *shrunk.warnings]
    if not trial.judgement.reason:
        warnings += remarks_on(case, harness.settings, harness.environment, harness.builds)
    message, advice = explain(trial, proposal, environment_attempt)
    if intake.checkout_differs and trial.judgement.reason in _MAY_COME_FROM_A_CONVERSION:
        advice = f"{advice}; or {_CONVERSION_HINT}" if advice else _CONVERSION_HINT
    run = trial.objected_run if trial.judgement.reason != "passes-on-buggy" else None  # a pass has nothing to show
    log = context.cache.save_log(f"pack-{run.record.side}", run.log) if run else None
    return Proof(draft, case, message, advice, warnings, dropped, log, shrunk.minimized, secrets)


def _try_choice(
    proposal: Proposal, environment_attempt: EnvironmentAttempt, context: Context
) -> tuple[Harness, FlipClaim, Trial, dict[str, str]]:
    def attempt(tests: Sequence[str]) -> tuple[Harness, FlipClaim, Trial]:
        surveyed = environment_attempt.candidates.harness
        same = set(map(file_of, tests)) == set(map(file_of, proposal.claim.tests))
        harness = (
            surveyed
            if same
            else harness_for(environment_attempt.plan, surveyed.settings, proposal.sides(tests), context)
        )
        claim = replace(proposal.claim, tests=tuple(tests))
        return (
            harness,
            claim,
            run_trial(harness, claim, context.progress, environment_attempt.candidates.first_runs(tests)),
        )

    harness, claim, trial = attempt(environment_attempt.choice.tests)
    dropped = dict(environment_attempt.choice.dropped)
    # Among tests that exf chose itself, an unsteady one need not sink the rest.
    unsteady = [test for test in _unsteady(harness, claim, trial) if test not in environment_attempt.choice.named]
    if trial.judgement.reason and 0 < len(unsteady) < len(claim.tests):
        dropped |= dict.fromkeys(unsteady, "did not flip the same way in every run")
        return *attempt([test for test in claim.tests if test not in unsteady]), dropped
    return harness, claim, trial, dropped


def _unsteady(harness: Harness, claim: FlipClaim, trial: Trial) -> list[str]:
    found: set[str] = set()
    for side, runs in trial.records.runs.items():
        every = [results_in(run, claim.tests, claim.expect, harness.sides) for run in runs]
        wanted = "failed" if side == BUGGY else "passed"
        for test in claim.tests:
            if every[0][test].kind != wanted or len({results[test].signature for results in every}) > 1:
                found.add(test)
    return [test for test in claim.tests if test in found]


def run_further_tests(harness: Harness, selectors: Sequence[str], context: Context) -> dict[str, RunRecord]:
    context.progress.step("Running the further tests")
    lenient = harness.runner.continuing_after_load_errors(harness.settings)
    run = dataclasses.replace(harness, settings=lenient).run
    runs = run_all([partial(run, side, selectors, exact=False) for side in harness.sides.trees], harness.sandbox)
    return {each.record.side: each.record for each in runs}


def _source_of(intake: Intake) -> DraftSource:
    return DraftSource(intake.objects, intake.states, intake.submodules, intake.name, intake.repository)
