"""Locales and standard streams that Python would otherwise trip over."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO


def leave_ascii_locale() -> None:
    """Start again in UTF-8, as Python does by itself in a C locale unless told not to. Git's names are UTF-8."""
    if sys.getfilesystemencoding() == "ascii" and sys.executable:
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})


def prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed, and no file of ours may take its number
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")


def discard(stream: TextIO) -> None:
    """Or Python would try to write the rest again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def takes_output(stream: TextIO) -> bool:
    """Return whether the stream can be written. One that has failed still holds its text, and fails again."""
    try:
        stream.flush()
    except OSError:
        return False
    return True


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
