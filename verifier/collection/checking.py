"""Verifying or witnessing a collection's members, one at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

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
    return _absent(member) or verify_exhibit(member.path, _as_member(collection, member, checks), context)


def witness_member(
    collection: Collection, member: Member, checks: Checks, signer: Signer, context: Context, *, dissent: bool
) -> Witnessed:
    if absent := _absent(member):
        return Witnessed(absent)
    return witness_exhibit(member.path, _as_member(collection, member, checks), signer, context, dissent=dissent)


@dataclass
class Tally:
    """What the members' reports add up to. It keeps no report, so its size does not depend on theirs."""

    collection: Collection
    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    replayed: int = 0
    _first: dict[str, tuple[str, str]] = field(default_factory=dict)

    def add(self, member: Member, report: Report) -> None:
        self.statuses[report.status] += 1
        self.replayed += report.replay is not None
        if report.error:
            self.reasons[report.error.reason] += 1
            self._first.setdefault(report.status, (report.error.reason, member.label))

    @property
    def status(self) -> str:
        return gravest(list(self.statuses))

    @property
    def message(self) -> str:
        total = self.statuses.total()
        how = f"{self.replayed:,} replayed here" if self.replayed else "none replayed"
        summary = f"{self.statuses['ok']:,} of {counted(total, 'member')} passed, {how}"
        if self.status == "ok":
            return summary
        return f"{summary}; {self.statuses[self.status]:,} {self.status}, the first being {self._first[self.status][1]}"

    def warnings(self) -> list[str]:
        collection, found = self.collection, []
        if unlisted := collection.unlisted():
            found.append(f"not in the index, and so not checked: {some_of(f'members/{name}' for name in unlisted)}")
        if not collection.members:
            found.append("it has no members")
        if collection.records_only:
            found.append("it holds records only, and no environment to replay them in")
        return found

    def fields(self) -> dict[str, Any]:
        collection = self.collection
        reason = None if self.status == "ok" else self._first[self.status][0]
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
            "statuses": dict(self.statuses),
            "reasons": dict(self.reasons.most_common()),
            "warnings": self.warnings(),
        }


def collection_fields(folder: Path, error: ExhibitError | None) -> dict[str, Any]:
    return outcome_fields(error) | {"collection": str(folder)}


def _absent(member: Member) -> Report | None:
    try:
        check_present(member)
    except ExhibitError as error:
        return Report(member.path, error=error)
    return None


def _as_member(collection: Collection, member: Member, checks: Checks) -> Checks:
    def belongs(archive: Archive) -> None:
        check_id(member, archive)
        collection.check_blobs(archive)

    return replace(checks, belongs=belongs)
