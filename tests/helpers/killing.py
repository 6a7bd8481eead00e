"""Kill a copy of this process at one of its writes, which is far cheaper than starting exf for each."""

import itertools
import os
import signal
import sys
import traceback

import pytest

forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def killed_at(point, action, is_write):
    """Return whether `action`, in a process of its own, got as far as that write. `is_write` is given audit events."""
    writes = itertools.count()

    def hook(event, arguments):
        if is_write(event, arguments) and next(writes) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            sys.addaudithook(hook)
            action()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)
