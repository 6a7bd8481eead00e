"""What every kind of box promises: streams that flow, an honest ending, and nothing left afterwards."""

import hashlib
import queue
import random
import subprocess
import sys
import threading

import pytest

from exhibit_format.errors import CannotRun
from tests.helpers.boxes import eventually, left_behind, new_token, run_python

# Leaves a grandchild in a session of its own, which no signal to a process group would reach.
WITH_A_DAEMON = """
import os, sys, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        time.sleep(600)
    os._exit(0)
os.wait()
print("ready")
"""


def test_large_streams_and_the_status_come_through(any_sandbox, system):
    data, echoed = random.Random(1).randbytes(3 << 20), hashlib.sha256()
    code = """
        import os, sys
        while chunk := os.read(0, 1 << 16):
            sys.stdout.buffer.write(chunk)
        sys.stderr.write("x" * 100_000 + "last words")
        sys.exit(7)
    """
    ended, _ = run_python(any_sandbox, system, code, stdin=[data[:5], data[5:]], stdout=echoed.update)
    assert echoed.digest() == hashlib.sha256(data).digest()
    assert (ended.status, ended.stopped) == (7, None)
    assert ended.stderr.endswith(b"last words") and len(ended.stderr) < 10_000


def test_input_may_wait_for_output_and_need_never_end(any_sandbox, system):
    replies, heard = queue.SimpleQueue(), bytearray()

    def answer(chunk):
        heard.extend(chunk)
        if heard.endswith(b"?"):
            replies.put(b"exf\n")

    code = "print('hello', input('name?'))"
    ended, _ = run_python(any_sandbox, system, code, stdin=iter(replies.get, None), stdout=answer)
    replies.put(None)
    assert (ended.status, heard) == (0, b"name?hello exf\n")


def test_a_daemon_does_not_outlive_its_box(any_sandbox, system):
    ended, _ = run_python(any_sandbox, system, WITH_A_DAEMON, token := new_token(), stdin=iter(lambda: b"unread", None))
    assert ended.status == 0
    assert not left_behind(any_sandbox.name, token)


def test_the_time_ceiling_ends_everything(any_sandbox, system):
    ended, _ = run_python(any_sandbox, system, WITH_A_DAEMON + "time.sleep(600)", token := new_token(), seconds=0.4)
    assert ended.stopped == "time"
    assert not left_behind(any_sandbox.name, token)


def test_a_flood_ends_when_its_reader_has_had_enough(any_sandbox, system):
    received = bytearray()

    def take(chunk):
        received.extend(chunk)
        if len(received) > 1 << 20:
            raise OverflowError

    code = WITH_A_DAEMON + "while True: print('x' * 9999)"
    with pytest.raises(OverflowError):
        run_python(any_sandbox, system, code, token := new_token(), stdout=take)
    assert len(received) < 2 << 20
    assert not left_behind(any_sandbox.name, token)


def test_ctrl_c_ends_a_quiet_box(any_sandbox, system):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_python(any_sandbox, system, WITH_A_DAEMON + "time.sleep(600)", token := new_token(), stdout=interrupt)
    assert not left_behind(any_sandbox.name, token)


def test_an_error_in_the_input_is_raised_and_not_taken_for_its_end(any_sandbox, system):
    def broken():
        yield b"half"
        raise FileNotFoundError("the rest")

    with pytest.raises(FileNotFoundError, match="the rest"):
        run_python(any_sandbox, system, "import time; time.sleep(600)", token := new_token(), stdin=broken())
    assert not left_behind(any_sandbox.name, token)


def test_stop_ends_running_boxes_and_refuses_new_ones(any_sandbox, system):
    def stop(_):
        threading.Thread(target=any_sandbox.stop).start()

    with pytest.raises(CannotRun, match="interrupted"):
        run_python(any_sandbox, system, WITH_A_DAEMON + "time.sleep(600)", token := new_token(), stdout=stop)
    assert not left_behind(any_sandbox.name, token)
    with pytest.raises(CannotRun, match="interrupted"):
        run_python(any_sandbox, system, "")


def test_nothing_is_left_when_exf_is_killed(any_sandbox, system, tmp_path, monkeypatch):
    exf = """if True:
        import os, pathlib, sys
        from verifier.sandbox.base import System
        from verifier.sandbox.choose import choose_sandbox
        name, key, root, python, wheels, *arguments = sys.argv[1:]
        with choose_sandbox(name).open(System(key, pathlib.Path(root), python, None, pathlib.Path(wheels))) as box:
            argv = [*box.program_argv(python), "-u", "-c", *arguments]
            box.run(argv, iter(input, None), lambda chunk: os.write(1, chunk), 600)
    """
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    described = [any_sandbox.name, system.key, system.root, system.supervisor_python, system.dependencies]
    command = [sys.executable, "-c", exf, *described, WITH_A_DAEMON + "sys.stdin.read()", token := new_token()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.kill()
        assert eventually(lambda: not left_behind(any_sandbox.name, token))
