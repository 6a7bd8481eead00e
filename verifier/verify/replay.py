"""Run an exhibit's claim again, and compare what happens with what was signed."""

import dataclasses
import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from msgspec.structs import replace

from exhibit_format import limits
from exhibit_format.errors import CannotRun
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.mission import AFTER, label_of
from exhibit_format.model.mission2 import Mission2Claim
from exhibit_format.model.records import Trace
from exhibit_format.reader import Opened
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.mission1.judge import Grade, MissionCase
from exhibit_format.rules.mission2.sides import as_written, to_set_aside
from exhibit_format.rules.registry import rules_for
from verifier.sandbox.ceilings import ceiling_hint
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import run_all
from verifier.support.errors import NotProven
from verifier.support.wording import some_of
from verifier.trial.basis import basis_of
from verifier.trial.concerns import concerns_of_exhibit
from verifier.trial.flip_runs import Trial, missing_ids_note, run_trial
from verifier.trial.harness import Harness, Run, first_ceiling, records_of
from verifier.trial.mission_runs import rerun_mission, without_added_plugins
from verifier.verify.decay import retry_at_packing_date
from verifier.verify.emulated_runs import inconclusive_divergence, refuse_claim_of_hang_or_crash, refuse_unfinished_runs
from verifier.verify.options import ReplayOptions
from verifier.verify.replay_environment import ReplayEnvironment
from verifier.verify.replay_result import Divergence, Replay, ReplayKind, Toolchain

_LEAST_RANDOM_SEEDS = 3
_RANDOM_SEEDS = range(limits.MAX_RERUNS + 1, 2**31)  # none that an ordinary run has


def replay(opened: Opened, options: ReplayOptions, context: Context) -> Replay:
    """Run the exhibit's tests again and judge them afresh. Raise CannotRun if this machine cannot."""
    case = opened.contents.case
    as_signed = Replay(
        kind=_kind_of(options),
        sandbox=None,
        toolchain=None,
        reruns=0,
        verdict=case.judgement.verdict,
        detail=case.judgement.detail,
        divergence=None,
    )
    if isinstance(case, MissionCase) and not case.records.runs.get(AFTER):
        return as_signed  # the grade follows from the trees alone, and opening the exhibit has already derived it
    environment = ReplayEnvironment(opened, options, context)
    harness = environment.harness()
    reruns = options.reruns or case.claim.reruns
    planned = dataclasses.replace(
        as_signed,
        kind=_kind_of(environment.options),
        toolchain_remark=environment.remark,
        sandbox=context.sandbox.name,
        toolchain=Toolchain(environment.summary.toolchain, environment.summary.version),
        reruns=reruns,
        hash_seeds=_further_seeds(options, reruns),
        emulated=harness.emulated,
    )

    def replay_with(harness: Harness) -> Replay:
        if isinstance(case, MissionCase):
            return _replay_mission(opened, case, planned, harness, context)
        return _replay_flip(opened, case, planned, harness, context)

    today = replay_with(harness)
    if not today.divergence:
        return today
    if harness.emulated:
        raise inconclusive_divergence(today.divergence, harness.emulated)
    found = retry_at_packing_date(today, replay_with, harness, opened.predicate.created, context.progress)
    if found.divergence and environment.unasked_differences:
        raise environment.inconclusive(found.divergence.detail, found.divergence.log)
    return found


def refuse_ceilings(trial: Trial) -> None:
    """Raise CannotRun if one of this machine's limits ended any run of the trial."""
    for runs in trial.runs.values():
        refuse_ceiling(first_ceiling(runs))


def refuse_ceiling(ceiling: str | None) -> None:
    """Raise CannotRun if a run was ended by this limit of the machine's, which says nothing about the claim."""
    if ceiling:
        hint = ceiling_hint(ceiling)
        raise CannotRun("ceiling-reached", f"a run was stopped at this machine's ceiling on {ceiling}", hint)


