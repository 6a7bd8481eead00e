"""The `flip/1` judge: a pure function from records to a verdict (spec §6.6).

These rules are frozen. A stricter judge gets a new name, so that old exhibits keep their verdict.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from exhibit_format.model.flip import BUGGY, EXPECT_CRASH, EXPECT_TIMEOUT, FIXED, FlipClaim
from exhibit_format.model.flip2 import Reach2, Reason2, Verdict2, Waiver
from exhibit_format.model.records import Failure, RunRecord
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.sides import Sides

Runs = Mapping[str, Sequence[RunRecord]]


@dataclass(frozen=True)
class Judgement:
    """What the judge makes of a flip's records.

    `detail` is one line for people. `failures` says how each test failed on the buggy side. For an UNCERTAIN verdict,
    `side`, `run` and `test` say where the objection arose, as far as it has a place, and `cause` is its exception.
    `detail_without_side` words the objection for a reader who ran the tests on one state only. `waiver` is the one
    that would set the objection aside. For a QUALIFIED verdict, `waived` has the objection that each waiver set aside.
    """

    verdict: Verdict2
    reason: Reason2 | None
    detail: str
    reach: Reach2 | None = None
    failures: Mapping[str, Failure] = field(default_factory=dict)
    side: str | None = None
    run: int | None = None
    cause: Failure | None = None
    test: str | None = None
    detail_without_side: str = ""
    waiver: Waiver | None = None
    waived: Mapping[Waiver, str] = field(default_factory=dict)
    kept_neighbours: Sequence[str] = ()  # pass on every side, under rules that have neighbours
    broken_neighbours: Sequence[str] = ()


class OnSide(Struct, frozen=True):
    """A sentence that names the side of its objection between these two parts."""

    before: str
    after: str = ""


@dataclass(frozen=True)
class Objection:
    """One way in which the records break a rule."""

    detail: str | OnSide
    side: str | None = None
    run: int | None = None
    test: str | None = None
    cause: Failure | None = None
    waiver: Waiver | None = None

    @property
    def sentence(self) -> str:
        """The objection in words, with the name of its side."""
        return _wordings(self)[0]


# A reason, and the method that yields the objections which have that reason.
Rule = tuple[Reason2, Callable[[], Iterator[Objection]]]


def judge_flip(claim: FlipClaim, sides: Sides, runs: Runs, reach: Reach2) -> Judgement:
    """Return the verdict of `flip/1` on these runs."""
    return FlipJudge(claim, sides, runs, reach).judgement()


def results_in(run: RunRecord, tests: Sequence[str], expect: str | None, sides: Sides) -> dict[str, Result]:
    """Return how each test fared in one run, given what the claim expects of the buggy side."""
    wanted = set(tests)  # a run can record hundreds of thousands of others
    records = {test.id: test for test in run.tests if test.id in wanted}
    ended_in = test_that_ended_as_expected(run, expect)
    result_if_skipped = result_of_skipped_module(run)  # made once, since its text can be megabytes long
    found = {}
    for test in tests:
        result = results.result_of(records.get(test))
        if test == ended_in:
            result = Result("failed", Failure(exception=str(expect)))
        elif result_if_skipped and test not in records:
            result = result_if_skipped
        elif run.side == BUGGY and result.kind == "failed" and _is_import_by_test(result.failure, expect, sides):
            result = Result("setup-error", result.failure, "it could not import what it tests")
        found[test] = result
    return found


class FlipJudge:
    """The rules of spec §6.6. Each has a method, named after its reason, that yields its objections."""

    def __init__(self, claim: FlipClaim, sides: Sides, runs: Runs, reach: Reach2) -> None:
        self._claim = claim
        self._sides = sides
        self._reach = reach
        self._has_fix = FIXED in sides.trees
        self._runs = {side: runs.get(side, ()) for side in (BUGGY, FIXED) if side in sides.trees}
        # The results of each side's first run, with which the later runs have to agree.
        self._first_results: dict[str, Mapping[str, Result]] = {BUGGY: {}, FIXED: {}}
        for side, side_runs in self._runs.items():
            if side_runs:
                self._first_results[side] = self._results_in(side_runs[0], claim.tests)

    def rules_in_order(self) -> list[Rule]:
        """Return the rules in the order in which they are tried."""
        return [
            ("no-change", self.no_change),
            ("tampered", self.tampered),
            ("timeout", self.timeout),
            ("crashed", self.crashed),
            ("setup-error", self.setup_error),
            ("not-run", self.not_run),
            ("flaky", self.flaky),
            ("passes-on-buggy", self.passes_on_buggy),
            ("wrong-failure", self.wrong_failure),
            ("fails-on-fixed", self.fails_on_fixed),
            ("vacuous", self.vacuous),
        ]

    def judgement(self) -> Judgement:
        """Return the verdict. The first rule that has an objection gives the reason for UNCERTAIN."""
        for reason, objections in self.rules_in_order():
            for objection in objections():
                return self._uncertain(reason, objection)
        return self._admitted()

    def failures(self) -> dict[str, Failure]:
        """Return how each test failed in the first run on the buggy side."""
        first = self._first_results[BUGGY]
        return {test: result.failure for test, result in first.items() if result.kind == "failed" and result.failure}

    def no_change(self) -> Iterator[Objection]:
        if self._has_fix and not self._sides.changed:
            yield Objection("the two sides are the same once they have the same test files")

    def tampered(self) -> Iterator[Objection]:
        guarded = self._sides.changed if self._has_fix else ()
        for side, number, run in self._each_run():
            tampering = self._tampering(run, guarded)
            if tampering:
                yield Objection(OnSide("a run", f" {tampering}"), side, number)

    def timeout(self) -> Iterator[Objection]:
        for side, number, run in self._each_run():
            if run.ending == "timeout" and not self._ended_as_claimed(run):
                yield Objection(OnSide("a run", f" ran out of time{_during(run)}"), side, number)

    def crashed(self) -> Iterator[Objection]:
        for side, number, run in self._each_run():
            crash = self._crash(run)
            if crash and not self._ended_as_claimed(run):
                yield Objection(OnSide("a run", f" {crash}{_during(run)}"), side, number)

    def setup_error(self) -> Iterator[Objection]:
        for side, number, run in self._each_run():
            problem = self._load_failure(run)
            if problem:
                what, cause = problem
                yield Objection(OnSide("", what), side, number, cause=cause)
        for side, number, test, result in self._each_result(recorded_only=True):
            if result.kind == "setup-error":
                detail = OnSide(f"{test} did not run", f", as {result.note}")
                yield Objection(detail, side, number, test, result.failure)

    def not_run(self) -> Iterator[Objection]:
        if not self._claim.tests:
            yield Objection("no test was run")
        for side, number, test, result in self._each_result():
            if result.kind == "not-run":
                yield Objection(OnSide(f"{test} did not run", f": {result.note}"), side, number, test)
        # Through a link, a name could lead to a test that the sides do not share.
        for module in map(file_of, self._claim.tests):
            if not self._sides.trees[BUGGY].is_file(module):
                yield Objection(f"{module} is not a regular file of the tree; name the test by its real path")
        yield from self._skipped_subtests()
        for side, runs in self._runs.items():
            if len(runs) != self._claim.reruns:
                yield Objection(f"the {side} side has {len(runs)} runs, not {self._claim.reruns}")

    def flaky(self) -> Iterator[Objection]:
        for side, number, test, result in self._each_result():
            first = self._first_results[side][test]
            if result.signature != first.signature:
                difference = f"{_in_words(first)} in run 1, but {_in_words(result)} in run {number}"
                yield Objection(OnSide("", f"{test} {difference}"), side, number, test)

    def passes_on_buggy(self) -> Iterator[Objection]:
        for test, result in self._first_results[BUGGY].items():
            if result.kind == "passed":
                yield Objection(OnSide(f"{test} passes"), BUGGY, 1, test)

    def wrong_failure(self) -> Iterator[Objection]:
        expect = self._claim.expect
        if expect is None and not self._has_fix:
            yield Objection("with no fixed side, the claim has to say which failure it expects")
        for test, result in self._first_results[BUGGY].items():
            if expect and result.failure and not results.matches(result.failure, expect):
                yield Objection(f"{test} fails, but not with {expect}", BUGGY, 1, test, result.failure)

    def fails_on_fixed(self) -> Iterator[Objection]:
        for test, result in self._first_results[FIXED].items():
            if result.kind != "passed":
                yield Objection(OnSide(f"{test} fails"), FIXED, 1, test, result.failure)

    def vacuous(self) -> Iterator[Objection]:
        if self._reach == "none":
            what = "changed file" if self._has_fix else "file of the product"
            yield Objection(f"the tests neither ran nor loaded any {what}")

    def _skipped_subtests(self) -> Iterator[Objection]:
        """Object to a fix that may have turned the failing subtest into a skipped one."""
        claimed = set(self._claim.tests)
        buggy_runs = self._runs[BUGGY]
        buggy_tests = buggy_runs[0].tests if buggy_runs else ()
        skipped_on_buggy = {test.id: test.skipped_subtests for test in buggy_tests}
        for number, run in enumerate(self._runs.get(FIXED, ()), 1):
            for test in run.tests:
                if test.id in claimed and test.skipped_subtests > skipped_on_buggy.get(test.id, 0):
                    yield Objection(OnSide(f"{test.id} skips more of its subtests"), FIXED, number, test.id)

    def _ended_as_claimed(self, run: RunRecord) -> bool:
        """Return whether the run hung or crashed in a claimed test, and the claim says that this is the bug."""
        return test_that_ended_as_expected(run, self._claim.expect) in self._claim.tests

    def _each_run(self) -> Iterator[tuple[str, int, RunRecord]]:
        """Yield the side, the number and the record of each run, the buggy side's first."""
        for side, runs in self._runs.items():
            for number, run in enumerate(runs, 1):
                yield side, number, run

    def _each_result(self, *, recorded_only: bool = False) -> Iterator[tuple[str, int, str, Result]]:
        """Yield the side, the run's number, the test and its result, for each claimed test in each run.

        Results are made one run at a time: a small file can name 40,000 tests that none of its 200 runs mentions.
        """
        claimed = set(self._claim.tests)
        for side, number, run in self._each_run():
            tests: Sequence[str] = self._claim.tests
            if recorded_only:
                recorded = {test.id for test in run.tests if test.id in claimed}
                tests = [test for test in tests if test in recorded]
            for test, result in self._results_in(run, tests).items():
                yield side, number, test, result

    def _uncertain(self, reason: Reason2, objection: Objection) -> Judgement:
        """Return the judgement for an objection. It states the reach only if that is the reason."""
        detail, detail_without_side = _wordings(objection)
        cause = f": {describe(objection.cause)}" if objection.cause else ""
        return Judgement(
            verdict="UNCERTAIN",
            reason=reason,
            detail=detail + cause,
            reach=self._reach if reason == "vacuous" else None,
            failures=self.failures(),
            side=objection.side,
            run=objection.run,
            cause=objection.cause,
            test=objection.test,
            detail_without_side=detail_without_side + cause,
        )

    def _admitted(self) -> Judgement:
        """Return the judgement for records against which no rule objects."""
        count = len(self._claim.tests)
        fail = "the test fails" if count == 1 else f"{count} tests fail"
        succeed = "passes" if count == 1 else "pass"
        times = f"{self._claim.reruns} of {self._claim.reruns} runs"
        if self._has_fix:
            detail = f"{fail} on the buggy side and {succeed} on the fixed side, in {times}"
            return Judgement("VERIFIED", None, detail, self._reach, self.failures())
        detail = f"{fail} as expected in {times}; there is no fix"
        return Judgement("PARTIAL", None, detail, self._reach, self.failures())

    # These four read one run. Later rules replace them.

    def _results_in(self, run: RunRecord, tests: Sequence[str]) -> Mapping[str, Result]:
        return results_in(run, tests, self._claim.expect, self._sides)

    def _tampering(self, run: RunRecord, guarded: Collection[str]) -> str | None:
        return results.tampering(run, self._sides.is_test_file, guarded)

    def _crash(self, run: RunRecord) -> str | None:
        return results.crash(run)

    def _load_failure(self, run: RunRecord) -> tuple[str, Failure | None] | None:
        return results.load_failure(run)


