"""Run an exhibit's claim again, and compare what happens with what was signed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.model.flip import BUGGY
from exhibit_format.model.mission import AFTER, label_of
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.mission1.judge import Grade, MissionCase
from exhibit_format.rules.registry import rules_for
from verifier.sandbox.ceilings import ceiling_hint
from verifier.sandbox.context import Context
from verifier.trial.flip_runs import Trial, missing_ids_note, run_trial
from verifier.trial.harness import first_ceiling
from verifier.trial.mission_runs import run_checks
from verifier.verify.options import ReplayOptions
from verifier.verify.replay_environment import ReplayEnvironment

ReplayKind = Literal["sealed", "independent"]


@dataclass(frozen=True)
class Divergence:
    """How a replay differed from what was signed. `log` is the saved log of a run that shows it."""

    reason: str
    detail: str
    log: Path | None


@dataclass(frozen=True)
class Replay:
    """The result of a replay. `sandbox` and `python` are None for a mission that has nothing to run."""

    kind: ReplayKind
    sandbox: str | None
    python: str | None  # the toolchain's version, under the name that it has in attestations and JSON output
    reruns: int
    verdict: str
    detail: str  # the judge's words on these runs
    divergence: Divergence | None

    @property
    def outcome(self) -> Literal["reproduced", "diverged"]:
        return "diverged" if self.divergence else "reproduced"


def replay(opened: Opened, options: ReplayOptions, context: Context) -> Replay:
    """Run the exhibit's tests again and judge them afresh. Raise CannotRun if this machine cannot."""
    case = opened.contents.case
    if isinstance(case, MissionCase):
        return _replay_mission(opened, case, options, context)
    return _replay_flip(opened, case, options, context)


def refuse_ceilings(trial: Trial) -> None:
    """Raise CannotRun if one of this machine's limits ended any run of the trial."""
    for runs in trial.runs.values():
        refuse_ceiling(first_ceiling(runs))


def refuse_ceiling(ceiling: str | None) -> None:
    """Raise CannotRun if a run was ended by this limit of the machine's, which says nothing about the claim."""
    if ceiling:
        hint = ceiling_hint(ceiling)
        raise CannotRun("ceiling-reached", f"a run was stopped at this machine's ceiling on {ceiling}", hint)


def _replay_flip(opened: Opened, case: FlipCase, options: ReplayOptions, context: Context) -> Replay:
    environment = ReplayEnvironment(opened, options, context)
    claim = replace(case.claim, reruns=options.reruns or case.claim.reruns)
    trial = run_trial(environment.harness(), claim, context.progress)
    refuse_ceilings(trial)
    divergence = None
    difference = _flip_difference(case.judgement, trial.judgement)
    if difference:
        reason, detail = difference
        run = trial.objected_run or trial.runs[BUGGY][0]
        log = context.cache.save_log(f"replay-{run.record.side}", run.log)
        divergence = Divergence(reason, detail + missing_ids_note(claim.tests, run), log)
    return Replay(
        kind=_kind_of(options),
        sandbox=context.sandbox.name,
        python=environment.summary.version,
        reruns=claim.reruns,
        verdict="UNCERTAIN" if divergence else trial.judgement.verdict,
        detail=trial.judgement.detail,
        divergence=divergence,
    )


def _replay_mission(opened: Opened, case: MissionCase, options: ReplayOptions, context: Context) -> Replay:
    if not case.records.runs.get(AFTER):
        # The grade follows from the trees alone, and opening the exhibit has already derived it.
        return Replay(
            kind=_kind_of(options),
            sandbox=None,
            python=None,
            reruns=0,
            verdict=case.judgement.verdict,
            detail=case.judgement.detail,
            divergence=None,
        )
    environment = ReplayEnvironment(opened, options, context)
    claim = replace(case.claim, reruns=options.reruns or case.claim.reruns)
    runs = run_checks(environment.harness(), claim, context.progress)
    refuse_ceiling(runs.ceiling)
    grade = rules_for(claim).judge(claim, case.sides, runs.records, {})
    divergence = None
    difference = _grade_difference(case.judgement, grade)
    if difference:
        log = context.cache.save_log(f"replay-{AFTER}", runs.by_side[AFTER][0].log)
        divergence = Divergence("different-verdict", difference, log)
    return Replay(
        kind=_kind_of(options),
        sandbox=context.sandbox.name,
        python=environment.summary.version,
        reruns=len(runs.by_side[AFTER]),
        verdict="UNCERTAIN" if divergence else grade.verdict,
        detail=grade.detail,
        divergence=divergence,
    )


def _kind_of(options: ReplayOptions) -> ReplayKind:
    return "independent" if options.python else "sealed"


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
