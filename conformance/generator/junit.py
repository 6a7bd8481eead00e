"""Valid exhibits with the run kinds `maven` and `junit` (spec §27)."""

from collections.abc import Mapping
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.layered import in_layers
from conformance.generator.records import MODULE


def maven_case(name: str, rules: str, answer: str, *, run: Mapping[str, Any] | None = None, **changes: Any) -> Case:
    """Return a case of the kind `maven`, with these fields in its run."""
    fields = {"modules": [""], **(run or {})}
    return in_layers(name, rules, answer, ecosystem="maven", run="maven", predicate=_in_run(fields), **changes)


def command_case(name: str, rules: str, answer: str, *, run: Mapping[str, Any] | None = None, **changes: Any) -> Case:
    """Return a case of the kind `junit`, with these fields in its run."""
    fields = {"command": ["ctest"], "reports": ["build/*.xml"], "file": MODULE, **(run or {})}
    return in_layers(name, rules, answer, ecosystem="command", run="junit", predicate=_in_run(fields), **changes)


def _in_run(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {f"run.{name}": value for name, value in fields.items()}
