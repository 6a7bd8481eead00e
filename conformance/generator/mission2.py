"""A valid mission under `mission/2` (spec §21), to be varied as `mission` varies one under `mission/1`."""

from collections.abc import Mapping
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.flip2 import contact, run2
from conformance.generator.missions import mission
from conformance.generator.records import Record, failing, passing

_VERDICTS = {"breaks-tests": "FAILED", "vacuous": "UNCERTAIN"}


def mission2(
    name: str,
    rules: str,
    answer: str,
    *after_runs: Record,
    claim: Mapping[str, Any] | None = None,
    predicate: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Case:
    """Return a case under `mission/2`. By default, both traces show that the changed function ran."""
    stated: Record = {"rules": "mission/2"}
    if answer in _VERDICTS:
        stated |= {"verdict": _VERDICTS[answer], "reason": answer}
    valid: dict[str, Any] = {
        "before_runs": [run2(failing())],
        "traces": {"before": contact("called"), "after": contact("called")},
    }
    return mission(
        name,
        rules,
        answer,
        *(after_runs or [run2(passing())]),
        claim=stated | dict(claim or {}),
        predicate={"run.kind": "pytest/2"} | dict(predicate or {}),
        **(valid | changes),
    )
