"""Run sandboxed work on the available cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from verifier.sandbox.base import Sandbox

T = TypeVar("T")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(tasks: Sequence[Callable[[], T]], sandbox: Sandbox) -> list[T]:
    """Run the tasks in threads, and return their results in order. An interruption stops the whole sandbox."""
    # With no sandbox, or in one container, runs would share ports and files.
    workers = 1 if sandbox.name in ("none", "container") else available_cores()
    with ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(task) for task in tasks]
        try:
            return [future.result() for future in futures]
        except BaseException as error:
            pool.shutdown(wait=False, cancel_futures=True)
            if not isinstance(error, Exception):
                sandbox.stop()
            raise
