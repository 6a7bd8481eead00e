"""Adding tokens to an exhibit, or to each member of a collection and for its index."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from exhibit_format.envelope.archive import Archive, read_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError
from exhibit_format.trust.policy import TrustPolicy, trusted_time
from exhibit_format.trust.timestamps import dated_bytes, read_timestamps, sign_timestamp
from verifier.collection import Member, open_collection
from verifier.collection.reading import check_id, check_present, current_index
from verifier.publish.dating.authority import Authority
from verifier.support.errors import naming
from verifier.support.outputs import check_rewritable
from verifier.verify.attach import add_attestations


@dataclass(frozen=True)
class Dated:
    """A signature with a token. `id` is the exhibit's or the index's, and `path` the file that holds the token."""

    id: str
    path: Path
    time: datetime
    trusted: bool
    added: bool
    evicted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stamper:
    """Who asks which authority. A signature that `policy` already holds a trusted time for is not dated again."""

    authority: Authority
    signer: Signer
    policy: TrustPolicy

    def date_exhibit(self, path: Path) -> Dated:
        """Have an intact exhibit's signature dated. A token says nothing of its signer, who need not be trusted."""
        archive = read_archive(path)
        return self._date(archive.signed.id, archive.envelope, archive)

    def date_collection(self, folder: Path) -> Iterator[tuple[Member | None, Dated]]:
        """Have each member dated, and then the index, which is yielded with None for a member."""
        index = current_index(folder)
        collection = open_collection(folder, TrustPolicy(any_signer=True), datetime.now(UTC))
        for member in collection.members:
            with naming(member.label, ExhibitError):
                archive = _read_member(member)
                dated = self._date(member.id, archive.envelope, archive)
            yield member, dated
        if index.predicate.count:
            last_member = collection.members[index.predicate.count - 1]
            yield None, self._date(index.id, index.envelope, _read_member(last_member))

    def _date(self, signed_id: str, envelope: bytes, holder: Archive) -> Dated:
        """Put a token for an envelope's signature into the exhibit `holder`."""
        earlier = trusted_time(read_timestamps(holder, self.policy, of=envelope))
        if earlier:
            return Dated(signed_id, holder.path, earlier, trusted=True, added=False)
        check_rewritable(holder.path)
        token = self.authority.date(dated_bytes(envelope))
        attestation = sign_timestamp(holder.signed.id, token.response.as_bytes(), self.signer)
        attached = add_attestations(holder.path, [attestation], exhibit_id=holder.signed.id, policy=self.policy)
        was_checked = bool(self.policy.tsa_roots)
        return Dated(signed_id, holder.path, token.time, trusted=was_checked, added=True, evicted=attached.evicted)


def _read_member(member: Member) -> Archive:
    check_present(member)
    archive = read_archive(member.path)
    check_id(member, archive)
    return archive
