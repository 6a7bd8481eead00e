"""Progress on standard error: a live bar on a terminal, and a line for each step anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from verifier.cli import terminal
from verifier.support.progress import Progress


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Yield a `Progress` that suits standard error, and clear its bar at the end."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    live = _Live()
    try:
        yield live
    finally:
        live.stop()


class _Lines(Progress):
    """Prints each new step as a line."""

    def __init__(self) -> None:
        self._last = ""

    def step(self, text: str, total: int | None = None) -> None:
        if text != self._last:
            terminal.note(text)
        self._last = text

    def note(self, text: str) -> None:
        terminal.note(text)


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
