"""Doing several things at once, each of which waits for a child process or a cluster's worker."""

import itertools
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from verifier.sandbox.parallel import available_cores
from verifier.sandbox.processes import Stopped

Item = TypeVar("Item")
T = TypeVar("T")

_MAX_DEFAULT_JOBS = 4  # each job spreads its own runs over all cores
_MAX_THREADS = 1024
_POLL_SECONDS = 1.0


def local_jobs(asked: int | None, sandbox: str) -> int:
    """Return how many jobs to run at once on this machine."""
    if sandbox == "none":  # jobs would share ports and files
        return 1
    return asked or min(available_cores(), _MAX_DEFAULT_JOBS)


def run_each(
    items: Iterable[Item],
    work: Callable[[Item, Callable[[], bool]], T],
    width: Callable[[], int],
    seconds: float | None = None,
) -> Generator[tuple[Item, T], None, None]:
    """Call `work` on each item, `width()` at a time, and yield the results as they come.

    `work` is given a function that returns True after `seconds`, or once the generator is closed. It should then raise
    `Stopped`. No new item is begun until the earlier results have been taken.
    """
    closed = threading.Event()
    began = time.monotonic()
    waiting = iter(items)
    running: dict[Future[T], Item] = {}

    def stop() -> bool:
        return closed.is_set() or (seconds is not None and time.monotonic() - began >= seconds)

    with ThreadPoolExecutor(_MAX_THREADS) as threads:
        try:
            while True:
                free = 0 if stop() else max(0, width() - len(running))
                for item in itertools.islice(waiting, free):
                    running[threads.submit(work, item, stop)] = item
                if not running:
                    return
                done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
                # Results come before errors, so that an error loses no finished work.
                for future in sorted(done, key=lambda each: each.exception() is not None):
                    item = running.pop(future)
                    if not isinstance(future.exception(), Stopped):
                        yield item, future.result()
        finally:
            closed.set()
