"""Removing any one check from the Python verifier fails a vector."""

import re
import subprocess
import sys

import pytest

from conformance.generator.tables import SPEC
from conformance.mutation.switches import Switchboard, with_switches
from exhibit_format import Rejected, limits

SOURCE = """
def read(size, name):
    limits.enforce(size, 10, "the size")
    if name == "." or name == "..":
        raise Rejected("unsafe-path", name)
    if not name:
        raise UsageError("no-name", "give one")
    return name
"""


@pytest.mark.slow
def test_each_check_is_needed_by_a_vector():
    command = [sys.executable, "-m", "conformance.mutation"]
    done = subprocess.run(command, cwd=SPEC.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) caught", done.stdout)[1]) > 150  # so the checks are still being found


def test_a_switch_removes_its_own_check_and_no_other():
    board = Switchboard()
    scope = {"_fires_": board.fires, "limits": limits, "Rejected": Rejected}
    exec(compile(with_switches(SOURCE, "example", board.checks), "example", "exec"), scope)

    def accepted():
        for size, name in ((11, "large"), (1, "."), (1, "..")):
            try:
                yield scope["read"](size, name)
            except Rejected:
                continue

    assert list(accepted()) == []
    let_through = []
    for number in range(len(board.checks)):
        board.removed = number
        let_through.append(list(accepted()))
    assert let_through == [["large"], ["."], [".."], [".", ".."]]
