"""A valid mission, in which an agent repairs `add`. Each case says what its sides are, and what its grade is."""

from collections.abc import Mapping, Sequence
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.git_objects import Files
from conformance.generator.records import MODULE, Record, failing, passing, run

START: Files = {**FIXED, **BUGGY}
AGENT = {"name": "agent", "network": False}
TESTS_CHECK = {"kind": "tests", "tests": [MODULE]}

_VERDICTS = {"ok": "VERIFIED", "violation": "FAILED", "check-failed": "FAILED"}
_UNCERTAIN = ("tampered", "crashed", "setup-error", "not-run", "flaky")


def mission(
    name: str,
    rules: str,
    answer: str,
    *after_runs: Record,
    before_runs: Sequence[Record] = (run(failing()),),
    before: Files = START,
    after: Files = FIXED,
    own: Files | None = None,
    claim: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Case:
    """Without `sides`, each side is its state. `own` is the state `mission`."""
    runs = {"before": before_runs, "after": after_runs or [run(passing())]}
    stated = {"kind": "mission", "rules": "mission/1", "text": "Make add add.", "checks": [TESTS_CHECK], "agent": AGENT}
    stated_grade = {"verdict": "UNCERTAIN" if answer in _UNCERTAIN else _VERDICTS.get(answer, "VERIFIED")}
    reason = answer if stated_grade["verdict"] != "VERIFIED" else None
    fields = {**stated, **stated_grade, "reason": reason, "tests": [], "reruns": len(runs["after"]), **(claim or {})}
    states = {"before": before, "after": after}
    usual: dict[str, Any] = {"states": states | ({"mission": own} if own else {}), "sides": states, "runs": runs}
    return case(name, rules, answer, claim=fields, **usual | changes)
