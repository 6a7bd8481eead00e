"""Temporary folders that do not pile up when their maker is killed.

A folder is locked for as long as it is in use. The kernel drops the lock with its holder, so one that can be locked
was abandoned, and the next process to need a folder in that place removes it. First it finishes any move of an
output that was cut short there.
"""

import os
import platform
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from verifier.support.folder_moves import finish_moves

# Hosts that share a disk may not see each other's locks, so each sweeps only its own folders.
_PREFIX = f".exf-scratch-{zlib.crc32(os.fsencode(platform.node())):08x}-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder in `parent`, by default the system's place for temporary files."""
    parent = parent or Path(tempfile.gettempdir())
    _sweep_once(parent.absolute())
    while True:
        with ExitStack() as held:
            made = tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True)
            folder = Path(held.enter_context(made))
            try:
                _lock(folder, held)
            except (BlockingIOError, FileNotFoundError):
                continue  # a sweep got there first
            except OSError:
                pass  # where nothing can be locked, nothing is swept
            held.callback(made.cleanup)  # while the lock is still held
            yield folder
            return


def is_scratch(path: Path) -> bool:
    """Return whether the path is such a folder of this host's, in use or abandoned."""
    return path.name.startswith(_PREFIX)


def sweep(parent: Path) -> None:
    """Remove the abandoned folders in `parent`, if that is a folder."""
    if sys.platform == "win32":
        return
    with suppress(OSError):
        for name in os.listdir(parent):
            if name.startswith(_PREFIX):
                with suppress(OSError), ExitStack() as held:
                    if _lock(parent / name, held).st_uid == os.geteuid():
                        finish_moves(parent / name)
                        shutil.rmtree(parent / name, ignore_errors=True)


_sweep_once = cache(sweep)


def _lock(folder: Path, held: ExitStack) -> os.stat_result:
    if sys.platform == "win32":
        raise OSError("folders cannot be locked")
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    held.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return folder.lstat()  # which fails if it was removed before we had the lock
