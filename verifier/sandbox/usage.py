"""What a tree of processes uses, as /proc tells it. An ordinary user has no cgroup to ask."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from verifier.sandbox.ceilings import Ceilings

_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+)", re.MULTILINE)
_OWN_SHARE = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)
_THREADS = re.compile(rb"^Threads:\s+(\d+)", re.MULTILINE)


def exceeded_ceiling(first: int, ceilings: Ceilings) -> str | None:
    """The ceiling on processes or memory that `first` and its descendants together have passed, if any."""
    statuses = {pid: _read(f"/proc/{pid}/status") for pid in _family(first)}
    if sum(_total(_THREADS, status) for status in statuses.values()) > ceilings.processes:
        return "processes"
    most_kib = ceilings.memory_mb * 1024
    resident = {pid: _total(_RESIDENT, status) for pid, status in statuses.items()}
    if sum(resident.values()) <= most_kib:
        return None
    # That sum counts the pages that forks share once for each of them. The exact figure is slow, so it comes second.
    exact = sum(_total(_OWN_SHARE, _read(f"/proc/{pid}/smaps_rollup")) or kib for pid, kib in resident.items())
    return "memory" if exact > most_kib else None


def _family(first: int) -> Iterator[int]:
    parents = None if os.path.exists("/proc/thread-self/children") else _all_parents()
    waiting = [first]
    while waiting:
        yield (pid := waiting.pop())
        waiting += _children(pid) if parents is None else [child for child in parents if parents[child] == pid]


def _children(pid: int) -> list[int]:
    with suppress(OSError):
        threads = os.listdir(f"/proc/{pid}/task")
        return [int(child) for thread in threads for child in _read(f"/proc/{pid}/task/{thread}/children").split()]
    return []


def _all_parents() -> dict[int, int]:
    """For kernels built without the lists of children."""
    lines = {int(name): _read(f"/proc/{name}/stat") for name in os.listdir("/proc") if name.isdecimal()}
    return {pid: int(line.rpartition(b")")[2].split()[1]) for pid, line in lines.items() if line}


def _total(pattern: re.Pattern[bytes], text: bytes) -> int:
    return sum(map(int, pattern.findall(text)))


def _read(path: str) -> bytes:
    """Nothing, if the process has just ended."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
