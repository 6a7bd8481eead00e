"""Private key files. `cryptography` is imported late, because that is slow and verifying does not need it."""

import base64
import binascii
import re
import warnings
from typing import NamedTuple

from exhibit_format.envelope.keys import ANY_KEY_TYPE, KEY_TYPE, MAKE_A_KEY, PublicKey, type_name
from exhibit_format.errors import UsageError

_ARMOUR = re.compile(rb"-----BEGIN ([A-Z ]*PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)
_OPENSSH = b"OPENSSH PRIVATE KEY"
_OPENSSH_MAGIC = b"openssh-key-v1\0"


class _OpensshHeader(NamedTuple):
    """What an OpenSSH private key file says without its passphrase."""

    encrypted: bool
    public_key: PublicKey


def read_seed(data: bytes, passphrase: bytes | None) -> bytes:
    """Return the seed of the Ed25519 key in an OpenSSH or PEM file."""
    label, body = _unarmour(data)
    if label == _OPENSSH:
        encrypted = _openssh_header(body).encrypted
    elif label in (b"PRIVATE KEY", b"ENCRYPTED PRIVATE KEY"):
        encrypted = label != b"PRIVATE KEY"
    else:
        raise _wrong_type(label.split()[0].decode())
    if encrypted and not passphrase:
        raise UsageError("passphrase-needed", "the key is protected by a passphrase")
    lines = [body[start : start + 64] for start in range(0, len(body), 64)]
    armoured = b"\n".join([b"-----BEGIN %s-----" % label, *lines, b"-----END %s-----\n" % label])
    return _load(armoured, passphrase if encrypted else None)


def public_half(data: bytes) -> PublicKey | None:
    """Return a private key file's public key without its passphrase, or None for PEM, which does not show it."""
    label, body = _unarmour(data)
    return _openssh_header(body).public_key if label == _OPENSSH else None


def write_seed(seed: bytes, passphrase: bytes | None) -> bytes:
    """Return an OpenSSH key file for the seed, encrypted if there is a passphrase."""
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    protection = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    key = Ed25519PrivateKey.from_private_bytes(seed)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, protection)


def _unarmour(data: bytes) -> tuple[bytes, bytes]:
    """Return the label of a key file's BEGIN line, and the base64 after it without white space."""
    # Secret stores turn line ends into spaces or into a written \n, so the armour is laid out afresh.
    found = _ARMOUR.search(data.replace(b"\\n", b"\n").replace(b"\\r", b""))
    if found:
        return found[1], b"".join(found[2].split())
    if b"PRIVATE KEY" in data:
        raise _damaged()
    if data.startswith(b"PuTTY-User-Key-File"):
        raise UsageError("bad-key", "this is a PuTTY key", "export it from PuTTYgen as an OpenSSH key")
    if re.search(rb"ssh-[a-z0-9]+ AAAA|PUBLIC KEY", data):
        raise UsageError("bad-key", "this is a public key, and signing needs the private one", "leave off .pub")
    raise UsageError("bad-key", "this is not an OpenSSH or PEM private key", MAKE_A_KEY)


def _load(armoured: bytes, passphrase: bytes | None) -> bytes:
    """Return the seed of a key file whose lines are in good order."""
    from cryptography.exceptions import InternalError, InvalidTag, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    load = serialization.load_ssh_private_key if b"BEGIN OPENSSH" in armoured else serialization.load_pem_private_key
    try:
        with warnings.catch_warnings(action="ignore"):
            key = load(armoured, passphrase)
    except UnsupportedAlgorithm:
        hint = "`ssh-keygen -p -f KEY` protects it anew with the usual cipher; or add it to ssh-agent"
        raise UsageError("bad-key", "the key is of a type or under a cipher that exf cannot read", hint) from None
    except (ValueError, TypeError, InvalidTag, InternalError):
        if passphrase:
            raise UsageError("wrong-passphrase", "the passphrase does not open the key") from None
        raise _damaged() from None
    if not isinstance(key, Ed25519PrivateKey):
        raise _wrong_type(type(key).__name__.removesuffix("PrivateKey"))
    return key.private_bytes_raw()


def _openssh_header(body: bytes) -> _OpensshHeader:
    """Read the part that is never encrypted, so that nobody types a passphrase for a key of the wrong type."""
    try:
        rest = base64.b64decode(body, validate=True)
    except binascii.Error:
        raise _damaged() from None
    if not rest.startswith(_OPENSSH_MAGIC):
        raise _damaged()
    cipher, rest = _string(rest[len(_OPENSSH_MAGIC) :])
    _key_derivation, rest = _string(rest)
    _key_derivation_options, rest = _string(rest)
    wire, _ = _string(rest[4:])  # after the number of keys
    kind = _string(wire)[0].decode(errors="replace")
    if not ANY_KEY_TYPE.fullmatch(kind):
        raise _damaged()
    if kind != KEY_TYPE:
        raise _wrong_type(type_name(kind))
    return _OpensshHeader(encrypted=cipher != b"none", public_key=PublicKey.from_wire(wire))


def _string(data: bytes) -> tuple[bytes, bytes]:
    """Split off a string that starts with its length, as SSH encodes one. Return it and the rest."""
    end = 4 + int.from_bytes(data[:4])
    if end > len(data):
        raise _damaged()
    return data[4:end], data[end:]


def _wrong_type(kind: str) -> UsageError:
    return UsageError("wrong-key-type", f"a key of type {kind} cannot sign an exhibit", MAKE_A_KEY)


def _damaged() -> UsageError:
    return UsageError("bad-key", "the private key is damaged or cut short")
