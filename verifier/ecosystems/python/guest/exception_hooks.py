"""Where the hooks for exceptions in threads and finalizers are kept, with stand-ins for Python 3.6 and 3.7.

Those have no such hooks, and only print the exception. So there it is taken from the printing: a thread's as the
traceback is formatted, and a finalizer's from the text that is written to `sys.stderr`.
"""

import contextlib
import re
import sys
import threading
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

_OPENING = "Exception ignored in: "
_FRAME = re.compile(r'^  File "(.*)", line \d+', re.MULTILINE)


def _leave_to_python(arguments: object) -> None:
    """Do nothing, as these Pythons print the exception themselves."""


HAS_HOOKS = sys.version_info >= (3, 8)
# The objects that hold `excepthook` and `unraisablehook`. Old modules gain no attribute, since libraries look for it.
of_threads: Any = threading if HAS_HOOKS else SimpleNamespace(excepthook=_leave_to_python)
of_finalizers: Any = sys if HAS_HOOKS else SimpleNamespace(unraisablehook=_leave_to_python)
print_unraisable: Any = getattr(sys, "__unraisablehook__", _leave_to_python)


def files_in_printed_traceback(arguments: object) -> "list[str]":
    """Return the files of a traceback that is known only as text. Those of a real one are in the exception."""
    return list(getattr(arguments, "printed_files", ()))


@contextlib.contextmanager
def hooks_called() -> "Iterator[None]":
    """Have the stand-ins called meanwhile. Python 3.8 and later call their hooks anyway."""
    if HAS_HOOKS:
        yield
        return
    with _attribute_set(threading, "_format_exc", _format_thread_exception), _watching_stderr():
        yield


_format_exc: Any = getattr(threading, "_format_exc", None)


def _format_thread_exception() -> object:
    of_threads.excepthook(SimpleNamespace(exc_value=sys.exc_info()[1], thread=threading.current_thread()))
    return _format_exc()


@contextlib.contextmanager
def _watching_stderr() -> "Iterator[None]":
    stream = sys.stderr
    if not hasattr(stream, "__dict__") or isinstance(vars(stream).get("write"), _ReportReader):
        yield
        return
    with _attribute_set(stream, "write", _ReportReader(stream.write)):
        yield


@contextlib.contextmanager
def _attribute_set(owner: object, name: str, value: object) -> "Iterator[None]":
    """Give an object an attribute of its own for a while. One that a test sets meanwhile stays."""
    attributes = vars(owner)
    previous = attributes.get(name)
    attributes[name] = value
    try:
        yield
    finally:
        if attributes.get(name) is value:
            del attributes[name]
            if previous is not None:
                attributes[name] = previous


class _ReportReader:
    """Stands in for a stream's `write`, and calls the hook for each report of an exception that passes through it.

    Python writes a report in small pieces. The last line, which names the class, is the first that is not indented.
    """

    def __init__(self, write: Any) -> None:
        self._write = write
        self._lines_by_thread: dict[int, list[str]] = {}

    def __call__(self, text: Any) -> object:
        thread = threading.get_ident()
        if type(text) is str and text == _OPENING:
            self._lines_by_thread[thread] = [text]
        elif type(text) is str and thread in self._lines_by_thread:
            self._add(thread, text)
        return self._write(text)

    def _add(self, thread: int, text: str) -> None:
        lines = self._lines_by_thread[thread]
        lines[-1] += text
        is_in_traceback = lines[-1].startswith((" ", "Traceback (most recent call last)"))
        ends_line = text == "\n" or (is_in_traceback and text.endswith("\n"))
        if not ends_line:
            return
        if len(lines) == 1 or is_in_traceback:
            lines.append("")
            return
        del self._lines_by_thread[thread]
        files = _FRAME.findall("".join(lines[1:-1]))
        of_finalizers.unraisablehook(SimpleNamespace(exc_value=_exception_for(lines[-1]), printed_files=files))


def _exception_for(last_line: str) -> BaseException:
    """Return an exception with the class name, the bases and the message that a report ends in."""
    dotted_name, _, message = last_line[:-1].partition(": ")
    module, _, name = dotted_name.rpartition(".")
    module = module or "builtins"
    real = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    is_known = isinstance(real, type) and issubclass(real, BaseException) and real is not BaseException
    bases = real.__bases__ if is_known else (Exception,)  # type: ignore[union-attr]
    stand_in: Any = type(name, bases, {"__module__": module, "__str__": lambda _: message})
    error: BaseException = stand_in.__new__(stand_in)
    return error
