"""Disk space: asked for before the work, and named as the cause when it runs out all the same."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.limits import MIB
from verifier.support.cache import Cache
from verifier.support.errors import no_space

_SPARE_BYTES = 16 * MIB


def require_space(folder: Path, size: int) -> None:
    """Raise CannotRun unless the disk of `folder` has room for `size` more bytes."""
    needed = size + _SPARE_BYTES
    free = shutil.disk_usage(folder).free
    if free < needed:
        message = f"the environment needs {needed // MIB:,} MB in {folder.parent}; {free // MIB:,} MB are free"
        raise CannotRun("no-space", message, no_space(folder.parent).hint)


@contextmanager
def disk_errors(cache: Cache) -> Iterator[None]:
    """Turn a full disk, or a path that is too long for it, into CannotRun."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = f"the disk that holds {cache.folder} or {tempfile.gettempdir()} is full"
            hint = "free some with `exf cache prune`, or set EXF_HOME or TMPDIR to a larger disk"
            raise CannotRun("no-space", message, hint) from None
        if error.errno == errno.ENAMETOOLONG:
            raise CannotRun("path-too-long", "the environment has a path that this file system cannot hold") from None
        raise
