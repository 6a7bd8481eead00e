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
    """New bytes for a span of a source's text."""

    start: int
    end: int
    new: bytes


@dataclass(frozen=True)
class Source:
    """A parsed Python file.

    `text` is in UTF-8 whatever the file's `encoding`, since that is what the tree's columns count.
    """

    text: bytes
    encoding: str
    tree: ast.Module
    line_starts: tuple[int, ...]

    def start(self, node: Located) -> int:
        """Return the offset in `text` at which a node starts."""
        return self.line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: Located) -> int:
        """Return the offset in `text` just past a node."""
        return self.line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)

    def line_at(self, offset: int) -> int:
        """Return the number of the line that holds an offset."""
        return bisect(self.line_starts, offset)

    def edited(self, edit: Edit) -> bytes:
        """Return the file with this edit made."""
        return self.encoded(self.text[: edit.start] + edit.new + self.text[edit.end :])

    def encoded(self, text: bytes) -> bytes:
        """Return UTF-8 text in the file's own encoding."""
        return text.decode().encode(self.encoding)


def read_source(data: bytes) -> Source | None:
    """Parse a file, or return None if it does not compile, as when it is written for a newer Python than exf's."""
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
    """Return whether a node is a docstring, or any other statement that is a literal and nothing more."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def python_fingerprint(data: bytes) -> bytes | None:
    """Return a digest of what a source does, or None if it does not compile.

    It is equal for sources that differ only in layout, comments, docstrings and the annotations of functions.
    """
    source = read_source(data)
    if source is None:
        return None
    for node in ast.walk(source.tree):
        body = getattr(node, "body", None)
        if isinstance(body, list):
            body[:] = [each for each in body if not is_bare_constant(each) and not isinstance(each, ast.Pass)]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    try:
        return hashlib.sha256(ast.dump(source.tree).encode()).digest()
    except _UNREADABLE:
        return hashlib.sha256(data).digest()
