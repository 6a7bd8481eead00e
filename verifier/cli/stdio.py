"""Prepare the locale and the standard streams, so that odd ones cause no traceback."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

STREAM_NAMES = {"<stdout>": "standard output", "<stderr>": "standard error"}


def leave_ascii_locale() -> None:
    """Start again in UTF-8, as Python does by itself in a C locale unless told not to. Git's names are UTF-8."""
    if sys.getfilesystemencoding() == "ascii" and sys.executable:
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})


class _NamedStream(io.FileIO):
    """A standard stream whose write errors have its `name` as their `filename`, so that no disk gets the blame."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL:  # how a closed pipe shows there
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE), self.name) from None
            error.filename = self.name
            raise


def prepare_streams() -> None:
    """Open the standard streams that are closed, and have those for output take any text and name their errors."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed, and no file of ours may take its number
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
    if sys.__stdout__ and sys.stdout is sys.__stdout__:
        sys.stdout = _reopened(sys.stdout, "<stdout>")
    if sys.__stderr__ and sys.stderr is sys.__stderr__:
        sys.stderr = _reopened(sys.stderr, "<stderr>")
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")


def _reopened(stream: TextIO, name: str) -> TextIO:
    encoding = stream.encoding
    if sys.platform == "win32":
        if stream.isatty():  # a console takes text and not bytes, and shows colours only when asked to
            from colorama import just_fix_windows_console

            just_fix_windows_console()
            return stream
        encoding = "utf-8"  # a file or a pipe gets the same bytes as on any other system
    raw = _NamedStream(stream.fileno(), "w", closefd=False)
    raw.name = name
    by_line = bool(stream.line_buffering or getattr(stream, "write_through", False))
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, newline="\n", line_buffering=by_line)


def discard(stream: TextIO) -> None:
    """Send whatever is left of a stream to nowhere, so that Python does not try to write it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def if_writable(stream: TextIO) -> Iterator[None]:
    """Ignore a stream that cannot take an error's message, since the exit code still tells. A closed pipe is raised."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        raise
    except OSError:
        discard(stream)
