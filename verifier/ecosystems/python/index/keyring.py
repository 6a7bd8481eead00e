"""Passwords for indexes from the user's `keyring` command, which is how both uv and pip can be told to find them."""

import subprocess
from urllib.parse import quote, unquote, urlsplit

from exhibit_format.errors import UsageError

_TIMEOUT_SECONDS = 60


def with_keyring_password(url: str) -> str:
    """Return the address with its user's password, if it has a user name alone and the keyring knows that user."""
    parts = urlsplit(url)
    if not parts.username or parts.password:
        return url
    host = parts.netloc.rpartition("@")[2]
    for service in (parts._replace(netloc=host).geturl(), host):
        password = _ask(service, unquote(parts.username))
        if password:
            return parts._replace(netloc=f"{parts.username}:{quote(password, safe='')}@{host}").geturl()
    return url


def _ask(service: str, user: str) -> bytes | None:
    """Return the password that the keyring has for a user of a service, or None."""
    argv = ["keyring", "get", service, user]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        raise UsageError(
            "bad-index-settings",
            "your index settings name a keyring-provider, but the `keyring` command is missing or does not answer",
            "put `keyring` on your PATH, or give the password in the index's address or in ~/.netrc",
        ) from None
    return None if done.returncode else done.stdout.rstrip(b"\r\n")
