"""Errors, sorted by what the caller does next."""

from typing import Any, ClassVar


class ExhibitError(Exception):
    """The base of exf's errors. `reason` is a stable code, `message` a line for people, and `hint` their next move."""

    status: ClassVar[str]

    def __init__(self, reason: str, message: str, hint: str | None = None, details: dict[str, Any] | None = None):
        super().__init__(reason, message, hint, details)
        self.reason = reason
        self.message = message
        self.hint = hint
        self.details = details or {}

    def __str__(self) -> str:
        return f"{self.status} ({self.reason}): {self.message}"


class Rejected(ExhibitError):
    """The file is not what was signed, or contradicts itself."""

    status = "rejected"


class Untrusted(ExhibitError):
    """The file is intact, but its signers do not meet the caller's policy."""

    status = "untrusted"


class CannotRun(ExhibitError):
    """This machine or this version could not do the check. It says nothing about the exhibit."""

    status = "cannot-run"


class UsageError(ExhibitError):
    """The call was wrong, or names something that does not exist."""

    status = "usage"
