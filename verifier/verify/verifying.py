"""Verify one exhibit: intact, trusted, runnable here, proven. Each question is asked only if those before it hold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from exhibit_format.envelope.archive import Archive, read_archive
from exhibit_format.errors import ExhibitError, Untrusted
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.reader import Opened, open_archive
from exhibit_format.trust.policy import TrustPolicy, Witness, weigh
from verifier.sandbox.context import Context
from verifier.support.errors import NotProven
from verifier.support.wording import some_of
from verifier.trial.remarks import remarks_on
from verifier.verify.options import ReplayOptions
from verifier.verify.ratings import Rating, ratings_of

if TYPE_CHECKING:
    from verifier.verify.replay import Replay


@dataclass(frozen=True, kw_only=True)
class Checks:
    """`replay` is None to judge the records alone. `belongs` may refuse an intact file, before trust is decided.

    `replayer` does the replay elsewhere than in this process.
    """

    policy: TrustPolicy
    now: datetime
    replay: ReplayOptions | None = field(default_factory=ReplayOptions)
    accept_partial: bool = False
    check_index: bool = False
    belongs: Callable[[Archive], None] | None = None
    replayer: "Callable[[Opened, ReplayOptions], Replay] | None" = None


@dataclass
class Report:
    """Filled in as far as verifying got. `error` is None only if all is well."""

    path: Path
    archive: Archive | None = None
    witnesses: tuple[Witness, ...] = ()
    opened: Opened | None = None
    replay: "Replay | None" = None
    index: dict[str, str] | None = None
    warnings: list[str] = field(default_factory=list)
    error: ExhibitError | None = None
    ratings: tuple[Rating, ...] = ()

    @property
    def status(self) -> str:
        return self.error.status if self.error else "ok"


def verify_exhibit(path: Path, checks: Checks, context: Context) -> Report:
    report = Report(path)
    try:
        _verify(report, checks, context)
    except ExhibitError as error:
        report.error = error
    return report


def open_verified(path: Path, policy: TrustPolicy, now: datetime) -> Opened:
    """For jobs that go on to use the contents. Raises what `verify --no-replay` would report, short of the verdict."""
    return open_archive(read_archive(path), policy, now, keep_files=True)


def _verify(report: Report, checks: Checks, context: Context) -> None:
    archive = report.archive = read_archive(report.path)
    if checks.belongs:
        checks.belongs(archive)
    report.witnesses = weigh(checks.policy, archive.signed.signer, list(archive.attestations.values()), checks.now)
    opened = report.opened = open_archive(archive, checks.policy, checks.now, keep_files=checks.replay is not None)
    report.ratings = ratings_of(archive, checks.policy, checks.now)
    case = opened.contents.case
    if case.judgement.verdict != "UNCERTAIN":  # a mission's FAILED is a finding too, which can be replayed
        _look_further(report, opened, checks, context)
    if case.judgement.reason:
        raise NotProven(case.judgement.reason, case.judgement.detail)
    if case.judgement.verdict == "PARTIAL" and not checks.accept_partial:
        raise NotProven("partial", case.judgement.detail, "add --accept partial if a failure without a fix will do")


def _look_further(report: Report, opened: Opened, checks: Checks, context: Context) -> None:
    case = opened.contents.case
    rebuilt = checks.replay and checks.replay.python
    report.warnings += remarks_on(
        case, opened.predicate.run, opened.predicate.environment, {} if rebuilt else opened.contents.builds
    )
    report.warnings += remarks_on_witnesses(opened)
    if checks.check_index:
        _check_index(report, opened)
    if checks.replay:
        from verifier.verify.replay import replay

        report.replay = (checks.replayer or partial(replay, context=context))(opened, checks.replay)
        if divergence := report.replay.divergence:
            message = f"the replay diverged: {divergence.detail}"
            hint = f"it was packed on {opened.predicate.created[:10]}; the log of this run is {divergence.log}"
            raise NotProven(divergence.reason, message, hint, {"log": str(divergence.log)})


def remarks_on_witnesses(opened: Opened) -> list[str]:
    machine = opened.predicate.host.machine
    same = {
        witness.name or witness.attestation.signer.fingerprint
        for witness in opened.trust.witnesses
        if machine and witness.standing != "author" and witness.attestation.testimony.host.machine == machine
    }
    return [f"a witness reports the author's own machine: {some_of(sorted(same))}"] if same else []


def _check_index(report: Report, opened: Opened) -> None:
    from verifier.ecosystems.python.index.check import check_index

    environment = opened.predicate.environment
    wheels = (*environment.wheels, *environment.build_wheels) if isinstance(environment, PythonEnvironment) else ()
    report.index = {finding.filename: finding.result for finding in check_index(list(dict.fromkeys(wheels)))}
    results = {"differs", "not-listed", "built"}
    found = {result: [name for name, its in report.index.items() if its == result] for result in results}
    if found["differs"]:
        message = f"your index has other bytes under the same name: {some_of(found['differs'])}"
        raise Untrusted("index-mismatch", message, "ask the author where that wheel came from")
    if unchecked := found["not-listed"] + found["built"]:
        report.warnings.append(f"your index does not list {some_of(unchecked)}, which stays the author's word")
