"""Find the assertions in the named tests' own functions, and report those that run to their end."""

import ast
from collections.abc import Collection, Iterator
from types import CodeType, FrameType
from typing import Any

from .channel import Channel
from .old_python import last_line
from .python_changes import FUNCTIONS, UNPARSABLE, first_line, last_name, parse

_EXPECTS_AN_EXCEPTION = ("raises", "assertRaises", "assertRaisesRegex", "assertRaisesRegexp", "assertRaisesMessage")
_NOT_FAILURES = (StopIteration, StopAsyncIteration)  # a tracer sees these when an `await` ends


def assertions_in(source: bytes, names: "Collection[str]") -> "dict[int, dict[int, int]]":
    """Return the assertions of each function with one of the names, by the function's first line.

    They are given as a map from each line of an assertion to its first.
    """
    try:
        nodes = ast.walk(parse(source))
        functions = [node for node in nodes if isinstance(node, FUNCTIONS) and node.name in names]
        return {first_line(function): dict(_assertion_lines(function)) for function in functions}
    except UNPARSABLE:
        return {}


def _assertion_lines(parent: ast.AST) -> "Iterator[tuple[int, int]]":
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt) and _is_assertion(node):
            for line in range(node.lineno, last_line(node) + 1):
                yield line, node.lineno
        elif isinstance(node, ast.Try) and node.handlers:
            yield from _assertion_lines(ast.Module(body=node.orelse + node.finalbody, type_ignores=[]))
        elif not isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.expr)) and not _expects_an_exception(node):
            yield from _assertion_lines(node)


def _is_assertion(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        method = statement.value.func
        is_own_method = isinstance(method, ast.Attribute) and last_name(method.value) == "self"
        return is_own_method and last_name(method).startswith("assert")
    return isinstance(statement, ast.Assert)


def _expects_an_exception(node: ast.AST) -> bool:
    if not isinstance(node, (ast.With, ast.AsyncWith)):
        return False
    return any(last_name(item.context_expr) in _EXPECTS_AN_EXCEPTION for item in node.items)


class AssertionWatch:
    """Follows the lines of one test function. An assertion has passed once it is left without an exception."""

    def __init__(self, channel: Channel, path: str, first_lines: "dict[int, int]") -> None:
        self._channel = channel
        self._path = path
        self._first_lines = first_lines
        self._running: int | None = None
        self._passed: set[int] = set()
        for line in set(first_lines.values()):
            channel.send("assertion", path=path, line=line)

    def reached(self, line: "int | None") -> None:
        """Note that the function has come to a line, or with None that it has returned."""
        now = self._first_lines.get(line or 0)
        if self._running is not None and self._running != now and self._running not in self._passed:
            self._passed.add(self._running)
            self._channel.send("assertion-passed", path=self._path, line=self._running)
        self._running = now

    def raised(self, error: BaseException) -> None:
        if not isinstance(error, _NOT_FAILURES):
            self._running = None

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        """Follow one frame, as a local trace function of `sys.settrace`."""
        if event == "exception":
            self.raised(argument[1])
        else:
            self.reached(frame.f_lineno if event == "line" else None)
        return self.trace


def monitor(monitoring: Any, tool: int, watches: "dict[int, AssertionWatch]") -> None:
    """Pass the events of `sys.monitoring` to the watches, which are kept by the id of their function's code."""

    def on_line(code: CodeType, line: int) -> None:
        watches[id(code)].reached(line)

    def on_return(code: CodeType, offset: int, value: object) -> None:
        watches[id(code)].reached(None)

    def on_raise(code: CodeType, offset: int, error: BaseException) -> None:
        if id(code) in watches:
            watches[id(code)].raised(error)

    monitoring.register_callback(tool, monitoring.events.LINE, on_line)
    monitoring.register_callback(tool, monitoring.events.PY_RETURN, on_return)
    monitoring.register_callback(tool, monitoring.events.RAISE, on_raise)
