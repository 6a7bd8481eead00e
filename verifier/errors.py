"""The toolkit's additions to the library's errors, and how each status reaches a program."""

from typing import Any

from exhibit_format.errors import ExhibitError

EXIT_CODES = {"ok": 0, "not-proven": 1, "usage": 2, "rejected": 3, "untrusted": 4, "cannot-run": 5, "bug": 70}

# When one command checks several things, the gravest finding is its exit code.
_GRAVEST_FIRST = ("bug", "rejected", "untrusted", "not-proven", "usage", "cannot-run", "ok")


class NotProven(ExhibitError):
    """Everything could be checked, and the judge does not admit the claim."""

    status = "not-proven"


class Bug(ExhibitError):
    """exf itself is at fault."""

    status = "bug"


def outcome_fields(error: ExhibitError | None, message: str = "") -> dict[str, Any]:
    if not error:
        return {"status": "ok", "reason": None, "message": message, "hint": None}
    fields = {"status": error.status, "reason": error.reason, "message": error.message, "hint": error.hint}
    return fields | ({"details": error.details} if error.details else {})


def gravest(statuses: list[str]) -> str:
    return min(statuses, key=_GRAVEST_FIRST.index, default="ok")
