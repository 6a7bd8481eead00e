"""Read what a probe says for records of the second version, beyond what `events` reads. It too may be anything."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from exhibit_format.model.records import Failure, TestRecord
from exhibit_format.model.records2 import Missing, MissingImport, RecordGrade, TestRecord2
from verifier.ecosystems.events import check_line_number, decode_events, read_report
from verifier.ecosystems.interfaces import RunnerReport

_MAX_MISSING_IMPORTS = 1000


class _Raised(Failure, frozen=True, kw_only=True):
    """A failure, with what it shows to be missing."""

    missing: Missing | None = None

    def failure(self) -> Failure:
        return Failure(**{name: getattr(self, name) for name in Failure.__struct_fields__})


class _Event(Struct, kw_only=True):
    """One line. For `missing_import`, `id` is the test file and `note` the name."""

    event: str
    id: str = ""
    raised: _Raised | None = None
    note: str = ""

    def __post_init__(self) -> None:
        check_line_number(self.raised)


def read_report2(lines: bytes, grade: RecordGrade = "phases") -> RunnerReport:
    """Return what the probe said about the tests. A run with a line that cannot be read counts as unfinished."""
    report = read_report(lines)
    events_by_test = defaultdict(list)
    missing_imports = []
    for event in decode_events(lines, _Event):
        if event is None:
            report = dataclasses.replace(report, status=None)
            break
        if event.event == "missing_import":
            missing_imports.append(MissingImport(file=event.id, name=event.note))
        elif event.raised or event.event in ("returned_false", "never_awaited"):
            events_by_test[event.id].append(event)
    return dataclasses.replace(
        report,
        grade=grade,
        tests=[_completed(test, events_by_test.get(test.id, ())) for test in report.tests],
        missing_imports=list(dict.fromkeys(missing_imports))[:_MAX_MISSING_IMPORTS],
    )


def _completed(test: TestRecord, events: Sequence[_Event]) -> TestRecord2:
    """Return the test's record with what its further events say."""
    kinds = {event.event for event in events}
    uncaught = next((event.raised.failure() for event in events if event.raised and event.event == "uncaught"), None)
    setup, call, teardown = (phase.raised if phase else None for phase in (test.setup, test.call, test.teardown))
    first = setup or test.failed_subtest or call or teardown or uncaught
    missing = next((event.raised.missing for event in events if event.raised and event.raised.failure() == first), None)
    return TestRecord2(
        **asdict(test),
        missing=missing,
        uncaught=uncaught,
        returned_false="returned_false" in kinds,
        never_awaited="never_awaited" in kinds,
    )
