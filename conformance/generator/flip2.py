"""A valid exhibit under `flip/2` (spec §20), to be varied as `case` varies one under `flip/1`."""

from collections.abc import Mapping, Sequence
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.records import Record, failing, passing, run
from conformance.generator.tables import JUDGES_REASONS

ACCEPT_QUALIFIED = {"accept_qualified": True}


def run2(*tests: Record, **fields: Any) -> Record:
    """Return a run record of the second version."""
    return {"grade": "phases"} | run(*tests, **fields)


def contact(how: str, path: str = "calc.py") -> Record:
    """Return a trace with one contact."""
    return {"contacts": [{"path": path, "how": how}]}


def flip2(
    name: str,
    rules: str,
    answer: str,
    *,
    claim: Mapping[str, Any] | None = None,
    predicate: Mapping[str, Any] | None = None,
    waivers: Sequence[str] = (),
    **changes: Any,
) -> Case:
    """Return a case under `flip/2`. With `waivers`, a claim that the judge should admit states QUALIFIED."""
    stated: Record = {"rules": "flip/2"}
    if waivers:
        stated["waivers"] = list(waivers)
        if answer not in JUDGES_REASONS:
            stated["verdict"] = "QUALIFIED"
    valid: dict[str, Any] = {
        "buggy_runs": [run2(failing())],
        "fixed_runs": [run2(passing())],
        "traces": {"buggy": contact("called")},
        "neighbours": {"fixed": [run2(passing())]},
    }
    return case(
        name,
        rules,
        answer,
        claim=stated | dict(claim or {}),
        predicate={"run.kind": "pytest/2"} | dict(predicate or {}),
        **(valid | changes),
    )


def changed_file(name: str, rules: str, path: str, *, is_test: bool, **changes: Any) -> Case:
    """Return a case in which the fix also changes `path`. Its records fit only if the verifier agrees on `is_test`."""
    places = ["tests", path] if is_test else ["tests"]
    states: dict[str, Any] = {"buggy": {**BUGGY, path: b"old"}, "fixed": {**FIXED, path: b"new"}}
    return flip2(name, rules, "ok", test_places=places, **states, **changes)
