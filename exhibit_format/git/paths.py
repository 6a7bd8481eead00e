"""Paths inside trees: how their bytes are written as text, and which are safe (spec §2.2, §5.3).

Git names are bytes. As text, each byte that is not part of valid UTF-8 is U+0000 and two hex digits.
No name can hold U+0000, so the spelling is unambiguous, and it is the same in every locale.
"""

import re
from collections.abc import Iterator

from exhibit_format import limits
from exhibit_format.errors import Rejected

_STRAY_BYTES = {0xDC00 + byte: f"\0{byte:02x}" for byte in range(0x80, 0x100)}
_SLASH = ord("/")  # looking for a number in bytes is several times faster than looking for bytes
_ESCAPE = re.compile(b"\0([89a-f][0-9a-f])")


def to_text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode(errors="surrogateescape").translate(_STRAY_BYTES)


def to_bytes(path: str) -> bytes:
    raw = path.encode()
    return _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()), raw) if "\0" in path else raw


def check_name(name: bytes) -> None:
    if name in (b"", b".", b"..") or _SLASH in name or 0 in name or name.lower() == b".git":
        raise Rejected("unsafe-path", f"{to_text(name)!r} cannot be a name in a tree")


def check(path: str) -> None:
    raw = to_bytes(path)
    limits.enforce(len(raw), limits.MAX_PATH_BYTES, "the length of a path")
    names = raw.split(b"/")
    limits.enforce(len(names), limits.MAX_PATH_DEPTH, "the depth of a path")
    try:
        for name in names:
            check_name(name)
    except Rejected:
        raise Rejected("unsafe-path", f"{path!r} is not a plain relative path") from None
    if to_text(raw) != path:
        raise Rejected("unsafe-path", f"{path!r} escapes bytes that need no escape")


def join(*parts: str) -> str:
    """The empty path is the root."""
    return "/".join(part for part in parts if part)


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, without the root."""
    while path := parent(path):
        yield path


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def relative(path: str, folder: str) -> str:
    return path[len(folder) + 1 :] if folder else path
