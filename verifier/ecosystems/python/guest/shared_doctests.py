"""Read a module's doctests from a copy of its source that all sides share, to run against this side's module."""

import ast
import contextlib
import doctest
from collections.abc import Iterator
from types import ModuleType
from typing import Any

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@contextlib.contextmanager
def read_from(copy: str, filename: str) -> "Iterator[None]":
    """Make doctest's finder give the doctests of `copy` meanwhile, as those of the module in `filename`."""
    with open(copy, "rb") as file:
        tree = ast.parse(file.read(), filename)
    original = doctest.DocTestFinder.find

    def find(finder: Any, module: ModuleType, name: "str | None" = None, *args: Any, **kwargs: Any) -> Any:
        parser = doctest.DocTestParser()
        docstrings = dict(_docstrings(tree, name or module.__name__))
        return [
            parser.get_doctest(text, vars(module), owner, filename, line)
            for owner, (text, line) in sorted(docstrings.items())
        ]

    doctest.DocTestFinder.find = find  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        doctest.DocTestFinder.find = original  # type: ignore[method-assign]


def _docstrings(node: Any, name: str) -> "Iterator[tuple[str, tuple[str, int]]]":
    """Yield the dotted name, text and line (from 0) of each docstring with examples, at or within a definition."""
    text = ast.get_docstring(node, clean=False)
    if text and ">>>" in text:
        yield name, (text, node.body[0].lineno - 1)
    if isinstance(node, (ast.Module, ast.ClassDef)):  # doctest does not look inside functions
        for definition in _definitions_in(node):
            yield from _docstrings(definition, f"{name}.{definition.name}")


def _definitions_in(node: ast.AST) -> "Iterator[Any]":
    """Yield the functions and classes that a body defines, also under an `if` or a `try`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _DEFINITIONS):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _definitions_in(child)
