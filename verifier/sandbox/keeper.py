"""Stands in for process 1 where there is no sandbox: `keeper.py PROGRAM ARGUMENT...`.

It adopts every orphan, so that it can end them all when the program exits, on SIGTERM, or when its own parent dies.
It runs as a script without site packages, so it imports only the standard library.
"""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_AWAITED = {signal.SIGCHLD, signal.SIGTERM}


def main(argv: list[str]) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    adopt_orphans()
    signal_when_parent_dies(signal.SIGTERM)
    with open("/proc/self/environ", "rb") as file:  # as given, without the locale that Python adds
        variables = dict(item.split(b"=", 1) for item in file.read().split(b"\0") if item)
    try:
        first = os.posix_spawnp(
            argv[0], argv, variables, setsid=True, setsigmask=(), setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
        )
    except OSError as error:
        sys.stderr.write(f"{argv[0]}: {error.strerror}\n")
        return 127
    try:
        return _wait_for(first)
    finally:
        end_descendants()


def _wait_for(first: int) -> int:
    """Reap children until `first` ends or SIGTERM arrives, and return the status to exit with."""
    while signal.sigwait(_AWAITED) == signal.SIGCHLD:
        while True:
            pid, wait_status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                break
            if pid == first:
                status = os.waitstatus_to_exitcode(wait_status)
                return status if status >= 0 else 128 - status
    return 128 + signal.SIGKILL


def adopt_orphans() -> None:
    """Make this process the parent of every descendant whose own parent dies."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_when_parent_dies(number: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number, 0, 0, 0)


def end_descendants() -> None:
    """Kill and reap all our descendants. After `adopt_orphans`, the children of each one that dies become ours."""
    while True:
        children = [pid for pid, parent in all_parents().items() if parent == os.getpid()]
        if not children:
            return
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        for pid in children:
            os.waitpid(pid, 0)


def all_parents() -> dict[int, int]:
    """Return the parent of each process in /proc."""
    parents = {}
    for name in filter(str.isdecimal, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                fields_after_name = file.read().rpartition(b")")[2].split()
        except OSError:
            continue
        if fields_after_name:  # there are none if the process has just ended
            parents[int(name)] = int(fields_after_name[1])
    return parents


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
