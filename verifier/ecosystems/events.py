"""Read the events that the probe and the tracer send from a run, one JSON object a line.

They come from a stranger's process, and may be anything.
"""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from exhibit_format import limits
from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Tree
from exhibit_format.model.records import Collection, Failure, Phase, TestRecord
from verifier.ecosystems.interfaces import Reached, RunnerReport

EventT = TypeVar("EventT")

_MAX_COLLECTION_REPORTS = 100
_MAX_EXIT_STATUS = 255
_MAX_LINKS = 40  # as in Linux


class _Event(Struct, kw_only=True):
    """One line. `event` names its kind, and each kind uses only some of the other fields."""

    event: str
    id: str = ""
    ids: list[str] = []
    phase: Literal["setup", "call", "teardown"] = "call"
    outcome: Literal["passed", "failed", "skipped", "xfailed", "unfinished"] = "unfinished"
    raised: Failure | None = None
    note: str = ""
    status: int | None = None
    path: str = ""
    detail: str = ""  # for `called`, the function; for `read`, the file whose code did the reading
    ceiling: Literal["disk", "processes", "open files"] | None = None

    def __post_init__(self) -> None:
        check_line_number(self.raised)


def check_line_number(raised: Failure | None) -> None:
    """Raise ValueError if no record can hold the failure's line number. The probe's line then counts as unreadable."""
    if raised and abs(raised.line or 0) > limits.MAX_JSON_INTEGER:
        raise ValueError("no record can hold this line number")


def read_report(lines: bytes) -> RunnerReport:
    """Return what the probe said about the tests. A run with a line that cannot be read counts as unfinished."""
    status = None
    ceiling = None
    collected: list[str] = []
    collection: list[Collection] = []
    tests: dict[str, TestRecord] = {}
    for event in decode_events(lines, _Event):
        if event is None:
            status = None
            break
        if event.event == "end":
            status = _exit_status(event)
        elif event.event == "ceiling":
            ceiling = event.ceiling
        elif event.event == "collected":
            collected += event.ids  # a run may have several sessions
        elif event.event == "collection" and len(collection) < _MAX_COLLECTION_REPORTS:
            outcome: Literal["failed", "skipped"] = "skipped" if event.outcome == "skipped" else "failed"
            collection.append(Collection(id=event.id, outcome=outcome, raised=event.raised, note=event.note))
        elif event.event in ("phase", "subtest"):
            test = tests.get(event.id) or TestRecord(id=event.id)
            tests[event.id] = _updated(test, event)
    return RunnerReport(
        status=status, tests=list(tests.values()), collection=collection, collected=collected, ceiling=ceiling
    )


def read_trace(lines: bytes, tree: Tree, build: Tree | None, is_test_file: Callable[[str], bool]) -> Reached:
    """Return the code in a side and its build tree that the tracer saw in use.

    A file that product code reads counts as loaded. One that a test reads as text does not.
    """
    files = set(tree.files)
    if build:
        files.update(build.files)
    links = links_of(tree)

    def is_read_by_product(event: _Event) -> bool:
        if event.event != "read":
            return False
        reader = follow_links(event.detail, links)[-1]
        return reader in files and not is_test_file(reader)

    called: dict[str, set[str]] = {}
    loaded: set[str] = set()
    for event in filter(None, decode_events(lines, _Event)):
        route = follow_links(event.path, links)
        target = route[-1]
        if event.event == "called" and target in files:
            called.setdefault(target, set()).add(event.detail)
        elif event.event == "loaded" or is_read_by_product(event):
            loaded.update(files.intersection(route))
    return Reached({path: tuple(sorted(names)) for path, names in called.items()}, tuple(sorted(loaded)))


def links_of(tree: Tree) -> dict[str, str]:
    """Return the target of each symbolic link in a tree, by its path."""
    return {path: paths.to_text(tree.read(path)) for path, entry in tree.files.items() if entry.mode == SYMLINK}


def follow_links(path: str, links: Mapping[str, str]) -> list[str]:
    """Return the links of the tree that a path leads through, and then the path at which it ends."""
    followed: list[str] = []
    while links and len(followed) < _MAX_LINKS and len(path) <= limits.MAX_PATH_BYTES:
        link = next((place for place in (path, *paths.ancestors(path)) if place in links), None)
        if link is None:
            break
        followed.append(link)
        link_target = posixpath.join(paths.parent(link), links[link])
        path = posixpath.normpath(link_target + path.removeprefix(link))
    return [*followed, path]


def _exit_status(event: _Event) -> int | None:
    if event.status is None or abs(event.status) > _MAX_EXIT_STATUS:
        return None
    return event.status


def _updated(test: TestRecord, event: _Event) -> TestRecord:
    """Return the test's record with the result of one more phase or subtest."""
    if event.event == "subtest":
        if event.raised:
            return replace(test, failed_subtest=test.failed_subtest or event.raised)
        return replace(test, skipped_subtests=test.skipped_subtests + 1)
    earlier: Phase | None = getattr(test, event.phase)
    if earlier and earlier.outcome == "failed":
        return test  # nothing said later undoes a failure
    phase = Phase(outcome=event.outcome, raised=event.raised, note=event.note)
    return replace(test, **{event.phase: phase})


def decode_events(lines: bytes, event_type: type[EventT]) -> Iterator[EventT | None]:
    """Yield the event on each complete line, or None for a line that holds none."""
    decoder = msgspec.json.Decoder(event_type)
    for line in lines.split(b"\n")[:-1]:
        try:
            yield decoder.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            yield None
