"""Diffs and logs in a case file, whatever its kind of claim."""

import re
from dataclasses import dataclass
from functools import partial

from verifier.inspection import Inspection
from verifier.reports.listings import Listing, Printer

_FILES, _LOG_ROOM = 100, 40_000
_FAILURES_BEGIN = re.compile(r"^=+ (?:FAILURES|ERRORS) =+$", re.MULTILINE)


@dataclass(frozen=True)
class Changes:
    listings: list[Listing]
    files: int
    added: int
    removed: int


def log_listing(text: str | None, full: bool) -> Listing | None:
    if not text:
        return None
    begin = None if full else _FAILURES_BEGIN.search(text)
    return Printer(full=full, room=_LOG_ROOM).log(text[begin.start() if begin else 0 :])


def changes_of(inspection: Inspection, *, tests: bool, full: bool) -> Changes:
    diffs = sorted(inspection.diffs(tests=tests), key=lambda each: not each.path.endswith(".py"))
    printer = Printer(full=full)
    listings = [
        printer.diff(diff, *(partial(inspection.source, state, diff.path) for state in inspection.compared))
        for diff in diffs[: None if full else _FILES]
    ]
    return Changes(listings, len(diffs), sum(each.added for each in diffs), sum(each.removed for each in diffs))
