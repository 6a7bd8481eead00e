"""Give asyncio its ordinary behaviour back. Pyodide's own loop is always running, and cannot be waited for."""

import asyncio
import time
from importlib import import_module
from typing import Any

_sleep = import_module("pyodide.webloop")._orig_sleep
_LONGEST_WAIT_SECONDS = 3600


class _TimerLoop(asyncio.BaseEventLoop):
    """A loop with callbacks and timers only. The standard one needs a pair of sockets in order to start."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self

    def select(self, timeout: float | None) -> list[object]:
        _sleep(_LONGEST_WAIT_SECONDS if timeout is None else timeout)
        return []

    def _process_events(self, events: object) -> None:
        """Do nothing, since no descriptor is watched."""

    def _write_to_self(self) -> None:
        """Do nothing, since there is no other thread that could wake the loop."""


def install() -> None:
    """Undo what Pyodide did to `asyncio` and `time`, and make new loops timer loops."""
    time.sleep = _sleep
    asyncio.run = import_module("pyodide.webloop")._orig_run
    asyncio._set_running_loop(None)
    asyncio.set_event_loop_policy(None)
    policy_class: Any = asyncio.DefaultEventLoopPolicy
    policy_class._loop_factory = _TimerLoop
