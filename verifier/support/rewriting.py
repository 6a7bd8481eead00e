"""Locking a file that another exf may be changing too, and replacing it while it is locked."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from exhibit_format.atomic import replacing
from exhibit_format.errors import CannotRun
from verifier.support import locks


@contextmanager
def locked(real: Path) -> Iterator[BinaryIO]:
    """Yield the file, open for reading, once nobody else has it locked. `real` is not a symlink."""
    if sys.platform == "win32":
        # An open file cannot be replaced there, so nobody may wait with it open. One lock stands for all such files.
        with Path(tempfile.gettempdir(), "exf-rewriting.lock").open("ab") as turn:
            locks.lock(turn)
            with real.open("rb") as file:
                yield file
        return
    while True:
        # NFS locks only what is open for writing.
        with real.open("r+b" if os.access(real, os.W_OK) else "rb") as file:
            try:
                locks.lock(file)
            except OSError as error:
                hint = "work on a copy on a local disk"
                raise CannotRun("cannot-lock", f"{real} cannot be locked: {error.strerror}", hint) from None
            if _still_named(file, real):  # or else whoever had the lock has replaced it
                yield file
                return


@contextmanager
def replacing_locked(old: BinaryIO, real: Path) -> Iterator[BinaryIO]:
    """Yield the file that takes the place of a locked one, with its mode and, if allowed, its owner."""
    with replacing(real, mode=0o600) as new:
        yield new
        _copy_access(old, new)
        if not _still_named(old, real):
            raise CannotRun("file-changed", f"another program replaced {real} meanwhile", "try again")
        if sys.platform == "win32":
            old.close()


def _copy_access(old: BinaryIO, new: BinaryIO) -> None:
    """Give a new file the mode and, if allowed, the owner of the old one. On Windows it has its folder's rights."""
    if sys.platform == "win32":
        return
    status = os.fstat(old.fileno())
    for owner in (-1, status.st_uid):  # the group alone first, which needs fewer rights
        with suppress(OSError):
            os.fchown(new.fileno(), owner, status.st_gid)
    with suppress(PermissionError):  # a file system without modes
        os.fchmod(new.fileno(), stat.S_IMODE(status.st_mode))


def _still_named(file: BinaryIO, real: Path) -> bool:
    """Return whether the path still leads to this open file."""
    return os.path.samestat(os.fstat(file.fileno()), real.stat())
