"""A ceiling that the kernel enforces does not end a test: it makes a call fail, which would pass for the bug."""

from __future__ import annotations

from _thread import start_new_thread  # by name, since a test may replace what its module holds
from contextlib import suppress
from os import ST_RDONLY, environ, statvfs

_PLACES = (environ.get("TMPDIR", "/tmp"), environ.get("HOME", "/tmp"), "/dev/shm")


def ceiling_behind(error: BaseException, work: str) -> str | None:
    """The ceiling that the run stands at, just after `error` left a test."""
    if any(map(_is_full, (work, *_PLACES))):
        return "disk"
    if issubclass(type(error), (BlockingIOError, RuntimeError)):  # from starting a process, or a thread
        try:
            start_new_thread(int, ())
        except RuntimeError:
            return "processes"
    return None


def _is_full(place: str) -> bool:
    with suppress(OSError):
        disk = statvfs(place)
        return disk.f_blocks > 0 and disk.f_bavail == 0 and not disk.f_flag & ST_RDONLY
    return False
