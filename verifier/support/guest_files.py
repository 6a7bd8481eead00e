"""How the cache holds the files that a sandbox will see.

On Linux they lie there as they are. The disks of macOS and Windows take `Makefile` for `makefile`, and those of Windows
also lack links, execute bits and many names. So there, each name is spelled in characters that every disk keeps apart,
and an empty file beside it marks a program or a link. A link's own file holds its target. Only a Docker image is made
from such a folder, and it gets the true names and kinds back.
"""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote_to_bytes

from exhibit_format.git import paths
from verifier.support.files import FolderWriter, check_link_target
from verifier.support.systems import IS_LINUX

# No escaped name ends in either of these, since a % in one is followed by two hex digits.
_LINK_MARK = "%link"
_PROGRAM_MARK = "%program"
# An unusual character, a dot at the end, or the first letter of a name that Windows takes for a device.
_NEEDS_ESCAPE = re.compile(rb"[^a-z0-9_.+@=-]|\.\Z|\A(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)).")


def writer_for(folder: Path) -> FolderWriter:
    """Return the writer for a folder that a sandbox will see."""
    return FolderWriter(folder) if IS_LINUX else _EscapingWriter(folder)


def place_of(folder: Path, path: str) -> Path:
    """Return where a path of a tree lies below such a folder."""
    names = paths.to_bytes(path).split(b"/")
    return folder.joinpath(*map(_stored_name, names))


def list_folder(folder: str | Path) -> dict[bytes, str]:
    """Return the place of each thing in a folder, by the name that a sandbox sees."""
    places = {}
    for stored in os.listdir(folder):
        if IS_LINUX:
            places[os.fsencode(stored)] = os.path.join(folder, stored)
        elif not stored.endswith((_LINK_MARK, _PROGRAM_MARK)):
            places[unquote_to_bytes(stored)] = os.path.join(folder, stored)
    return places


def link_target(place: str | Path) -> bytes | None:
    """Return where the link at this place leads, or None if it is no link."""
    if IS_LINUX:
        return os.readlink(os.fsencode(place)) if os.path.islink(place) else None
    return Path(place).read_bytes() if os.path.exists(f"{place}{_LINK_MARK}") else None


def is_program(place: str | Path) -> bool:
    """Return whether a sandbox may execute the file at this place."""
    if IS_LINUX:
        return bool(os.lstat(place).st_mode & stat.S_IXUSR)
    return os.path.exists(f"{place}{_PROGRAM_MARK}")


def _stored_name(name: bytes) -> str:
    if IS_LINUX:
        return os.fsdecode(name)
    return _NEEDS_ESCAPE.sub(lambda found: b"%%%02x" % found[0][0], name).decode()


class _EscapingWriter(FolderWriter):
    """Writes plain files under escaped names, with marks for what else they are."""

    def file(self, path: str, chunks: Iterable[bytes], *, executable: bool = False) -> None:
        super().file(path, chunks)
        if executable:
            self._mark(path, _PROGRAM_MARK)

    def link(self, path: str, target: bytes) -> None:
        check_link_target(path, target)
        super().file(path, [target])
        self._mark(path, _LINK_MARK)

    def _mark(self, path: str, mark: str) -> None:
        with self._creating(path) as place:
            open(place + mark.encode(), "xb").close()

    def _place(self, path: str) -> bytes:
        return os.fsencode(place_of(Path(os.fsdecode(self._root)), path))
