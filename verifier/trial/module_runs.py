"""Run the neighbouring tests of one module on one side, so that a test which ends its run hides no other."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.model.test_ids import file_of, selectors_of
from exhibit_format.rules.flip1.results import unfinished_session
from verifier.trial.harness import Harness, Run

_MAX_FREE_HANGS = 3  # in one round


class Budget:
    """The time that one round has left. Its first few hangs are free, so that the tests behind them still run."""

    def __init__(self, seconds: int) -> None:
        self._deadline = time.monotonic() + seconds
        self._free_hangs = _MAX_FREE_HANGS
        self._lock = threading.Lock()

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def refund_hang(self, seconds: int) -> None:
        with self._lock:
            if self._free_hangs:
                self._free_hangs -= 1
                self._deadline += seconds


@dataclass(frozen=True)
class ModuleRuns:
    """The runs of one module in one round, which have no test in common. `waiting` selects what had no time to run."""

    module: str
    runs: Sequence[Run]
    waiting: Sequence[str] = ()


def run_module(
    harness: Harness, side: str, selectors: Sequence[str], seed: int, budget: Budget, made: Sequence[Run] = ()
) -> ModuleRuns:
    """Run what `selectors` select in one module, and start again behind each test that ends a run.

    `made` are the first of those runs, if they were already made.
    """
    module = file_of(selectors[0])
    runs = list(made)
    waiting = _waiting(runs, selectors) if runs else list(selectors)
    while waiting:
        seconds = budget.seconds_left()
        if seconds <= 0:
            break
        run = harness.run(side, waiting, seed, exact=bool(runs), budget_seconds=seconds)
        runs.append(run)
        if run.record.ending == "timeout":
            budget.refund_hang(harness.time_factor * harness.settings.timeout_seconds)
        if not run.record.tests:  # another run would get no further
            return ModuleRuns(module, runs, waiting if run.ceiling else ())
        still_waiting = _waiting(runs, selectors)
        if still_waiting == waiting:
            break
        waiting = still_waiting
    return ModuleRuns(module, runs, waiting)


def _waiting(runs: Sequence[Run], selectors: Sequence[str]) -> list[str]:
    """Return the selected tests that the runs did not get to."""
    last = runs[-1].record
    if not last.tests and runs[-1].ceiling and len(runs) == 1:
        return list(selectors)
    collected = list(runs[0].collected)
    if not unfinished_session(last) and not last.tests:
        return []
    if not unfinished_session(last) and last.tests[-1].id in collected:
        # A session can be told to end early. The tests that it passed over before that were deselected.
        collected = collected[collected.index(last.tests[-1].id) + 1 :]
    begun = {test.id for run in runs for test in run.record.tests}
    wanted = set(selectors)
    return [test for test in collected if test not in begun and not wanted.isdisjoint(selectors_of(test))]
