"""The toolkit's additions to the library's errors, and how each status reaches a program."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from exhibit_format.errors import CannotRun, ExhibitError, UsageError
from verifier import home

EXIT_CODES = {"ok": 0, "not-proven": 1, "usage": 2, "rejected": 3, "untrusted": 4, "cannot-run": 5, "bug": 70}

# When one command checks several things, the gravest finding is its exit code.
_GRAVEST_FIRST = ("bug", "rejected", "untrusted", "not-proven", "usage", "cannot-run", "ok")


class NotProven(ExhibitError):
    """Everything could be checked, and the judge does not admit the claim."""

    status = "not-proven"


class Bug(ExhibitError):
    """exf itself is at fault."""

    status = "bug"


def explain_os_error(error: Exception) -> ExhibitError | None:
    """For the failures of a file system that are no bug of exf's."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return CannotRun("no-space", "the disk is full", "make room, perhaps with `exf cache prune`, and try again")
    if isinstance(error, OSError) and error.filename:
        path = os.fsdecode(error.filename)
        hint = "set EXF_HOME to a folder that you can write in" if home.is_on_the_way(path) else None
        return UsageError("cannot-access", f"{path}: {error.strerror}", hint)
    return None


@contextmanager
def naming(source: object, kind: type[ExhibitError] = UsageError) -> Iterator[None]:
    """Errors of this kind go on to say which file, line or member they are about."""
    try:
        yield
    except kind as error:
        raise type(error)(error.reason, f"{source}: {error.message}", error.hint, error.details) from None


def outcome_fields(error: ExhibitError | None, message: str = "") -> dict[str, Any]:
    if not error:
        return {"status": "ok", "reason": None, "message": message, "hint": None}
    fields = {"status": error.status, "reason": error.reason, "message": error.message, "hint": error.hint}
    return fields | ({"details": error.details} if error.details else {})


def gravest(statuses: list[str]) -> str:
    return min(statuses, key=_GRAVEST_FIRST.index, default="ok")
