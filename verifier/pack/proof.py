"""Take a request to an unsigned exhibit and its verdict. No key is needed here, so any worker can do it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.errors import UsageError
from exhibit_format.model.flip import FIXED, FlipClaim
from exhibit_format.model.flip2 import Flip2Claim, waivers_of
from exhibit_format.model.records import RunRecord
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.registry import rules_for
from exhibit_format.writer import Draft
from verifier.pack.advice import explain, hint_on_no_change, with_worktree_hint
from verifier.pack.author_warnings import warnings_of_large_files, warnings_of_shortfall, warnings_of_untried_modules
from verifier.pack.data_cases import with_data_cases
from verifier.pack.minimize import Minimized, Shrinking, minimize
from verifier.pack.proposal import Proposal, propose
from verifier.pack.request import PackRequest
from verifier.pack.runner_search import try_runners
from verifier.pack.steady_trial import run_steady_trial
from verifier.pack.withholding import confirm_with_withheld_files, refuse_needed_files, withhold
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import run_all
from verifier.sandbox.services import require_own_network
from verifier.source.intake import Intake, take_states
from verifier.source.secret_files import Secret, secret_warnings, warn_of_secrets
from verifier.trial.draft import DraftSource, make_draft
from verifier.trial.flip_runs import Trial
from verifier.trial.harness import Harness, records_of
from verifier.trial.neighbour_runs import EarlierRuns, run_neighbours
from verifier.trial.remarks import remarks_on

_HINT_ON_GUESS = "exf guessed which tests to try: name the one that shows the bug with --test"


@dataclass(frozen=True)
class Proof:
    """An unsigned exhibit, whatever its verdict, and what to tell its author."""

    draft: Draft
    case: FlipCase
    message: str
    hint: str | None
    warnings: Sequence[str]
    dropped: Mapping[str, str]  # why each candidate test was left out
    log: Path | None  # of the run that the judge objected to
    minimized: Minimized | None = None
    secrets: Sequence[Secret] = ()


def read_request(request: PackRequest, context: Context, *, clones: Path | None = None) -> Intake:
    """Read the states that a request names. Their submodules are also looked for in the folder `clones`."""
    intake = take_states(
        request.repo,
        request.buggy,
        request.fixed,
        base=request.base,
        worktree=request.worktree,
        clones=clones,
        cache=context.cache,
        progress=context.progress,
    )
    return withhold(intake, request.withhold)


def prove(request: PackRequest, intake: Intake, context: Context) -> Proof:
    """Propose a claim, find an environment for it, run its trial, and return the draft."""
    proposal = propose(request, intake)
    refuse_needed_files(proposal, intake)
    secrets = warn_of_secrets(proposal.states, context.progress)
    warnings = [*secret_warnings(secrets), *intake.warnings]

    case = _case_without_runs(proposal)
    if case.judgement.reason == "no-change":
        draft = make_draft(case, _source_of(intake), proposal.run, cites=request.cites)
        advice = with_worktree_hint(hint_on_no_change(proposal), intake)
        return Proof(draft, case, case.judgement.detail, advice, warnings, {}, None, secrets=secrets)
    del case  # it holds every path of both sides
    if proposal.language.needs_sandbox:
        require_own_network(context.sandbox)
    proposal = with_data_cases(proposal, request, intake, context)
    _check_can_be_tried(request, proposal, intake)
    if proposal.guess:
        refuse_needed_files(proposal, intake)  # the modules may be others now
        context.progress.note(proposal.guess)
        warnings.append(proposal.guess)

    proposal, attempt, runner_warnings = try_runners(proposal, intake, context)
    warnings += runner_warnings
    plan = attempt.conclusion.plan
    tried = run_steady_trial(proposal, attempt, context)

    final = Shrinking(intake, tried.harness, tried.trial)
    if request.minimize_seconds and not tried.trial.judgement.reason:
        final = minimize(final, tried.claim, request.minimize_seconds, context.progress)
    harness, trial = final.harness, final.trial
    is_admitted = not trial.judgement.reason

    if is_admitted:
        confirm_with_withheld_files(harness, tried.claim, intake, context.progress)
        trial = with_further_tests(trial, tried.claim, harness, context)
    records = trial.records
    case = without_unused_waivers(FlipCase(tried.claim, harness.sides, records, trial.judgement), harness)
    draft = make_draft(
        case,
        _source_of(final.intake),
        harness.settings,
        sandbox=context.sandbox,
        environment=harness.environment,
        blobs=plan.blobs.values(),
        attachments=dict(trial.logs()),
        cites=request.cites,
    )

    warnings += [*plan.warnings, *attempt.conclusion.warnings, *attempt.choice.warnings, *final.warnings]
    if is_admitted:
        unused = [waiver for waiver in dict.fromkeys(request.waivers) if waiver not in waivers_of(case.claim)]
        warnings += [f"--waive {waiver} was not needed, so the exhibit does not carry it" for waiver in unused]
        warnings += warnings_of_shortfall(records)
        warnings += warnings_of_untried_modules(case, proposal.planner.discovery)
        warnings += warnings_of_large_files(proposal.states.values())
        warnings += remarks_on(case, harness.settings, harness.environment, harness.builds)
    message, hint = explain(trial, proposal, attempt, checkout_differs=intake.checkout_differs)
    if proposal.guess and not attempt.choice.flips:
        hint = f"{_HINT_ON_GUESS}; if they are the right ones, {hint}" if hint else _HINT_ON_GUESS
    if not attempt.choice.flips:
        hint = with_worktree_hint(hint, intake)
    log = _save_log(trial, context)
    return Proof(draft, case, message, hint, warnings, tried.dropped, log, final.minimized, secrets)


def without_unused_waivers(case: FlipCase, harness: Harness) -> FlipCase:
    """Return an admitted case with only the waivers that the judge used, judged again. A refused one keeps them all."""
    used = tuple(sorted(case.judgement.waived))
    if case.judgement.reason or used == waivers_of(case.claim):
        return case
    claim = replace(case.claim, waivers=used)
    judgement = rules_for(claim).judge(claim, case.sides, case.records, harness.builds)
    return FlipCase(claim, case.sides, case.records, judgement)


def with_further_tests(trial: Trial, claim: FlipClaim, harness: Harness, context: Context) -> Trial:
    """Return an admitted trial with runs of the tests of `--also`, where the judge did not ask for them."""
    if not claim.also or trial.neighbours:
        return trial
    if isinstance(claim, Flip2Claim):
        rounds = run_neighbours(harness, claim, trial.runs, EarlierRuns(), context.progress)
        records = dataclasses.replace(trial.records, neighbours=records_of(rounds))
        return Trial(trial.runs, records, rules_for(claim).judge(claim, harness.sides, records, harness.builds), rounds)
    records = dataclasses.replace(trial.records, also=run_further_tests(harness, claim.also, context))
    return dataclasses.replace(trial, records=records)


def run_further_tests(harness: Harness, selectors: Sequence[str], context: Context) -> dict[str, RunRecord]:
    """Run the tests of `--also` once on each side, and return the records by side.

    This is for `flip/1`, where they have no part in the verdict.
    """
    context.progress.step("Running the further tests")
    settings = harness.runner.continuing_after_load_errors(harness.settings)
    lenient = dataclasses.replace(harness, settings=settings)
    runs = run_all(
        [partial(lenient.run, side, selectors, exact=False) for side in harness.sides.trees], harness.sandbox
    )
    return {run.record.side: run.record for run in runs}


def _case_without_runs(proposal: Proposal) -> FlipCase:
    """Return what the judge makes of the proposal before anything has run."""
    sides = proposal.sides()
    judgement = rules_for(proposal.claim).judge(proposal.claim, sides, Records(), {})
    return FlipCase(proposal.claim, sides, Records(), judgement)


def _check_can_be_tried(request: PackRequest, proposal: Proposal, intake: Intake) -> None:
    if not proposal.claim.tests:
        hint = "name one that fails without the fix with --test; for a fix in several commits, add --base"
        raise UsageError("missing-test", "the fix changes no test module", "; ".join([*intake.warnings, hint]))
    if request.minimize_seconds and FIXED not in intake.states:
        hint = "only a fix shows that a smaller test still fails for the right reason; name one with --fixed"
        raise UsageError("bad-option", "--minimize needs a fixed state", hint)


def _save_log(trial: Trial, context: Context) -> Path | None:
    """Save the log of the run that the judge objected to, and return its path. A pass has nothing to show."""
    run = trial.objected_run
    if not run or trial.judgement.reason == "passes-on-buggy":
        return None
    return context.cache.save_log(f"pack-{run.record.side}", run.log)


def _source_of(intake: Intake) -> DraftSource:
    return DraftSource(intake.objects, intake.states, intake.submodules, intake.name, intake.repository)
