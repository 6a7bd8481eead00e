"""The `flip/2` judge: a pure function from records to a verdict (spec §20.6).

It keeps the rules of `flip/1` about steady results, reads results by the stricter `results` of this package, and adds
three rules: the change ran, a new name is no bug, and the neighbours hold.
"""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from exhibit_format.git.trees import changed_paths
from exhibit_format.git.withheld import withheld_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import Flip2Claim, Reach2, Waiver
from exhibit_format.model.records import Failure, RunRecord, Trace
from exhibit_format.model.records2 import Contact, Trace2
from exhibit_format.model.test_ids import TestId, file_of, without_parameters
from exhibit_format.rules.flip1.judge import FlipJudge, Judgement, Objection, OnSide, Rule, Runs
from exhibit_format.rules.flip1.results import Result
from exhibit_format.rules.flip2 import results
from exhibit_format.rules.flip2.neighbours import ROUNDS, Neighbours
from exhibit_format.rules.flip2.results import version2
from exhibit_format.rules.sides import Sides
from exhibit_format.rules.withheld import WithheldNames

_REACH_BEST_FIRST: tuple[Reach2, ...] = ("called", "loaded", "read")


def contacts_with_change(traces: Iterable[Trace], sides: Sides) -> list[Contact]:
    """Return the contacts of all traces with paths in which the sides differ."""
    contacts = [contact for trace in traces if isinstance(trace, Trace2) for contact in trace.contacts]
    return [contact for contact in contacts if contact.path in sides.changed]


def reach_of(contacts: Collection[Contact]) -> Reach2:
    """Return the closest way in which the tests met the change. A file that only a test opened was not reached."""
    ways = {contact.how for contact in contacts}
    return next((reach for reach in _REACH_BEST_FIRST if reach in ways), "none")


def neighbours_of(claim: Flip2Claim, runs: Runs) -> Neighbours:
    """Return the rounds of a claim's neighbours. Further rounds do not count, or enough would clear any flaky test."""
    rounds = {side: list(map(version2, side_runs[:ROUNDS])) for side, side_runs in runs.items()}
    return Neighbours(rounds, claim.tests)


def modules_with_new_data(sides: Sides, modules: Iterable[str]) -> set[str]:
    """Return those modules that the fix leaves alone while it changes another test file, such as a case's data.

    One function may run hundreds of such cases. Those that the fix does not touch are neighbours like any other.
    """
    if FIXED not in sides.states:
        return set()
    changed = changed_paths(sides.states[BUGGY].files, sides.states[FIXED].files)
    if not any(map(sides.is_test_file, changed)):
        return set()
    return set(modules) - changed


