"""Diffs and logs in a case file, whatever its kind of claim."""

from dataclasses import dataclass
from functools import partial

from verifier.publish.inspection import Inspection
from verifier.publish.reports.listings import Listing, Printer, is_program_source
from verifier.publish.reports.text import from_first_failure
from verifier.support.wording import uncompared_text

_MAX_FILES = 100
_LOG_ROOM = 40_000


@dataclass(frozen=True)
class Changes:
    """The diffs of one section.

    `unlisted` counts the compared files that have no listing, and `uncompared` tells of those not compared.
    """

    listings: list[Listing]
    files: int
    unlisted: int
    uncompared: str
    added: int
    removed: int


def log_listing(text: str | None, full: bool) -> Listing | None:
    """Return the listing of a log, if there is one. Unless it is `full`, it starts at the first failure."""
    if not text:
        return None
    shown = text if full else from_first_failure(text)
    return Printer(full=full, room=_LOG_ROOM).log(shown)


def changes_of(inspection: Inspection, *, tests: bool, full: bool) -> Changes:
    """Return the diffs of the test files, or of all the others."""
    comparison = inspection.diffs(tests=tests)
    diffs = sorted(comparison.diffs, key=lambda diff: not is_program_source(diff.path))  # source comes first
    printer = Printer(full=full)
    listings = []
    for diff in diffs if full else diffs[:_MAX_FILES]:
        old, new = (partial(inspection.source, state, diff.path) for state in inspection.compared)
        listings.append(printer.diff(diff, old, new))
    return Changes(
        listings=listings,
        files=comparison.files,
        unlisted=len(diffs) - len(listings),
        uncompared=uncompared_text(comparison.left_out) if comparison.left_out else "",
        added=sum(each.added for each in diffs),
        removed=sum(each.removed for each in diffs),
    )
