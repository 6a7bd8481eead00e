"""Read what `guest/contact_tracer.py` and `guest/traced_run.py` report. It comes from a stranger's process."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct

from exhibit_format import limits
from exhibit_format.git.trees import Files
from exhibit_format.model.records2 import SourceLine


class TraceEvent(Struct, kw_only=True):
    """One line. `event` names its kind, and each kind uses only some of the other fields."""

    event: str
    path: str = ""
    name: str = ""
    line: int = 0
    collecting: bool = False
    by: str = ""  # the innermost file of the tree on the stack
    builders: list[str] = []  # the files that made the library objects which opened `path`
    in_background: bool = False
    as_text: bool = False  # it was opened neither to import it nor for a traceback
    argv: list[str] = []
    directory: str | None = None  # the command's folder, if that is within the tree
    work: str = ""  # the absolute path of the tree
    functions: list[tuple[int, str]] = []  # this and the next two are the result of `python_changes.compare`
    top_level: bool = False
    declarations: bool = False


TraceEvents = Mapping[str, Sequence[TraceEvent]]


def read_trace_events(lines: bytes) -> TraceEvents:
    """Return the events by kind. Any kind can be asked for. A line that holds no event is left out."""
    decoder = msgspec.json.Decoder(TraceEvent)
    events: dict[str, list[TraceEvent]] = defaultdict(list)
    for line in lines.split(b"\n"):
        with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
            event = decoder.decode(line)
            events[event.event].append(event)
    return events


def assertions_not_passed(events: TraceEvents, files: Files) -> tuple[SourceLine, ...]:
    """Return the assertions of the test functions that began, apart from those that once ran to their end."""
    found = {(event.path, event.line) for event in events["assertion"]}
    passed = {(event.path, event.line) for event in events["assertion-passed"]}
    return tuple(
        SourceLine(file=path, line=line)
        for path, line in sorted(found - passed)
        if path in files and 0 < line <= limits.MAX_JSON_INTEGER
    )
