"""The date that each package is resolved as of, and how that date is moved when nothing fits."""

from collections.abc import Iterable
from datetime import datetime

from verifier.ecosystems.python.plan.resolve.tool_dates import ToolDates

# An index without upload times holds back one more layer of dependencies on each round.
_MAX_ROUNDS = 10


class Cutoffs:
    """The latest upload time that is allowed, in general and for single packages. None means no limit.

    A soft date is one that the user did not choose. It can be relaxed in steps: first to `fallback`, then to the date
    of pytest, whose dependencies may be the cause, and then to None.
    """

    def __init__(self, date: datetime | None, *, soft: bool, fallback: datetime, tools: ToolDates) -> None:
        self.date = date
        self.by_package: dict[str, datetime | None] = {}
        self._soft = soft
        self._steps = [step for step in (fallback, tools.earliest("pytest")) if step]
        self._tools = tools
        self._rounds = 0
        self.advance_tools(tools.names)

    def of(self, name: str) -> datetime | None:
        """Return the cutoff that holds for a package."""
        return self.by_package.get(name, self.date)

    def allows(self, name: str, uploaded: datetime | None) -> bool:
        """Return whether a file of a package is old enough. One without an upload time is."""
        cutoff = self.of(name)
        return cutoff is None or uploaded is None or uploaded <= cutoff

    def advance_tools(self, names: Iterable[str]) -> bool:
        """Move the cutoffs of the tools among these packages to their earliest dates. Return whether any changed."""
        advanced = {}
        for name in names:
            cutoff = self.of(name)
            earliest = self._tools.earliest(name)
            if cutoff and earliest and cutoff < earliest:
                advanced[name] = earliest
        self.by_package |= advanced
        return bool(advanced)

    def is_tools_own(self, name: str) -> bool:
        """Return whether a package is a tool that stands at its earliest date, which is no news to the author."""
        return self._soft and self.of(name) is not None and self.of(name) == self._tools.earliest(name)

    def relax(self, names: Iterable[str]) -> bool:
        """Relax the cutoffs of these packages by one step, and return whether any changed."""
        relaxed = {}
        for name in names:
            cutoff = self.of(name)
            if cutoff:
                relaxed[name] = self._next_step(cutoff)
        if not self._soft or not relaxed or self._rounds == _MAX_ROUNDS:
            return False
        self._rounds += 1
        self.by_package |= relaxed
        return True

    def relax_all(self) -> bool:
        """Relax the general cutoff by one step, and return whether it changed."""
        if not self._soft or self.date is None:
            return False
        self.date = self._next_step(self.date)
        # Only the packages that are still further along than the general cutoff need an entry of their own.
        date = self.date
        self.by_package = {
            name: cutoff for name, cutoff in self.by_package.items() if date and (cutoff is None or cutoff > date)
        }
        return True

    def _next_step(self, cutoff: datetime) -> datetime | None:
        return min((step for step in self._steps if step > cutoff), default=None)