def _wordings(objection: Objection) -> tuple[str, str]:
    """Return an objection's sentence with the name of its side, and without."""
    detail = objection.detail
    if isinstance(detail, str):
        return detail, detail
    place = f"on the {objection.side} side"
    if detail.before:
        return f"{detail.before} {place}{detail.after}", detail.before + detail.after
    return f"{place} {detail.after}", detail.after


def test_that_ended_as_expected(run: RunRecord, expect: str | None) -> str | None:
    """Return the test that hung or crashed on the buggy side, if the claim expects just that."""
    hung = expect == EXPECT_TIMEOUT and run.ending == "timeout"
    crashed = expect == EXPECT_CRASH and run.ending == "exited"
    if run.side == BUGGY and (hung or crashed):
        return results.interrupted_call(run)
    return None


def result_of_skipped_module(run: RunRecord) -> Result | None:
    """Return the result of the tests that have no record, if a module skipped itself in this run."""
    skipped = next((part for part in run.collection if part.outcome == "skipped"), None)
    return Result("not-run", why=f"{skipped.id} was skipped", quotation=skipped.note) if skipped else None


def _is_import_by_test(failure: Failure | None, expect: str | None, sides: Sides) -> bool:
    """Return whether a test file failed to import something, and the claim did not ask for that.

    Any new name makes an import fail on the old code, whether in the test's body or at the top of its module.
    """
    if not failure or not failure.file or not results.matches(failure, "builtins.ImportError"):
        return False
    asked_for = expect is not None and expect.rpartition(".")[2] in ("ImportError", "ModuleNotFoundError")
    return sides.is_test_file(failure.file) and not asked_for


def _during(run: RunRecord) -> str:
    """Return words that name the test in which the run ended, if it ended in one."""
    if run.tests and any(phase.outcome == "unfinished" for phase in run.tests[-1].phases()):
        return f" in {run.tests[-1].id}"
    return ""


def _in_words(result: Result) -> str:
    return f"failed ({describe(result.failure)})" if result.failure else result.kind
