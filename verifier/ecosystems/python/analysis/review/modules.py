"""Parse the modules of a change within limits, and answer small questions about their syntax."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from exhibit_format.git.trees import Tree
from verifier.ecosystems.review import Change

Function = ast.FunctionDef | ast.AsyncFunctionDef

_MAX_TOKENS = 200_000  # in one file: a syntax tree can take 700 bytes for each
_MAX_DEPTH = 120  # so that recursive functions such as `ast.dump` are safe
_TOKEN = re.compile(rb"\w+|\S")
_MAX_QUOTED_CHARACTERS = 60


class Modules:
    """Parses the files of a change. `unread` has those that were too large, or not Python that this version knows."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self.unread: set[str] = set()

    def parse(self, tree: Tree, path: str) -> ast.Module | None:
        """Return the file's syntax, which is empty if the file is absent, or None if it cannot be analysed."""
        if path not in tree.files:
            return ast.Module([], [])
        source = self._change.read(tree, path)
        module = None if source is None else _parse_within_limits(source)
        if module is None:
            self.unread.add(path)
        return module


def _parse_within_limits(source: bytes) -> ast.Module | None:
    if len(source) > _MAX_TOKENS and sum(1 for _ in _TOKEN.finditer(source)) > _MAX_TOKENS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [module]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return None if level else module


def walk_all(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the roots and all the nodes below them."""
    for root in roots:
        yield from ast.walk(root)


def last_name(node: ast.AST) -> str:
    """Return `c` for `c`, `a.b.c` or `a.b.c()`, and an empty string for anything else."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def text_of(node: ast.AST) -> str | None:
    """Return the value of a string literal, or of a sum of them, or None for anything else."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        right = text_of(node.right)
        left = None if right is None else text_of(node.left)
        if left is not None and right is not None:
            return left + right
    return None


def is_docstring(node: ast.AST) -> bool:
    """Return whether the node is a statement that is only a string."""
    return isinstance(node, ast.Expr) and text_of(node.value) is not None


def is_assertion(node: ast.AST) -> bool:
    """Return whether the node is an `assert`, or a statement that calls something named like `assertEqual`."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call) and last_name(node.value).startswith("assert")
    return isinstance(node, ast.Assert)


def line_of(node: ast.AST) -> int:
    """Return the first line of a statement or an expression."""
    return getattr(node, "lineno", 1)


def shortened(text: str) -> str:
    """Return text from the project, cut to fit in a sentence."""
    if len(text) > _MAX_QUOTED_CHARACTERS:
        return f"{text[:_MAX_QUOTED_CHARACTERS]}..."
    return text
