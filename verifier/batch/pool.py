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

_MOST_BY_DEFAULT = 4  # each job spreads its own runs over all cores
_MOST_THREADS = 1024
_POLL_SECONDS = 1.0


def local_jobs(asked: int | None, sandbox: str) -> int:
    """With no sandbox, jobs would share ports and files."""
    return 1 if sandbox == "none" else asked or min(available_cores(), _MOST_BY_DEFAULT)


def run_each(
    items: Iterable[Item],
    work: Callable[[Item, Callable[[], bool]], T],
    width: Callable[[], int],
    seconds: float | None = None,
) -> Generator[tuple[Item, T], None, None]:
    """Yields results as they come. `work` is given a function that says when to give up, and then raises `Stopped`.

    That is after `seconds`, or when the generator is closed. Nothing is begun until earlier results have been taken.
    """
    closed, began, waiting = threading.Event(), time.monotonic(), iter(items)
    running: dict[Future[T], Item] = {}

    def stop() -> bool:
        return closed.is_set() or (seconds is not None and time.monotonic() - began >= seconds)

    with ThreadPoolExecutor(_MOST_THREADS) as threads:
        try:
            while True:
                for item in itertools.islice(waiting, 0 if stop() else max(0, width() - len(running))):
                    running[threads.submit(work, item, stop)] = item
                if not running:
                    return
                done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
                for future in sorted(done, key=lambda each: each.exception() is not None):
                    item = running.pop(future)
                    if not isinstance(future.exception(), Stopped):
                        yield item, future.result()
        finally:
            closed.set()
