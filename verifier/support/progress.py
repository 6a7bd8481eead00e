"""How long work tells the user what it is doing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


class Progress:
    """Receives reports of progress. This base class shows none of them."""

    def step(self, text: str, total: int | None = None) -> None:
        """Report that a long step of `total` parts begins, and that the one before it is over."""

    def advance(self) -> None:
        """Report that one of the step's parts is done. Any thread may call this."""

    def note(self, text: str) -> None:
        """Report something that the user should still see afterwards."""

    def event(self, name: str, fields: Mapping[str, Any], note: str | None = None) -> None:
        """Report what happened as plain data. Any thread may call this.

        `note` says the same in words, for a receiver that shows no events.
        """
        if note:
            self.note(note)


class ForwardingProgress(Progress):
    """Passes every report on. A subclass overrides those that it also wants."""

    def __init__(self, inner: Progress) -> None:
        self._inner = inner

    def step(self, text: str, total: int | None = None) -> None:
        self._inner.step(text, total)

    def advance(self) -> None:
        self._inner.advance()

    def note(self, text: str) -> None:
        self._inner.note(text)

    def event(self, name: str, fields: Mapping[str, Any], note: str | None = None) -> None:
        self._inner.event(name, fields, note)


class ProgressWithSubject(ForwardingProgress):
    """Passes reports on, and adds to each step what it works on, for work that repeats its steps on several things."""

    def __init__(self, inner: Progress) -> None:
        super().__init__(inner)
        self._subject: str | None = None

    @contextmanager
    def about(self, subject: str) -> Iterator[None]:
        """Name this subject in the steps of the block."""
        outer_subject = self._subject
        self._subject = subject
        try:
            yield
        finally:
            self._subject = outer_subject

    def step(self, text: str, total: int | None = None) -> None:
        self._inner.step(f"{text}: {self._subject}" if self._subject else text, total)


SILENT = Progress()
