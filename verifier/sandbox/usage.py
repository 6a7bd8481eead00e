"""What a tree of processes uses, as /proc tells it. An ordinary user has no cgroup to ask."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.keeper import all_parents

_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+)", re.MULTILINE)
_OWN_SHARE = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)
_THREADS = re.compile(rb"^Threads:\s+(\d+)", re.MULTILINE)


def exceeded_ceiling(first: int, ceilings: Ceilings) -> str | None:
    """Return the ceiling on processes or memory that `first` and its descendants together have passed, if any."""
    statuses = {pid: _read(f"/proc/{pid}/status") for pid in _family(first)}
    if sum(_total(_THREADS, status) for status in statuses.values()) > ceilings.processes:
        return "processes"
    max_kib = ceilings.memory_mb * 1024
    if sum(_total(_RESIDENT, status) for status in statuses.values()) <= max_kib:
        return None
    # That sum counts the pages that forks share once for each of them. The exact figure is slow, so it comes second.
    first_reading = {pid: _own_share(pid) for pid in statuses}
    if sum(first_reading.values()) <= max_kib:
        return None
    # A process that ends hands its share to the others, so one reading can count a page many times.
    confirmed = sum(min(kib, _own_share(pid)) for pid, kib in first_reading.items())
    return "memory" if confirmed > max_kib else None


def _own_share(pid: int) -> int:
    """Return a process's share of memory in KiB: 0 once it has ended, and all that is resident if it hides that."""
    share = _total(_OWN_SHARE, _read(f"/proc/{pid}/smaps_rollup"))
    return share or _total(_RESIDENT, _read(f"/proc/{pid}/status"))


def _family(first: int) -> Iterator[int]:
    """Yield a process and all its descendants."""
    kernel_lists_children = os.path.exists("/proc/thread-self/children")
    parents = {} if kernel_lists_children else all_parents()
    waiting = [first]
    while waiting:
        pid = waiting.pop()
        yield pid
        if kernel_lists_children:
            waiting += _children(pid)
        else:
            waiting += [child for child, parent in parents.items() if parent == pid]


def _children(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            children += map(int, _read(f"/proc/{pid}/task/{thread}/children").split())
    return children


def _total(pattern: re.Pattern[bytes], text: bytes) -> int:
    return sum(map(int, pattern.findall(text)))


def _read(path: str) -> bytes:
    """Return a file of /proc, or nothing if its process has just ended."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
