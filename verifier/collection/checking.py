"""Verifying or witnessing a collection's members, one at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from exhibit_format.envelope.archive import Archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError
from verifier.collection.reading import Collection, Member, check_id, check_present
from verifier.sandbox.context import Context
from verifier.support.errors import gravest, outcome_fields
from verifier.support.wording import counted, some_of
from verifier.verify.verifying import Checks, Report, verify_exhibit
from verifier.verify.witness import Witnessed, witness_exhibit


def verify_member(collection: Collection, member: Member, checks: Checks, context: Context) -> Report:
    """Verify one member, and that the collection holds the right file and all its blobs."""
    return _report_if_absent(member) or verify_exhibit(member.path, _as_member(collection, member, checks), context)


def witness_member(
    collection: Collection, member: Member, checks: Checks, signer: Signer, context: Context, *, dissent: bool
) -> Witnessed:
    """Verify one member as `verify_member` does, and cosign it."""
    absent = _report_if_absent(member)
    if absent:
        return Witnessed(absent)
    return witness_exhibit(member.path, _as_member(collection, member, checks), signer, context, dissent=dissent)


class _Failure(NamedTuple):
    """A member that did not pass."""

    reason: str
    label: str


@dataclass
class Tally:
    """What the members' reports add up to. It keeps no report, so its size does not depend on theirs."""

    collection: Collection
    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    replayed: int = 0
    emulated: int = 0  # of those that were replayed
    _first_by_status: dict[str, _Failure] = field(default_factory=dict)

    def add(self, member: Member, report: Report) -> None:
        """Count one member's report."""
        self.statuses[report.status] += 1
        if report.replay is not None:
            self.replayed += 1
            self.emulated += bool(report.replay.emulated)
        if report.error:
            self.reasons[report.error.reason] += 1
            self._first_by_status.setdefault(report.status, _Failure(report.error.reason, member.label))

    @property
    def status(self) -> str:
        """The gravest status of any member."""
        return gravest(list(self.statuses))

    @property
    def message(self) -> str:
        """The result in one line, for people."""
        total = self.statuses.total()
        how = f"{self.replayed:,} replayed here" if self.replayed else "none replayed"
        if self.emulated:
            how += f" ({self.emulated:,} by emulation)"
        summary = f"{self.statuses['ok']:,} of {counted(total, 'member')} passed, {how}"
        if self.status == "ok":
            return summary
        first = self._first_by_status[self.status]
        return f"{summary}; {self.statuses[self.status]:,} {self.status}, the first being {first.label}"

    def warnings(self) -> list[str]:
        """Return what is worth knowing about the collection besides its members' results."""
        collection = self.collection
        found = []
        unlisted = [f"members/{name}" for name in collection.unlisted()]
        if unlisted:
            found.append(f"not in the index, and so not checked: {some_of(unlisted)}")
        if not collection.members:
            found.append("it has no members")
        if collection.records_only:
            found.append("it holds records only, and no environment to replay them in")
        return found

    def fields(self) -> dict[str, Any]:
        """Return the result as the fields of a JSON object."""
        collection = self.collection
        reason = None if self.status == "ok" else self._first_by_status[self.status].reason
        return collection_fields(collection.folder, None) | {
            "status": self.status,
            "reason": reason,
            "message": self.message,
            "index_id": collection.index_id,
            "curator": collection.curator.fingerprint,
            "trust": collection.trust.basis,
            "title": collection.title,
            "created": collection.created,
            "count": len(collection.members),
            "replayed": self.replayed,
            "emulated": self.emulated,
            "statuses": dict(self.statuses),
            "reasons": dict(self.reasons.most_common()),
            "warnings": self.warnings(),
        }


def collection_fields(folder: Path, error: ExhibitError | None) -> dict[str, Any]:
    """Return the JSON fields that a result has even if the collection could not be opened."""
    return outcome_fields(error) | {"collection": str(folder)}


def _report_if_absent(member: Member) -> Report | None:
    try:
        check_present(member)
    except ExhibitError as error:
        return Report(member.path, error=error)
    return None


def _as_member(collection: Collection, member: Member, checks: Checks) -> Checks:
    """Return the checks, with one more: that the file is this member and its blobs are in the collection."""

    def belongs(archive: Archive) -> None:
        check_id(member, archive)
        collection.check_blobs(archive)

    return replace(checks, belongs=belongs)
