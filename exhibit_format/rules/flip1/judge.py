"""The `flip/1` judge: a pure function from records to a verdict (spec §6.6).

These rules are frozen. A stricter judge gets a new name, so that old exhibits keep their verdict.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from exhibit_format.model.flip import BUGGY, EXPECT_CRASH, EXPECT_TIMEOUT, FIXED, FlipClaim, Reach, Reason, Verdict
from exhibit_format.model.records import Failure, RunRecord
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.sides import Sides

Runs = Mapping[str, Sequence[RunRecord]]


@dataclass(frozen=True)
class Judgement:
    """`failures` says how each test failed on the buggy side. `side` and `run` say where an objection arose."""

    verdict: Verdict
    reason: Reason | None
    detail: str
    reach: Reach | None = None
    failures: Mapping[str, Failure] = field(default_factory=dict)
    side: str | None = None
    run: int | None = None
    cause: Failure | None = None


@dataclass(frozen=True)
class _Objection:
    detail: str
    side: str | None = None
    run: int | None = None
    cause: Failure | None = None


def judge_flip(claim: FlipClaim, sides: Sides, runs: Runs, reach: Reach) -> Judgement:
    case = _Case(claim, sides, runs, reach)
    checks: dict[Reason, Callable[[], Iterator[_Objection]]] = {
        "no-change": case.no_change,
        "tampered": case.tampered,
        "timeout": case.timeout,
        "crashed": case.crashed,
        "setup-error": case.setup_error,
        "not-run": case.not_run,
        "flaky": case.flaky,
        "passes-on-buggy": case.passes_on_buggy,
        "wrong-failure": case.wrong_failure,
        "fails-on-fixed": case.fails_on_fixed,
        "vacuous": case.vacuous,
    }
    for reason, check in checks.items():
        if found := next(check(), None):
            detail = f"{found.detail}: {describe(found.cause)}" if found.cause else found.detail
            shown = reach if reason == "vacuous" else None
            return Judgement("UNCERTAIN", reason, detail, shown, case.failures(), found.side, found.run, found.cause)
    count, times = len(claim.tests), f"{claim.reruns} of {claim.reruns} runs"
    fail, succeed = ("the test fails", "passes") if count == 1 else (f"{count} tests fail", "pass")
    if FIXED in sides.trees:
        detail = f"{fail} on the buggy side and {succeed} on the fixed side, in {times}"
        return Judgement("VERIFIED", None, detail, reach, case.failures())
    return Judgement("PARTIAL", None, f"{fail} as expected in {times}; there is no fix", reach, case.failures())


def results_in(run: RunRecord, tests: Sequence[str], expect: str | None, sides: Sides) -> dict[str, Result]:
    """How each test fared in one run, given what the claim expects of the buggy side."""
    records = {test.id: test for test in run.tests}
    found = {test: results.result_of(records.get(test)) for test in tests}
    skipped = next((part for part in run.collection if part.outcome == "skipped"), None)
    # Made once, since the skipped part's id can be megabytes long.
    skipped_result = Result("not-run", why=f"{skipped.id} was skipped", quotation=skipped.note) if skipped else None
    ended_in = _expected_ending(run, expect)
    for test, result in found.items():
        if test == ended_in:
            found[test] = Result("failed", Failure(exception=str(expect)))
        elif skipped_result and test not in records:
            found[test] = skipped_result
        elif run.side == BUGGY and result.kind == "failed" and _is_own_import(result.failure, expect, sides):
            found[test] = Result("setup-error", result.failure, "it could not import what it tests")
    return found


def _expected_ending(run: RunRecord, expect: str | None) -> str | None:
    """The test that hung or crashed, if that is the bug."""
    expected = run.side == BUGGY and (expect, run.ending) in ((EXPECT_TIMEOUT, "timeout"), (EXPECT_CRASH, "exited"))
    return results.interrupted_call(run) if expected else None


def _is_own_import(failure: Failure | None, expect: str | None, sides: Sides) -> bool:
    # Any new name makes an import fail on the old code, whether in the test's body or at the top of its module.
    if not failure or not failure.file or not results.matches(failure, "builtins.ImportError"):
        return False
    asked_for = expect is not None and expect.rpartition(".")[2] in ("ImportError", "ModuleNotFoundError")
    return sides.is_test_file(failure.file) and not asked_for


class _Case:
    def __init__(self, claim: FlipClaim, sides: Sides, runs: Runs, reach: Reach) -> None:
        self._claim, self._sides, self._reach = claim, sides, reach
        self._runs = {side: runs.get(side, ()) for side in (BUGGY, FIXED) if side in sides.trees}
        self._firsts = {side: self._results(each[0], claim.tests) for side, each in self._runs.items() if each}

    def failures(self) -> dict[str, Failure]:
        first = self._first(BUGGY)
        return {test: result.failure for test, result in first.items() if result.kind == "failed" and result.failure}

    def no_change(self) -> Iterator[_Objection]:
        if FIXED in self._runs and not self._sides.changed:
            yield _Objection("the two sides are the same once they have the same test files")

    def tampered(self) -> Iterator[_Objection]:
        guarded = self._sides.changed if FIXED in self._runs else ()
        for side, number, run in self._each_run():
            if deed := results.tampering(run, self._sides.is_test_file, guarded):
                yield _Objection(f"a run on the {side} side {deed}", side, number)

    def timeout(self) -> Iterator[_Objection]:
        for side, number, run in self._each_run():
            if run.ending == "timeout" and not self._admitted(run):
                yield _Objection(f"a run on the {side} side ran out of time{_during(run)}", side, number)

    def crashed(self) -> Iterator[_Objection]:
        for side, number, run in self._each_run():
            if (how := results.crash(run)) and not self._admitted(run):
                yield _Objection(f"a run on the {side} side {how}{_during(run)}", side, number)

    def setup_error(self) -> Iterator[_Objection]:
        for side, number, run in self._each_run():
            if trouble := results.setup_trouble(run):
                yield _Objection(f"on the {side} side {trouble[0]}", side, number, trouble[1])
        for side, number, test, result in self._each_result(recorded_only=True):
            if result.kind == "setup-error":
                yield _Objection(
                    f"{test} did not run on the {side} side, as {result.note}", side, number, result.failure
                )

    def not_run(self) -> Iterator[_Objection]:
        if not self._claim.tests:
            yield _Objection("no test was run")
        for side, number, test, result in self._each_result():
            if result.kind == "not-run":
                yield _Objection(f"{test} did not run on the {side} side: {result.note}", side, number)
        # Through a link, a name could lead to a test that the sides do not share.
        for module in map(file_of, self._claim.tests):
            if not self._sides.trees[BUGGY].is_file(module):
                yield _Objection(f"{module} is not a regular file of the tree; name the test by its real path")
        yield from self._skipped_subtests()
        for side, runs in self._runs.items():
            if len(runs) != self._claim.reruns:
                yield _Objection(f"the {side} side has {len(runs)} runs, not {self._claim.reruns}")

    def flaky(self) -> Iterator[_Objection]:
        for side, number, test, result in self._each_result():
            if result.signature != (first := self._first(side)[test]).signature:
                detail = f"on the {side} side {test} {_told(first)} in run 1, but {_told(result)} in run {number}"
                yield _Objection(detail, side, number)

    def passes_on_buggy(self) -> Iterator[_Objection]:
        for test, result in self._first(BUGGY).items():
            if result.kind == "passed":
                yield _Objection(f"{test} passes on the buggy side", BUGGY, 1)

    def wrong_failure(self) -> Iterator[_Objection]:
        expect = self._claim.expect
        if expect is None and FIXED not in self._runs:
            yield _Objection("with no fixed side, the claim has to say which failure it expects")
        for test, result in self._first(BUGGY).items():
            if expect and result.failure and not results.matches(result.failure, expect):
                yield _Objection(f"{test} fails, but not with {expect}", BUGGY, 1, result.failure)

    def fails_on_fixed(self) -> Iterator[_Objection]:
        for test, result in self._first(FIXED).items():
            if result.kind != "passed":
                yield _Objection(f"{test} fails on the fixed side", FIXED, 1, result.failure)

    def vacuous(self) -> Iterator[_Objection]:
        if self._reach == "none":
            what = "changed file" if FIXED in self._runs else "file of the product"
            yield _Objection(f"the tests neither ran nor loaded any {what}")

    def _skipped_subtests(self) -> Iterator[_Objection]:
        """A fix must not turn the failing subtest into a skipped one."""
        named = set(self._claim.tests)
        skipped = {test.id: test.skipped_subtests for run in self._runs[BUGGY][:1] for test in run.tests}
        for number, run in enumerate(self._runs.get(FIXED, ()), 1):
            for test in run.tests:
                if test.id in named and test.skipped_subtests > skipped.get(test.id, 0):
                    yield _Objection(f"{test.id} skips more of its subtests on the fixed side", FIXED, number)

    def _admitted(self, run: RunRecord) -> bool:
        return _expected_ending(run, self._claim.expect) in self._claim.tests

    def _first(self, side: str) -> dict[str, Result]:
        return self._firsts.get(side, {})

    def _each_run(self) -> Iterator[tuple[str, int, RunRecord]]:
        return ((side, number, run) for side, runs in self._runs.items() for number, run in enumerate(runs, 1))

    def _each_result(self, *, recorded_only: bool = False) -> Iterator[tuple[str, int, str, Result]]:
        """One run at a time: a small file can name 40,000 tests that none of its 200 runs mentions."""
        for side, number, run in self._each_run():
            tests = self._claim.tests
            if recorded_only:
                tests = tuple(filter({test.id for test in run.tests}.__contains__, tests))
            yield from ((side, number, *item) for item in self._results(run, tests).items())

    def _results(self, run: RunRecord, tests: Sequence[str]) -> dict[str, Result]:
        return results_in(run, tests, self._claim.expect, self._sides)


def _during(run: RunRecord) -> str:
    last = run.tests[-1] if run.tests else None
    return f" in {last.id}" if last and any(phase.outcome == "unfinished" for phase in last.phases()) else ""


def _told(result: Result) -> str:
    return f"failed ({describe(result.failure)})" if result.failure else result.kind
