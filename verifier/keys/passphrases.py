"""Passphrases come from the environment or the terminal, never from an argument, which other users can see."""

import os
import sys

from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import UsageError

_VARIABLE = "EXF_KEY_PASSPHRASE"
_MAX_TRIES = 3


def unlock(data: bytes, source: str) -> PrivateKey:
    """Return the key in a file that has a passphrase. `source` names the file in the prompt."""
    passphrase = os.fsencode(os.environ.get(_VARIABLE, ""))
    if passphrase:
        return PrivateKey.from_file_bytes(data, passphrase)
    if not _at_terminal():
        hint = "set EXF_KEY_PASSPHRASE, add the key to ssh-agent, or run this in a terminal"
        raise UsageError("passphrase-needed", "the key is protected by a passphrase", hint)
    prompt = f"Passphrase for {source}: "
    for _ in range(_MAX_TRIES - 1):
        try:
            return PrivateKey.from_file_bytes(data, _ask(prompt))
        except UsageError as error:
            if error.reason != "wrong-passphrase":
                raise
            prompt = "Wrong passphrase. Try again: "
    return PrivateKey.from_file_bytes(data, _ask(prompt))


def choose_passphrase() -> bytes:
    """Return the passphrase for a new key. At a terminal it has to be typed twice."""
    passphrase = os.fsencode(os.environ.get(_VARIABLE, ""))
    if passphrase:
        return passphrase
    if not _at_terminal():
        raise UsageError("passphrase-needed", "there is no terminal to type a passphrase at", "set EXF_KEY_PASSPHRASE")
    passphrase = _ask("New passphrase: ")
    if not passphrase:
        raise UsageError("passphrase-needed", "the passphrase is empty", "leave off --passphrase for a key without one")
    if passphrase != _ask("The same again: "):
        raise UsageError("wrong-passphrase", "the two passphrases differ, so no key was made")
    return passphrase


def _at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _ask(prompt: str) -> bytes:
    from getpass import getpass

    try:
        return os.fsencode(getpass(prompt))
    except EOFError:
        return b""
