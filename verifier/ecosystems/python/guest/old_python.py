"""What the other modules need of Python 3.8's standard library, in a form that works on 3.6 and 3.7 too."""

import ast
from types import CodeType
from typing import Any

# Before 3.8, each type of literal has its own class of node.
_LITERAL_NODES = ("Constant", "Num", "Str", "Bytes", "NameConstant", "Ellipsis")


def is_literal(node: ast.AST) -> bool:
    """Return whether a node is a number, a string, bytes, `True`, `False`, `None` or `...`."""
    return type(node).__name__ in _LITERAL_NODES


def literal_text(node: ast.AST) -> "str | None":
    """Return the value of a string literal, or None for any other node."""
    if type(node).__name__ not in ("Constant", "Str"):
        return None
    _, value = next(ast.iter_fields(node))
    return value if isinstance(value, str) else None


def last_line(statement: ast.stmt) -> int:
    """Return a statement's last line, or else the last line on which one of its parts begins.

    No statement knows its end before 3.8, and nor do those that an old pytest puts in place of an assertion.
    """
    known: int | None = getattr(statement, "end_lineno", None)
    return known or max(getattr(node, "lineno", 0) for node in ast.walk(statement))


def instructions_up_to(code: CodeType, offset: int) -> "list[Any]":
    """Return the instructions of some code as far as the one at `offset`, the last one first."""
    import dis  # only old Pythons need it

    return [instruction for instruction in dis.get_instructions(code) if instruction.offset <= offset][::-1]
