"""From the probe's and the tracer's lines to records. They come from a stranger's process, and may be anything."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from exhibit_format import limits
from exhibit_format.git import paths
from exhibit_format.model import records
from exhibit_format.model.records import Failure, Phase, TestRecord

_MOST_COLLECTION_REPORTS = 100
_MOST_LINKS = 40  # as in Linux


class _Event(Struct, kw_only=True):
    event: str
    id: str = ""
    ids: list[str] = []
    phase: Literal["setup", "call", "teardown"] = "call"
    outcome: Literal["passed", "failed", "skipped", "xfailed", "unfinished"] = "unfinished"
    raised: Failure | None = None
    note: str = ""
    status: int | None = None
    path: str = ""
    detail: str = ""
    ceiling: Literal["disk", "processes", "open files"] | None = None

    def __post_init__(self) -> None:
        if self.raised and abs(self.raised.line or 0) > limits.MAX_JSON_INTEGER:
            raise ValueError("no record can hold this line number")


@dataclass
class Session:
    """`collected` has the ids that pytest found in the modules, before any was left out."""

    status: int | None = None
    collection: list[records.Collection] = field(default_factory=list)
    tests: dict[str, TestRecord] = field(default_factory=dict)
    collected: list[str] = field(default_factory=list)
    ceiling: str | None = None  # the one at which a test failed


def read_session(lines: bytes) -> Session:
    session = Session()
    for event in _events(lines):
        if event is None:
            session.status = None  # a session that cannot be read did not finish
            break
        if event.event == "end":
            session.status = event.status if event.status is not None and abs(event.status) < 256 else None
        elif event.event == "ceiling":
            session.ceiling = event.ceiling
        elif event.event == "collected":
            session.collected = event.ids
        elif event.event == "collection" and len(session.collection) < _MOST_COLLECTION_REPORTS:
            outcome: Literal["failed", "skipped"] = "skipped" if event.outcome == "skipped" else "failed"
            part = records.Collection(id=event.id, outcome=outcome, raised=event.raised, note=event.note)
            session.collection.append(part)
        elif event.event in ("phase", "subtest"):
            session.tests[event.id] = _updated(session.tests.get(event.id) or TestRecord(id=event.id), event)
    return session


def read_trace(
    lines: bytes, files: Collection[str], links: Mapping[str, str], is_test_file: Callable[[str], bool]
) -> tuple[dict[str, tuple[str, ...]], tuple[str, ...]]:
    """The functions called, by file, and the files loaded. What a test reads as text was not loaded."""
    called: dict[str, set[str]] = {}
    loaded: set[str] = set()
    for event in filter(None, _events(lines)):
        *passed, path = _follow(event.path, links)
        reader = _follow(event.detail, links)[-1] if event.event == "read" else ""
        if event.event == "called" and path in files:
            called.setdefault(path, set()).add(event.detail)
        elif event.event == "loaded" or (reader in files and not is_test_file(reader)):
            loaded.update(each for each in (*passed, path) if each in files)
    return {path: tuple(sorted(names)) for path, names in called.items()}, tuple(sorted(loaded))


def _follow(path: str, links: Mapping[str, str]) -> list[str]:
    """The links of the tree that a path leads through, and then where it ends."""
    passed: list[str] = []
    while links and len(passed) < _MOST_LINKS and len(path) <= limits.MAX_PATH_BYTES:
        link = next((place for place in (path, *paths.ancestors(path)) if place in links), None)
        if link is None:
            break
        passed.append(link)
        path = posixpath.normpath(posixpath.join(paths.parent(link), links[link]) + path[len(link) :])
    return [*passed, path]


def _updated(test: TestRecord, event: _Event) -> TestRecord:
    if event.event == "subtest":
        if event.raised:
            return replace(test, failed_subtest=test.failed_subtest or event.raised)
        return replace(test, skipped_subtests=test.skipped_subtests + 1)
    earlier: Phase | None = getattr(test, event.phase)
    if earlier and earlier.outcome == "failed":
        return test  # nothing said later undoes a failure
    return replace(test, **{event.phase: Phase(outcome=event.outcome, raised=event.raised, note=event.note)})


def _events(lines: bytes) -> Iterator[_Event | None]:
    decoder = msgspec.json.Decoder(_Event)
    for line in lines.split(b"\n")[:-1]:
        try:
            yield decoder.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            yield None