class Flip2Judge(FlipJudge):
    """The rules of spec §20.6. `neighbours` is None to judge the named tests alone, as a retest does."""

    def __init__(
        self,
        claim: Flip2Claim,
        sides: Sides,
        runs: Runs,
        reach: Reach2,
        opened_by_tests: Sequence[str] = (),
        neighbours: Neighbours | None = None,
    ) -> None:
        super().__init__(claim, sides, runs, reach)
        self._waivers = claim.waivers
        self._opened_by_tests = opened_by_tests
        self._neighbours = neighbours if self._has_fix else None

    def rules_in_order(self) -> list[Rule]:
        return [
            *super().rules_in_order(),
            ("new-name", self.new_name),
            ("fails-on-fixed", self.fails_among_neighbours),
            ("not-run", self.missing_rounds),
            ("tampered", self.tampered_among_neighbours),
            ("breaks-tests", self.breaks_tests),
        ]

    def judgement(self) -> Judgement:
        """Return the verdict. An objection that a signed waiver covers is noted, and the judge goes on."""
        waived: dict[Waiver, str] = {}
        for reason, objections in self.rules_in_order():
            for objection in objections():
                if objection.waiver is None or objection.waiver not in self._waivers:
                    return dataclasses.replace(self._uncertain(reason, objection), waiver=objection.waiver)
                waived.setdefault(objection.waiver, objection.sentence)
        admitted = self._admitted()
        if self._waivers:
            return dataclasses.replace(admitted, verdict="QUALIFIED", waived=waived)
        return admitted

    def setup_error(self) -> Iterator[Objection]:
        yield from super().setup_error()
        yield from self._failures_for_withheld_files()

    def vacuous(self) -> Iterator[Objection]:
        if "dependency-change" in self._waivers:
            yield Objection("each side has its own versions of the dependencies", waiver="dependency-change")
        elif self._reach != "none":
            return
        elif not self._has_fix:
            yield Objection("the tests neither ran nor loaded any file of the product")
        elif self._opened_by_tests:
            detail = f"no changed code ran, and only the test itself opens {self._opened_by_tests[0]}"
            yield Objection(detail, waiver="data-only")
        else:
            yield Objection("the tests ran no code that differs, apart from comments, docstrings, layout and versions")

    def new_name(self) -> Iterator[Objection]:
        for test, result in self._first_results[BUGGY].items():
            if result.new_name is not None:
                detail = OnSide(f"{test} fails", f" only because {result.new_name} does not exist")
                yield Objection(detail, BUGGY, 1, test, waiver="new-name" if self._has_fix else None)
                return  # one waiver covers them all, and a name can be megabytes long

    def fails_among_neighbours(self) -> Iterator[Objection]:
        """Object to a named test, or another parameter of its function, that fails when its whole file runs."""
        if not self._neighbours or not self._neighbours.fixed:
            return
        first_round = self._neighbours.fixed[0]
        named = set(self._claim.tests)
        with_new_data = modules_with_new_data(self._sides, map(file_of, named)) if first_round.failed else set()
        functions = {function_of(test) for test in named if file_of(test) not in with_new_data}
        for test in self._claim.tests:
            if file_of(test) in first_round.unloadable_files:
                detail = f"{file_of(test)} cannot be loaded on the fixed side together with the neighbouring tests"
                yield Objection(detail, test=test)
        for test, failure in first_round.failed.items():
            if test in named:
                detail = f"{test} fails on the fixed side when the other tests of its file run too"
            elif function_of(test) in functions:
                detail = f"{test}, another parameter of a named test, fails on the fixed side"
            else:
                continue
            yield Objection(detail, test=test, cause=failure)

    def missing_rounds(self) -> Iterator[Objection]:
        if not self._neighbours:
            return
        made = {FIXED: len(self._neighbours.fixed), BUGGY: len(self._neighbours.buggy)}
        for side, needed in self._neighbours.rounds_needed().items():
            if made[side] < needed:
                yield Objection(f"the neighbouring tests have {made[side]} runs on the {side} side, not {needed}")

    def tampered_among_neighbours(self) -> Iterator[Objection]:
        """Object if the neighbours write to code or test files with the fix, and do not without it."""
        writes = self._neighbours.written_only_on_fixed() if self._neighbours else None
        tampering = self._tampering(writes, ()) if writes else None
        if tampering:
            yield Objection(f"only on the fixed side, the neighbouring tests {tampering}")

    def breaks_tests(self) -> Iterator[Objection]:
        if not self._neighbours:
            return
        broken = self._neighbours.broken()
        if broken:
            others = f" and {len(broken) - 1} more" if len(broken) > 1 else ""
            detail = f"the fix breaks {broken[0]}{others}, which passed without it"
            cause = self._neighbours.fixed[0].failed.get(broken[0])
            yield Objection(detail, test=broken[0], cause=cause, waiver="breaks-tests")

    def _failures_for_withheld_files(self) -> Iterator[Objection]:
        """Object to a failure on the buggy side that names a withheld file, which the buggy commit does not lack."""
        withheld = withheld_paths(self._sides.states.values())
        if not withheld:
            return
        names = WithheldNames(withheld, self._sides.code_endings)
        claimed = set(self._claim.tests)
        for number, run in enumerate(map(version2, self._runs[BUGGY]), 1):
            for test in run.tests:
                failure = results.result_of(test, run).failure if test.id in claimed else None
                path = names.named_by(failure, test.missing) if failure else None
                if path:
                    detail = OnSide(f"{test.id} fails", f" for lack of {path}, which is withheld")
                    yield Objection(detail, BUGGY, number, test.id, failure)

    def _ended_as_claimed(self, run: RunRecord) -> bool:
        return results.test_that_ended_as_expected(version2(run), self._claim.expect) in self._claim.tests

    def _results_in(self, run: RunRecord, tests: Sequence[str]) -> Mapping[str, Result]:
        return results.results_in(version2(run), tests, self._claim.expect)

    def _tampering(self, run: RunRecord, guarded: Collection[str]) -> str | None:
        return results.tampering(version2(run), self._sides, guarded)

    def _crash(self, run: RunRecord) -> str | None:
        return results.crash(version2(run))

    def _load_failure(self, run: RunRecord) -> tuple[str, Failure | None] | None:
        return results.load_failure(version2(run))


def function_of(test: str) -> TestId:
    """Return a test's id without its parameters. A bracket in the path of its file starts no parameter."""
    parsed = TestId.parse(test)
    return TestId(parsed.file, without_parameters(parsed.name))
