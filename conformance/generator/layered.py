"""A valid exhibit in an environment of the kind `layers` (spec §23), for the vectors of every profile that uses it."""

from collections.abc import Mapping
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.flip2 import flip2


def in_layers(
    name: str,
    rules: str,
    answer: str,
    *,
    ecosystem: str,
    run: str,
    predicate: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Case:
    """Return a case under `flip/2` with this ecosystem and this kind of run."""
    return flip2(name, rules, answer, ecosystem=ecosystem, predicate={"run.kind": run, **(predicate or {})}, **changes)
