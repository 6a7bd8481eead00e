"""Tests can write to their probe's pipe. What no probe would say leaves the run unfinished, and crashes no driver."""

import json

import pytest

from fuzz.targets import probes
from tests.helpers.format import refused

BEGUN = [["begin", "TestAdd"], ["start", "TestAdd", ""]]
PASSED = [["finish", "TestAdd", "passed", ""], ["end"]]


def go_process(messages, status=0, output=""):
    return {"messages": messages, "status": status, "output": output}


@pytest.mark.parametrize(
    "messages",
    [
        pytest.param([["finish", "TestAdd/never-started", "passed", ""]], id="end of an unknown test"),
        pytest.param([["resume", "TestAdd/never-started"]], id="an unknown test goes on"),
        pytest.param([["finish", "TestAdd"]], id="too few fields"),
        pytest.param([["finish", "TestAdd", "unheard of", ""]], id="an unknown outcome, which was taken for a pass"),
        pytest.param([["start not-hex"]], id="a field that is not hex"),
        pytest.param([["fail", "TestAdd", "no", "/work/a.go", "twelve", "f"]], id="a line that is no number"),
        pytest.param([["start", "TestAdd/a", "TestAdd/a"]], id="a test that is its own parent"),
    ],
)
def test_a_garbled_message_leaves_a_go_run_unfinished(messages):
    probes.go_probe(json.dumps([go_process([*BEGUN, *PASSED])]).encode())
    with refused("crashed"):
        probes.go_probe(json.dumps([go_process([*BEGUN, *messages, *PASSED])]).encode())


@pytest.mark.parametrize("note", [{"note": "collected", "ids": [1]}, {"note": "start", "id": 1}])
def test_an_id_that_is_no_text_leaves_a_node_run_unfinished(note):
    with refused("crashed"):
        probes.node_probe(json.dumps({"notes": [note, {"note": "done"}], "status": 0}).encode())


def test_a_printed_line_number_that_no_record_can_hold_does_not_lose_a_rust_result():
    output = f"thread 'adds' panicked at src/lib.rs:{2**64}:5:\nno\n"
    program = {"listing": "adds: test\n", "status": 101, "log": "failed adds\n", "output": output}
    probes.rust_output(json.dumps(program).encode())


def test_a_printed_line_number_that_no_record_can_hold_does_not_lose_a_go_result():
    output = f"panic: no\n\ncalc.Add()\n\t/work/calc.go:{2**64}\n"
    processes = [go_process([*BEGUN, ["start", "TestAdd/a", "TestAdd"]], 2, output), go_process([*BEGUN, *PASSED])]
    probes.go_probe(json.dumps(processes).encode())
