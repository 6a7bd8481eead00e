"""The date that each package is resolved as of, and how that date is moved when nothing fits."""

from collections.abc import Iterable
from datetime import datetime

# An index without upload times holds back one more layer of dependencies on each round.
_MAX_ROUNDS = 10


class Cutoffs:
    """The latest upload time that is allowed, in general and for single packages. None means no limit.

    A soft date is one that the user did not choose. It can be relaxed in two steps: first to `fallback`, then to None.
    """

    def __init__(self, date: datetime | None, *, soft: bool, fallback: datetime) -> None:
        self.date = date
        self.by_package: dict[str, datetime | None] = {}
        self._soft = soft
        self._fallback = fallback
        self._rounds = 0

    def of(self, name: str) -> datetime | None:
        """Return the cutoff that holds for a package."""
        return self.by_package.get(name, self.date)

    def allows(self, name: str, uploaded: datetime | None) -> bool:
        """Return whether a file of a package is old enough. One without an upload time is."""
        cutoff = self.of(name)
        return cutoff is None or uploaded is None or uploaded <= cutoff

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
        unlimited = [name for name, cutoff in self.by_package.items() if cutoff is None]
        self.by_package = dict.fromkeys(unlimited) if self.date else {}
        return True

    def _next_step(self, cutoff: datetime) -> datetime | None:
        return self._fallback if cutoff < self._fallback else None
