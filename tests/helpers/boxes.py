"""Run a few lines of Python in a box, and look for what it left behind."""

import os
import secrets
import textwrap
import time
from contextlib import suppress
from pathlib import Path


def run_python(sandbox, system, code, *arguments, stdin=(), stdout=None, seconds=120):
    """Returns how it ended, and its output unless `stdout` took that."""
    output = bytearray()
    with sandbox.open(system) as box:
        argv = [
            *box.program_argv(system.supervisor_python),
            "-I",
            "-S",
            "-u",
            "-c",
            textwrap.dedent(code),
            *map(str, arguments),
        ]
        return box.run(argv, stdin, stdout or output.extend, seconds), output.decode()


def output_of(sandbox, system, code, *arguments):
    ended, output = run_python(sandbox, system, code, *arguments)
    assert (ended.status, ended.stopped) == (0, None), ended
    return output.strip()


def new_token():
    """An argument by which a box's processes can be told from all others."""
    return f"token-{secrets.token_hex(8)}"


def processes_with(token):
    found = []
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            if token.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                found.append(int(pid))
    return found


def left_behind(sandbox_name, token):
    found = processes_with(token)
    if sandbox_name == "docker":
        from verifier.sandbox.engine import connect

        with connect() as api:
            found += [each["Id"] for each in api.containers(all=True) if token in each["Command"]]
    return found


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False