def _further_seeds(options: ReplayOptions, reruns: int) -> tuple[int, ...]:
    """Return the hash seeds of the runs beyond the claim's own: those that were asked for, and any random ones."""
    seeds = list(options.hash_seeds)
    if options.random_seeds:
        seeds += random.SystemRandom().sample(_RANDOM_SEEDS, max(reruns, _LEAST_RANDOM_SEEDS))
    return tuple(dict.fromkeys(seeds))


def _replay_flip(opened: Opened, case: FlipCase, planned: Replay, harness: Harness, context: Context) -> Replay:
    claim = replace(case.claim, reruns=planned.reruns)
    if harness.emulated:
        refuse_claim_of_hang_or_crash(claim, harness.emulated)
    trial = run_trial(harness, claim, context.progress)
    refuse_ceilings(trial)
    found = dataclasses.replace(planned, detail=trial.judgement.detail)
    divergence = _flip_divergence(case, trial, context)
    if divergence:
        return _diverged(found, divergence)

    def run_once(side: str, seed: int) -> Run:
        return harness.run(side, claim.tests, seed)

    one_run_claim = replace(claim, reruns=1)
    for seed, runs in _runs_by_seed(run_once, list(case.sides.trees), planned.hash_seeds, context).items():
        records = Records(records_of(runs))
        # These runs are not traced. The trial has settled whether the change ran, so the judge is told that it did.
        judgement = rules_for(claim).judge_runs(one_run_claim, case.sides, records.runs, "called")
        divergence = _flip_divergence(case, Trial(runs, records, judgement), context)
        if divergence:
            return _diverged(found, divergence, seed)
    basis = basis_of(FlipCase(claim, case.sides, trial.records, trial.judgement))
    return dataclasses.replace(found, basis=basis, concerns=concerns_of_exhibit(opened, trial.records))


def _replay_mission(opened: Opened, case: MissionCase, planned: Replay, harness: Harness, context: Context) -> Replay:
    claim = replace(case.claim, reruns=planned.reruns)
    try:
        harness, _ = without_added_plugins(harness, claim)
    except NotProven as error:
        return _diverged(planned, Divergence("different-verdict", error.message, None))
    runs = rerun_mission(harness, claim, context.progress, was_traced=bool(case.records.traces))
    refuse_ceiling(runs.ceiling)
    if harness.emulated:  # a mission's grade can rest on a hang or a crash without saying so beforehand
        refuse_unfinished_runs(chain.from_iterable(runs.by_side.values()), harness.emulated)
    grade = rules_for(claim).judge(claim, case.sides, runs.records, {})
    found = dataclasses.replace(planned, reruns=len(runs.by_side[AFTER]), verdict=grade.verdict, detail=grade.detail)
    divergence = _set_aside_divergence(case, runs.traces)
    divergence = divergence or _mission_divergence(case, grade, runs.by_side[AFTER][0], context)
    if divergence:
        return _diverged(found, divergence)

    def run_once(side: str, seed: int) -> Run:
        return harness.run(side, claim.selectors, seed, exact=False)

    for seed, further in _runs_by_seed(run_once, [AFTER], planned.hash_seeds, context).items():
        # The further run is judged as one more of the agent's side.
        run = further[AFTER][0]
        after = (*runs.records.runs[AFTER], run.record)
        records = dataclasses.replace(runs.records, runs={**runs.records.runs, AFTER: after})
        grade = rules_for(claim).judge(replace(claim, reruns=len(after)), case.sides, records, {})
        divergence = _mission_divergence(case, grade, run, context)
        if divergence:
            return _diverged(found, divergence, seed)
    return dataclasses.replace(found, concerns=concerns_of_exhibit(opened, runs.records))


def _runs_by_seed(
    run_once: Callable[[str, int], Run], sides: Sequence[str], seeds: Sequence[int], context: Context
) -> dict[int, dict[str, list[Run]]]:
    """Run each side once with each seed, and return the runs by seed and side."""
    if not seeds:
        return {}
    context.progress.step("Running the tests with further hash seeds")
    runs = run_all([partial(run_once, side, seed) for seed in seeds for side in sides], context.sandbox)
    refuse_ceiling(first_ceiling(runs))
    by_seed: dict[int, dict[str, list[Run]]] = {seed: {} for seed in seeds}
    for run in runs:
        by_seed[run.record.hash_seed][run.record.side] = [run]
    return by_seed


