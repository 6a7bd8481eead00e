"""The error for requirements that cannot be met."""

from collections.abc import Iterable
from typing import Any

from exhibit_format.errors import CannotRun


class ResolveError(CannotRun):
    """The requirements cannot be met. Other requirements, another date or another Python might do."""

    def __init__(
        self,
        reason: str,
        message: str,
        hint: str | None = None,
        details: dict[str, Any] | None = None,
        *,
        involved: Iterable[str] = (),
    ) -> None:
        """`involved` names the packages that take part in a conflict, whether or not they were asked for directly."""
        super().__init__(reason, message, hint, details)
        self.involved = frozenset(involved)
