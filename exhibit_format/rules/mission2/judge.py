"""The `mission/2` judge: a pure function from trees and records to a grade (spec §21.4).

It grades each check as `mission/1` does, by stricter results. A check by tests that passes has to meet two more rules
of `flip/2`: the neighbours hold, and the change ran.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.mission import AFTER, BEFORE, MissionClaim, MissionVerdict, TestsCheck, label_of
from exhibit_format.model.mission2 import Mission2Claim, Mission2Reason
from exhibit_format.model.records import RunRecord
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip2.judge import contacts_with_change
from exhibit_format.rules.flip2.neighbours import ROUNDS, Neighbours
from exhibit_format.rules.flip2.results import tampering, version2
from exhibit_format.rules.mission1.judge import CheckResult, Grade, judge_mission
from exhibit_format.rules.mission1.test_checks import Fault, is_selected
from exhibit_format.rules.mission2.sides import needs_no_contact, selectors_of_tests
from exhibit_format.rules.mission2.test_checks import Tests2Judge
from exhibit_format.rules.sides import Sides

# What a mission's sides are called in the rules that it shares with a flip.
FLIP_SIDES = {BEFORE: BUGGY, AFTER: FIXED}


@dataclass(frozen=True)
class CheckResult2(CheckResult):
    """How one check fared, with the further reasons of `mission/2`."""

    reason: Mission2Reason | None = None  # type: ignore[assignment]

    @property
    def outcome(self) -> Literal["passed", "failed", "uncertain"]:
        return "failed" if self.reason == "breaks-tests" else super().outcome


class Grade2(Grade):
    """A grade in which a broken neighbour is a failure, which comes after a violation and a failed check."""

    @property
    def reason(self) -> Mission2Reason | None:  # type: ignore[override]
        first_version = super().reason
        if first_version in ("violation", "check-failed"):
            return first_version
        if any(result.outcome == "failed" for result in self.checks):
            return "breaks-tests"
        return first_version

    @property
    def verdict(self) -> MissionVerdict:
        return "FAILED" if self.reason == "breaks-tests" else super().verdict


def judge_mission2(claim: Mission2Claim, sides: Sides, records: Records) -> Grade:
    """Return the grade that the agent's tree and the records earn."""
    grade = judge_checks(claim, sides, records)
    results = []
    for result in grade.checks:
        objection = None
        if check := passing_tests(result):
            objection = _about_neighbours(check, claim, sides, records) or _about_reach(check, claim, sides, records)
        results.append(objection or result)
    return Grade2(results, grade.violations, grade.hindered)


def judge_checks(claim: MissionClaim, sides: Sides, records: Records) -> Grade:
    """Return the grade by the runs of the checks alone, without neighbours and traces."""
    return judge_mission(claim, sides.states, sides, records, Tests2Judge)


def passing_tests(result: CheckResult) -> TestsCheck | None:
    """Return the check if it has passed and is one by tests, and not by a function or a file."""
    check = result.check
    if result.reason is None and isinstance(check, TestsCheck) and not check.function:
        return check
    return None


def neighbour_files(claim: MissionClaim) -> list[str]:
    """Return the files of the checks' tests that the checks do not run whole."""
    selectors = selectors_of_tests(claim)
    return sorted(set(map(file_of, selectors)) - set(selectors))


def neighbours_of(claim: MissionClaim, runs: Mapping[str, Sequence[RunRecord]]) -> Neighbours:
    """Return the rounds of a mission's neighbours. The tests of its checks are no neighbours."""
    rounds = {FLIP_SIDES[side]: list(map(version2, side_runs[:ROUNDS])) for side, side_runs in runs.items()}
    selectors = claim.selectors
    recorded = {test.id for side_runs in rounds.values() for run in side_runs for test in run.tests}
    return Neighbours(rounds, [test for test in recorded if is_selected(test, selectors)])


def _about_neighbours(check: TestsCheck, claim: MissionClaim, sides: Sides, records: Records) -> CheckResult | None:
    """Return what the other tests of a passing check's files have against it, or None."""
    files = set(map(file_of, check.tests)).intersection(neighbour_files(claim))
    if not files:
        return None
    neighbours = neighbours_of(claim, records.neighbours)
    needed = neighbours.rounds_needed()
    if len(neighbours.fixed) < needed[FIXED] or len(neighbours.buggy) < needed[BUGGY]:
        return CheckResult(check, "not-run", [Fault(label_of(check), "has too few runs of the tests beside it")])

    failures = neighbours.fixed[0].failed
    broken = [test for test in neighbours.broken() if file_of(test) in files]
    if broken:
        faults = [Fault(test, "passed only before the agent's work", cause=failures.get(test)) for test in broken]
        return CheckResult2(check, "breaks-tests", faults)
    writes = neighbours.written_only_on_fixed()
    if writes and (tampered := tampering(writes, sides, sides.changed)):
        return CheckResult(check, "tampered", [Fault("a run of the neighbouring tests", tampered, "tampered")])
    for test, failure in failures.items():
        if is_selected(test, check.tests):
            fault = Fault(test, "fails when the other tests of its file run too", "flaky", failure)
            return CheckResult(check, "flaky", [fault])
    return None


def _about_reach(check: TestsCheck, claim: MissionClaim, sides: Sides, records: Records) -> CheckResult | None:
    """Object to a check that the agent made pass with no change that the tests run or use."""
    if len(records.traces) != len(sides.trees):
        return CheckResult(check, "not-run", [Fault(label_of(check), "was not traced on both sides")])
    if contacts_with_change(records.traces, sides) or needs_no_contact(sides):
        return None
    start = records.runs[BEFORE][0]
    passed_at_start = Tests2Judge(sides, start, [start], claim.tests, ()).judge(check.tests) is None
    if passed_at_start:
        return None
    what = "passes, but ran no code that differs, apart from comments, docstrings, layout and versions"
    return CheckResult2(check, "vacuous", [Fault(label_of(check), what)])
