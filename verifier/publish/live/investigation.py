"""The live view of an investigation: a card for each attempt, and then the case file or the reason for silence."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from verifier.publish.live.cases import embedded_case
from verifier.publish.live.view import View, render
from verifier.publish.live.work import Work
from verifier.publish.reports.listings import Printer
from verifier.publish.reports.text import lines_of

_TEST_ROOM = 30_000  # the test is sent again with each status


class InvestigationView(View):
    """Draws the events of `inquire`, and ends at the event `investigated`, which has the command's JSON fields."""

    eyebrow = "Investigation"
    _started: Mapping[str, Any] = {}
    _attempt: Work | None = None

    def _draw_event(self, name: str, fields: Mapping[str, Any]) -> None:
        if name == "started":
            self._started = fields
        elif name == "attempt":
            self._attempt = Work(f"Attempt {fields['attempt']} of {self._started['attempts']}")
        elif name == "investigated":
            self._draw_result(fields)
        elif self._attempt:
            self._draw_in_attempt(self._attempt, name, fields)

    def _draw_in_attempt(self, attempt: Work, name: str, fields: Mapping[str, Any]) -> None:
        attempt.take(name, fields)
        if name == "answered":
            attempt.step = f"{self._started['agent']} ran for {fields['seconds']:g} s"
        elif name == "proposed":
            lines = lines_of(fields["source"])
            attempt.test = Printer(full=False, room=_TEST_ROOM).source(fields["path"], lines, 1, len(lines), None)
        elif name == "judged":
            self._feed.append(render("attempt", work=attempt, judged=fields))
            self._attempt = None

    def _draw_result(self, fields: Mapping[str, Any]) -> None:
        if fields["file"]:
            self._end("found", case=embedded_case(Path(fields["file"]), fields["signer"]))
        else:
            self._end("silence", outcome=fields)

    def _status(self) -> str:
        return render("investigating", step=self._step, work=self._attempt, judged=None)
