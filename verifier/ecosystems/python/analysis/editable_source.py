"""Python source that can be edited by the positions in its syntax tree, with every other byte left as it was."""

import ast
import hashlib
import io
import itertools
import tokenize
import warnings
from bisect import bisect
from dataclasses import dataclass
from typing import NamedTuple

Located = ast.expr | ast.stmt
_UNREADABLE = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)


class Edit(NamedTuple):
    start: int
    end: int
    new: bytes


@dataclass(frozen=True)
class Source:
    """`text` is in UTF-8 whatever the file's `encoding`, since that is what the tree's columns count."""

    text: bytes
    encoding: str
    tree: ast.Module
    line_starts: tuple[int, ...]

    def start(self, node: Located) -> int:
        return self.line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: Located) -> int:
        return self.line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)

    def line_at(self, offset: int) -> int:
        return bisect(self.line_starts, offset)

    def edited(self, edit: Edit) -> bytes:
        return self.encoded(self.text[: edit.start] + edit.new + self.text[edit.end :])

    def encoded(self, text: bytes) -> bytes:
        return text.decode().encode(self.encoding)


def read_source(data: bytes) -> Source | None:
    """None if it does not compile. It may be written for a newer Python than the one that runs exf."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        text = data.decode(encoding).encode()
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.decode())
            compile(tree, "<source>", "exec", dont_inherit=True)  # the parser alone lets a stray `break` through
    except _UNREADABLE:
        return None
    starts = itertools.accumulate(map(len, text.splitlines(keepends=True)), initial=0)
    return Source(text, encoding, tree, tuple(starts))


def is_bare_constant(node: ast.AST) -> bool:
    """A docstring, or any other statement that is a literal and nothing more."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def python_meaning(data: bytes) -> bytes | None:
    """Equal for sources that differ only in layout, comments, docstrings and the annotations of functions."""
    if not (source := read_source(data)):
        return None
    for node in ast.walk(source.tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not is_bare_constant(each) and not isinstance(each, ast.Pass)]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    try:
        return hashlib.sha256(ast.dump(source.tree).encode()).digest()
    except _UNREADABLE:
        return hashlib.sha256(data).digest()
