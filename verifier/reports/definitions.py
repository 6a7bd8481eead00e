"""Where in its module a test is written. The module is parsed, never run."""

import ast
from collections.abc import Sequence

from verifier.syntax import parse_python

_MAX_PARSED_CHARACTERS = 500_000
_WINDOW_LINES = 30
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def find_test(lines: Sequence[str], test: str, failing_line: int | None) -> tuple[int, int]:
    """The first and last line to show. For an inherited or generated test, those that lead up to its failure."""
    source = "\n".join(lines).replace("\r", " ").encode()  # in bytes, Python accepts a byte order mark
    node: ast.Module | _Definition | None = parse_python(source) if len(source) <= _MAX_PARSED_CHARACTERS else None
    for name in test.partition("::")[2].partition("[")[0].split("::"):
        body = node.body if node else []
        node = next((each for each in body[::-1] if isinstance(each, _Definition) and each.name == name), None)
    if isinstance(node, _Definition):
        return min(each.lineno for each in [node, *node.decorator_list]), node.end_lineno or node.lineno
    last = min(len(lines), max(_WINDOW_LINES, (failing_line or 0) + 3))
    return max(1, last - _WINDOW_LINES + 1), last
