"""Run an exhibit's claim again, and compare what happens with what was signed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.model.mission import AFTER, label_of
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.mission1.judge import Grade, MissionCase, judge_mission
from verifier.sandbox.ceilings import ceiling_hint
from verifier.sandbox.context import Context
from verifier.trial.flip_runs import Trial, missing_ids_note, run_trial
from verifier.trial.mission_runs import run_checks
from verifier.verify.options import ReplayOptions
from verifier.verify.replay_environment import ReplayEnvironment


@dataclass(frozen=True)
class Divergence:
    reason: str
    detail: str
    log: Path | None


@dataclass(frozen=True)
class Replay:
    """`sandbox` and `python` are None for a mission that has nothing to run."""

    kind: Literal["sealed", "independent"]
    sandbox: str | None
    python: str | None
    reruns: int
    verdict: str
    detail: str  # the judge's words on these runs
    divergence: Divergence | None

    @property
    def outcome(self) -> Literal["reproduced", "diverged"]:
        return "diverged" if self.divergence else "reproduced"


def replay(opened: Opened, options: ReplayOptions, context: Context) -> Replay:
    case = opened.contents.case
    if isinstance(case, MissionCase):
        return _replay_mission(opened, case, options, context)
    stage = ReplayEnvironment(opened, options, context)
    claim = replace(case.claim, reruns=options.reruns or case.claim.reruns)
    trial = run_trial(stage.harness(), claim, context.progress)
    refuse_ceilings(trial)
    divergence = None
    if difference := _difference(case.judgement, trial.judgement):
        reason, detail = difference
        run = trial.telling_run or next(iter(trial.runs.values()))[0]
        detail += missing_ids_note(claim.tests, run)
        divergence = Divergence(reason, detail, context.cache.save_log(f"replay-{run.record.side}", run.log))
    return Replay(
        kind="independent" if options.python else "sealed",
        sandbox=context.sandbox.name,
        python=stage.summary.version,
        reruns=claim.reruns,
        verdict="UNCERTAIN" if divergence else trial.judgement.verdict,
        detail=trial.judgement.detail,
        divergence=divergence,
    )


def _replay_mission(opened: Opened, case: MissionCase, options: ReplayOptions, context: Context) -> Replay:
    kind: Literal["sealed", "independent"] = "independent" if options.python else "sealed"
    if not case.records.runs.get(AFTER):  # the grade follows from the trees, and opening the exhibit derived it
        return Replay(kind, None, None, 0, case.judgement.verdict, case.judgement.detail, None)
    stage = ReplayEnvironment(opened, options, context)
    claim = replace(case.claim, reruns=options.reruns or case.claim.reruns)
    runs = run_checks(stage.harness(), claim, context.progress)
    refuse_ceiling(runs.ceiling)
    seen, divergence = judge_mission(claim, opened.contents.states, case.sides, runs.records), None
    if detail := _other_outcome(case.judgement, seen):
        log = context.cache.save_log(f"replay-{AFTER}", runs.by_side[AFTER][0].log)
        divergence = Divergence("different-verdict", detail, log)
    python, verdict = stage.summary.version, "UNCERTAIN" if divergence else seen.verdict
    return Replay(kind, context.sandbox.name, python, len(runs.by_side[AFTER]), verdict, seen.detail, divergence)


def _other_outcome(signed: Grade, seen: Grade) -> str | None:
    """A check that was signed as uncertain had no part in the grade."""
    for then, now in zip(signed.checks, seen.checks, strict=True):
        if then.outcome not in ("uncertain", now.outcome):
            return f"the check {label_of(then.check)} was signed as {then.outcome}, but {now.detail or 'passes here'}"
    return None


def refuse_ceilings(trial: Trial) -> None:
    refuse_ceiling(next((run.ceiling for runs in trial.runs.values() for run in runs if run.ceiling), None))


def refuse_ceiling(ceiling: str | None) -> None:
    """The verifier's own limit says nothing about the claim."""
    if ceiling:
        hint = ceiling_hint(ceiling)
        raise CannotRun("ceiling-reached", f"a run was stopped at this machine's ceiling on {ceiling}", hint)


def _difference(signed: Judgement, seen: Judgement) -> tuple[str, str] | None:
    if (seen.verdict, seen.reason) != (signed.verdict, signed.reason):
        return seen.reason or "different-verdict", seen.detail
    for test, failure in signed.failures.items():
        now = seen.failures.get(test)
        if Result("failed", now).signature != Result("failed", failure).signature:
            how = f"fails with {describe(now)}" if now else "does not fail"
            return "different-failure", f"{test} {how}, but was signed as failing with {describe(failure)}"
    return None
