"""A flip in a case file: the runs of each side, the fix and the tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from exhibit_format.git.source import State, relation
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure, RunRecord
from exhibit_format.model.test_ids import TestId, file_of
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.registry import rules_for
from verifier.ecosystems.registry import capabilities_for
from verifier.publish.inspection import Inspection
from verifier.publish.reports.kinds.changes import changes_of, log_listing
from verifier.publish.reports.kinds.scores import scores_of
from verifier.publish.reports.listings import Listing, Printer
from verifier.publish.reports.sources import Sources
from verifier.support.wording import kinship_text

_MAX_GRID_ROWS = 20
_MAX_FAILURES = 3
_MAX_TEST_LISTINGS = 5
_MAX_GRID_ROWS_IN_FULL = 200
_MAX_TEST_LISTINGS_IN_FULL = 200
_TEST_ROOM = 100_000
_WINDOW_LINES = 30
_LINES_AFTER_FAILURE = 3


@dataclass(frozen=True)
class SideSection:
    """One side on the page. `grid` has each test's result in each run. `outcome` is the shared one, or `mixed`."""

    name: str
    state: State
    kinship: str
    runs: int
    outcome: str
    grid: dict[str, list[str]]
    failures: list[Failure]
    log: Listing | None
    log_number: int


def sections(inspection: Inspection, *, full: bool) -> dict[str, Any]:
    """Return what the template of a flip needs."""
    case = inspection.opened.flip
    functions = _one_per_function(case.claim.tests)
    listed = functions[: _MAX_TEST_LISTINGS_IN_FULL if full else _MAX_TEST_LISTINGS]
    listings = list(_test_listings(inspection, listed, Printer(full=full, room=_TEST_ROOM)))
    return {
        "case": case,
        "sides": [_side(inspection, side, full) for side in case.sides.trees],
        "further": case.further_tests() if case.records.also else None,
        "fix": changes_of(inspection, tests=False, full=full),
        "tests": listings,
        "unlisted_tests": len(functions) - len(listings),
        "scores": scores_of(inspection, full=full),
        "test_changes": changes_of(inspection, tests=True, full=full),
    }


def _side(inspection: Inspection, name: str, full: bool) -> SideSection:
    """Return the section for one side, with the log of the run that the judge objected to, or else the first."""
    opened = inspection.opened
    case = opened.flip
    states = opened.predicate.source.states
    tests = case.claim.tests
    judgement = case.judgement
    runs = case.records.runs.get(name, ())
    wanted = "failed" if name == BUGGY else "passed"
    summary = _summarise(case, runs, wanted)
    # Where not all tests fit, those that spoil the pattern are the ones to see.
    ordered = sorted(tests, key=lambda test: summary.as_wanted[test] == len(runs))
    max_rows = _MAX_GRID_ROWS_IN_FULL if full else _MAX_GRID_ROWS
    shown = ordered[:max_rows] if runs else []
    cells = [rules_for(case.claim).results_in(case.claim, case.sides, run, shown) for run in runs]
    kinship = relation(opened.contents.objects, states[BUGGY], states[FIXED]) if FIXED in states else None
    number = (judgement.run or 1) if judgement.side == name else 1
    return SideSection(
        name=name,
        state=states[name],
        kinship=kinship_text(kinship) if kinship and name == BUGGY else "",
        runs=len(runs),
        outcome="mixed" if len(summary.kinds) > 1 else next(iter(summary.kinds), "not-run"),
        grid={test: [results[test].kind for results in cells] for test in shown},
        failures=list(summary.failures.values()),
        log=log_listing(inspection.log(name, number), full),
        log_number=number,
    )


@dataclass
class _RunSummary:
    """The kinds of result on one side, how often each test had the wanted one, and the first distinct failures."""

    kinds: set[str] = field(default_factory=set)
    as_wanted: Counter[str] = field(default_factory=Counter)
    failures: dict[tuple[str | None, ...], Failure] = field(default_factory=dict)


def _summarise(case: FlipCase, runs: Sequence[RunRecord], wanted: str) -> _RunSummary:
    """Sum up the runs one at a time, and only what they record: a small file can name 40,000 tests for 200 runs."""
    summary = _RunSummary()
    places = {test: place for place, test in enumerate(case.claim.tests)}
    for run in reversed(runs):  # so that of equal failures, the first run's is kept
        recorded = sorted((test.id for test in run.tests if test.id in places), key=places.__getitem__)
        if len(recorded) < len(places):
            summary.kinds.add("not-run")
        results = rules_for(case.claim).results_in(case.claim, case.sides, run, recorded)
        summary.kinds.update(result.kind for result in results.values())
        summary.as_wanted.update(test for test, result in results.items() if result.kind == wanted)
        for result in results.values():
            if result.failure and (len(summary.failures) < _MAX_FAILURES or result.signature in summary.failures):
                summary.failures[result.signature] = result.failure
    return summary


def _test_listings(inspection: Inspection, tests: Sequence[str], printer: Printer) -> Iterator[Listing]:
    """Yield the source of each test, with the line marked at which it failed."""
    case = inspection.opened.flip
    sources = Sources(inspection, case.sides.trees[BUGGY])
    finder = capabilities_for(inspection.opened.predicate.environment).definition_finder()
    for test in tests:
        path = file_of(test)
        lines = sources.lines(path)
        if not lines:
            continue
        failure = case.judgement.failures.get(test)
        failing_line = failure.line if failure and failure.file == path else None
        span = finder.find(lines, test) if finder else None
        first, last = span or lines_before_failure(len(lines), failing_line)
        yield printer.source(path, lines, first, last, failing_line)


def lines_before_failure(line_count: int, failing_line: int | None) -> tuple[int, int]:
    """Return the first and last line to show of a file in which a test's definition was not found."""
    last = min(line_count, max(_WINDOW_LINES, (failing_line or 0) + _LINES_AFTER_FAILURE))
    return max(1, last - _WINDOW_LINES + 1), last


def _one_per_function(tests: Sequence[str]) -> list[str]:
    """Return the first of each group of tests that differ only in their parameters."""
    firsts: dict[tuple[str, ...], str] = {}
    for test in tests:
        test_id = TestId.parse(test)
        firsts.setdefault((test_id.file, *test_id.names), test)
    return list(firsts.values())
