"""The lines of the source files that one section of a page quotes, read within a budget."""

from exhibit_format.git.trees import Tree
from exhibit_format.limits import MIB
from verifier.publish.inspection import Inspection
from verifier.publish.reports.text import lines_of

_MAX_BYTES = 8 * MIB
_MAX_LINES = 200_000


class Sources:
    """Reads each file of a tree once, until the budget is spent."""

    def __init__(self, inspection: Inspection, tree: Tree) -> None:
        self._inspection = inspection
        self._tree = tree
        self._bytes_left = _MAX_BYTES
        self._lines_left = _MAX_LINES
        self._read: dict[str, list[str]] = {}

    def lines(self, path: str) -> list[str]:
        """Return the file's lines, or none if it is absent, withheld or too large for what is left."""
        if path not in self._read:
            self._read[path] = self._read_lines(path)
        return self._read[path]

    def _read_lines(self, path: str) -> list[str]:
        if not self._tree.is_file(path) or self._tree.size(path) > self._bytes_left:
            return []
        self._bytes_left -= self._tree.size(path)
        text = self._inspection.source(self._tree, path)
        if not text or text.count("\n") > self._lines_left:
            return []
        self._lines_left -= text.count("\n")
        return lines_of(text)
