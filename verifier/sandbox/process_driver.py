"""Drive a sandbox's first process to its end: feed it, drain it, watch it, and leave nothing behind."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Protocol

from exhibit_format.errors import CannotRun
from verifier.sandbox.base import Exit

STDOUT, STDERR = 1, 2
_STDERR_KEPT = 8192
_WATCH_SECONDS = 0.05


class Process(Protocol):
    """A sandbox's first process. Leaving the context that gave it ends the whole sandbox."""

    def feed(self, chunks: Iterable[bytes]) -> None:
        """Write the standard input and close it. A process that has stopped reading is no error."""

    def output(self) -> Iterator[tuple[int, bytes]]:
        """Yield each piece of `STDOUT` or `STDERR` as it arrives."""

    def wait(self) -> int:
        """Wait for the end, and return the exit status: 128 + N after signal N."""

    def kill(self) -> None:
        """End the whole sandbox. Any thread may call this, at any time."""

    def exceeded(self) -> str | None:
        """Return the ceiling that has been passed, if any. It is asked often during the job, and once afterwards."""


class ProcessDriver:
    """Runs the first process of each instance of one sandbox, and can end them all."""

    def __init__(self) -> None:
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def refuse_if_stopped(self) -> None:
        if self._stopped.is_set():
            raise CannotRun("interrupted", "the run was interrupted")

    def run(
        self,
        starting: AbstractContextManager[Process],
        stdin: Iterable[bytes],
        stdout: Callable[[bytes], None],
        seconds: float,
    ) -> Exit:
        self.refuse_if_stopped()
        with starting as process:
            ended = _WatchedProcess(process, self._stopped, seconds).finish(stdin, stdout)
        self.refuse_if_stopped()
        return ended


class _WatchedProcess:
    """One process, while it is fed, read and held to the ceilings."""

    def __init__(self, process: Process, interrupted: threading.Event, seconds: float) -> None:
        self._process = process
        self._interrupted = interrupted
        self._deadline = time.monotonic() + seconds
        self._finished = threading.Event()
        self._ceiling: str | None = None
        self._failure: BaseException | None = None

    def finish(self, stdin: Iterable[bytes], stdout: Callable[[bytes], None]) -> Exit:
        # Either callback may block, so the ceilings have a thread of their own, and nobody waits for the feeder.
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        try:
            threading.Thread(target=self._process.feed, args=(self._noting_errors(stdin),), daemon=True).start()
            stderr = self._drain(stdout)
            status = self._process.wait()
        finally:
            self._finished.set()
            watcher.join()
        if self._failure:
            raise self._failure
        return Exit(status, stderr, self._ceiling or self._process.exceeded())

    def _drain(self, stdout: Callable[[bytes], None]) -> bytes:
        """Pass on the standard output until it ends, and return the end of the standard error."""
        stderr = b""
        for stream, chunk in self._process.output():
            if stream == STDOUT:
                stdout(chunk)
            else:
                stderr = (stderr + chunk)[-_STDERR_KEPT:]
        return stderr

    def _noting_errors(self, stdin: Iterable[bytes]) -> Iterator[bytes]:
        try:
            yield from stdin
        except Exception as error:
            self._fail(error)

    def _watch(self) -> None:
        """Kill the process as soon as it passes a ceiling or the user interrupts."""
        try:
            while not self._finished.wait(_WATCH_SECONDS):
                self._ceiling = "time" if time.monotonic() > self._deadline else self._process.exceeded()
                if self._ceiling or self._interrupted.is_set():
                    self._process.kill()
                    return
        except Exception as error:  # a sandbox that nobody watches must not go on
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        with suppress(CannotRun):
            self._process.kill()
