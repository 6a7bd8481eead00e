"""Where in its module a test is written. The module is parsed, never run."""

import ast
from collections.abc import Sequence

from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.python.syntax import parse_python

_MAX_PARSED_CHARACTERS = 150_000  # in all: a syntax tree can take 700 bytes for each
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Span = tuple[int, int]  # the first and the last line
_Spans = dict[tuple[str, ...], _Span]  # by the names that lead to a definition


class Definitions:
    """Finds tests in their modules. Each module is parsed once, until the budget is spent."""

    def __init__(self) -> None:
        self._characters_left = _MAX_PARSED_CHARACTERS
        self._spans: dict[str, _Spans] = {}  # by module

    def find(self, lines: Sequence[str], test: str) -> _Span | None:
        """Return the first and last line of a test, or None if it is not found."""
        test_id = TestId.parse(test)
        if test_id.file not in self._spans:
            self._spans[test_id.file] = self._parse(lines)
        return self._spans[test_id.file].get(tuple(test_id.names))

    def _parse(self, lines: Sequence[str]) -> _Spans:
        source = "\n".join(lines).replace("\r", " ")
        if len(source) > self._characters_left:
            return {}
        self._characters_left -= len(source)
        module = parse_python(source.encode())  # in bytes, Python accepts a byte order mark
        return _spans_in(module.body) if module else {}


def _spans_in(body: Sequence[ast.stmt]) -> _Spans:
    """Return the lines of each function and class by its name in a test's id. The last definition of a name counts."""
    definitions = {node.name: node for node in body if isinstance(node, _Definition)}
    spans: _Spans = {}
    for name, node in definitions.items():
        first = min(each.lineno for each in [node, *node.decorator_list])
        spans[(name,)] = (first, node.end_lineno or node.lineno)
        for inner_names, span in _spans_in(node.body).items():
            spans[name, *inner_names] = span
    return spans
