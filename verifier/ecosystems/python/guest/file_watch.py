"""Tell which of some files any process has read, whatever its language.

Access times need nothing from the interpreter, but a file system may be mounted without them. inotify works on any
mount, but needs `ctypes` and has quotas. So both are used.
"""

import contextlib
import os
import struct
from collections.abc import Sequence

_IN_ACCESS_ONCE = 0x80000001  # IN_ACCESS and IN_ONESHOT
_EVENT = struct.Struct("iIII")  # an event about a watched file has no name after it
_MAX_WATCHES = 1000


class FileWatch:
    """Watches files from the moment that it is made."""

    def __init__(self, filenames: "Sequence[str]") -> None:
        self._times = {filename: _access_time(filename) for filename in filenames}
        self._descriptor = -1
        self._watches: dict[str, int] = {}
        if filenames:
            with contextlib.suppress(ImportError, OSError, AttributeError):
                self._start_inotify(filenames[:_MAX_WATCHES])

    def accessed(self) -> "list[str]":
        """Return the files that have been read."""
        try:
            events = os.read(self._descriptor, 2 * _MAX_WATCHES * _EVENT.size)
            fired = {watch for watch, mask, _, _ in _EVENT.iter_unpack(events) if mask & 1}
        except (OSError, struct.error):  # there was no event, or a test has closed the descriptor
            fired = set()
        return [
            filename
            for filename, time in self._times.items()
            if self._watches.get(filename) in fired or _access_time(filename) not in (time, None)
        ]

    def _start_inotify(self, filenames: "Sequence[str]") -> None:
        import ctypes

        libc = ctypes.CDLL(None)
        self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        for filename in filenames:
            mask = ctypes.c_uint32(_IN_ACCESS_ONCE)
            self._watches[filename] = libc.inotify_add_watch(self._descriptor, os.fsencode(filename), mask)


def _access_time(filename: str) -> "int | None":
    try:
        return os.stat(filename).st_atime_ns
    except OSError:
        return None
