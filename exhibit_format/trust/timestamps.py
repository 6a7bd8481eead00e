"""Attestations that carry an RFC 3161 token, which shows that a signature existed by some time (spec §28).

The key that signs such an attestation has no part in whether its time is trusted. Only the token's authority has.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from exhibit_format.envelope import dsse, in_toto, strict_json
from exhibit_format.envelope.archive import Archive, read_other_attestations
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError
from exhibit_format.trust.attestations import about
from exhibit_format.trust.policy import Stamp, TrustPolicy

TIMESTAMP_TYPE = "urn:exhibit-format:timestamp:v1"


class TimestampPredicate(Struct, frozen=True, kw_only=True):
    """`response` is the authority's TimeStampResp, in DER and then in base64."""

    response: str


def dated_bytes(envelope: bytes) -> bytes:
    """Return the bytes whose SHA-256 a token has to hold in order to date an envelope's signature.

    The statement's id alone would not do. Anyone can have a statement dated, and sign it later with a stolen key.
    """
    return f"{TIMESTAMP_TYPE} {dsse.unseal(envelope).id} {dsse.signature_text(envelope)}".encode()


def sign_timestamp(exhibit_id: str, response: bytes, signer: Signer) -> bytes:
    """Return the envelope of the attestation that carries an authority's response in an exhibit."""
    predicate = TimestampPredicate(response=dsse.encode_base64(response))
    return in_toto.sign_statement(TIMESTAMP_TYPE, about(exhibit_id), predicate, signer)


def read_timestamps(archive: Archive, policy: TrustPolicy, of: bytes | None = None) -> tuple[Stamp, ...]:
    """Return the archive's timestamps of its own signature, or of the one in the envelope `of`.

    The trusted ones come first, and among equals the earliest.
    """
    responses = dict(_responses(archive))
    if not responses:
        return ()
    from exhibit_format.trust.tokens import is_trusted, read_token  # slow to import

    imprint = hashlib.sha256(dated_bytes(of or archive.envelope)).digest()
    timestamps = []
    for digest, response in responses.items():
        token = read_token(response)
        if token and token.imprint == imprint:
            timestamps.append(Stamp(token.time, is_trusted(token, policy.tsa_roots), digest))
    return tuple(sorted(timestamps, key=lambda each: (not each.trusted, each.time)))


def _responses(archive: Archive) -> Iterator[tuple[str, bytes]]:
    """Yield the digest and the response of each timestamp attestation. Anyone can add one, so a bad one is no error."""
    for digest, envelope in read_other_attestations(archive):
        with suppress(ExhibitError):
            statement = in_toto.read_statement(dsse.unseal(envelope), TIMESTAMP_TYPE)
            predicate = strict_json.convert(statement.predicate, TimestampPredicate, "bad-statement", "the timestamp")
            if statement.subject == about(archive.signed.id):
                yield digest, dsse.decode_base64(predicate.response)
