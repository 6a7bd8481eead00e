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
    """Return the text that stands for a path's bytes."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode(errors="surrogateescape").translate(_STRAY_BYTES)


def to_bytes(path: str) -> bytes:
    """Return the bytes that a path's text stands for."""
    raw = path.encode()
    if "\0" not in path:
        return raw
    return _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()), raw)


def check_name(name: bytes) -> None:
    """Raise `Rejected` unless a file or folder may have this name."""
    if name in (b"", b".", b"..") or _SLASH in name or 0 in name or name.lower() == b".git":
        raise Rejected("unsafe-path", f"{to_text(name)!r} cannot be a name in a tree")


def check(path: str) -> None:
    """Raise `Rejected` unless the path is relative, safe, within the limits and in its one spelling."""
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
    """Return the parts as one path. An empty part is the root, and adds nothing."""
    return "/".join(part for part in parts if part)


def parent(path: str) -> str:
    """Return the folder that holds the path, which is empty for the root."""
    return path.rpartition("/")[0]


def name(path: str) -> str:
    """Return the last name of the path."""
    return path.rpartition("/")[2]


def ancestors(path: str) -> Iterator[str]:
    """Yield the folders above a path, nearest first, without the root."""
    folder = parent(path)
    while folder:
        yield folder
        folder = parent(folder)


def folders_up_from(folder: str) -> list[str]:
    """Return a folder and each one above it, ending with the root."""
    if not folder:
        return [""]
    return [folder, *ancestors(folder), ""]


def is_within(path: str, folder: str) -> bool:
    """Return whether the path is the folder or lies below it."""
    return not folder or path == folder or path.startswith(folder + "/")


def relative(path: str, folder: str) -> str:
    """Return a path that lies below the folder, as seen from there."""
    return path[len(folder) + 1 :] if folder else path
