"""First inputs for the judges: the states, the claim and the records of a conformance case, as one document."""

from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

from conformance.generator.draft import Draft
from conformance.generator.edits import edited, to_json
from conformance.generator.layered import in_layers
from conformance.generator.records import TEST
from conformance.generator.sections import (
    flip2_contents,
    flip2_judge,
    go_sides,
    judge,
    junit_sides,
    mission,
    mission2,
    node_sides,
    rust_sides,
    sides,
    unittest_sides,
)

SOURCE_SEPARATOR = b"\n----\n"

_CLAIM = {"kind": "flip", "rules": "flip/1", "text": "", "tests": [TEST], "reruns": 1, "verdict": "VERIFIED"}
_RUN = {"kind": "pytest", "timeout_seconds": 60}


def flip1_trials() -> Iterator[bytes]:
    return _trials(judge, sides)


def flip2_trials() -> Iterator[bytes]:
    return _trials(flip2_judge, flip2_contents)


def mission_trials() -> Iterator[bytes]:
    return _trials(mission, mission2)


def trials_of_other_runners() -> Iterator[bytes]:
    yield from _trials(go_sides, junit_sides, node_sides, rust_sides, unittest_sides)
    for kind in ("mocha", "node-test"):  # no case about sides has these
        yield to_json(_trial(in_layers("", "", "ok", ecosystem="node", run=kind).draft))


def rust_versions() -> Iterator[bytes]:
    """Yield the buggy and the fixed version of each Rust file in the cases about Rust."""
    for case in rust_sides.cases():
        for path, fixed in (case.draft.fixed or {}).items():
            buggy = case.draft.buggy.get(path)
            if path.endswith(".rs") and isinstance(buggy, bytes) and isinstance(fixed, bytes):
                yield buggy + SOURCE_SEPARATOR + fixed


def _trials(*sections: ModuleType) -> Iterator[bytes]:
    for section in sections:
        for case in section.cases():
            with suppress(TypeError, UnicodeDecodeError):  # a document holds neither links nor binary files
                yield to_json(_trial(case.draft))


def _trial(draft: Draft) -> dict[str, Any]:
    states = dict(draft.states or {"buggy": draft.buggy})
    if not draft.states and draft.fixed is not None:
        states["fixed"] = draft.fixed
    texts = {}
    for name, files in states.items():
        texts[name] = {path: str(content, "utf-8") for path, content in files.items()}
    runs = draft.runs or {"buggy": draft.buggy_runs, "fixed": draft.fixed_runs}
    changes_to_run = {path: value for path, value in draft.predicate.items() if path.startswith("run.")}
    return {
        "states": texts,
        "claim": edited(_CLAIM | {"expect": None, "reason": None, "reach": None}, draft.claim),
        "run": edited({"run": _RUN}, changes_to_run)["run"],
        "runs": runs,
        "neighbours": draft.neighbours,
        "traces": draft.traces,
    }
