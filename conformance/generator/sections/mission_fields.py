"""§16.1: the fields of a mission, which level 1 reads too."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.missions import AGENT, TESTS_CHECK, mission

LEVEL = 1


def cases() -> Iterator[Case]:
    agent = {**AGENT, "variables": ["TOKEN"], "exit_status": -9, "stopped": "time", "home": "0" * 64, "tmp": "0" * 64}
    checks = [{"kind": "file", "path": "calc.py", "contains": "add"}, {**TESTS_CHECK, "function": None}]
    yield mission(
        "every-field", "M1", "ok", claim={"agent": agent, "checks": checks, "allow": ["*"], "hindrance": None}
    )
    yield mission("rules-of-another-kind", "S12", "unsupported-kind", claim={"rules": "flip/1"})
    yield mission("later-rules", "S12", "unsupported-kind", claim={"rules": "mission/999"})
    malformed: dict[str, dict[str, Any]] = {
        "no-check": {"checks": []},
        "no-selector": {"checks": [{"kind": "tests", "tests": []}]},
        "unknown-check": {"checks": [{"kind": "shell"}]},
        "check-without-kind": {"checks": [{"path": "calc.py"}]},
        "allow-is-a-string": {"allow": "calc.py"},
        "partial": {"verdict": "PARTIAL"},
        "reason-of-a-flip": {"reason": "vacuous"},
        "network-not-stated": {"agent": {"name": "agent"}},
        "variable-with-its-value": {"agent": {**AGENT, "variables": ["TOKEN=secret"]}},
    }
    for name, claim in malformed.items():
        yield mission(name, "M1", "bad-statement", claim=claim)
