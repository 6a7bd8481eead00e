"""A flip in a case file: the runs of each side, the fix and the tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from exhibit_format.claims.flip import BUGGY, FIXED, module_of
from exhibit_format.claims.judge import results_in
from exhibit_format.claims.records import Failure
from exhibit_format.source import State, relation
from verifier.inspection import Inspection
from verifier.reports.definitions import find_test
from verifier.reports.kinds.changes import changes_of, log_listing
from verifier.reports.kinds.scores import scores_of
from verifier.reports.listings import Listing, Printer
from verifier.reports.text import lines_of
from verifier.wording import kinship_text

_GRID_ROWS, _FAILURES, _TEST_LISTINGS = 20, 3, 5
_TEST_ROOM = 100_000


@dataclass(frozen=True)
class Side:
    """`grid` has each test's result in each run. `outcome` is the one that all share, or `mixed`."""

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
    case = inspection.opened.flip
    functions = _one_per_function(case.claim.tests)
    listed = functions[: None if full else _TEST_LISTINGS]
    return {
        "case": case,
        "sides": [_side(inspection, side, full) for side in case.sides.trees],
        "further": case.further_tests() if case.records.also else None,
        "fix": changes_of(inspection, tests=False, full=full),
        "tests": list(_test_listings(inspection, listed, Printer(full=full, room=_TEST_ROOM))),
        "unlisted_tests": len(functions) - len(listed),
        "scores": scores_of(inspection, full=full),
        "test_changes": changes_of(inspection, tests=True, full=full),
    }


def _side(inspection: Inspection, name: str, full: bool) -> Side:
    opened = inspection.opened
    case, states = opened.flip, opened.predicate.source.states
    tests, judgement = case.claim.tests, case.judgement
    runs = [results_in(run, tests, case.claim.expect, case.sides) for run in case.records.runs.get(name, ())]
    grid = {test: [str(run[test].kind) for run in runs] for test in tests} if runs else {}
    outcomes = Counter(kind for row in grid.values() for kind in row)
    # Where not all tests fit, those that spoil the pattern are the ones to see.
    wanted = "failed" if name == BUGGY else "passed"
    shown = sorted(grid, key=lambda test: set(grid[test]) == {wanted})[: None if full else _GRID_ROWS]
    failures = {each.signature: each.failure for run in runs[::-1] for each in run.values() if each.failure}
    kinship = relation(opened.contents.objects, states[BUGGY], states[FIXED]) if FIXED in states else None
    number = (judgement.run or 1) if judgement.side == name else 1
    return Side(
        name=name,
        state=states[name],
        kinship=kinship_text(kinship) if kinship and name == BUGGY else "",
        runs=len(runs),
        outcome="mixed" if len(outcomes) > 1 else next(iter(outcomes), "not-run"),
        grid={test: grid[test] for test in shown},
        failures=list(failures.values())[:_FAILURES],
        log=log_listing(inspection.log(name, number), full),
        log_number=number,
    )


def _test_listings(inspection: Inspection, tests: Sequence[str], printer: Printer) -> Iterator[Listing]:
    case = inspection.opened.flip
    for test in tests:
        path, failure = module_of(test), case.judgement.failures.get(test)
        if text := inspection.source(case.sides.trees[BUGGY], path):
            lines, mark = lines_of(text), failure.line if failure and failure.file == path else None
            yield printer.source(path, lines, *find_test(lines, test, mark), mark)


def _one_per_function(tests: Sequence[str]) -> list[str]:
    firsts: dict[tuple[str, str], str] = {}
    for test in tests:
        firsts.setdefault((module_of(test), test.partition("::")[2].partition("[")[0]), test)
    return list(firsts.values())
