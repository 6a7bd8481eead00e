"""Diffs and logs in a case file, whatever its kind of claim."""

from dataclasses import dataclass
from functools import partial

from verifier.publish.inspection import Inspection
from verifier.publish.reports.listings import Listing, Printer
from verifier.publish.reports.text import from_first_failure
from verifier.support.wording import uncompared_text

_FILES, _LOG_ROOM = 100, 40_000


@dataclass(frozen=True)
class Changes:
    """`unlisted` counts the compared files that have no listing, and `uncompared` tells of those not compared."""

    listings: list[Listing]
    files: int
    unlisted: int
    uncompared: str
    added: int
    removed: int


def log_listing(text: str | None, full: bool) -> Listing | None:
    return Printer(full=full, room=_LOG_ROOM).log(text if full else from_first_failure(text)) if text else None


def changes_of(inspection: Inspection, *, tests: bool, full: bool) -> Changes:
    comparison = inspection.diffs(tests=tests)
    diffs = sorted(comparison.diffs, key=lambda each: not each.path.endswith(".py"))
    printer = Printer(full=full)
    listings = [
        printer.diff(diff, *(partial(inspection.source, state, diff.path) for state in inspection.compared))
        for diff in diffs[: None if full else _FILES]
    ]
    return Changes(
        listings=listings,
        files=comparison.files,
        unlisted=len(diffs) - len(listings),
        uncompared=uncompared_text(comparison.left_out) if comparison.left_out else "",
        added=sum(each.added for each in diffs),
        removed=sum(each.removed for each in diffs),
    )
