"""The toolkit's additions to the library's errors, and how each status reaches a program."""

import errno
import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from exhibit_format.errors import CannotRun, ExhibitError, UsageError
from exhibit_format.limits import MIB
from verifier.support import home
from verifier.support.credentials import redact
from verifier.support.systems import IS_WINDOWS

EXIT_CODES = {"ok": 0, "not-proven": 1, "usage": 2, "rejected": 3, "untrusted": 4, "cannot-run": 5, "bug": 70}

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEARLY_FULL_BYTES = 16 * MIB
# Git passes on what its server prints after "remote:", which is about the server's disk.
_FULL_DISK_LINE = re.compile(r"^(?!remote:).*(no space left on device|disk quota exceeded).*", re.I | re.MULTILINE)
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)  # no fault of the file that the error names

# When one command checks several things, the gravest finding is its exit code.
_GRAVEST_FIRST = ("bug", "rejected", "untrusted", "not-proven", "usage", "cannot-run", "ok")


class NotProven(ExhibitError):
    """Everything could be checked, and the judge does not admit the claim."""

    status = "not-proven"


class Bug(ExhibitError):
    """exf itself is at fault."""

    status = "bug"


def explain_os_error(error: Exception) -> ExhibitError | None:
    """Return the error to report for a failure of the machine or its files, or None if it is a bug of exf's."""
    if isinstance(error, MemoryError):
        return CannotRun("out-of-memory", "exf ran out of memory", "allow it more memory, and try again")
    cause = error.__context__
    if isinstance(error, RuntimeError) and isinstance(cause, OSError) and cause.errno == errno.ELOOP:
        error = cause  # Path.resolve reports a loop of links so before Python 3.13
    if not isinstance(error, OSError):
        return None
    path = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes | os.PathLike) else None
    if error.errno in NO_SPACE:
        return no_space(path)
    if error.errno == errno.ENOENT and not _current_folder_exists() and not os.path.isabs(path or ""):
        return UsageError("cannot-access", "the current folder has been deleted", "change to a folder that exists")
    if IS_WINDOWS and isinstance(error, PermissionError) and error.filename2:  # from putting a new file in its place
        message = f"{os.fsdecode(error.filename2)} cannot be replaced: {error.strerror}"
        return UsageError("cannot-access", message, "close any program that has it open, and try again")
    if path is not None and error.errno not in _EXHAUSTED:
        hint = "set EXF_HOME to a folder that you can write in" if home.leads_to_own_folder(path) else None
        return UsageError("cannot-access", f"{path}: {error.strerror}", hint)
    if error.errno:
        return CannotRun("system-error", f"the system refused an operation: {error.strerror}")
    return None


def no_space(path: str | Path | None) -> CannotRun:
    """Return the error for a full disk. `path` is what could not be written, if that is known."""
    temporary = Path(os.environ.get("TMPDIR") or (os.environ.get("TEMP", "") if IS_WINDOWS else "/tmp"))
    try:
        cache = home.cache_folder()
    except (ExhibitError, OSError):
        cache = None
    if path is None:
        # Every output names itself in its errors, so this was a temporary file or an entry of the cache.
        path = min([temporary, cache] if cache else [temporary], key=free_bytes)
    if cache and Path(path).is_relative_to(cache):
        hint = "make room with `exf cache prune`, or set EXF_HOME to a larger disk"
    elif Path(path) == temporary:
        hint = "make room there, or set TMPDIR to a larger disk"
    else:
        hint = "make room on that disk, and try again"
    return CannotRun("no-space", f"the disk that holds {path} is full", hint)


def refuse_full_disk(program: str, complaint: str) -> None:
    """Raise CannotRun if another program's error says that a disk is full, so that the project is not blamed."""
    line = _FULL_DISK_LINE.search(complaint)
    if line:
        message = f"{program} found a disk full: {redact(line[0].strip())[:500]}"
        raise CannotRun("no-space", message, "make room on that disk, and try again")


def is_nearly_full(folder: Path) -> bool:
    """Return whether so little room is left on the folder's disk that this explains a failure."""
    return free_bytes(folder) < _NEARLY_FULL_BYTES


def free_bytes(folder: Path) -> float:
    """Return the room that is left on the folder's disk. A folder that is absent is never the full one."""
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return math.inf


def _current_folder_exists() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return False
    return True


@contextmanager
def naming(source: object, kind: type[ExhibitError] = UsageError) -> Iterator[None]:
    """Put the file, line or member `source` in front of the message of an error of this kind from the block."""
    try:
        yield
    except kind as error:
        raise type(error)(error.reason, f"{source}: {error.message}", error.hint, error.details) from None


def outcome_fields(error: ExhibitError | None, message: str = "") -> dict[str, Any]:
    """Return the JSON fields that state an outcome: those of the error, or else success with this message."""
    if not error:
        return {"status": "ok", "reason": None, "message": message, "hint": None}
    fields: dict[str, Any] = {
        "status": error.status,
        "reason": error.reason,
        "message": error.message,
        "hint": error.hint,
    }
    if error.details:
        fields["details"] = error.details
    return fields


def gravest(statuses: list[str]) -> str:
    """Return the most serious of the statuses, or `ok` if there are none."""
    return min(statuses, key=_GRAVEST_FIRST.index, default="ok")
