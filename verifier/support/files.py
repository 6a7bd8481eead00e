"""Writing to the host's disk: whole or not at all, and never through a link that a stranger chose."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import EXECUTABLE, GITLINK, SYMLINK, Tree
from verifier.support.systems import IS_WINDOWS, USE_LINUX

# A path that Windows would take for another folder, a stream or a device, would shorten, or cannot hold.
_NOT_FOR_WINDOWS = re.compile(
    r'[\\:*?"<>|\x00-\x1f]|[ .](/|\Z)|(\A|/)(con|conin\$|conout\$|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *([./]|\Z)',
    re.IGNORECASE,
)


def real_path(path: str | Path) -> Path:
    """Return the path with its links followed. Unlike `Path.resolve`, a loop of links does not raise."""
    return Path(os.path.realpath(path))


def remove(path: Path) -> None:
    """Remove a file, a link itself, or a folder with all that it holds."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


class FolderWriter:
    """Adds files below a folder. It opens only what it creates, and enters only real folders."""

    def __init__(self, root: Path) -> None:
        self._root = os.fsencode(root)
        self._folders = {""}

    def folder(self, path: str) -> None:
        """Make a folder, and those above it, unless they exist."""
        if path not in self._folders:
            with self._creating(path) as place:
                if os.path.islink(place) or not os.path.isdir(place):
                    os.mkdir(place)
                    os.chmod(place, 0o755)
                else:
                    _refuse_other_spelling(path, place)
            self._folders.add(path)

    def file(self, path: str, chunks: Iterable[bytes], *, executable: bool = False) -> None:
        """Write a new file."""
        with self._creating(path) as place, open(place, "xb") as file:
            file.writelines(chunks)
            if sys.platform != "win32":
                os.fchmod(file.fileno(), 0o755 if executable else 0o644)

    def link(self, path: str, target: bytes) -> None:
        """Make a new symbolic link."""
        check_link_target(path, target)
        if IS_WINDOWS:  # where making one takes a privilege, and one may lead to another machine
            raise CannotRun("needs-linux", f"{path!r} is a link, and exf makes none on Windows", USE_LINUX)
        with self._creating(path) as place:
            os.symlink(target, place)

    def tree(self, tree: Tree) -> None:
        """Write every file and link of a tree. An absent submodule becomes an empty folder."""
        for path, entry in tree.files.items():
            if entry.mode == GITLINK:
                self.folder(path)
            elif entry.mode == SYMLINK:
                self.link(path, next(tree.objects.chunks(entry.oid), b""))
            else:
                self.file(path, tree.objects.chunks(entry.oid), executable=entry.mode == EXECUTABLE)

    @contextmanager
    def _creating(self, path: str) -> Iterator[bytes]:
        """Check a path, make its folder and yield its place on disk. Explain a name that is taken or too long."""
        paths.check(path)
        place = self._place(path)
        self.folder(paths.parent(path))
        try:
            yield place
        except FileExistsError:
            _refuse_other_spelling(path, place)
            raise Rejected("path-collision", f"{path!r} collides with another name on this file system") from None
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            raise CannotRun("path-too-long", f"{path[:200]!r} is too long for this file system") from None

    def _place(self, path: str) -> bytes:
        """Return where a path lies on disk."""
        if IS_WINDOWS and _NOT_FOR_WINDOWS.search(path):
            raise CannotRun("needs-linux", f"Windows cannot hold a file named {path!r}", USE_LINUX)
        return os.path.join(self._root, paths.to_bytes(path))


def check_link_target(path: str, target: bytes) -> None:
    """Raise Rejected unless a link can have this target."""
    if not target or b"\0" in target:
        raise Rejected("unsafe-path", f"the link {path!r} has no usable target")


def _refuse_other_spelling(path: str, place: bytes) -> None:
    """Raise CannotRun if `place` exists only because the disk takes its name for another.

    Names that differ in case or in Unicode form are valid in a tree, so the reader's disk is at fault.
    """
    folder, name = os.path.split(place)
    if name not in os.listdir(folder):
        message = f"this disk takes {path!r} for another name that differs from it only in case or Unicode form"
        hint = "write to a case-sensitive disk; EXF_HOME moves exf's cache"
        raise CannotRun("case-insensitive-disk", message, hint) from None
