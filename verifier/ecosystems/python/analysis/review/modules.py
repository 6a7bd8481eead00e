"""Parse the modules of a change within limits, and answer small questions about their syntax."""

import ast
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence

from exhibit_format.git.trees import Tree
from verifier.ecosystems.review import Change

Function = ast.FunctionDef | ast.AsyncFunctionDef
Names = tuple[str, ...]  # those of a function's classes, and then its own

_MAX_TOKENS = 200_000  # in one file: a syntax tree can take 700 bytes for each
_MAX_TOTAL_TOKENS = 1_500_000
_MAX_DEPTH = 120  # so that recursive functions, such as `ast.dump`, are safe
_MAX_STEPS = 3_000_000
_STEPS_PER_NODE = 10  # and one for each of its ancestors, since a rule may look at all that is below a node
_TOKEN = re.compile(rb"\w+|\S")
_MAX_QUOTED_CHARACTERS = 60


class Modules:
    """Parses the files of a change. `unread` has those that were too large, or not Python that this version knows."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self.unread: set[str] = set()
        self._tokens_left = _MAX_TOTAL_TOKENS
        self._steps_left = _MAX_STEPS

    def parse(self, tree: Tree, path: str) -> ast.Module | None:
        """Return the file's syntax, which is empty if the file is absent, or None if it cannot be parsed."""
        if path not in tree.files:
            return ast.Module([], [])
        source = self._change.read(tree, path)
        if source is None or self._tokens_left < 0:
            return None
        tokens = len(_TOKEN.findall(source))
        self._tokens_left -= tokens
        if tokens > _MAX_TOKENS:
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    def can_analyse(self, roots: Iterable[ast.AST]) -> bool:
        """Return whether these nodes are few and shallow enough, and count them against the review's limit."""
        level = list(roots)
        for depth in range(_MAX_DEPTH):
            self._steps_left -= len(level) * (_STEPS_PER_NODE + depth)
            if not level or self._steps_left < 0:
                break
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        return not level

    def differing_parts(self, path: str) -> tuple[ast.Module, ast.Module] | None:
        """Return a file before and after the change, without the functions that it leaves alone, or None if unread.

        A fix may mend a syntax error, so an old version that cannot be parsed counts as empty.
        """
        before, after = self._change.before, self._change.after
        new = self.parse(after, path)
        if new is not None:
            old = self.parse(before, path) or ast.Module([], [])
            old_texts = _function_texts(old, self._change.read(before, path) or b"")
            new_texts = _function_texts(new, self._change.read(after, path) or b"")
            same = {names for names, texts in old_texts.items() if new_texts.get(names) == texts}
            _remove_functions(old, same)
            _remove_functions(new, same)
            if self.can_analyse([old, new]):
                return old, new
        self.unread.add(path)
        return None


def _function_texts(module: ast.Module, source: bytes) -> dict[Names, list[bytes]]:
    """Return the source of each definition of each function."""
    lines = source.splitlines()
    texts: dict[Names, list[bytes]] = {}
    for names, function in functions_in(module.body):
        first = min(node.lineno for node in (function, *function.decorator_list))
        texts.setdefault(names, []).append(b"\n".join(lines[first - 1 : function.end_lineno]))
    return texts


def _remove_functions(parent: ast.Module | ast.ClassDef, unwanted: Collection[Names], outer: Names = ()) -> None:
    parent.body = [node for node in parent.body if not (isinstance(node, Function) and (*outer, node.name) in unwanted)]
    for node in parent.body:
        if isinstance(node, ast.ClassDef):
            _remove_functions(node, unwanted, (*outer, node.name))


def functions_in(body: Sequence[ast.stmt], outer: Names = ()) -> Iterator[tuple[Names, Function]]:
    """Yield the functions and methods of a module, each with the names that lead to it."""
    for node in body:
        if isinstance(node, Function):
            yield (*outer, node.name), node
        elif isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, (*outer, node.name))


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
