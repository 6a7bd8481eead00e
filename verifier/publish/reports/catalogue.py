"""A collection read for a report: one short line for each member, and the counts of their outcomes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from pathlib import Path

from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import ExhibitError, Untrusted
from exhibit_format.trust.policy import TrustPolicy, count
from verifier.collection.reading import Collection, Member, check_id, check_present, open_collection
from verifier.publish.inspection import Inspection, inspect_archive
from verifier.publish.reports import overview
from verifier.publish.reports.commands import is_accepted_by_date, trust_options, verify_command
from verifier.publish.reports.kinds import kind_of
from verifier.support.errors import gravest
from verifier.support.progress import SILENT, Progress
from verifier.support.wording import accept_options, counted, some_of

_SIGNERS_NAMED = 4


@dataclass(frozen=True, kw_only=True, slots=True)
class Line:
    """One member in a report. One that could not be opened has the type of its `error`, and that error's `reason`."""

    position: int
    id: str
    name: str | None
    verdict: str | None = None
    reason: str | None = None
    error: type[ExhibitError] | None = None
    claim: str = ""
    project: str = ""
    created: str = ""
    signer: str = ""
    trusted: bool = False
    accepted_by_date: bool = False
    revoked: bool = False
    witnesses: int = 0  # those that are trusted, and reproduced the claim
    witness_keys: tuple[str, ...] = ()  # of all witnesses
    rules: str | None = None
    grade: str | None = None
    waivers: tuple[str, ...] = ()
    concerns: tuple[str, ...] = ()  # their codes
    withheld_files: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.name or self.id[:12]

    @property
    def outcome(self) -> str:
        return self.verdict or "unreadable"

    @property
    def cautions(self) -> list[str]:
        """The waivers, the withholding and the concerns, in a few words each."""
        cautions = [f"waives {waiver}" for waiver in self.waivers]
        if self.withheld_files:
            cautions.append("withholds files")
        return cautions + [f"concern {code}" for code in dict.fromkeys(self.concerns)]


@dataclass(frozen=True)
class Count:
    """How many members have one label."""

    label: str
    count: int


@dataclass(frozen=True)
class Catalogue:
    """A collection that is open for a report, whoever signed it.

    `distrust` is why the curator does not meet `policy`, if that is so.
    """

    collection: Collection
    policy: TrustPolicy
    distrust: Untrusted | None
    public: bool

    @property
    def title(self) -> str:
        return self.collection.title or "A collection of exhibits"

    @property
    def standing(self) -> overview.Standing:
        return overview.standing_from(self.collection.trust, self.distrust)

    def read(self, progress: Progress = SILENT, visit: Callable[[Inspection], None] | None = None) -> list[Line]:
        """Return a line for each member. Only one is open at a time, so whatever else needs it has to `visit` it."""
        lines = []
        progress.step("reading the members", len(self.collection.members))
        for position, member in enumerate(self.collection.members, 1):
            try:
                inspection = self._inspect(member)
                if visit:
                    visit(inspection)
                lines.append(line_of(inspection, position, member.name))
            except ExhibitError as error:
                fault = Line(position=position, id=member.id, name=member.name, error=type(error), reason=error.reason)
                lines.append(fault)
            progress.advance()
        return lines

    def has_revoked_signer(self, lines: Sequence[Line]) -> bool:
        """Return whether the key of the curator, or of any member's signer, is revoked."""
        return self.standing.revoked or any(line.revoked for line in lines)

    def command(self, lines: Sequence[Line], name: str | None = None) -> str:
        """Return the command that verifies the collection. Its default name has no folders, which might be private."""
        signers = [self.collection.curator.fingerprint]
        signers += [each.label for each in tally(line.signer for line in lines)[:_SIGNERS_NAMED]]
        signers += [line.signer for line in lines if line.trusted or line.revoked]
        witnesses = chain.from_iterable(line.witness_keys for line in lines)
        dated = {line.signer for line in lines if line.accepted_by_date}
        if is_accepted_by_date(self.collection.trust):
            dated.add(self.collection.curator.fingerprint)
        elif self.distrust:
            dated.discard(self.collection.curator.fingerprint)
        dated -= {line.signer for line in lines if not line.trusted}  # --signer would let in all that the key signed
        options = trust_options(self.policy, self.collection.now, signers, witnesses, dated)
        options += accept_options(line.verdict for line in lines)
        options += ["--no-replay"] if self.collection.records_only else []
        return verify_command(name or self.collection.folder.absolute().name, options)

    def _inspect(self, member: Member) -> Inspection:
        check_present(member)
        archive = read_archive(member.path)
        check_id(member, archive)
        inspection = inspect_archive(archive, self.policy, self.collection.now)
        return inspection.for_the_public() if self.public else inspection


def inspect_collection(folder: Path, policy: TrustPolicy, now: datetime, *, public: bool = False) -> Catalogue:
    """Open a collection for a report, and note whether its curator meets the policy."""
    try:
        return Catalogue(open_collection(folder, policy, now), policy, None, public)
    except Untrusted as error:
        return Catalogue(open_collection(folder, TrustPolicy(any_signer=True), now), policy, error, public)


def line_of(inspection: Inspection, position: int = 1, name: str | None = None) -> Line:
    """Return the line for a member that could be opened."""
    opened = inspection.opened
    judgement = opened.contents.case.judgement
    return Line(
        position=position,
        id=opened.id,
        name=name,
        verdict=judgement.verdict,
        reason=judgement.reason,
        claim=overview.title_of(inspection),
        project=(opened.predicate.source.name or "")[:200],
        created=opened.predicate.created,
        signer=opened.archive.signed.signer.fingerprint,
        trusted=inspection.trusted,
        accepted_by_date=is_accepted_by_date(opened.trust),
        revoked=inspection.revoked,
        witnesses=count(opened.trust.witnesses),
        witness_keys=inspection.witness_keys,
        rules=inspection.basis.rules,
        grade=inspection.basis.grade,
        waivers=tuple(inspection.basis.waived),
        concerns=tuple(concern.code for concern in inspection.concerns),
        withheld_files=len(inspection.basis.withheld),
        columns=kind_of(inspection).columns(inspection),
    )


def fault_among(lines: Sequence[Line]) -> ExhibitError | None:
    """Return the gravest error of the members that could not be opened, if any.

    A report is made all the same, but the command must not end as a success.
    """
    faults = {line.label: line.error(line.reason or "", "") for line in lines if line.error}
    if not faults:
        return None
    status = gravest([each.status for each in faults.values()])
    worst = next(each for each in faults.values() if each.status == status)
    message = f"{counted(len(faults), 'member')} could not be opened: {some_of(faults)}"
    return type(worst)(worst.reason, message, "`exf verify FOLDER --no-replay` says more")


def tally(labels: Iterable[str | None]) -> list[Count]:
    """Count the labels that are not empty, the most common first."""
    return [Count(*each) for each in Counter(filter(None, labels)).most_common()]


def tally_cautions(lines: Iterable[Line]) -> list[Count]:
    """Count the members with each waiver and each kind of concern."""
    return tally(caution for line in lines for caution in line.cautions)
