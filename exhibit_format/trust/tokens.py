"""Reading and checking RFC 3161 time-stamp responses (spec §28.2).

The libraries that this needs are slow to load, so it is imported only when there is a token or a root.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from asn1crypto import cms
from cryptography import x509
from rfc3161_client import TimeStampResponse, VerificationError, VerifierBuilder, decode_timestamp_response

from exhibit_format.errors import UsageError

_SHA256 = "2.16.840.1.101.3.4.2.1"
# By hash, the names of RSA and of ECDSA with it.
_SIGNATURES_WITH = {
    _SHA256: ("1.2.840.113549.1.1.11", "1.2.840.10045.4.3.2"),
    "2.16.840.1.101.3.4.2.2": ("1.2.840.113549.1.1.12", "1.2.840.10045.4.3.3"),  # SHA-384
    "2.16.840.1.101.3.4.2.3": ("1.2.840.113549.1.1.13", "1.2.840.10045.4.3.4"),  # SHA-512
}
_SIGNATURES_WITH_ANY_HASH = ("1.2.840.113549.1.1.1", "1.2.840.10045.2.1")  # these name only the type of key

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
        has_strong_hash = hashes <= _SIGNATURES_WITH.keys()
        return Token(response, info.message_imprint.message, info.gen_time, has_certificates, has_strong_hash)
    except MALFORMED:
        return None


def is_trusted(token: Token, roots: Sequence[bytes]) -> bool:
    """Return whether an authority under one of these roots, which are in DER, signed the token.

    The library checks the status, the signature, the signer's key usage, and its chain at the token's own time.
    """
    if not roots:
        return False
    with warnings.catch_warnings(action="ignore"):  # some old roots have the serial number 0
        certificates = [_certificate(root) for root in roots]
        verifier = VerifierBuilder(roots=certificates).build()
        try:
            if not token.has_strong_hash or not verifier.verify(token.response, token.imprint):
                return False
            return _has_right_labels(token) and not _has_altered_copy(token, certificates)
        except (VerificationError, x509.UnsupportedGeneralNameType, *MALFORMED):
            return False


def _has_right_labels(token: Token) -> bool:
    """Return whether the versions and the name of the signature's algorithm are right.

    No signature covers them and the library ignores them, so it would accept a token that was changed there.
    """
    signed_data = cms.ContentInfo.load(token.response.time_stamp_token())["content"]
    [signer] = signed_data["signer_infos"]
    names = (*_SIGNATURES_WITH[signer["digest_algorithm"]["algorithm"].dotted], *_SIGNATURES_WITH_ANY_HASH)
    versions = (signed_data["version"].native, signer["version"].native)
    return versions == ("v3", "v1") and signer["signature_algorithm"]["algorithm"].dotted in names


def _has_altered_copy(token: Token, roots: Sequence[x509.Certificate]) -> bool:
    """Return whether the token carries an altered copy of a root. The library uses the caller's copy instead."""
    bodies = {root.tbs_certificate_bytes for root in roots}
    signatures = {root.signature for root in roots}
    for der in token.response.signed_data.certificates:
        carried = x509.load_der_x509_certificate(der)
        if carried not in roots and (carried.tbs_certificate_bytes in bodies or carried.signature in signatures):
            return True
    return False


def _certificate(der: bytes) -> x509.Certificate:
    try:
        return x509.load_der_x509_certificate(der)
    except MALFORMED:
        raise UsageError("bad-certificate", "one of the policy's tsa_roots is not a certificate in DER") from None
