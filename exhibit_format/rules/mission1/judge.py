"""The `mission/1` judge: a pure function from trees and records to a grade (spec §16.5).

These rules are frozen. Nothing that the agent printed or returned is an input.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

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
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.mission1.sides import violations
from exhibit_format.rules.mission1.test_checks import Fault, TestsJudge, names_in
from exhibit_format.rules.sides import Sides

_MAX_LISTED = 3


@dataclass(frozen=True)
class CheckResult:
    """How one check of a mission fared. It passed if there is no `reason`."""

    check: Check
    reason: MissionReason | None = None
    faults: Sequence[Fault] = ()

    @property
    def outcome(self) -> Literal["passed", "failed", "uncertain"]:
        if self.reason is None:
            return "passed"
        return "failed" if self.reason == "check-failed" else "uncertain"

    @property
    def detail(self) -> str:
        """The first few faults, for people."""
        return _first_few([str(fault) for fault in self.faults], "; ")


@dataclass(frozen=True)
class Grade:
    """What the judge makes of a mission.

    `violations` are the changed paths that the mission does not allow. `hindered` means that the author could not
    run the tests properly.
    """

    checks: Sequence[CheckResult]
    violations: Sequence[str]
    hindered: bool = False

    @property
    def reason(self) -> MissionReason | None:
        """Why the verdict is not VERIFIED. A violation comes first, then a failed check, then any other reason."""
        if self.violations:
            return "violation"
        reasons = [result.reason for result in self.checks if result.reason]
        if "check-failed" in reasons:
            return "check-failed"
        if reasons:
            return reasons[0]
        return "setup-error" if self.hindered else None

    @property
    def verdict(self) -> MissionVerdict:
        if self.reason is None:
            return "VERIFIED"
        return "FAILED" if self.reason in ("violation", "check-failed") else "UNCERTAIN"

    @property
    def detail(self) -> str:
        """The reasons for the verdict in one line, for people."""
        if self.reason is None:
            passing = "the check passes" if len(self.checks) == 1 else f"all {len(self.checks)} checks pass"
            return f"{passing}, and no change is forbidden"
        details = []
        if self.violations:
            details.append(f"the mission allows no change to {_first_few(self.violations, ', ')}")
        deciding_outcome = "failed" if self.verdict == "FAILED" else "uncertain"
        details += dict.fromkeys(result.detail for result in self.checks if result.outcome == deciding_outcome)
        return _first_few(details, "; ") or "the agent's tree could not be checked"


@dataclass(frozen=True)
class MissionCase:
    """A mission claim with its sides, its records and the grade of those."""

    claim: MissionClaim
    sides: Sides
    records: Records
    judgement: Grade

    @property
    def tests_ran(self) -> bool:
        """Whether the records say that tests ran, which they cannot have done without an environment."""
        return any(self.records.runs.values())


def judge_mission(
    claim: MissionClaim,
    states: Mapping[str, Tree],
    sides: Sides,
    records: Records,
    judge_type: type[TestsJudge] = TestsJudge,
) -> Grade:
    """Return the grade that the agent's tree and the records earn. Later rules bring their own `judge_type`."""
    runs_before = records.runs.get(BEFORE, ())
    runs_after = records.runs.get(AFTER, ())
    tests_judge = None
    if runs_before and runs_after:
        tests_judge = judge_type(sides, runs_before[0], runs_after, claim.tests, _own_names(claim, states))

    check_results = []
    for check in claim.checks:
        if isinstance(check, FileCheck):
            check_results.append(_file_result(check, states[AFTER]))
        else:
            check_results.append(_tests_result(check, claim, tests_judge))
    return Grade(check_results, violations(claim, states), hindered=claim.hindrance is not None)


def _file_result(check: FileCheck, after: Tree) -> CheckResult:
    """Return whether the agent's tree has the file, with the text if one is asked for."""
    if check.path not in after.files:
        fault = Fault(check.path, "does not exist")
    elif not after.is_file(check.path):
        fault = Fault(check.path, "is not a regular file")
    elif check.contains is not None and check.contains.encode() not in after.read(check.path):
        fault = Fault(check.path, "does not contain the text", quotation=repr(check.contains[:80]))
    else:
        return CheckResult(check)
    return CheckResult(check, "check-failed", [fault])


def _tests_result(check: TestsCheck, claim: MissionClaim, tests_judge: TestsJudge | None) -> CheckResult:
    """Return whether the check's tests passed in as many runs as the claim says. There is no judge without runs."""
    objection = tests_judge.judge(check.tests) if tests_judge else None
    if objection:
        return CheckResult(check, objection.reason, objection.faults)
    if claim.hindrance is not None:
        fault = Fault(label_of(check), "could not be run", quotation=claim.hindrance)
        return CheckResult(check, "setup-error", [fault])
    run_count = len(tests_judge.after) if tests_judge else 0
    if run_count != claim.reruns:
        fault = Fault(label_of(check), f"has {run_count} runs, and needs {claim.reruns}")
        return CheckResult(check, "not-run", [fault])
    return CheckResult(check)


def _own_names(claim: MissionClaim, states: Mapping[str, Tree]) -> set[str]:
    """Return the module names that are the agent's to supply: those in the tree or in the mission's words."""
    checked_paths = [check.path for check in claim.checks if isinstance(check, FileCheck)]
    mission_text = " ".join([claim.text, *(claim.allow or ()), *checked_paths])
    return names_in(states[BEFORE].files) | set(re.findall(r"[A-Za-z0-9_]+", mission_text))


def _first_few(texts: Sequence[str], separator: str) -> str:
    """Join the first few texts, and say how many more there are."""
    listed = list(texts[:_MAX_LISTED])
    if len(texts) > _MAX_LISTED:
        listed.append(f"and {len(texts) - _MAX_LISTED} more")
    return separator.join(listed)