def _diverged(found: Replay, divergence: Divergence, seed: int | None = None) -> Replay:
    """Return the replay with this divergence. With no `seed`, it arose before any further run was made."""
    if seed is None:
        return dataclasses.replace(found, verdict="UNCERTAIN", divergence=divergence, hash_seeds=())
    detail = f"with the hash seed {seed}, {divergence.detail}"
    divergence = dataclasses.replace(divergence, detail=detail, hash_seed=seed)
    return dataclasses.replace(found, verdict="UNCERTAIN", divergence=divergence)


def _flip_divergence(case: FlipCase, trial: Trial, context: Context) -> Divergence | None:
    difference = _flip_difference(case.judgement, trial.judgement)
    if not difference:
        return _divergence_of_neighbours(case, trial, context)
    reason, detail = difference
    run = trial.objected_run or trial.runs[BUGGY][0]
    log = context.cache.save_log(f"replay-{run.record.side}", run.log)
    return Divergence(reason, detail + missing_ids_note(case.claim.tests, run), log)


def _divergence_of_neighbours(case: FlipCase, trial: Trial, context: Context) -> Divergence | None:
    """Return a divergence if the fix breaks tests that were not signed as broken. A waiver covers only those."""
    unsigned = sorted(set(trial.judgement.broken_neighbours).difference(case.judgement.broken_neighbours))
    if not unsigned:
        return None
    log = context.cache.save_log(f"replay-{FIXED}", trial.neighbours[FIXED][0].log)
    return Divergence("breaks-tests", f"the fix breaks more tests than were signed: {some_of(unsigned)}", log)


def _mission_divergence(case: MissionCase, grade: Grade, run: Run, context: Context) -> Divergence | None:
    difference = _grade_difference(case.judgement, grade)
    if not difference:
        return None
    return Divergence("different-verdict", difference, context.cache.save_log(f"replay-{AFTER}", run.log))


def _set_aside_divergence(case: MissionCase, traces: Sequence[Trace]) -> Divergence | None:
    """Return a divergence if these traces set aside other files of the agent's than the signed ones did."""
    if not isinstance(case.claim, Mission2Claim) or not case.records.traces:
        return None
    signed = set(case.claim.set_aside)
    seen = set(to_set_aside(case.claim, as_written(case.sides), traces))
    if seen - signed:
        detail = f"only the tests open {min(seen - signed)}, but the agent's change to it was not set aside"
    elif signed - seen:
        detail = f"the agent's change to {min(signed - seen)} was set aside, but it is no file that only the tests open"
    else:
        return None
    return Divergence("different-verdict", detail, None)


def _kind_of(options: ReplayOptions) -> ReplayKind:
    return "independent" if options.toolchain else "sealed"


def _flip_difference(signed: Judgement, seen: Judgement) -> tuple[str, str] | None:
    """Return the reason code and the words for the first way in which two judgements differ, or None."""
    if (seen.verdict, seen.reason) != (signed.verdict, signed.reason):
        return seen.reason or "different-verdict", seen.detail
    for test, signed_failure in signed.failures.items():
        seen_failure = seen.failures.get(test)
        if Result("failed", seen_failure).signature != Result("failed", signed_failure).signature:
            how = f"fails with {describe(seen_failure)}" if seen_failure else "does not fail"
            return "different-failure", f"{test} {how}, but was signed as failing with {describe(signed_failure)}"
    return None


def _grade_difference(signed: Grade, seen: Grade) -> str | None:
    """Return the words for the first check whose outcome differs, or None.

    A check that was signed as uncertain had no part in the grade, so it may come out either way.
    """
    for signed_check, seen_check in zip(signed.checks, seen.checks, strict=True):
        if signed_check.outcome not in ("uncertain", seen_check.outcome):
            here = seen_check.detail or "passes here"
            return f"the check {label_of(signed_check.check)} was signed as {signed_check.outcome}, but {here}"
    return None
