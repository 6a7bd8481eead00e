"""The date that each package is resolved as of, and how far it gives way when nothing fits."""

from collections.abc import Iterable
from datetime import datetime

# An index without upload times holds back one more layer of dependencies on each round.
_MAX_ROUNDS = 10


class Cutoffs:
    """A soft date moves first to `fallback`, then away. Both steps are taken for single packages before all."""

    def __init__(self, date: datetime | None, *, soft: bool, fallback: datetime) -> None:
        self.date = date
        self.by_package: dict[str, datetime | None] = {}
        self._soft = soft
        self._fallback = fallback
        self._rounds = 0

    def of(self, name: str) -> datetime | None:
        return self.by_package.get(name, self.date)

    def allows(self, name: str, uploaded: datetime | None) -> bool:
        cutoff = self.of(name)
        return cutoff is None or uploaded is None or uploaded <= cutoff

    def relax(self, names: Iterable[str]) -> bool:
        dated = {name: cutoff for name in names if (cutoff := self.of(name))}
        if not self._soft or not dated or self._rounds == _MAX_ROUNDS:
            return False
        self._rounds += 1
        self.by_package |= {name: self._after(cutoff) for name, cutoff in dated.items()}
        return True

    def relax_all(self) -> bool:
        if not self._soft or self.date is None:
            return False
        self.date = self._after(self.date)
        self.by_package = {name: None for name, cutoff in self.by_package.items() if self.date and not cutoff}
        return True

    def _after(self, cutoff: datetime) -> datetime | None:
        return self._fallback if cutoff < self._fallback else None
