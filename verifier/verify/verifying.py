"""Verify one exhibit: intact, trusted, runnable here, proven. Each question is asked only if those before it hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from exhibit_format.envelope.archive import Archive, read_archive
from exhibit_format.errors import ExhibitError, Untrusted
from exhibit_format.model.flip2 import waivers_of
from exhibit_format.reader import Opened, open_archive
from exhibit_format.trust.policy import Stamp, TrustPolicy, Witness, weigh
from exhibit_format.trust.timestamps import read_timestamps
from verifier.ecosystems.registry import describe_environment, ecosystem_for
from verifier.sandbox.context import Context
from verifier.support.errors import NotProven
from verifier.support.wording import emulation_note, some_of
from verifier.trial.basis import Basis, basis_of
from verifier.trial.concerns import Concern, concerns_of_exhibit
from verifier.trial.remarks import remarks_on
from verifier.trial.strictness import strict_refusal
from verifier.verify.blobs import gather_blobs
from verifier.verify.options import ReplayOptions
from verifier.verify.ratings import Rating, ratings_of
from verifier.verify.supplying import supply

if TYPE_CHECKING:
    from verifier.verify.replay_result import Divergence, Replay


@dataclass(frozen=True, kw_only=True)
class Checks:
    """What to check about an exhibit, and whom to trust."""

    policy: TrustPolicy
    now: datetime
    replay: ReplayOptions | None = field(default_factory=ReplayOptions)  # None judges the records alone
    accept_partial: bool = False
    accept_qualified: bool = False
    strict: bool = False  # any concern is a failure
    check_index: bool = False
    blob_folders: tuple[Path, ...] = ()  # where `check_index` looks for the dependencies of a thin exhibit
    belongs: Callable[[Archive], None] | None = None  # may refuse an intact file, before trust is decided
    replayer: "Callable[[Opened, ReplayOptions], Replay] | None" = None  # replays elsewhere than in this process


@dataclass
class Report:
    """What verifying found, filled in as far as it got. `error` is None only if all is well."""

    path: Path
    archive: Archive | None = None
    witnesses: tuple[Witness, ...] = ()
    opened: Opened | None = None
    replay: "Replay | None" = None
    index: dict[str, str] | None = None
    warnings: list[str] = field(default_factory=list)
    error: ExhibitError | None = None
    ratings: tuple[Rating, ...] = ()
    concerns: Sequence[Concern] = ()
    timestamps: tuple[Stamp, ...] = ()

    @property
    def status(self) -> str:
        return self.error.status if self.error else "ok"

    @property
    def basis(self) -> Basis | None:
        """What the verdict rests on: in this machine's runs if they reproduced it, and otherwise in the author's."""
        if self.replay and self.replay.basis:
            return self.replay.basis
        return basis_of(self.opened.contents.case) if self.opened else None


def verify_exhibit(path: Path, checks: Checks, context: Context) -> Report:
    """Verify the file, and return the report. An ExhibitError is not raised, but goes into the report."""
    report = Report(path)
    try:
        _verify(report, checks, context)
    except ExhibitError as error:
        report.error = error
    return report


def open_verified(path: Path, policy: TrustPolicy, now: datetime) -> Opened:
    """Open an exhibit in order to use its contents. Raise what `verify --no-replay` would, short of the verdict."""
    return open_archive(read_archive(path), policy, now, keep_files=True)


def _verify(report: Report, checks: Checks, context: Context) -> None:
    archive = report.archive = read_archive(report.path)
    if checks.belongs:
        checks.belongs(archive)
    report.witnesses = weigh(checks.policy, archive.signed.signer, list(archive.attestations.values()), checks.now)
    report.timestamps = read_timestamps(archive, checks.policy)  # also for a report that ends at the next step
    opened = report.opened = open_archive(archive, checks.policy, checks.now, keep_files=checks.replay is not None)
    report.ratings = ratings_of(archive, checks.policy, checks.now)
    case = opened.contents.case
    if case.judgement.verdict != "UNCERTAIN":  # a mission's FAILED is a finding too, which can be replayed
        _check_admitted_claim(report, opened, checks, context)
    if case.judgement.reason:
        raise NotProven(case.judgement.reason, case.judgement.detail)
    if case.judgement.verdict == "PARTIAL" and not checks.accept_partial:
        raise NotProven("partial", case.judgement.detail, "add --accept partial if a failure without a fix will do")
    if case.judgement.verdict == "QUALIFIED" and not checks.accept_qualified:
        message = f"the verdict is QUALIFIED, since the author waived {', '.join(waivers_of(case.claim))}"
        raise NotProven(
            "qualified", message, "read what each waiver set aside, and add --accept qualified if that will do"
        )
    refusal = strict_refusal(report.concerns) if checks.strict else None
    if refusal:
        raise refusal


def _check_admitted_claim(report: Report, opened: Opened, checks: Checks, context: Context) -> None:
    """Add the remarks and the concerns, and then check the index and replay it if those were asked for."""
    predicate = opened.predicate
    report.concerns = concerns_of_exhibit(opened)
    options = checks.replay
    try:
        if options and opened.contents.case.tests_ran:
            options = supply(opened, options, context)
    finally:  # the remarks are also for a reader who cannot replay
        authors_builds = {} if options and options.toolchain else opened.contents.builds
        report.warnings += remarks_on(opened.contents.case, predicate.run, predicate.environment, authors_builds)
        report.warnings += remarks_on_witnesses(opened)
    if checks.check_index:
        _check_index(report, opened, checks, context)
    if options:
        from verifier.verify.replay import replay  # judging the records alone needs no sandbox

        replayer = checks.replayer or partial(replay, context=context)
        report.replay = replayer(opened, options)
        if report.replay.toolchain_remark:
            report.warnings.append(report.replay.toolchain_remark)
        if report.replay.divergence:
            raise _divergence_error(report.replay.divergence, predicate.created)
        report.concerns = report.replay.concerns or report.concerns
        if report.replay.emulated:
            report.warnings.append(emulation_note(report.replay.emulated))
        if report.replay.clock == "packed":
            report.warnings.append(
                f"the tests no longer behave so today, when {report.replay.difference_today}; this result is from a "
                f"clock set back to {predicate.created}, which is the date of packing on the author's word"
            )


def _divergence_error(divergence: "Divergence", created: str) -> NotProven:
    hints = [f"it was packed on {created[:10]}"]
    if divergence.date_note:
        hints.append(divergence.date_note)
    if divergence.hash_seed is not None:
        hints.append(f"`exf verify --hash-seed {divergence.hash_seed}` repeats this run")
    hints.append(f"the log of this run is {divergence.log}")
    message = f"the replay diverged: {divergence.detail}"
    return NotProven(divergence.reason, message, "; ".join(hints), {"log": str(divergence.log)})


def remarks_on_witnesses(opened: Opened) -> list[str]:
    """Return a warning that names the witnesses who report the author's own machine, if any do."""
    authors_machine = opened.predicate.host.machine
    if not authors_machine:
        return []
    names = set()
    for witness in opened.trust.witnesses:
        if witness.standing != "author" and witness.attestation.testimony.host.machine == authors_machine:
            names.add(witness.name or witness.attestation.signer.fingerprint)
    if not names:
        return []
    return [f"a witness reports the author's own machine: {some_of(sorted(names))}"]


def _check_index(report: Report, opened: Opened, checks: Checks, context: Context) -> None:
    """Compare the dependencies with this machine's package index, and raise Untrusted if one has other bytes there."""
    environment = opened.predicate.environment
    if describe_environment(environment) is None:
        report.index = {}
        return
    find_blobs = partial(gather_blobs, opened, folders=checks.blob_folders, cache=context.cache)
    results = ecosystem_for(environment).check_index(environment, find_blobs)
    report.index = dict(results)

    def files_that_are(wanted: str) -> list[str]:
        return [filename for filename, result in results.items() if result == wanted]

    differing = files_that_are("differs")
    if differing:
        message = f"your index has other bytes under the same name: {some_of(differing)}"
        raise Untrusted("index-mismatch", message, "ask the author where that package came from")
    unchecked = files_that_are("not-listed") + files_that_are("built")
    if unchecked:
        report.warnings.append(f"your index does not list {some_of(unchecked)}, which stays the author's word")
