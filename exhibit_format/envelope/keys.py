"""Ed25519 public keys, spelled as OpenSSH spells them (spec §4.1)."""

import base64
import binascii
import hashlib
import re
from dataclasses import dataclass
from typing import Protocol, Self

from nacl import bindings
from nacl.exceptions import BadSignatureError

from exhibit_format.errors import UsageError

KEY_TYPE = "ssh-ed25519"
SIGNATURE_BYTES = 64
MAKE_A_KEY = "exf signs with plain Ed25519 keys; make one with `exf keygen`"
FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]")  # the last digit has two spare bits
ANY_KEY_TYPE = re.compile(r"(?:sk-)?(?:ssh-(?:ed25519|ed448|rsa|dss|xmss|mldsa)|ecdsa-sha2-)[a-z0-9@.-]{0,40}")

_WIRE_PREFIX = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"


def type_name(kind: str) -> str:
    """Return an OpenSSH key type, with the word that people know it by."""
    if kind.startswith("sk-"):
        return f"FIDO ({kind})"
    if kind == "ssh-rsa":
        return f"RSA ({kind})"
    return kind


@dataclass(frozen=True)
class PublicKey:
    """An Ed25519 public key. `raw` is its 32 bytes."""

    raw: bytes

    @classmethod
    def from_openssh(cls, line: str) -> Self:
        """Read `ssh-ed25519 BASE64 [comment]`."""
        words = line.split()
        kind = words[0] if words else ""
        encoded = words[1] if len(words) > 1 else ""
        if not ANY_KEY_TYPE.fullmatch(kind):  # not quoted, since it could be a secret
            raise UsageError("bad-key", "this is not a public key", f"one begins with {KEY_TYPE}")
        if kind != KEY_TYPE:
            raise UsageError("wrong-key-type", f"a key of type {type_name(kind)} cannot sign an exhibit", MAKE_A_KEY)
        try:
            wire = base64.b64decode(encoded, validate=True)
        except (binascii.Error, ValueError):
            wire = b""
        return cls.from_wire(wire)

    @classmethod
    def from_wire(cls, wire: bytes) -> Self:
        """Read a key in the binary encoding of the SSH protocol."""
        if len(wire) != len(_WIRE_PREFIX) + 32 or not wire.startswith(_WIRE_PREFIX):
            raise UsageError("bad-key", "this Ed25519 public key is damaged or cut short", "copy its whole line again")
        return cls(wire[len(_WIRE_PREFIX) :])

    @property
    def wire(self) -> bytes:
        """The key in the binary encoding of the SSH protocol."""
        return _WIRE_PREFIX + self.raw

    @property
    def openssh(self) -> str:
        """The key as a line of a `.pub` file, without a comment."""
        return f"{KEY_TYPE} {base64.b64encode(self.wire).decode()}"

    @property
    def fingerprint(self) -> str:
        """The `SHA256:...` fingerprint that ssh-keygen prints."""
        return "SHA256:" + base64.b64encode(hashlib.sha256(self.wire).digest()).decode().rstrip("=")

    def verifies(self, message: bytes, signature: bytes) -> bool:
        """Return whether this key made the signature of the message."""
        # libsodium alone accepts keys of mixed order, on which implementations disagree.
        if len(signature) != SIGNATURE_BYTES or not bindings.crypto_core_ed25519_is_valid_point(self.raw):
            return False
        try:
            bindings.crypto_sign_open(signature + message, self.raw)
        except BadSignatureError:
            return False
        return True


class Signer(Protocol):
    """A private key, or whatever holds one, such as ssh-agent."""

    @property
    def public_key(self) -> PublicKey: ...

    def sign(self, message: bytes) -> bytes: ...
