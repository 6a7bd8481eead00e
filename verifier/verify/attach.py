"""Add attestations to an exhibit: all or none, and losing none that another exf adds at the same time."""

import hashlib
import random
from collections import Counter
from collections.abc import Mapping, Sequence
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
from verifier.keys.sources import read_named
from verifier.support.files import real_path
from verifier.support.outputs import check_rewritable
from verifier.support.rewriting import locked, successor


@dataclass(frozen=True)
class Attached:
    """Attestations by digest. `evicted` are those that gave up their place in a full exhibit."""

    id: str
    added: tuple[str, ...]
    evicted: tuple[str, ...] = ()


def read_envelope(path: Path, exhibit_id: str) -> bytes:
    """From a file that may have passed through a mail program or an editor. Its errors name the file."""
    envelope = decode_text(read_named(path, "the attestation")).strip().encode()
    try:
        read_statement_about(envelope, exhibit_id)
    except Rejected as error:
        hint = "an attestation is the file that `exf witness FILE -o` wrote for this very exhibit"
        raise Rejected(error.reason, f"{path}: {error.message}", hint) from None
    return envelope


def refuse_revoked(signer: Signer, policy: TrustPolicy) -> None:
    if (fingerprint := signer.public_key.fingerprint) in policy.revoked:
        raise UsageError("revoked-key", f"your key {fingerprint} is revoked", "name another with --key")


def add_attestations(
    path: Path, envelopes: Sequence[bytes], *, exhibit_id: str | None = None, policy: TrustPolicy | None = None
) -> Attached:
    """`exhibit_id` is what the file must still be. Keys that `policy` knows never lose their place."""
    open_file(path).close()
    check_rewritable(path)
    real = real_path(path)
    with locked(real) as file:
        archive = read_archive(real)
        if exhibit_id not in (None, archive.signed.id):
            raise CannotRun("file-changed", f"{path} is no longer the exhibit that was checked", "try again")
        present = _statements(file, archive)
        new = _fresh(envelopes, archive.signed.id, present)
        evicted = _make_room(len(new), present, archive, policy or TrustPolicy())
        if new:
            _rewrite(file, archive, new, evicted)
    return Attached(archive.signed.id, tuple(new), evicted)


def _statements(file: BinaryIO, archive: Archive) -> dict[str, Signed | None]:
    """None for junk: whatever is not a signed statement about this exhibit."""

    def read(member: container.Member) -> Signed | None:
        try:
            limits.enforce(member.size, limits.MAX_ENVELOPE_BYTES, "the size of the envelope")
            return read_statement_about(b"".join(container.chunks(file, member)), archive.signed.id)
        except ExhibitError:
            return None

    return {digest: read(each) for digest, each in container.below(archive.members, container.ATTESTATIONS).items()}


def _fresh(envelopes: Sequence[bytes], exhibit_id: str, present: Mapping[str, Signed | None]) -> dict[str, bytes]:
    seen, new = set(present.values()), {}
    for envelope in envelopes:
        signed = read_statement_about(envelope, exhibit_id)
        if signed not in seen:
            seen.add(signed)
            new[hashlib.sha256(envelope).hexdigest()] = envelope
    return new


def _make_room(
    places: int, present: Mapping[str, Signed | None], archive: Archive, policy: TrustPolicy
) -> tuple[str, ...]:
    """Anyone can fill an exhibit, and that must not keep a witness out."""
    excess = len(present) + places - limits.MAX_ATTESTATIONS
    if excess <= 0:
        return ()
    known = {archive.signed.signer.fingerprint, *(grant.fingerprint for grant in policy.grants)} - policy.revoked
    signers = {digest: signed.signer.fingerprint for digest, signed in present.items() if signed}
    held = Counter(signers.values())
    spare = [digest for digest in present if signers.get(digest) not in known]
    if len(spare) < excess:
        message = f"an exhibit holds {limits.MAX_ATTESTATIONS} attestations, and no stranger's is left to make room"
        raise CannotRun("too-many-attestations", message, "keep this one beside the exhibit, with `exf witness -o`")
    # Junk first, then the keys that hold most. Ties go by lot, so that a stranger cannot choose whom they push out.
    random.shuffle(spare)
    spare.sort(key=lambda digest: (digest in signers, -held[signers.get(digest, "")]))
    return tuple(spare[:excess])


def _rewrite(file: BinaryIO, archive: Archive, new: Mapping[str, bytes], evicted: Sequence[str]) -> None:
    # Attestations come last, so each blob keeps its offset, and a replay that is reading one is not disturbed.
    blobs = {digest: container.chunks(file, member) for digest, member in archive.blobs.items()}
    old = container.below(archive.members, container.ATTESTATIONS)
    kept = {digest: container.chunks(file, member) for digest, member in old.items() if digest not in evicted}
    with successor(file, archive.path) as output:
        write_archive(output, archive.envelope, blobs, {**kept, **{digest: [data] for digest, data in new.items()}})
