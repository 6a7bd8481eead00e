"""What the live views of all commands share: they take reports of progress, and can never break the work."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from markupsafe import Markup

from verifier.publish.live.feed import Feed
from verifier.publish.reports import pages
from verifier.publish.reports.text import first_line
from verifier.support.credentials import redact
from verifier.support.progress import ForwardingProgress, Progress

STYLE = pages.style_sheet("style.css") + pages.style_sheet("live/live.css")
POLICY = pages.policy_for(STYLE)
_MAX_NOTES = 200


def render(part: str, **values: Any) -> str:
    """Return one part of a live page."""
    return pages.render(f"live/{part}.html", redact=redact, **values)


class View(ForwardingProgress):
    """Passes reports on, and draws them into a feed. A subclass draws the events of its command."""

    eyebrow: str

    def __init__(self, inner: Progress, feed: Feed, title: str) -> None:
        super().__init__(inner)
        self._feed = feed
        self._step = "Starting"
        self._notes = 0
        self._has_ended = False
        self._lock = threading.Lock()
        title = first_line(redact(title))
        feed.append(render("head", title=title, eyebrow=self.eyebrow, style=Markup(STYLE), policy=Markup(POLICY)))

    def step(self, text: str, total: int | None = None) -> None:
        super().step(text, total)
        with self._drawing():
            self._step = text

    def note(self, text: str) -> None:
        super().note(text)
        with self._drawing():
            self._notes += 1
            if self._notes <= _MAX_NOTES and not self._has_ended:
                self._feed.append(render("note", text=text, is_last=self._notes == _MAX_NOTES))

    def event(self, name: str, fields: Mapping[str, Any], note: str | None = None) -> None:
        super().event(name, fields, note)
        with self._drawing():
            if not self._has_ended:
                self._draw_event(name, fields)

    def stop(self, outcome: Mapping[str, Any]) -> None:
        """End the page with why the command stopped, unless it has its result already."""
        with self._drawing():
            if not self._has_ended:
                self._end("stopped", outcome=outcome)

    def _draw_event(self, name: str, fields: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def _status(self) -> str:
        """Return the HTML for what is under way."""
        raise NotImplementedError

    def _end(self, part: str, **values: Any) -> None:
        self._feed.append(render(part, **values))
        self._has_ended = True

    @contextmanager
    def _drawing(self) -> Iterator[None]:
        """Let one thread change the page, and then draw the status. A fault, such as a full disk, ends the page."""
        with self._lock:
            try:
                yield
                if not self._has_ended:
                    self._feed.set_status(self._status())
            except Exception as error:
                self._has_ended = True
                self._inner.note(f"the live view has stopped, and the work goes on: {error}")
                outcome = {"reason": None, "message": f"this page stopped, but not the work: {error}", "hint": None}
                with suppress(OSError):
                    self._feed.append(render("stopped", outcome=outcome))
