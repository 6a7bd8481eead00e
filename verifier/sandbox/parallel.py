"""Run sandboxed work on the available cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from verifier.sandbox.base import Sandbox

T = TypeVar("T")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(tasks: Sequence[Callable[[], T]], sandbox: Sandbox) -> list[T]:
    """Run the tasks in threads, and return their results in order. An interruption stops the whole sandbox."""
    with ThreadPoolExecutor(_runs_at_once(sandbox)) as pool:
        futures = [pool.submit(task) for task in tasks]
        try:
            with _stopping_if_interrupted(sandbox):
                return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class SpareCores:
    """Starts work whose result will probably be needed, while the calling thread does other work."""

    def __init__(self, pool: ThreadPoolExecutor | None) -> None:
        self._pool = pool

    def start(self, task: Callable[[], T]) -> Callable[[], T]:
        """Queue the task, and return a function to call once for its result. Only that call raises the task's error.

        If no core has taken the task up by then, it runs in the calling thread.
        """
        if self._pool is None:
            return task
        future = self._pool.submit(task)

        def result() -> T:
            return task() if future.cancel() else future.result()

        return result


@contextmanager
def spare_cores(sandbox: Sandbox) -> Iterator[SpareCores]:
    """Give the cores beyond the caller's own. At the end, tasks that have begun are waited for, and the rest dropped.

    An interruption stops the whole sandbox.
    """
    workers = _runs_at_once(sandbox) - 1
    if not workers:
        yield SpareCores(None)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        with _stopping_if_interrupted(sandbox):
            yield SpareCores(pool)
    finally:
        with _stopping_if_interrupted(sandbox):
            pool.shutdown(cancel_futures=True)


@contextmanager
def _stopping_if_interrupted(sandbox: Sandbox) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not isinstance(error, Exception):
            sandbox.stop()
        raise


def _runs_at_once(sandbox: Sandbox) -> int:
    # With no sandbox, or in one container, runs would share ports and files.
    return 1 if sandbox.name in ("none", "container") else available_cores()
