"""Progress on standard error: a live bar on a terminal, and a line for each step and a heartbeat anywhere else."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from verifier.cli import terminal
from verifier.support.progress import Progress

HEARTBEAT_SECONDS = 20


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Yield a `Progress` that suits standard error, and end its bar or its heartbeat afterwards."""
    progress = _Live() if sys.stderr.isatty() else _Lines()
    try:
        yield progress
    finally:
        progress.stop()


class _Lines(Progress):
    """Prints each new step as a line, and repeats it with its duration whenever all has been silent for a while."""

    def __init__(self) -> None:
        self._text = ""
        self._total: int | None = None
        self._done = 0
        self._step_began = self._last_printed = time.monotonic()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)

    def step(self, text: str, total: int | None = None) -> None:
        with self._lock:
            if text != self._text:
                self._print(text)
                self._step_began = time.monotonic()
            self._text, self._total, self._done = text, total, 0
            if self._heartbeat.ident is None:
                self._heartbeat.start()

    def advance(self) -> None:
        with self._lock:
            self._done += 1

    def note(self, text: str) -> None:
        with self._lock:
            self._print(text)

    def stop(self) -> None:
        self._stopped.set()
        if self._heartbeat.ident is not None:
            self._heartbeat.join()

    def _print(self, text: str) -> None:
        terminal.note(text)
        self._last_printed = time.monotonic()

    def _beat(self) -> None:
        while not self._stopped.wait(self._seconds_to_next_beat()):
            with self._lock, suppress(OSError):  # the command's own next line reports a closed pipe
                if self._seconds_to_next_beat() <= 0:
                    self._last_printed = time.monotonic()
                    terminal.note(self._heartbeat_text())

    def _seconds_to_next_beat(self) -> float:
        return self._last_printed + HEARTBEAT_SECONDS - time.monotonic()

    def _heartbeat_text(self) -> str:
        text = f"{self._text}: {time.monotonic() - self._step_began:.0f} s so far"
        if self._total:
            text += f", {self._done:,} of {self._total:,} done"
        return text


class _Live(Progress):
    """Shows the current step as a bar, and prints notes above it."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(20),
            progress.TaskProgressColumn("{task.completed}/{task.total}"),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    def step(self, text: str, total: int | None = None) -> None:
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        self._bar.add_task(terminal.escape(text), total=total)
        self._bar.start()  # not sooner, since a passphrase may have to be typed first

    def advance(self) -> None:
        for task in self._bar.task_ids:
            self._bar.advance(task)

    def note(self, text: str) -> None:
        self._bar.console.print(f"exf: {terminal.escape(text)}", markup=False, highlight=False, soft_wrap=True)

    def stop(self) -> None:
        if self._bar.task_ids:
            self._bar.stop()
