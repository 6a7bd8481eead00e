"""What every language's driver needs: the job's request, the event pipe, and a way to end.

A driver is a module of a language's `guest/` folder with a function `main(driver)`. It starts the language's tools and
reports what they did. It is a process of its own, so a test that exits cannot end it.
"""

import contextlib
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from verifier.sandbox.guest import gauges
else:
    from . import gauges  # a job gets a copy of the supervisor's module in this package

MAX_MESSAGE_CHARACTERS = 2000
_NOT_STARTED = 127
_MOST_OF_THE_PROCESSES = 0.75  # the sandbox's own count towards the ceiling too


class Driver:
    """One job's request, and its end of the event pipe. `layered/jobs.py` lists the fields of every request."""

    def __init__(self, request_path: str) -> None:
        with open(request_path, encoding="utf-8") as file:
            self.request: dict[str, Any] = json.load(file)
        self.work: str = self.request["work"]
        self.has_failures = False
        self._selectors = frozenset(self.request.get("select", ()))
        self._events = open(self.request["events"], "wb")  # noqa: SIM115 - it stays open until the process ends
        self._room = gauges.least_room(gauges.writable_places(self.work, dict(os.environ)))

    def send(self, event: str, **fields: object) -> None:
        """Send one event. Each starts the job's time limit again."""
        self._events.write(json.dumps({"event": event, **fields}).encode() + b"\n")
        self._events.flush()

    def is_wanted(self, test: str) -> bool:
        """Return whether the job is to run the test that has this id."""
        if test in self._selectors:
            return True
        if self.request["exact"]:
            return False
        return any(test.startswith((f"{selector}::", f"{selector}[")) for selector in self._selectors)

    def started(self, test: str) -> None:
        """Say that a test begins, so that a hang or a crash can be put down to it."""
        self.send("phase", id=test, outcome="unfinished")

    def finished(self, test: str, outcome: str, raised: Mapping[str, object] | None = None, note: str = "") -> None:
        """Say that a test has `passed`, `failed` or was `skipped`. `raised` is from `failure`."""
        self.has_failures = self.has_failures or outcome == "failed"
        self.send("phase", id=test, outcome=outcome, raised=raised, note=plain(note))

    def not_loaded(self, file: str, raised: Mapping[str, object], new_name: str | None = None) -> None:
        """Say that a test file could not be built or loaded. `new_name` is the product's name whose lack caused it."""
        self.has_failures = True
        if new_name:
            self.send("missing_import", id=file, note=plain(new_name))
        self.send("collection", id=file, outcome="failed", raised=raised)

    def in_tree(self, filename: str, start: str = "") -> str | None:
        """Return the path within the tree of a file that is named from the folder `start`, or None if it is outside."""
        absolute = os.path.normpath(os.path.join(self.work, start, filename))
        if not absolute.startswith(f"{self.work}/"):
            return None
        return absolute.removeprefix(f"{self.work}/")

    def run(self, argv: Sequence[str], **options: Any) -> "subprocess.CompletedProcess[bytes]":
        """Run a program as `subprocess.run` does. One that cannot be started gives the status 127, as in a shell."""
        try:
            return subprocess.run(argv, **options)
        except OSError as error:
            complaint = f"{argv[0]}: cannot be started: {error.strerror}"
            print(complaint, file=sys.stderr, flush=True)
            return subprocess.CompletedProcess(argv, _NOT_STARTED, complaint.encode(), b"")

    def end(self) -> NoReturn:
        """Say that every wanted test has been dealt with, and exit with the status that the results call for."""
        status = int(self.has_failures)
        self.send("end", status=status)
        self.exit(status)

    def exit(self, status: int) -> NoReturn:
        """Exit as a child did, whose status is negative for a signal. Without an `end` event, the run is unfinished."""
        if status != 0:
            self._report_near_ceilings()
        sys.stdout.flush()
        if status < 0:
            if -status != signal.SIGKILL:
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        sys.exit(status)

    def shell(self) -> NoReturn:
        """Turn this process into the request's `command`, or into a shell if that is empty."""
        argv = self.request["command"] or ["sh", "-i"]
        program = shutil.which(argv[0])
        if not program:
            advice = "`exf unpack` writes its code out for your own tools"
            print(f"{argv[0]}: there is no such program in this exhibit; {advice}", file=sys.stderr)
            sys.exit(_NOT_STARTED)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(program, argv)

    def _report_near_ceilings(self) -> None:
        """Name the ceilings that the job may have met. These counters never go down, even if a test tidies up."""
        if gauges.bytes_written() >= self._room / 2:
            self.send("near", ceiling="disk")
        max_processes = self.request.get("max_processes")
        if max_processes and gauges.tasks_started() >= max_processes * _MOST_OF_THE_PROCESSES:
            self.send("near", ceiling="processes")


def failure(
    message: str,
    *,
    exception: str = "",
    file: str | None = None,
    line: int | None = None,
    function: str | None = None,
    new_name: str | None = None,
) -> dict[str, object]:
    """Return a failure as events carry it. `new_name` is the product's name whose lack is all that it shows."""
    return {
        "exception": plain(exception),
        "message": plain(message),
        "file": file and plain(file),
        "line": line,
        "function": function and plain(function),
        "missing": {"kind": "name", "name": plain(new_name)} if new_name else None,
    }


def plain(text: str) -> str:
    """Return the start of a text, in a form that JSON can carry."""
    return text[:MAX_MESSAGE_CHARACTERS].encode(errors="backslashreplace").decode()


def start(module: str, request_path: str) -> None:
    """Run the `main` of one of this package's modules."""
    driver = Driver(request_path)
    before = _access_times(driver)
    try:
        importlib.import_module(f"{__package__}.{module}").main(driver)
    finally:
        for path, time in _access_times(driver).items():
            if time != before.get(path):
                driver.send("accessed", path=plain(path))


def _access_times(driver: Driver) -> dict[str, int]:
    """Return when each watched file was last read. The first read of a new file counts even under `relatime`."""
    times = {}
    for path in driver.request.get("watch", ()):
        with contextlib.suppress(OSError):
            times[path] = os.lstat(os.path.join(driver.work, path)).st_atime_ns
    return times
