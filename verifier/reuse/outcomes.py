"""What some runs on other code say about an exhibit's bug. The flip judge decides whether they count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Literal

from msgspec.structs import replace

from exhibit_format.errors import CannotRun, ExhibitError
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.judge import Judgement, judge_flip, results_in
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.sides import Sides
from verifier.support.errors import NotProven
from verifier.support.wording import counted
from verifier.trial.flip_runs import missing_ids_note
from verifier.trial.harness import Run

Kind = Literal["passes", "still-fails", "fails-differently", "inconclusive"]

# The judge gives these only once it has found every run sound and all of them alike.
_SOUND = (None, "passes-on-buggy", "wrong-failure")


@dataclass(frozen=True)
class Outcome:
    """`reason` is set when it is inconclusive, and `trouble` too when the tests could not be started.

    `new_plugins` are pytest entry points that were not loaded. `log` is that of the most telling run.
    """

    kind: Kind
    message: str
    reason: str | None = None
    trouble: CannotRun | None = None
    results: Mapping[str, Result] = field(default_factory=dict)
    runs: int = 0
    log: bytes = b""
    warnings: tuple[str, ...] = ()
    new_plugins: tuple[str, ...] = ()

    @property
    def error(self) -> ExhibitError | None:
        return None if self.kind == "passes" else self.trouble or NotProven(self.reason or self.kind, self.message)


def could_not_run(error: CannotRun) -> Outcome:
    return Outcome("inconclusive", error.message, error.reason, error)


def outcome_of(case: FlipCase, sides: Sides, runs: Sequence[Run]) -> Outcome:
    claim, records = replace(case.claim, reruns=len(runs)), [run.record for run in runs]
    results = results_in(records[0], claim.tests, claim.expect, sides)
    judgement = judge_flip(claim, sides, {BUGGY: records}, "called")
    if judgement.reason not in _SOUND:
        return _objection(judgement, BUGGY, claim.tests, runs)
    if all(result.kind == "passed" for result in results.values()):
        # A pass is held to all that a fix is, against the failing runs that the author recorded.
        pair = Sides({BUGGY: case.sides.trees[BUGGY], FIXED: sides.trees[BUGGY]}, sides.is_test_file, sides.config)
        recorded = list(islice(cycle(case.records.runs[BUGGY]), len(runs)))
        judgement = judge_flip(claim, pair, {BUGGY: recorded, FIXED: records}, "called")
        if judgement.reason:
            return _objection(judgement, FIXED, claim.tests, runs)
    kind, message = _compare(case, results)
    return Outcome(kind, f"{message}, in {counted(len(runs), 'run')}", results=results, runs=len(runs), log=runs[0].log)


def _objection(judgement: Judgement, side: str, tests: Sequence[str], runs: Sequence[Run]) -> Outcome:
    run = runs[(judgement.run or 1) - 1]
    message = judgement.detail.removeprefix(f"on the {side} side ").replace(f" on the {side} side", "")
    message += missing_ids_note(tests, run)
    if judgement.reason == "no-change":
        message = "the tests pass, but this is the very code on which they were signed as failing"
    return Outcome("inconclusive", message, judgement.reason, runs=len(runs), log=run.log)


def _compare(case: FlipCase, results: Mapping[str, Result]) -> tuple[Kind, str]:
    """The bug is still there as long as one test fails as it was signed."""
    signed = case.judgement.failures
    failures = {test: result.failure for test, result in results.items() if result.failure}
    if not failures:
        return "passes", "the test passes" if len(results) == 1 else f"all {len(results)} tests pass"
    same = [test for test in failures if results[test].signature == Result("failed", signed[test]).signature]
    if same:
        count = "the test" if len(results) == 1 else f"{len(same)} of {len(results)} tests"
        return "still-fails", f"{count} {'fails' if len(same) == 1 else 'fail'} as signed"
    test, failure = next(iter(failures.items()))
    return "fails-differently", f"{test} fails with {describe(failure)}, not with {describe(signed[test])}"
