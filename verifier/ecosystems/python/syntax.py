"""Parsing a project's Python, which may be hostile, or written for a newer version."""

import ast
import warnings


def parse_python(source: str | bytes) -> ast.Module:
    """Empty if this Python cannot parse it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])
