"""What some runs on other code say about an exhibit's bug. The exhibit's own rules decide whether the runs count."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Literal

from msgspec.structs import replace

from exhibit_format.errors import CannotRun, ExhibitError
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.records import RunRecord
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.judge import Judgement, Runs
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from verifier.support.errors import NotProven
from verifier.support.wording import counted
from verifier.trial.concerns import Concern
from verifier.trial.flip_runs import missing_ids_note
from verifier.trial.harness import Run

RetestKind = Literal["passes", "still-fails", "fails-differently", "breaks-tests", "inconclusive"]

# The judge gives these only once it has found nothing wrong with any run, and all the runs alike.
_REASONS_FOR_VALID_RUNS = (None, "passes-on-buggy", "wrong-failure", "new-name")


@dataclass(frozen=True)
class RetestResult:
    """How an exhibit's tests did on some code.

    `reason` is set when the result is inconclusive, and `cannot_run` too when the tests could not be started.
    `log` is that of the run that the judge objected to, or else of the first. `new_plugins` are the runner's plugins
    that the code adds, which were not loaded. `kept` and `broken` are neighbours of the named tests.
    """

    kind: RetestKind
    message: str
    reason: str | None = None
    cannot_run: CannotRun | None = None
    results: Mapping[str, Result] = field(default_factory=dict)
    runs: int = 0
    log: bytes = b""
    warnings: tuple[str, ...] = ()
    new_plugins: tuple[str, ...] = ()
    records: Sequence[RunRecord] = ()
    kept: Sequence[str] = ()
    broken: Sequence[str] = ()
    concerns: tuple[Concern, ...] = ()
    refusal: NotProven | None = None  # of passing code, for its concerns
    emulated: str | None = None  # the platform of the runs, if it was emulated

    @property
    def error(self) -> ExhibitError | None:
        """The error that a command reports, unless the tests pass."""
        if self.kind == "passes":
            return self.refusal
        return self.cannot_run or NotProven(self.reason or self.kind, self.message)


def could_not_run(error: CannotRun) -> RetestResult:
    """Return the result for code on which the tests could not be run."""
    return RetestResult("inconclusive", error.message, error.reason, error)


def judge_retest(case: FlipCase, sides: Sides, runs: Sequence[Run]) -> RetestResult:
    """Return what these runs show. `sides` has the other code as its only side, `BUGGY`."""
    claim = replace(case.claim, reruns=len(runs))
    records = [run.record for run in runs]
    judgement = rules_for(claim).judge_runs(claim, sides, {BUGGY: records}, "called")
    if judgement.reason not in _REASONS_FOR_VALID_RUNS:
        return _inconclusive(judgement, claim.tests, runs)
    results = rules_for(claim).results_in(claim, sides, records[0], claim.tests)
    if all(result.kind == "passed" for result in results.values()):
        judgement = _judge_as_fix(case, sides, records)
        if judgement.reason:
            return _inconclusive(judgement, claim.tests, runs)
    kind, message = _compare_with_signed(case, results)
    message = f"{message}, in {counted(len(runs), 'run')}"
    return RetestResult(kind, message, results=results, runs=len(runs), log=runs[0].log, records=records)


def runs_as_fix(case: FlipCase, passing: Sequence[RunRecord]) -> tuple[FlipClaim, Runs]:
    """Return the claim and the runs of a fix: these passing runs, against as many failing ones of the author's."""
    failing = list(islice(cycle(case.records.runs[BUGGY]), len(passing)))
    runs = {BUGGY: failing, FIXED: [replace(record, side=FIXED) for record in passing]}
    return replace(case.claim, reruns=len(passing)), runs


def _judge_as_fix(case: FlipCase, sides: Sides, records: Sequence[RunRecord]) -> Judgement:
    """Hold passing runs to the rules for the runs of a fix."""
    claim, runs = runs_as_fix(case, records)
    trees = {BUGGY: case.sides.trees[BUGGY], FIXED: sides.trees[BUGGY]}
    return rules_for(claim).judge_runs(claim, dataclasses.replace(sides, trees=trees), runs, "called")


def _inconclusive(judgement: Judgement, tests: Sequence[str], runs: Sequence[Run]) -> RetestResult:
    """Return the result for runs that the judge objects to."""
    run = runs[(judgement.run or 1) - 1]
    if judgement.reason == "no-change":
        message = "the tests pass, but this is the very code on which they were signed as failing"
    else:
        message = judgement.detail_without_side + missing_ids_note(tests, run)
    return RetestResult("inconclusive", message, judgement.reason, runs=len(runs), log=run.log)


def _compare_with_signed(case: FlipCase, results: Mapping[str, Result]) -> tuple[RetestKind, str]:
    """Return the kind of result and its message. The bug is still there if one test fails as it was signed."""
    signed = case.judgement.failures
    failures = {test: result.failure for test, result in results.items() if result.failure}
    if not failures:
        return "passes", "the test passes" if len(results) == 1 else f"all {len(results)} tests pass"
    as_signed = [test for test in failures if results[test].signature == Result("failed", signed[test]).signature]
    if as_signed:
        subject = "the test" if len(results) == 1 else f"{len(as_signed)} of {len(results)} tests"
        verb = "fails" if len(as_signed) == 1 else "fail"
        return "still-fails", f"{subject} {verb} as signed"
    test, failure = next(iter(failures.items()))
    return "fails-differently", f"{test} fails with {describe(failure)}, not with {describe(signed[test])}"
