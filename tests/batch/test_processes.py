import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from tests.helpers.cli import ROOT
from verifier.batch.pool import run_each
from verifier.sandbox.processes import Stopped, call_limited
from verifier.support.dates import parse_moment

# A grandchild in a session of its own, whose parent is gone: the hardest kind to find.
ESCAPE = 'setsid sh -c \'echo $$ > "$0.part"; mv "$0.part" "$0"; exec sleep 600\' "$0" &'


def run_limited(argv, seconds, **options):
    return call_limited(partial(subprocess.call, argv), seconds, **options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid_file):
    return Path("/proc", pid_file.read_text().strip()).exists()


def test_a_program_gives_its_code_and_output_and_sees_no_key(monkeypatch):
    monkeypatch.setenv("EXF_KEY", "secret")
    monkeypatch.setenv("A", "b")
    ended = run_limited(["sh", "-c", 'printf "in "; echo "[$EXF_KEY] $A" >&2; exit 3'], 60)
    assert (ended.value, ended.error, ended.output) == (3, None, b"in [] b\n")


def test_an_exception_comes_back_as_an_error_with_its_traceback():
    ended = call_limited(partial(parse_moment, "never", end_of_day=True), 60)
    assert ended.error.reason == "internal-error"
    assert b"Traceback" in ended.output


def test_a_child_that_dies_is_told_from_one_that_is_late():
    assert call_limited(partial(os._exit, 9), 60).error.reason == "process-died"
    assert run_limited(["sleep", "600"], 0.1).error.reason == "time-limit"


def test_what_a_finished_program_left_running_is_ended(tmp_path):
    pid = tmp_path / "pid"
    assert run_limited(["sh", "-c", f'{ESCAPE} until [ -e "$0" ]; do sleep 0.02; done', str(pid)], 120).value == 0
    assert not is_alive(pid)


def test_stopping_ends_the_whole_tree(tmp_path):
    pid = tmp_path / "pid"
    with pytest.raises(Stopped):
        run_limited(["sh", "-c", f"{ESCAPE} sleep 600", str(pid)], 120, stop=pid.exists)
    assert not is_alive(pid)


def test_the_tree_and_its_files_go_when_the_caller_is_killed(tmp_path):
    pid, temporary = tmp_path / "pid", tmp_path / "tmp"
    temporary.mkdir()
    code = (
        "import functools, subprocess, sys; from verifier.sandbox.processes import call_limited; "
        "call_limited(functools.partial(subprocess.call, sys.argv[1:]), None)"
    )
    argv = [sys.executable, "-c", code, "sh", "-c", f"{ESCAPE} sleep 600", pid]
    with subprocess.Popen(argv, cwd=ROOT, env=os.environ | {"TMPDIR": str(temporary)}) as caller:
        try:
            wait_until(pid.exists)
        finally:
            caller.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_alive(pid) and not any(temporary.iterdir()))


def test_a_pool_begins_nothing_once_its_time_is_up():
    def work(number, stop):
        if number:
            wait_until(stop)
            raise Stopped
        return "done"

    assert list(run_each(range(5), work, lambda: 2, seconds=0.5)) == [(0, "done")]
