"""The `mission/1` judge: a pure function from trees and records to a grade (spec §16.5).

These rules are frozen. Nothing that the agent printed or returned is an input.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.mission import (
    AFTER,
    BEFORE,
    Check,
    FileCheck,
    MissionClaim,
    MissionReason,
    MissionVerdict,
    TestsCheck,
    label_of,
)
from exhibit_format.rules.evidence import Records, read_records
from exhibit_format.rules.mission1.sides import violations
from exhibit_format.rules.mission1.test_checks import Fault, TestsJudge, names_in
from exhibit_format.rules.sides import Sides

_NAMED = 3


@dataclass(frozen=True)
class CheckResult:
    check: Check
    reason: MissionReason | None = None
    faults: Sequence[Fault] = ()

    @property
    def outcome(self) -> Literal["passed", "failed", "uncertain"]:
        return "passed" if not self.reason else "failed" if self.reason == "check-failed" else "uncertain"

    @property
    def detail(self) -> str:
        return _some([str(fault) for fault in self.faults], "; ")


@dataclass(frozen=True)
class Grade:
    """`violations` are the changed paths that the mission does not allow."""

    checks: Sequence[CheckResult]
    violations: Sequence[str]
    hindered: bool = False

    @property
    def reason(self) -> MissionReason | None:
        if self.violations:
            return "violation"
        reasons = [each.reason for each in self.checks if each.reason]
        reasons += ["setup-error"] if self.hindered else []
        return "check-failed" if "check-failed" in reasons else next(iter(reasons), None)

    @property
    def verdict(self) -> MissionVerdict:
        return "FAILED" if self.reason in ("violation", "check-failed") else "UNCERTAIN" if self.reason else "VERIFIED"

    @property
    def detail(self) -> str:
        if not self.reason:
            passing = "the check passes" if len(self.checks) == 1 else f"all {len(self.checks)} checks pass"
            return f"{passing}, and no change is forbidden"
        wanted = "failed" if self.verdict == "FAILED" else "uncertain"
        forbidden = [f"the mission allows no change to {_some(self.violations, ', ')}"] if self.violations else []
        details = dict.fromkeys(each.detail for each in self.checks if each.outcome == wanted)
        return _some([*forbidden, *details], "; ") or "the agent's tree could not be checked"


@dataclass(frozen=True)
class MissionCase:
    claim: MissionClaim
    sides: Sides
    records: Records
    judgement: Grade


def judge_mission(claim: MissionClaim, states: Mapping[str, Tree], sides: Sides, records: Records) -> Grade:
    before, after = records.runs.get(BEFORE, ()), records.runs.get(AFTER, ())
    tests = TestsJudge(sides, before[0], after, claim.tests, _own_names(claim, states)) if before and after else None
    checks = [
        _file_result(check, states[AFTER]) if isinstance(check, FileCheck) else _tests_result(check, claim, tests)
        for check in claim.checks
    ]
    return Grade(checks, violations(claim, states), claim.hindrance is not None)


def check_mission(claim: MissionClaim, states: Mapping[str, Tree], sides: Sides, evidence: Tree) -> MissionCase:
    records = read_records(evidence, sides.ids)
    grade = judge_mission(claim, states, sides, records)
    if (claim.verdict, claim.reason) != (grade.verdict, grade.reason):
        found = f"{grade.verdict} ({grade.reason or 'no objection'}): {grade.detail}"
        raise Rejected("verdict-mismatch", f"it claims {claim.verdict}, but its own evidence gives {found}")
    return MissionCase(claim, sides, records, grade)


def _file_result(check: FileCheck, after: Tree) -> CheckResult:
    if not after.is_file(check.path):
        what = "is not a regular file" if check.path in after.files else "does not exist"
    elif check.contains is not None and check.contains.encode() not in after.read(check.path):
        what = f"does not contain the text: {check.contains[:80]!r}"
    else:
        return CheckResult(check)
    return CheckResult(check, "check-failed", [Fault(check.path, what)])


def _tests_result(check: TestsCheck, claim: MissionClaim, tests: TestsJudge | None) -> CheckResult:
    if tests and (objection := tests.judge(check.tests)):
        return CheckResult(check, *objection)
    if claim.hindrance is not None:
        return CheckResult(check, "setup-error", [Fault(label_of(check), f"could not be run: {claim.hindrance}")])
    if not tests or len(tests.after) != claim.reruns:
        made = len(tests.after) if tests else 0
        return CheckResult(check, "not-run", [Fault(label_of(check), f"has {made} runs, and needs {claim.reruns}")])
    return CheckResult(check)


def _own_names(claim: MissionClaim, states: Mapping[str, Tree]) -> set[str]:
    """A missing module is the agent's to write if the tree has its name, or the mission mentions it."""
    said = [claim.text, *(claim.allow or ()), *(each.path for each in claim.checks if isinstance(each, FileCheck))]
    return names_in(states[BEFORE].files) | set(re.findall(r"[A-Za-z0-9_]+", " ".join(said)))


def _some(texts: Sequence[str], separator: str) -> str:
    return separator.join([*texts[:_NAMED], *[f"and {len(texts) - _NAMED} more"] * (len(texts) > _NAMED)])
