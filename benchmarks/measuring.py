"""Run commands and say what they cost."""

import os
import re
import select
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_POLL_SECONDS = 0.01
_HIGH_WATER = re.compile(r"VmHWM:\s+(\d+) kB")


class Cost(NamedTuple):
    """`cpu` includes every descendant. `peak_mb` is the command's own process, without the tests that it starts."""

    wall: float
    cpu: float
    peak_mb: float


@dataclass(frozen=True)
class Command:
    argv: Sequence[object]
    cwd: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    status: int = 0
    other_status: int | None = None  # with which the work is done too

    def run(self) -> Cost:
        """A command that ends otherwise than expected has not done the work, so it ends the benchmark."""
        argv = list(map(str, self.argv))
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST", "EXF_"))}
        with tempfile.TemporaryFile() as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            start = time.perf_counter()
            with subprocess.Popen(argv, cwd=self.cwd, env=env | dict(self.env), **streams) as process:
                peak_mb = _watch_memory(process.pid)
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
            wall = time.perf_counter() - start
            if process.returncode not in (self.status, self.other_status):
                output.seek(0)
                last_words = output.read()[-2000:].decode(errors="replace")
                raise SystemExit(f"{' '.join(argv)} ended with the status {process.returncode}:\n{last_words}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak_mb)


def in_turn(*commands: Command) -> Cost:
    return total([command.run() for command in commands])


def total(costs: Sequence[Cost]) -> Cost:
    walls, cpus, peaks = zip(*costs, strict=True)
    return Cost(sum(walls), sum(cpus), max(peaks))


def compare(rivals: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Median times and the highest peak. The rivals take turns, so that a slow spell of the machine hits them all."""
    costs: dict[str, list[Cost]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            costs[name].append(rival())
    return {name: _typical(each) for name, each in costs.items()}


def _typical(costs: Sequence[Cost]) -> Cost:
    walls, cpus, peaks = zip(*costs, strict=True)
    return Cost(statistics.median(walls), statistics.median(cpus), max(peaks))


def _watch_memory(pid: int) -> float:
    """Until the process ends. `ru_maxrss` will not do: it counts children, and the parent that it was forked from."""
    handle, peak_kib = os.pidfd_open(pid), 0
    try:
        while not select.select([handle], [], [], _POLL_SECONDS)[0]:
            with suppress(OSError):
                if found := _HIGH_WATER.search(Path(f"/proc/{pid}/status").read_text()):
                    peak_kib = int(found[1])
    finally:
        os.close(handle)
    return peak_kib * 1024 / 1e6
