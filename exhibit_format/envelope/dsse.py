"""DSSE envelopes with one Ed25519 signature over an in-toto statement (spec §4.1)."""

import base64
import binascii
import hashlib
from typing import Annotated

from msgspec import Meta, Struct

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.errors import Rejected, UsageError

PAYLOAD_TYPE = "application/vnd.in-toto+json"


class Signature(Struct, frozen=True):
    keyid: str
    sig: str


class Envelope(Struct, frozen=True, rename="camel"):
    payload_type: str
    payload: str
    signatures: Annotated[list[Signature], Meta(min_length=1, max_length=1)]


class Signed(Struct, frozen=True):
    """A payload whose signature holds. Whether its signer matters is another question."""

    signer: PublicKey
    payload: bytes

    @property
    def id(self) -> str:
        """The SHA-256 of the payload, which for an exhibit is its id."""
        return hashlib.sha256(self.payload).hexdigest()


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """Return the bytes that a signature covers: DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload)


def seal(payload: bytes, signer: Signer) -> bytes:
    """Sign a payload, and return its envelope."""
    limits.enforce(len(payload), limits.MAX_STATEMENT_BYTES, "the size of the statement")
    signature_bytes = signer.sign(signed_bytes(PAYLOAD_TYPE, payload))
    signature = Signature(keyid=signer.public_key.openssh, sig=encode_base64(signature_bytes))
    return strict_json.encode(Envelope(PAYLOAD_TYPE, encode_base64(payload), [signature]))


def unseal(data: bytes) -> Signed:
    """Return an envelope's payload and its signer. Raise `Rejected` unless the signature holds."""
    limits.enforce(len(data), limits.MAX_ENVELOPE_BYTES, "the size of the envelope")
    envelope = strict_json.decode(data, Envelope, "bad-envelope", "the envelope")
    [signature] = envelope.signatures
    signer = _key(signature.keyid)
    payload = decode_base64(envelope.payload)
    signature_bytes = decode_base64(signature.sig)
    limits.enforce(len(payload), limits.MAX_STATEMENT_BYTES, "the size of the statement")
    if not signer.verifies(signed_bytes(envelope.payload_type, payload), signature_bytes):
        raise Rejected("bad-signature", "the statement is not what its key signed", "ask the sender for a fresh copy")
    if envelope.payload_type != PAYLOAD_TYPE:
        raise Rejected("wrong-type", f"the envelope holds {envelope.payload_type[:80]!r}, not an in-toto statement")
    return Signed(signer, payload)


def signature_text(data: bytes) -> str:
    """Return the signature, in base64, of an envelope that has been unsealed before."""
    return strict_json.decode(data, Envelope, "bad-envelope", "the envelope").signatures[0].sig


def _key(keyid: str) -> PublicKey:
    """Return the key that a keyid spells, in the one spelling that is allowed."""
    try:
        key = PublicKey.from_openssh(keyid)
    except UsageError:
        key = None
    if not key or key.openssh != keyid:
        raise Rejected("bad-envelope", "the envelope's keyid is not an OpenSSH Ed25519 key without a comment")
    return key


def encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode_base64(text: str) -> bytes:
    """Return the bytes of base64 text, in the one spelling that is allowed."""
    try:
        data = base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        data = None
    if data is None or encode_base64(data) != text:
        raise Rejected("bad-envelope", "the envelope is not in padded standard base64")
    return data
