"""The rows of a manifest, whichever format they came in."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from exhibit_format.errors import UsageError
from verifier.batch.cells import is_blank

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Row:
    """One row, as pairs of a header and a value, so that a column that is there twice is kept.

    `place` is what the user's editor calls the row, such as `row 3`. `implied` has the fields that the row's format
    fills, and that no column can.
    """

    place: str
    cells: list[tuple[str, object]]
    implied: Mapping[str, Any] = field(default_factory=dict)

    def filled(self) -> dict[str, object]:
        """Return the values of the cells that are not blank, by their headers."""
        return {header: value for header, value in self.cells if not is_blank(value)}

    def read(self, header: str, reader: Callable[[object], _Value], path: Path) -> _Value:
        """Return the value of a cell that has to be filled. An error names the row and the column."""
        value = self.filled().get(header)
        if value is None:
            raise bad_manifest(path, self.place, f"it has no {header}")
        try:
            return reader(value)
        except ValueError as error:
            raise bad_manifest(path, f"{self.place}, column {header!r}", str(error)) from None


@dataclass
class Table:
    """The rows of a manifest, which can be gone through once, and notes on what was ignored or guessed on the way."""

    rows: Iterable[Row] = ()
    notes: list[str] = field(default_factory=list)


def bad_manifest(path: Path, place: str | None, problem: str, hint: str | None = None) -> UsageError:
    """Return the error for a problem at a place in a manifest, or with the whole file."""
    return UsageError("bad-manifest", f"{path}, {place}: {problem}" if place else f"{path} {problem}", hint)
