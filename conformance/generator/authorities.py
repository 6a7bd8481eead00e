"""Time-stamping authorities and their RFC 3161 responses (spec §28), in DER that no library's version can change.

A key is derived from its name, and ECDSA signs as RFC 6979 says, so the bytes are the same every time.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from conformance.generator.edits import unchanged

SHA1, SHA256, SHA3_256 = "1.3.14.3.2.26", "2.16.840.1.101.3.4.2.1", "2.16.840.1.101.3.4.2.8"
TIME_STAMPING, SERVER_AUTH = "1.3.6.1.5.5.7.3.8", "1.3.6.1.5.5.7.3.1"
_ECDSA_WITH = {SHA1: "1.2.840.10045.4.1", SHA256: "1.2.840.10045.4.3.2"}
_HASHES: dict[str, hashes.HashAlgorithm] = {SHA1: hashes.SHA1(), SHA256: hashes.SHA256()}
_SIGNED_DATA, _TST_INFO = "1.2.840.113549.1.7.2", "1.2.840.113549.1.9.16.1.4"
_CONTENT_TYPE, _MESSAGE_DIGEST = "1.2.840.113549.1.9.3", "1.2.840.113549.1.9.4"
_SIGNING_CERTIFICATE = "1.2.840.113549.1.9.16.2.47"
_COMMON_NAME, _BASIC_CONSTRAINTS, _EXTENDED_KEY_USAGE = "2.5.4.3", "2.5.29.19", "2.5.29.37"

_INTEGER, _BITS, _OCTETS, _OID, _UTF8, _UTC_TIME, _TIME = 0x02, 0x03, 0x04, 0x06, 0x0C, 0x17, 0x18
_SEQUENCE, _SET, _FIELD_0, _FIELD_3 = 0x30, 0x31, 0xA0, 0xA3
_TRUE = b"\x01\x01\xff"


@dataclass(frozen=True)
class Holder:
    """The holder of a certificate. With no `issuer` it is self-signed. The years are both included."""

    name: str
    issuer: "Holder | None" = None
    issues: bool = False
    purposes: tuple[str, ...] = ()
    critical: bool = True
    years: tuple[int, int] = (2020, 2040)
    key_name: str = ""  # for two holders with one name

    @property
    def key(self) -> ec.EllipticCurvePrivateKey:
        seed = hashlib.sha256(f"exf conformance key: {self.key_name or self.name}".encode()).digest()
        return ec.derive_private_key(int.from_bytes(seed[:31]), ec.SECP256R1())

    @property
    def serial_number(self) -> bytes:
        """One that no other holder with the same issuer has, since a token names its signer by those two."""
        return _element(_INTEGER, b"\x01", self.name.encode())

    def sign(self, message: bytes, digest: str = SHA256) -> bytes:
        return self.key.sign(message, ec.ECDSA(_HASHES[digest], deterministic_signing=True))

    @property
    def certificate(self) -> bytes:
        issuer = self.issuer or self
        algorithm = _sequence(_oid(_ECDSA_WITH[SHA256]))
        first, last = (year % 100 for year in self.years)
        start = _element(_UTC_TIME, b"%02d0101000000Z" % first)
        end = _element(_UTC_TIME, b"%02d1231235959Z" % last)
        extensions = [_extension(_BASIC_CONSTRAINTS, _sequence(_TRUE if self.issues else b""), critical=True)]
        if self.purposes:
            purposes = _sequence(*map(_oid, self.purposes))
            extensions.append(_extension(_EXTENDED_KEY_USAGE, purposes, critical=self.critical))
        signed = _sequence(
            _element(_FIELD_0, _integer(2)),
            self.serial_number,
            algorithm,
            _name(issuer),
            _sequence(start, end),
            _name(self),
            self.key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo),
            _element(_FIELD_3, _sequence(*extensions)),
        )
        return _sequence(signed, algorithm, _element(_BITS, b"\0", issuer.sign(signed)))


ROOT = Holder("root", issues=True)
AUTHORITY = Holder("authority", ROOT, purposes=(TIME_STAMPING,))


def response(
    message: bytes,
    time: str,
    *,
    authority: Holder = AUTHORITY,
    carried: tuple[Holder, ...] | None = None,
    status: int = 0,
    imprint_algorithm: str = SHA256,
    digest: str = SHA256,
    after_signing: Callable[[bytes], bytes] = unchanged,
) -> bytes:
    """A response that dates the message's SHA-256 at a time like `20250101000000Z`.

    It holds the certificates of `carried`, by default the authority's. `after_signing` alters the TSTInfo.
    """
    imprint = _sequence(_sequence(_oid(imprint_algorithm)), _element(_OCTETS, hashlib.sha256(message).digest()))
    info = _sequence(_integer(1), _oid("1.2.3.4"), imprint, _integer(1), _element(_TIME, time.encode()))
    holders = (authority,) if carried is None else carried
    certificates = sorted(holder.certificate for holder in holders)
    signed_data = _sequence(
        _integer(3),
        _element(_SET, _sequence(_oid(digest))),
        _sequence(_oid(_TST_INFO), _element(_FIELD_0, _element(_OCTETS, after_signing(info)))),
        _element(_FIELD_0, *certificates) if certificates else b"",
        _element(_SET, _signer_info(info, authority, digest)),
    )
    return _sequence(_sequence(_integer(status)), _sequence(_oid(_SIGNED_DATA), _element(_FIELD_0, signed_data)))


def _signer_info(info: bytes, authority: Holder, digest: str) -> bytes:
    certificate_id = _sequence(_element(_OCTETS, hashlib.sha256(authority.certificate).digest()))
    values = {
        _CONTENT_TYPE: _oid(_TST_INFO),
        _MESSAGE_DIGEST: _element(_OCTETS, hashlib.new(_HASHES[digest].name, info).digest()),
        _SIGNING_CERTIFICATE: _sequence(_sequence(certificate_id)),
    }
    attributes = sorted(_sequence(_oid(name), _element(_SET, value)) for name, value in values.items())
    return _sequence(
        _integer(1),
        _sequence(_name(authority.issuer or authority), authority.serial_number),
        _sequence(_oid(digest)),
        _element(_FIELD_0, *attributes),
        _sequence(_oid(_ECDSA_WITH[digest])),
        _element(_OCTETS, authority.sign(_element(_SET, *attributes), digest)),
    )


def _name(holder: Holder) -> bytes:
    return _sequence(_element(_SET, _sequence(_oid(_COMMON_NAME), _element(_UTF8, holder.name.encode()))))


def _extension(name: str, value: bytes, *, critical: bool) -> bytes:
    return _sequence(_oid(name), _TRUE if critical else b"", _element(_OCTETS, value))


def _element(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    if len(content) < 0x80:
        return bytes([tag, len(content)]) + content
    length = len(content).to_bytes(2).lstrip(b"\0")
    return bytes([tag, 0x80 + len(length)]) + length + content


def _sequence(*parts: bytes) -> bytes:
    return _element(_SEQUENCE, *parts)


def _integer(small: int) -> bytes:
    return _element(_INTEGER, bytes([small]))


def _oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    content = bytearray([40 * first + second])
    for number in rest:
        digits = [number % 128]
        while number := number // 128:
            digits.insert(0, 0x80 + number % 128)
        content += bytes(digits)
    return _element(_OID, bytes(content))
