"""Add attestations to an exhibit: all or none, and losing none that another exf adds at the same time."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from exhibit_format import limits
from exhibit_format.envelope import container
from exhibit_format.envelope.archive import Archive, open_file, read_archive, write_archive
from exhibit_format.envelope.dsse import Signed
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import CannotRun, ExhibitError, Rejected, UsageError
from exhibit_format.text import decode_text
from exhibit_format.trust.attestations import read_statement_about
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.trust.timestamps import read_timestamps
from verifier.keys.sources import read_named
from verifier.support.files import real_path
from verifier.support.outputs import check_rewritable
from verifier.support.rewriting import locked, replacing_locked


@dataclass(frozen=True)
class Attached:
    """The digests of the attestations that were added to an exhibit, and of those removed to make room."""

    id: str
    added: tuple[str, ...]
    evicted: tuple[str, ...] = ()


def read_envelope(path: Path, exhibit_id: str) -> bytes:
    """Return the attestation in a file, which may have passed through a mail program or an editor."""
    envelope = decode_text(read_named(path, "the attestation")).strip().encode()
    try:
        read_statement_about(envelope, exhibit_id)
    except Rejected as error:
        hint = "an attestation is the file that `exf witness FILE -o` wrote for this very exhibit"
        raise Rejected(error.reason, f"{path}: {error.message}", hint) from None
    return envelope


def refuse_revoked(signer: Signer, policy: TrustPolicy) -> None:
    """Raise UsageError if the policy revokes the key that is about to sign."""
    fingerprint = signer.public_key.fingerprint
    if fingerprint in policy.revoked:
        raise UsageError("revoked-key", f"your key {fingerprint} is revoked", "name another with --key")


def add_attestations(
    path: Path, envelopes: Sequence[bytes], *, exhibit_id: str | None = None, policy: TrustPolicy | None = None
) -> Attached:
    """Add those of the attestations that the exhibit does not have yet, and return what changed.

    `exhibit_id` is the id that the file must still have. In a full exhibit, attestations are removed to make room,
    but never those of the author or of a key that `policy` knows, nor the earliest timestamp that it trusts.
    """
    open_file(path).close()  # reports a missing or unreadable file as any other command would
    check_rewritable(path)
    real = real_path(path)
    with locked(real) as file:
        archive = read_archive(real)
        if exhibit_id not in (None, archive.signed.id):
            raise CannotRun("file-changed", f"{path} is no longer the exhibit that was checked", "try again")
        present = _statements(file, archive)
        new = _new_envelopes(envelopes, archive.signed.id, present)
        evicted = _choose_evictions(len(new), present, archive, policy or TrustPolicy())
        if new:
            _rewrite(file, archive, new, evicted)
    return Attached(archive.signed.id, tuple(new), evicted)


def _statements(file: BinaryIO, archive: Archive) -> dict[str, Signed | None]:
    """Return the exhibit's attestations by digest, with None for any that is not a signed statement about it."""

    def read(member: container.Member) -> Signed | None:
        try:
            limits.enforce(member.size, limits.MAX_ENVELOPE_BYTES, "the size of the envelope")
            return read_statement_about(b"".join(container.chunks(file, member)), archive.signed.id)
        except ExhibitError:
            return None

    members = container.below(archive.members, container.ATTESTATIONS)
    return {digest: read(member) for digest, member in members.items()}


def _new_envelopes(
    envelopes: Sequence[bytes], exhibit_id: str, present: Mapping[str, Signed | None]
) -> dict[str, bytes]:
    """Return, by digest, the envelopes whose statements are not present yet, each statement once."""
    seen = set(present.values())
    new = {}
    for envelope in envelopes:
        signed = read_statement_about(envelope, exhibit_id)
        if signed not in seen:
            seen.add(signed)
            new[hashlib.sha256(envelope).hexdigest()] = envelope
    return new


def _choose_evictions(
    new_count: int, present: Mapping[str, Signed | None], archive: Archive, policy: TrustPolicy
) -> tuple[str, ...]:
    """Return the digests of the attestations to remove so that `new_count` more fit.

    Anyone can fill an exhibit with attestations, and that must not keep a witness out.
    """
    excess = len(present) + new_count - limits.MAX_ATTESTATIONS
    if excess <= 0:
        return ()
    known = {archive.signed.signer.fingerprint, *(grant.fingerprint for grant in policy.grants)} - policy.revoked
    signers = {digest: signed.signer.fingerprint for digest, signed in present.items() if signed}
    count_by_signer = Counter(signers.values())
    removable = [digest for digest in present if signers.get(digest) not in known]
    # Only the earliest is kept, since a stranger can get any number of later ones from the same authority.
    for earliest in read_timestamps(archive, policy)[:1]:
        if earliest.trusted and earliest.attestation in removable:
            removable.remove(earliest.attestation)
    if len(removable) < excess:
        message = f"an exhibit holds {limits.MAX_ATTESTATIONS} attestations, and no stranger's is left to make room"
        raise CannotRun("too-many-attestations", message, "keep this one beside the exhibit, with `exf witness -o`")
    # Invalid ones go first, then those of the keys that have most. Ties are broken at random, so that a stranger
    # cannot choose whom they push out.
    random.shuffle(removable)
    removable.sort(key=lambda digest: (digest in signers, -count_by_signer[signers.get(digest, "")]))
    return tuple(removable[:excess])


def _rewrite(file: BinaryIO, archive: Archive, new: Mapping[str, bytes], evicted: Sequence[str]) -> None:
    """Replace the file with a copy that has the new attestations and lacks the evicted ones."""
    # Attestations come last, so each blob keeps its offset, and a replay that is reading one is not disturbed.
    blobs = {digest: container.chunks(file, member) for digest, member in archive.blobs.items()}
    old = container.below(archive.members, container.ATTESTATIONS)
    attestations: dict[str, Iterable[bytes]] = {}
    attestations |= {digest: container.chunks(file, member) for digest, member in old.items() if digest not in evicted}
    attestations |= {digest: [envelope] for digest, envelope in new.items()}
    with replacing_locked(file, archive.path) as output:
        write_archive(output, archive.envelope, blobs, attestations)
