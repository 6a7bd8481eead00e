"""§21.1: the fields of a mission under `mission/2`, which level 1 reads too."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.mission2 import mission2
from conformance.generator.missions import mission

LEVEL = 1


def cases() -> Iterator[Case]:
    fields = {"set_aside": [], "added_test_files": ["a.py"], "removed_test_files": ["b.py"], "neighbour_seconds": 1}
    yield mission2("every-field", "M17", "ok", claim=fields)
    malformed: dict[str, dict[str, Any]] = {
        "set-aside-is-a-string": {"set_aside": "a.txt"},
        "added-file-is-a-number": {"added_test_files": [1]},
        "removed-file-is-a-number": {"removed_test_files": [1]},
        "no-time-for-neighbours": {"neighbour_seconds": 0},
        "qualified": {"verdict": "QUALIFIED"},
        "new-name": {"reason": "new-name"},
    }
    for name, claim in malformed.items():
        yield mission2(name, "M17", "bad-statement", claim=claim)
    yield mission2("first-kind-of-run", "H1", "bad-statement", predicate={"run.kind": "pytest"})
    yield mission("later-reason-under-the-first-rules", "M1", "bad-statement", claim={"reason": "breaks-tests"})
