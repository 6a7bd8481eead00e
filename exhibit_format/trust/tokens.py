"""Reading and checking RFC 3161 time-stamp responses (spec §28.2).

The libraries that this needs are slow to load, so it is imported only when there is a token or a root.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cryptography import x509
from rfc3161_client import TimeStampResponse, VerificationError, VerifierBuilder, decode_timestamp_response

from exhibit_format.errors import UsageError

_SHA256 = "2.16.840.1.101.3.4.2.1"
_STRONG_HASHES = {_SHA256, "2.16.840.1.101.3.4.2.2", "2.16.840.1.101.3.4.2.3"}  # with SHA-384 and SHA-512

# What the libraries raise for malformed bytes. Certificates are parsed lazily, so a check can raise these too.
MALFORMED = (ValueError, TypeError, KeyError, x509.InvalidVersion, x509.DuplicateExtension)


@dataclass(frozen=True)
class Token:
    """A response that could be read, whose signature is unchecked. `imprint` is the SHA-256 that it dates."""

    response: TimeStampResponse
    imprint: bytes
    time: datetime
    has_certificates: bool
    has_strong_hash: bool  # the library would accept a signature over MD5 or SHA-1 too


def read_token(der: bytes) -> Token | None:
    """Return the token in a response, or None unless it has one with a SHA-256 imprint."""
    try:
        response = decode_timestamp_response(der)
        info = response.tst_info
        # The library's verifier compares the imprint's bytes, and never looks at its algorithm.
        if info.message_imprint.hash_algorithm.dotted_string != _SHA256:
            return None
        signed_data = response.signed_data
        hashes = {each.dotted_string for each in signed_data.digest_algorithms}
        has_certificates = bool(signed_data.certificates)
        return Token(response, info.message_imprint.message, info.gen_time, has_certificates, hashes <= _STRONG_HASHES)
    except MALFORMED:
        return None


def is_trusted(token: Token, roots: Sequence[bytes]) -> bool:
    """Return whether an authority under one of these roots, which are in DER, signed the token.

    The library checks the status, the signature, the signer's key usage, and its chain at the token's own time.
    """
    if not roots:
        return False
    verifier = VerifierBuilder(roots=[_certificate(root) for root in roots]).build()
    try:
        return token.has_strong_hash and verifier.verify(token.response, token.imprint)
    except (VerificationError, x509.UnsupportedGeneralNameType, *MALFORMED):
        return False


def _certificate(der: bytes) -> x509.Certificate:
    try:
        return x509.load_der_x509_certificate(der)
    except MALFORMED:
        raise UsageError("bad-certificate", "one of the policy's tsa_roots is not a certificate in DER") from None
