"""Reading the certificates of the time-stamping authorities that the user trusts."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from exhibit_format.errors import UsageError
from exhibit_format.text import decode_text
from exhibit_format.trust.tokens import MALFORMED
from verifier.keys.sources import read_named

_WHERE = "get the root certificate from the authority's own site, as PEM or DER"
_DER_SEQUENCE = b"\x30\x82"  # how a certificate begins, and no text does


def load_tsa_roots(paths: Sequence[Path]) -> tuple[bytes, ...]:
    """Return each certificate in these files once, in DER. Raise UsageError unless one of them is a root."""
    certificates = []
    with warnings.catch_warnings(action="ignore"):  # a system's bundle has old roots, whose serial number is 0
        for path in paths:
            certificates += _certificates_in(path)
    # A chain has to end in a self-signed certificate, so without one no token could ever be trusted.
    if not any(each.subject == each.issuer for each in certificates):
        issuer = certificates[-1].issuer.rfc4514_string()
        message = f"--tsa-root names no root certificate: the one in {paths[-1]} was issued by {issuer[:200]}"
        raise UsageError("bad-certificate", message, _WHERE)
    return tuple(dict.fromkeys(each.public_bytes(Encoding.DER) for each in certificates))


def _certificates_in(path: Path) -> list[x509.Certificate]:
    """Return the certificates in a file of PEM or DER, which may be a PKCS #7 bundle."""
    data = read_named(path, "the certificate")
    readers: tuple[Callable[[bytes], list[x509.Certificate]], ...]
    if data.startswith(_DER_SEQUENCE):
        readers = (_load_one, pkcs7.load_der_pkcs7_certificates)
    else:
        readers = (x509.load_pem_x509_certificates, pkcs7.load_pem_pkcs7_certificates)
        data = "\n".join(line.strip() for line in decode_text(data).splitlines() if line.strip()).encode()
    for read in readers:
        try:
            return read(data)
        except MALFORMED:
            continue
    raise UsageError("bad-certificate", f"{path} holds no X.509 certificate, or a damaged one", _WHERE)


def _load_one(data: bytes) -> list[x509.Certificate]:
    return [x509.load_der_x509_certificate(data)]
