"""Raise the audit events that the tracers need on Python 3.6 and 3.7, which have no audit hooks.

The standard functions are replaced by ones that report first. What native code opens or starts is not seen here.
"""

import _imp
import _posixsubprocess
import builtins
import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from typing import Any


def install(hook: "Callable[[str, tuple[Any, ...]], None]") -> None:
    """Call `hook` as `sys.addaudithook` would, for files that are opened or loaded and programs that are started."""

    def opened(file: object, mode: Any = "r", *_: object, **__: object) -> None:
        is_read = "r" in str(mode) or "+" in str(mode)
        hook("open", (file, mode, os.O_RDONLY if is_read else os.O_WRONLY))

    def opened_descriptor(path: object, flags: object, *_: object, **__: object) -> None:
        hook("open", (path, None, flags))

    def forked(argv: Any, _: object, __: object, ___: object, folder: object, *rest: object) -> None:
        hook("subprocess.Popen", (argv[0], argv, folder, None))

    def executed(path: object, argv: object, env: object = None) -> None:
        hook("os.exec", (path, argv, env))

    def reporting_first_argument(event: str) -> "Callable[..., None]":
        return lambda first, *_, **__: hook(event, (first,))

    _replace_everywhere(builtins.open, opened)
    _replace_everywhere(os.open, opened_descriptor)
    _replace_everywhere(_posixsubprocess.fork_exec, forked)
    _replace_everywhere(os.execv, executed)
    _replace_everywhere(os.execve, executed)
    _replace_everywhere(os.system, reporting_first_argument("os.system"))
    _replace_everywhere(sys.settrace, reporting_first_argument("sys.settrace"))

    create_dynamic = _imp.create_dynamic
    get_data = SourceFileLoader.get_data

    def create_extension(spec: Any, *rest: Any) -> Any:
        hook("import", (spec.name, spec.origin))
        module = create_dynamic(spec, *rest)
        if spec.name == "_ctypes":
            _report_calls(module, "dlopen", reporting_first_argument("ctypes.dlopen"))
        elif spec.name == "_sqlite3":
            _report_calls(module, "connect", reporting_first_argument("sqlite3.connect"))
        return module

    def get_package_data(loader: SourceFileLoader, path: str) -> bytes:
        reads_for_import = sys._getframe(1).f_code.co_name == "get_code"
        if not reads_for_import:
            opened(path)
        return get_data(loader, path)

    _imp.create_dynamic = create_extension
    SourceFileLoader.get_data = get_package_data  # type: ignore[method-assign, assignment]


class _Reporting:
    """A built-in function that reports its arguments. Like one, it does not become a method when a class holds it."""

    def __init__(self, function: Any, report: "Callable[..., None]") -> None:
        self.__wrapped__ = function
        self.__name__ = self.__qualname__ = function.__name__
        self.__module__ = function.__module__
        self._report = report

    def __call__(self, *arguments: object, **named: object) -> object:
        try:  # noqa: SIM105 (a test may have replaced what contextlib holds)
            self._report(*arguments, **named)
        except (TypeError, IndexError):  # the function itself says what is wrong with its arguments
            pass
        return self.__wrapped__(*arguments, **named)

    def __reduce__(self) -> str:
        return str(self.__name__)


def _report_calls(module: object, name: str, report: "Callable[..., None]") -> None:
    setattr(module, name, _Reporting(getattr(module, name), report))


def _replace_everywhere(function: object, report: "Callable[..., None]") -> None:
    """Make a function report its calls, under every name that a loaded module has for it."""
    replacement: Any = _Reporting(function, report)
    for module in list(sys.modules.values()):
        for name, value in list(getattr(module, "__dict__", {}).items()):
            if value is function:
                setattr(module, name, replacement)
    for supported in (os.supports_dir_fd, os.supports_fd):
        if function in supported:
            supported.add(replacement)
