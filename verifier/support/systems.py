"""Which system exf runs on, and the few calls that are spelled differently on Windows. See docs/systems.md."""

import os
import sys
from pathlib import Path

from exhibit_format.errors import CannotRun

IS_LINUX = sys.platform == "linux"
IS_WINDOWS = sys.platform == "win32"

# The way to do what only Linux can.
USE_LINUX = "run exf in WSL 2" if IS_WINDOWS else "run exf on Linux, for example in a virtual machine"


def require_linux(what: str, other_way: str | None = None) -> None:
    """Raise CannotRun on any other system. `what` is the subject of the message, and `other_way` begins its hint."""
    if not IS_LINUX:
        hint = f"{other_way}, or {USE_LINUX}" if other_way else USE_LINUX
        raise CannotRun("needs-linux", f"{what} needs Linux", hint)


def allowing_long_paths(folder: Path) -> Path:
    """Return a spelling of the folder below which paths may pass Windows' usual limit of 260 characters."""
    if not IS_WINDOWS or folder.drive.startswith("\\\\?\\"):
        return folder
    whole = os.path.abspath(folder)
    if whole.startswith("\\\\"):  # a network share
        return Path("\\\\?\\UNC" + whole[1:])
    return Path("\\\\?\\" + whole)


def is_running(pid: int) -> bool:
    """Return whether a process has this id."""
    if sys.platform == "win32":  # where signal 0 is Ctrl-C
        import psutil

        return bool(psutil.pid_exists(pid))
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
