"""What a probe says for records of the second version may be anything."""

import json

import pytest

from verifier.ecosystems.events2 import read_report2

TEST = "tests/test_calc.py::test_add"


@pytest.mark.parametrize(("line", "kept"), [(2**53 - 1, 2**53 - 1), (2**53, None), (-(2**53), None)])
def test_an_uncaught_exception_is_kept_only_if_a_record_can_hold_its_line(line, kept):
    """Such a number went into the record, which no verifier could then read."""
    uncaught = {"event": "uncaught", "id": TEST, "raised": {"exception": "builtins.KeyError", "line": line}}
    events = [{"event": "phase", "id": TEST}, uncaught]
    [test] = read_report2("".join(f"{json.dumps(event)}\n" for event in events).encode()).tests
    assert (test.uncaught and test.uncaught.line) == kept
