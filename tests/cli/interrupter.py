"""Run exf, and signal it at the Nth point that no earlier run has reached.

Usage: interrupter.py SIGNAL N FILE_OF_POINTS ARGUMENT...

A point is a line of progress, the start of a program, or the naming of a file. This process adopts whatever exf leaves
running and waits for it, so it ends only when all of that has ended.
"""

import ctypes
import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_DULL = re.compile(r"site-packages|__pycache__|\.staging/|\.exf-")  # named differently each time, or by the thousand


def point_of(event, arguments):
    if event == "exf.note":
        return "say " + arguments[0].split()[0]
    if event == "subprocess.Popen":
        return "start " + Path(os.fsdecode(arguments[0])).name
    if event in ("os.link", "os.rename") and not _DULL.search(target := os.fsdecode(arguments[1])):
        return f"{event} " + re.sub(r"[0-9a-f]{8,}", "*", "/".join(Path(target).parts[-2:]))
    return None


def run_exf(ending, stride, points):
    from verifier.cli import main, terminal

    passed, note, exf = points.read_text().splitlines(), terminal.note, os.getpid()
    goal = len(passed) + stride

    def hook(event, arguments):
        if os.getpid() != exf or not (point := point_of(event, arguments)) or point in passed:
            return
        passed.append(point)
        if len(passed) == goal:
            points.write_text("\n".join(passed))
            (os.killpg if ending == signal.SIGINT else os.kill)(exf, ending)  # a terminal signals the whole group

    def announced(text):
        note(text)
        sys.audit("exf.note", text)

    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # which a shell's background job starts without
    terminal.note = announced
    sys.addaudithook(hook)
    main.main()


def wait_for_all(exf):
    codes = {}
    with suppress(ChildProcessError):
        while True:
            pid, status = os.wait()
            codes[pid] = os.waitstatus_to_exitcode(status)
    return codes[exf] if codes[exf] >= 0 else 128 - codes[exf]


if __name__ == "__main__":
    ending, stride, points = signal.Signals[sys.argv.pop(1)], int(sys.argv.pop(1)), Path(sys.argv.pop(1))
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if child := os.fork():
        sys.exit(wait_for_all(child))
    run_exf(ending, stride, points)
