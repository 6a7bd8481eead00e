"""Reading what the user named, with errors that name it and never repeat a secret."""

import os
import re
from pathlib import Path

from exhibit_format.errors import UsageError

_MAX_BYTES = 16 << 20

# The armour, then how these begin in base64: an OpenSSH key, an Ed25519 PKCS #8 key, and any armoured file.
_PRIVATE = re.compile(
    r"-----BEGIN[A-Z ]* PRIVATE KEY-----(?:\s|\\[rn])*[A-Za-z0-9+/-]{9}|PuTTY-User-Key-File-[0-9]:"
    r"|b3BlbnNzaC1rZXktdjE|MC4CAQAwBQYDK2Vw|LS0tLS1CRUdJTi"
)
# A "file name" like this may be a secret, so no message repeats it.
_ENCODED = re.compile(r"\n|^[A-Za-z0-9+][A-Za-z0-9+/=\s]{42,}$")


def holds_private_key(text: str) -> bool:
    """Return whether the text has the start of a private key, plain or in base64."""
    return bool(_PRIVATE.search(text))


def refuse_pasted_secret(*arguments: object) -> None:
    """Raise `UsageError`, without repeating them, if the arguments hold a private key."""
    if holds_private_key(" ".join(map(str, arguments))):
        hint = "name its file, or put its text in EXF_KEY; to trust a key, give the public half, KEY.pub"
        raise UsageError("private-key-pasted", "a private key was pasted into the command line", hint)


def read_named(name: str | Path, what: str, hint: str | None = None) -> bytes:
    """Return the content of a file that the user named. A pipe will do, as in `--signer <(curl ...)`."""
    refuse_pasted_secret(name)
    try:
        with open(os.path.expanduser(name), "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        shown = name or "''"
        if _ENCODED.search(str(name)):
            shown = "that you named"
        if isinstance(error, FileNotFoundError):
            raise UsageError("missing-file", f"{what} {shown} does not exist", hint) from None
        raise UsageError("unreadable-file", f"{what} {shown} cannot be read: {error.strerror}", hint) from None
    if len(data) > _MAX_BYTES:
        raise UsageError("unreadable-file", f"{name} is too large to be {what}", hint)
    return data
