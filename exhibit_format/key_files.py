"""Private key files. Apart from `keys`, because `cryptography` is slow to import and verifying does not need it."""

import base64
import binascii
import re
import warnings

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from exhibit_format.errors import UsageError
from exhibit_format.keys import KEY_TYPE, MAKE_A_KEY

_ARMOUR = re.compile(rb"-----BEGIN ([A-Z ]*PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)
_OPENSSH_MAGIC = b"openssh-key-v1\0"


def read_seed(data: bytes, passphrase: bytes | None) -> bytes:
    # Secret stores turn line ends into spaces or into a written \n, so the armour is laid out afresh.
    found = _ARMOUR.search(data.replace(b"\\n", b"\n").replace(b"\\r", b""))
    if not found:
        if re.search(rb"ssh-[a-z0-9]+ AAAA|PUBLIC KEY", data):
            raise UsageError("bad-key", "this is a public key, and signing needs the private one", "leave off .pub")
        raise UsageError("bad-key", "this is not an OpenSSH or PEM private key", MAKE_A_KEY)
    label, body = found[1], b"".join(found[2].split())
    if label == b"OPENSSH PRIVATE KEY":
        encrypted = _check_openssh_header(body)
    elif label in (b"PRIVATE KEY", b"ENCRYPTED PRIVATE KEY"):
        encrypted = label != b"PRIVATE KEY"
    else:
        raise _wrong_type(label.split()[0].decode())
    if encrypted and not passphrase:
        raise UsageError("passphrase-needed", "the key is protected by a passphrase")
    lines = [body[start : start + 64] for start in range(0, len(body), 64)]
    armoured = b"\n".join([b"-----BEGIN %s-----" % label, *lines, b"-----END %s-----\n" % label])
    return _load(armoured, passphrase if encrypted else None)


def write_seed(seed: bytes, passphrase: bytes | None) -> bytes:
    protection = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    key = Ed25519PrivateKey.from_private_bytes(seed)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, protection)


def _load(armoured: bytes, passphrase: bytes | None) -> bytes:
    load = serialization.load_ssh_private_key if b"BEGIN OPENSSH" in armoured else serialization.load_pem_private_key
    try:
        with warnings.catch_warnings(action="ignore"):
            key = load(armoured, passphrase)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if passphrase:
            raise UsageError("wrong-passphrase", "the passphrase does not open the key") from None
        raise _damaged() from None
    if not isinstance(key, Ed25519PrivateKey):
        raise _wrong_type(type(key).__name__.removesuffix("PrivateKey"))
    return key.private_bytes_raw()


def _check_openssh_header(body: bytes) -> bool:
    """Whether the key is encrypted. Its type is in the clear, so nobody types a passphrase for a useless key."""
    try:
        rest = base64.b64decode(body, validate=True)
    except binascii.Error:
        raise _damaged() from None
    if not rest.startswith(_OPENSSH_MAGIC):
        raise _damaged()
    cipher, rest = _string(rest[len(_OPENSSH_MAGIC) :])
    for _ in ("key derivation", "its options"):
        rest = _string(rest)[1]
    kind = _string(_string(rest[4:])[0])[0].decode(errors="replace")
    if kind != KEY_TYPE:
        raise _wrong_type("FIDO" if kind.startswith("sk-") else kind[:40])
    return cipher != b"none"


def _string(data: bytes) -> tuple[bytes, bytes]:
    end = 4 + int.from_bytes(data[:4])
    if end > len(data):
        raise _damaged()
    return data[4:end], data[end:]


def _wrong_type(kind: str) -> UsageError:
    return UsageError("wrong-key-type", f"a key of type {kind} cannot sign an exhibit", MAKE_A_KEY)


def _damaged() -> UsageError:
    return UsageError("bad-key", "the private key is damaged or cut short")
