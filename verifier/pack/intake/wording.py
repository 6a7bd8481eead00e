"""Lists of paths that fit in one line of a warning."""

from collections.abc import Iterable

_SHOWN = 3


def some_of(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    rest = len(ordered) - _SHOWN
    return ", ".join(ordered[:_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
