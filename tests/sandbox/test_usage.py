"""The memory of a family of processes is measured while its members start and end."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from verifier.sandbox import usage
from verifier.sandbox.ceilings import Ceilings

# Together they hold 40 MiB, and each of the nine has all of it resident.
SHARING = """
import os, time
kept = b"x" * (40 << 20)
for _ in range(8):
    child = os.fork()
    if child == 0:
        time.sleep(600)
    print(child, end=" ")
print(flush=True)
for _ in range(8):
    os.wait()
    print(flush=True)
time.sleep(600)
"""


@contextmanager
def family():
    """Give the parent, and the ids of its children."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", SHARING], stdout=subprocess.PIPE, process_group=0
    ) as parent:
        try:
            yield parent, [int(child) for child in parent.stdout.readline().split()]
        finally:
            os.killpg(parent.pid, signal.SIGKILL)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_process_that_ends_during_the_measurement_is_not_counted(monkeypatch, moment):
    read = usage._read
    with family() as (parent, children):

        def end(child):
            children.remove(child)
            os.kill(child, signal.SIGKILL)
            parent.stdout.readline()

        def read_while_children_end(path):
            ending = next((child for child in children if path == f"/proc/{child}/smaps_rollup"), None)
            if ending and moment == "before":
                end(ending)
            text = read(path)
            if ending and moment == "after":
                end(ending)
            return text

        monkeypatch.setattr(usage, "_read", read_while_children_end)
        assert usage.exceeded_ceiling(parent.pid, Ceilings(memory_mb=64)) is None
        assert not children


def test_a_process_that_hides_its_share_counts_whole(monkeypatch):
    read = usage._read
    with family() as (parent, _):
        assert usage.exceeded_ceiling(parent.pid, Ceilings(memory_mb=64)) is None
        monkeypatch.setattr(usage, "_read", lambda path: b"" if path.endswith("smaps_rollup") else read(path))
        assert usage.exceeded_ceiling(parent.pid, Ceilings(memory_mb=64)) == "memory"
