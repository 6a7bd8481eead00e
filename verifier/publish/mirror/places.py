"""Where a mirror is, and the token for it. There is no default place, and a token is never an argument."""

import ipaddress
import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from exhibit_format.errors import UsageError
from exhibit_format.text import decode_text

TOKEN_VARIABLE = "EXF_MIRROR_TOKEN"

_KNOWN = {"zenodo": "https://zenodo.org", "zenodo-sandbox": "https://sandbox.zenodo.org"}
_LOOKS_LIKE_A_HOST = re.compile(r"([\w-]+\.)+(org|com|net|edu|gov|eu|io)(:\d+)?(/.*)?|10\.\d{4,9}/.*")
_MAX_TOKEN_BYTES = 8192
_PLACES = "name a server as https://HOST, zenodo or zenodo-sandbox, and a folder as ./NAME"


class Origin(NamedTuple):
    """The part of an address that decides whether a token is sent to it."""

    scheme: str
    host: str
    port: int


def read_place(text: str) -> str | Path:
    """Return a server's base address, or a folder. No error repeats an address, since it may hold a secret."""
    if text in _KNOWN:
        return _KNOWN[text]
    if "://" not in text:
        if not text or (_LOOKS_LIKE_A_HOST.fullmatch(text) and not os.path.isdir(text)):
            raise UsageError("bad-option", "that is neither a server nor clearly a folder", _PLACES)
        return Path(text)
    origin = origin_of(text)
    if not origin or not re.fullmatch(r"[!-~]+", text):
        raise UsageError("bad-option", "the server's address is not a valid http or https one", _PLACES)
    if re.search(r"[@?#\\]", text):
        message = "the server's address cannot hold a user, a password or a query"
        raise UsageError("bad-option", message, f"put a token in {TOKEN_VARIABLE}, or use --token-file")
    if origin.scheme != "https" and not is_loopback(text):
        raise UsageError("insecure-server", "only a server on this machine may be reached by plain http", "use https")
    parts = urlsplit(text)
    if re.search(r"/(records|uploads)(/|$)", parts.path):
        raise UsageError("bad-option", "give the server's own address, and the record's id apart from it")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/api')}"


def origin_of(url: str) -> Origin | None:
    """Return the origin of an http or https address, or None for anything else."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    if not parts.hostname or parts.scheme not in ("http", "https"):
        return None
    return Origin(parts.scheme, parts.hostname, port)


def is_loopback(url: str) -> bool:
    """Return whether an address names this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def read_token(file: Path | None) -> str:
    """Return the access token from a file, or else from the environment."""
    if file is None:
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
    else:
        try:
            with file.open("rb") as opened:
                token = decode_text(opened.read(_MAX_TOKEN_BYTES)).strip()
        except OSError as error:  # without the name, in case the token itself was typed there
            raise UsageError("no-token", f"the file given to --token-file cannot be read: {error.strerror}") from None
    if not re.fullmatch(r"[A-Za-z0-9._~+/=-]+", token):
        hint = f"put one with the scopes deposit:write and deposit:actions in {TOKEN_VARIABLE}, or use --token-file"
        raise UsageError("no-token", "that is not an access token" if token else "there is no access token", hint)
    return token
