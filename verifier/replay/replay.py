"""Run an exhibit's claim again, and compare what happens with what was signed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from exhibit_format.claims.judge import Judgement
from exhibit_format.claims.results import Result, describe
from exhibit_format.errors import CannotRun
from exhibit_format.reader import Opened
from verifier.replay.options import ReplayOptions
from verifier.replay.stage import Stage
from verifier.replay.trial import Trial, missing_ids_note, run_trial
from verifier.workshop import Workshop


@dataclass(frozen=True)
class Divergence:
    reason: str
    detail: str
    log: Path | None


@dataclass(frozen=True)
class Replay:
    kind: Literal["sealed", "independent"]
    sandbox: str
    python: str
    reruns: int
    verdict: str
    divergence: Divergence | None

    @property
    def outcome(self) -> Literal["reproduced", "diverged"]:
        return "diverged" if self.divergence else "reproduced"


def replay(opened: Opened, options: ReplayOptions, workshop: Workshop) -> Replay:
    case = opened.contents.case
    stage = Stage(opened, options, workshop)
    claim = replace(case.claim, reruns=options.reruns or case.claim.reruns)
    trial = run_trial(stage.bench(), claim, workshop.progress)
    refuse_ceilings(trial)
    divergence = None
    if difference := _difference(case.judgement, trial.judgement):
        reason, detail = difference
        run = trial.telling_run or next(iter(trial.runs.values()))[0]
        detail += missing_ids_note(claim.tests, run)
        divergence = Divergence(reason, detail, workshop.cache.save_log(f"replay-{run.record.side}", run.log))
    return Replay(
        kind="independent" if options.python else "sealed",
        sandbox=workshop.sandbox.name,
        python=stage.environment.runtime.version,
        reruns=claim.reruns,
        verdict="UNCERTAIN" if divergence else trial.judgement.verdict,
        divergence=divergence,
    )


def refuse_ceilings(trial: Trial) -> None:
    refuse_ceiling(next((run.ceiling for runs in trial.runs.values() for run in runs if run.ceiling), None))


def refuse_ceiling(ceiling: str | None) -> None:
    """The verifier's own limit says nothing about the claim."""
    if ceiling:
        hint = "EXF_MAX_SECONDS, EXF_MAX_MEMORY_MB, EXF_MAX_DISK_MB and EXF_MAX_PROCESSES raise the ceilings"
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
