"""Public keys: a file, a pasted line, a fingerprint, or a forge's list of several."""

import base64
import binascii
import json
import re

from msgspec import Struct

from exhibit_format.envelope.keys import ANY_KEY_TYPE, FINGERPRINT, MAKE_A_KEY, PublicKey
from exhibit_format.errors import UsageError
from exhibit_format.trust.allowed_signers import decode, refuse_unread_keys, significant_lines
from verifier.keys.sources import holds_private_key, read_named, refuse_pasted_secret
from verifier.support.errors import naming

_KEY_FORMS_HINT = "give a .pub file, a line that begins with ssh-ed25519, or a fingerprint that begins with SHA256:"
_FINGERPRINT_LINE = re.compile(r"(?:[0-9]+\s+)?SHA256:(\S*)", re.IGNORECASE)  # `ssh-keygen -l` puts the size first
_BLOCK = re.compile(r"-+ ?BEGIN ((?:SSH2 |RSA )?)PUBLIC KEY ?-+\n(.*?)-+ ?END \1PUBLIC KEY ?-+", re.DOTALL)
_BLOCK_HEADER = re.compile(r"^[^:\n]+:(?:.*\\\n)*.*$", re.MULTILINE)
_ED25519_DER_PREFIX = bytes.fromhex("302a300506032b6570032100")


class NamedKey(Struct, frozen=True):
    """A key that the user named. `key` is None when only the fingerprint was given."""

    fingerprint: str
    key: PublicKey | None = None


def is_pasted(value: str) -> bool:
    """Return whether an argument is a key or a fingerprint, and not a file's name.

    The text alone decides, so that a file named like a fingerprint cannot stand in for it.
    """
    first, *rest = value.split() or [""]
    is_key_line = bool(rest and ANY_KEY_TYPE.fullmatch(first))
    return is_key_line or bool(_FINGERPRINT_LINE.match(value.strip()))


def named_keys(value: str) -> list[NamedKey]:
    """Return every Ed25519 key that an argument stands for, which is at least one."""
    refuse_pasted_secret(value)
    if value.startswith(("https://", "http://")):
        raise UsageError("bad-key", "exf does not fetch keys", "save the list in a file, and name that")
    if is_pasted(value):
        return keys_in("\n".join(value.splitlines()), "the key that you gave")
    return keys_in(decode(read_named(value, "the public key", _KEY_FORMS_HINT)), value)


def keys_in(text: str, source: str) -> list[NamedKey]:
    """Return every Ed25519 key in the text, which is at least one. `source` names the text in errors."""
    if holds_private_key(text):
        raise UsageError("bad-key", f"{source} is a private key", "give its public half, the file that ends in .pub")
    with naming(source):
        lines = list(significant_lines(_BLOCK.sub(_block_as_line, _json_as_lines(text))))
    found = []
    other_type_error = None
    for number, line in lines:
        place = f"{source}, line {number}" if len(lines) > 1 else source
        try:
            with naming(place):
                named = _key_on_line(line)
                refuse_unread_keys(line, named.fingerprint)
            found.append(named)
        except UsageError as error:
            if error.reason != "wrong-key-type" or len(lines) == 1:
                raise
            # A list may have keys of other types too, which are passed over.
            with naming(place):
                refuse_unread_keys(line, None)
            other_type_error = other_type_error or error
    if not found:
        raise other_type_error or UsageError("bad-key", f"{source} holds no key", _KEY_FORMS_HINT)
    return list(dict.fromkeys(found))


def _key_on_line(line: str) -> NamedKey:
    """Return the key or the fingerprint that a line consists of."""
    found = _FINGERPRINT_LINE.match(line)
    if found:
        fingerprint = f"SHA256:{found[1].removesuffix('=')}"
        if not FINGERPRINT.fullmatch(fingerprint):
            raise UsageError("bad-key", "this is not a whole fingerprint", "one has 43 characters after SHA256:")
        return NamedKey(fingerprint)
    first, *rest = line.split()
    if not ANY_KEY_TYPE.fullmatch(first):
        # What stands before a key may restrict it, so the key is not taken without it.
        if any(map(ANY_KEY_TYPE.fullmatch, rest)):
            hint = "remove it; or, for an allowed_signers file, use --trust"
            raise UsageError("bad-key", "other text stands before the key", hint)
        raise UsageError("bad-key", "this is not a public key", _KEY_FORMS_HINT)
    key = PublicKey.from_openssh(line)
    return NamedKey(key.fingerprint, key)


def _json_as_lines(text: str) -> str:
    """Return a forge's JSON list of objects with the field `key` as one key a line, and other text as it is."""
    if not text.lstrip().startswith("["):
        return text
    try:
        return "\n".join(each["key"] for each in json.loads(text))
    except (ValueError, TypeError, KeyError, RecursionError):
        return text


def _block_as_line(block: re.Match[str]) -> str:
    """Return the OpenSSH line for a PEM key, or for the form in which PuTTY and `ssh-keygen -e` export one."""
    try:
        data = base64.b64decode("".join(_BLOCK_HEADER.sub("", block[2]).split()), validate=True)
    except (binascii.Error, ValueError):
        raise UsageError("bad-key", "this public key is damaged or cut short", "copy it again") from None
    if block[1] == "SSH2 ":
        kind_length = int.from_bytes(data[:4])
        kind = data[4 : 4 + kind_length].decode(errors="replace")
        return f"{kind} {base64.b64encode(data).decode()}"
    if not data.startswith(_ED25519_DER_PREFIX):
        raise UsageError("wrong-key-type", "this PEM key is not an Ed25519 key", MAKE_A_KEY)
    return PublicKey(data.removeprefix(_ED25519_DER_PREFIX)).openssh
