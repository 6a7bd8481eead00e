"""Run several of pytest's sessions one after another, each in a process of its own, as if they were one."""

import os
import sys
from typing import Callable, List

_NO_TESTS_COLLECTED = 5


def run_in_child(session: "Callable[[], int]") -> int:
    """Return the status of a session that runs in a fork. If the fork dies before its end, this process ends alike."""
    reading, writing = os.pipe()
    write, getpid = os.write, os.getpid  # tests patch these
    sys.stdout.flush()
    sys.stderr.flush()
    child = os.fork()
    if child == 0:
        os.close(reading)
        pid = getpid()
        status = session()
        if getpid() == pid:  # a test may have forked
            write(writing, bytes([status % 256]))
        sys.exit(status)

    _, ending = os.waitpid(child, 0)
    os.set_blocking(reading, False)
    try:
        reported = list(os.read(reading, 2))
    except BlockingIOError:
        reported = []
    os.close(reading)
    os.close(writing)
    if os.WIFSIGNALED(ending):
        os.kill(getpid(), os.WTERMSIG(ending))
        os._exit(128 + os.WTERMSIG(ending))  # Python ignores or handles a few signals
    status = os.WEXITSTATUS(ending)
    if reported != [status]:
        os._exit(status)
    return status


def combined_status(statuses: "List[int]") -> int:
    """Return the worst of some sessions' statuses. That no test was found counts only if none of them found any."""
    with_tests = [status for status in statuses if status != _NO_TESTS_COLLECTED]
    return max(with_tests, key=abs, default=_NO_TESTS_COLLECTED)
