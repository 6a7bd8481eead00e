"""Tell whether a ceiling of the sandbox is what made a test fail.

A ceiling that the kernel enforces does not end a test. It makes a call fail, which would pass for the bug. By the time
that the failure is seen, the test may have freed the resource, so this also reads counters that never go down.
"""

import errno
import os
import sys
from _thread import start_new_thread  # by name, since a test may replace what its module holds
from collections.abc import Iterable, Iterator
from os import getpid, sysconf, walk
from typing import TYPE_CHECKING, NamedTuple

from . import refusals

if TYPE_CHECKING:
    from verifier.sandbox.guest import gauges
else:
    from . import gauges  # a job gets a copy of the supervisor's module in this package


class _Refusal(NamedTuple):
    """An error by which the kernel enforces a ceiling.

    `arrangements` are words in the source of a test that has the kernel give this error on purpose.
    """

    ceiling: str
    number: int
    phrases: "tuple[str, ...]"
    arrangements: "tuple[str, ...]"


_NO_SPACE = _Refusal("disk", errno.ENOSPC, ("No space left on device",), ("/dev/full",))
_TOO_LARGE = _Refusal(
    "disk",
    errno.EFBIG,
    ("[Errno 27]", ": File too large", "File size limit exceeded", "SIGXFSZ"),
    ("RLIMIT_FSIZE", "ulimit -f"),
)
_TOO_MANY_FILES = _Refusal("open files", errno.EMFILE, ("Too many open files",), ("RLIMIT_NOFILE", "ulimit -n"))
# Sockets and locks give EAGAIN too, so these phrases count only in a test that started many processes or threads.
_NO_PROCESS_PHRASES = ("Resource temporarily unavailable", "can't start new thread", "Cannot fork", "can't fork")
_NEARLY_ALL = 0.97  # of the free bytes: a file takes whole pages


class CeilingWatch:
    """Compares the sandbox's counters at a failure with those at the start of the test."""

    def __init__(self, work: str, max_processes: "int | None") -> None:
        """`max_processes` is None where exf sets no ceiling, as in an exported image."""
        self._work = work
        self._max_processes = max_processes
        self._places = gauges.writable_places(work, dict(os.environ))
        self._max_open_files = sysconf("SC_OPEN_MAX")
        self._has_own_process_ids = os.getppid() == 1  # without a sandbox, the counter is the whole machine's
        self.begin_test()

    def begin_test(self) -> None:
        self._room = gauges.least_room(self._places)
        self._written = gauges.bytes_written()
        self._started = gauges.tasks_started()

    def ceiling_behind(self, error: BaseException, output: str = "") -> "str | None":
        """Return the ceiling that may have caused `error`, if any. `output` is what the test printed."""
        written = gauges.bytes_written() - self._written
        if gauges.least_room(self._places) == 0 or written >= self._room * _NEARLY_ALL:
            return "disk"
        try:
            errors = refusals.errors_behind(error)
            numbers = refusals.kernel_error_numbers(errors)
            text = refusals.text_of(errors) + output
        except Exception:  # an exception's class is the test's own code, and may do anything
            errors, numbers, text = [error], set(), output
        if _mentions(text, _NO_SPACE.phrases) and written >= self._room / 2:
            return "disk"
        if self._ran_out_of_processes(errors, text):
            return "processes"
        for refusal in (_NO_SPACE, _TOO_LARGE, _TOO_MANY_FILES):
            if refusal.number in numbers:
                if not self._is_arranged(refusal):
                    return refusal.ceiling
            elif _mentions(text, refusal.phrases) and self._came_from_a_child(refusal):
                return refusal.ceiling
        return None

    def _ran_out_of_processes(self, errors: "list[BaseException]", text: str) -> bool:
        """Return whether the test started nearly as many tasks as are allowed, or no thread can start now."""
        if self._max_processes and self._has_own_process_ids and _mentions(text, _NO_PROCESS_PHRASES):
            started_in_run = gauges.tasks_started()
            most_at_once = started_in_run - self._started + gauges.tasks_alive()
            # The sandbox's own processes count towards the ceiling too, and not all of them have an id in it.
            if min(started_in_run, most_at_once) >= self._max_processes * 0.75:
                return True
        if any(issubclass(type(error), (BlockingIOError, RuntimeError)) for error in errors):
            try:
                start_new_thread(int, ())
            except RuntimeError:
                return True
        return False

    def _is_arranged(self, refusal: _Refusal) -> bool:
        """Return whether the tests set up this refusal themselves, as by lowering a limit of their own."""
        if refusal is _TOO_MANY_FILES and sysconf("SC_OPEN_MAX") != self._max_open_files:
            return True  # there may be no descriptor left with which to read the source
        return _any_file_mentions(self._loaded_sources(), refusal.arrangements)

    def _came_from_a_child(self, refusal: _Refusal) -> bool:
        """Return whether the words of a refusal can only be a child's report of a real one."""
        if gauges.tasks_started() <= getpid():
            return False
        imitations = (errno.errorcode[refusal.number], "strerror(", *refusal.phrases, *refusal.arrangements)
        return not _any_file_mentions(self._all_sources(), imitations)

    def _loaded_sources(self) -> "Iterator[str]":
        for module in list(sys.modules.values()):
            if type(module) is type(sys):  # a lazy module would load itself if asked
                path = vars(module).get("__file__")
                if isinstance(path, str) and path.startswith(f"{self._work}/"):
                    yield path

    def _all_sources(self) -> "Iterator[str]":
        for folder, _, names in walk(self._work):
            for name in names:
                if name.endswith((".py", ".sh")):
                    yield f"{folder}/{name}"


def _mentions(text: str, phrases: "Iterable[str]") -> bool:
    return any(phrase in text for phrase in phrases)


def _any_file_mentions(paths: "Iterable[str]", phrases: "tuple[str, ...]") -> bool:
    return any(_mentions(gauges.read_file(path).decode(errors="replace"), phrases) for path in paths)
