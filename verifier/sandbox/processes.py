"""Run a function or a program in a child, and leave no process behind.

A watchdog process is the worker's parent. It adopts every orphan, and ends them all when the work is done or when its
standard input, a pipe from us, closes. The kernel closes that pipe even if we are killed.
Only Linux lets a process adopt orphans. Elsewhere, jobs run only under Docker, and the watchdog is a thread.
"""

import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

from exhibit_format.errors import CannotRun, ExhibitError, Rejected, Untrusted, UsageError
from verifier.support.errors import Bug, NotProven, explain_os_error, is_nearly_full, no_space
from verifier.support.scratch import scratch_folder

T = TypeVar("T")

TIME_LIMIT = "time-limit"

_SECRETS = ("EXF_KEY", "EXF_KEY_PASSPHRASE", "SSH_AUTH_SOCK")
_START = "import sys; sys.path[:] = sys.argv[2:]; from verifier.sandbox.processes import watch; watch(sys.argv[1])"
_ERRORS = {each.status: each for each in (CannotRun, Rejected, Untrusted, UsageError, NotProven, Bug)}
_POLL_SECONDS = 0.2
_MAX_OUTPUT_BYTES = 1 << 20


class Stopped(Exception):
    """The caller no longer wanted the result."""


@dataclass(frozen=True)
class Ended(Generic[T]):
    """How a call ended: with either `value` or `error`. `output` is the end of what the processes printed."""

    value: T | None
    error: ExhibitError | None
    output: bytes = b""


def never() -> bool:
    return False


def call_limited(
    call: Callable[[], T], seconds: float | None, *, cwd: Path | None = None, stop: Callable[[], bool] = never
) -> Ended[T]:
    """Run `call` in a child process for at most `seconds`, and return how it ended.

    `call` and its result have to pickle. The child sees no variable that leads to a signing key.
    The error's reason is `time-limit` if time ran out. Raises `Stopped` once `stop` returns true.
    """
    with scratch_folder() as folder:
        (folder / "tmp").mkdir()
        (folder / "call").write_bytes(pickle.dumps(call))
        with (folder / "output").open("a+b") as output:
            with subprocess.Popen(
                [sys.executable, "-P", "-c", _START, folder, *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=_variables(folder / "tmp"),
                start_new_session=True,
            ) as watchdog:  # leaving the block closes its input, then waits
                try:
                    in_time = _wait(watchdog, seconds, stop)
                finally:
                    (folder / "awaited").touch()
            output.seek(max(0, output.seek(0, os.SEEK_END) - _MAX_OUTPUT_BYTES))
            printed = output.read()
        if (folder / "result").exists():
            value, error = pickle.loads((folder / "result").read_bytes())
            return Ended(value, error, printed)
        if in_time and is_nearly_full(folder):  # it could not even store its error
            return Ended(None, no_space(None), printed)
    if not in_time:
        return Ended(None, CannotRun(TIME_LIMIT, f"it did not finish in {seconds:g} seconds"), printed)
    return Ended(None, CannotRun("process-died", "its process died", "it may have run out of memory"), printed)


def as_exhibit_error(error: Exception) -> ExhibitError:
    """Return the error as one of the plain classes, which any process can unpickle."""
    if isinstance(error, ExhibitError):
        return _ERRORS[error.status](error.reason, error.message, error.hint, error.details)
    explained = explain_os_error(error)
    if explained:
        return explained
    return Bug("internal-error", f"{type(error).__name__}: {error}", "please report it, with the log")


def watch(folder: str) -> NoReturn:
    """Run the call that is stored in `folder` in a worker, then end all its processes. This is the watchdog."""
    if sys.platform != "linux":
        _work_beside_a_watching_thread(Path(folder))
    from verifier.sandbox.keeper import adopt_orphans, end_descendants, signal_when_parent_dies

    adopt_orphans()
    working, held_by_worker = os.pipe()
    if os.fork() == 0:
        signal_when_parent_dies(signal.SIGKILL)
        _close_input()
        _work(Path(folder))
    os.close(held_by_worker)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        select.select([0, working], [], [])
    finally:
        end_descendants()
        if _is_abandoned(Path(folder)):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _work_beside_a_watching_thread(folder: Path) -> NoReturn:
    """Make the call in this process, which ends with its descendants as soon as its standard input closes."""
    import psutil

    from_caller = os.dup(0)
    _close_input()

    def end_when_input_closes() -> None:
        try:
            os.read(from_caller, 1)
            for descendant in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    descendant.kill()
        finally:
            os._exit(0)

    threading.Thread(target=end_when_input_closes, daemon=True).start()
    _work(folder)


def _close_input() -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _is_abandoned(folder: Path) -> bool:
    """Return whether the caller has died. One that is alive writes `awaited` before it closes our input."""
    input_closed, _, _ = select.select([0], [], [], 0)
    return bool(input_closed) and not (folder / "awaited").exists()


def _work(folder: Path) -> NoReturn:
    """Make the call, and store its value or its error."""
    try:
        try:
            call = pickle.loads((folder / "call").read_bytes())
            result = pickle.dumps((call(), None))
        except Exception as caught:
            error = as_exhibit_error(caught)
            if isinstance(error, Bug):
                traceback.print_exception(caught)
            result = pickle.dumps((None, error))
        sys.stdout.flush()
        (folder / "result.part").write_bytes(result)
        (folder / "result.part").rename(folder / "result")
    finally:
        os._exit(0)


def _variables(temporary: Path) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in _SECRETS}
    home = variables.get("EXF_HOME")
    if home:
        variables["EXF_HOME"] = str(Path(os.path.expanduser(home)).absolute())  # the child may start in another folder
    return variables | {"TMPDIR": str(temporary)}


def _wait(watchdog: subprocess.Popen[bytes], seconds: float | None, stop: Callable[[], bool]) -> bool:
    """Wait for the watchdog, and return whether it ended in time."""
    began = time.monotonic()
    while seconds is None or time.monotonic() - began < seconds:
        try:
            watchdog.wait(_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            if stop():
                raise Stopped from None
        else:
            return True
    return False
