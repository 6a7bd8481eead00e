"""Run records as JSON (spec §6.3)."""

from typing import Any

Record = dict[str, Any]

MODULE = "tests/test_calc.py"
TEST = f"{MODULE}::test_add"
PASSED = {"outcome": "passed"}


def failure(exception: str = "builtins.AssertionError", **fields: Any) -> Record:
    return {"exception": exception, "file": MODULE, "function": "test_add"} | fields


def failed(raised: Record | None = None) -> Record:
    return {"outcome": "failed", "raised": raised or failure()}


def passing(test: str = TEST, **fields: Any) -> Record:
    return {"id": test, "setup": PASSED, "call": PASSED, "teardown": PASSED} | fields


def failing(raised: Record | None = None, test: str = TEST) -> Record:
    return passing(test, call=failed(raised))


def run(*tests: Record, status: int | None = None, **fields: Any) -> Record:
    """Without `status`, the one that its tests call for. The builder adds its side, tree and seed."""
    if status is None:
        phases = [test[phase] for test in tests for phase in ("setup", "call", "teardown") if test.get(phase)]
        status = int(any(phase["outcome"] == "failed" for phase in phases))
    return {"ending": "exited", "exit_status": status, "reported_status": status, "tests": list(tests)} | fields
