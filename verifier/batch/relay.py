"""Progress from the child process that works on a fix: words for the fix's log, and events for the coordinator."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from verifier.support.progress import Progress


class ChildProgress(Progress):
    """Writes steps and notes to standard error, which becomes the fix's log, and events to a file if it has one."""

    def __init__(self, events: Path | None = None) -> None:
        self._events = events

    def step(self, text: str, total: int | None = None) -> None:
        self.event("step", {"text": text}, text)

    def note(self, text: str) -> None:
        os.write(2, f"{text}\n".encode(errors="backslashreplace"))

    def event(self, name: str, fields: Mapping[str, Any], note: str | None = None) -> None:
        super().event(name, fields, note)
        if self._events:
            # A line is one write, so that threads do not mix theirs. With a buffer, a line that does not fit raises.
            with self._events.open("ab") as file:
                file.write(json.dumps([name, fields]).encode() + b"\n")


def relay_events(events: BinaryIO, fix: str, progress: Progress) -> None:
    """Report the events that a child has added to its file, each with the fix's name."""
    while line := events.readline():
        if not line.endswith(b"\n"):  # it is still being written
            events.seek(-len(line), os.SEEK_CUR)
            return
        name, fields = json.loads(line)
        progress.event(name, fields | {"fix": fix})
