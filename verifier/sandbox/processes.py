"""Run a function or a program in a child, and leave no process behind.

A warden stands between. It adopts every orphan, and ends them all when the work is done or when its lifeline, a pipe
from us, closes. The kernel closes that pipe even if we are killed.
"""

import ctypes
import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

from exhibit_format.errors import CannotRun, ExhibitError, Rejected, Untrusted, UsageError
from verifier.sandbox.keeper import end_descendants
from verifier.support.errors import Bug, NotProven, explain_os_error
from verifier.support.scratch import scratch_folder

T = TypeVar("T")

TIME_LIMIT = "time-limit"

_SECRETS = ("EXF_KEY", "EXF_KEY_PASSPHRASE", "SSH_AUTH_SOCK")
_START = "import sys; sys.path[:] = sys.argv[2:]; from verifier.sandbox.processes import ward; ward(sys.argv[1])"
_ERRORS = {each.status: each for each in (CannotRun, Rejected, Untrusted, UsageError, NotProven, Bug)}
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_POLL_SECONDS = 0.2
_OUTPUT_BYTES = 1 << 20


class Stopped(Exception):
    """The caller no longer wanted the result."""


@dataclass(frozen=True)
class Ended(Generic[T]):
    """Either `value` or `error`. `output` is the end of what the processes printed."""

    value: T | None
    error: ExhibitError | None
    output: bytes = b""


def never() -> bool:
    return False


def call_limited(
    call: Callable[[], T], seconds: float | None, *, cwd: Path | None = None, stop: Callable[[], bool] = never
) -> Ended[T]:
    """`call` and its result have to pickle. The child sees no variable that leads to a signing key.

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
            ) as warden:  # leaving the block closes the lifeline, then waits
                try:
                    in_time = _wait(warden, seconds, stop)
                finally:
                    (folder / "awaited").touch()
            output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
            printed = output.read()
        if (folder / "result").exists():
            value, error = pickle.loads((folder / "result").read_bytes())
            return Ended(value, error, printed)
    if not in_time:
        return Ended(None, CannotRun(TIME_LIMIT, f"it did not finish in {seconds:g} seconds"), printed)
    return Ended(None, CannotRun("process-died", "its process died", "it may have run out of memory"), printed)


def as_exhibit_error(error: Exception) -> ExhibitError:
    """One of the plain classes, which any process can unpickle."""
    if isinstance(error, ExhibitError):
        return _ERRORS[error.status](error.reason, error.message, error.hint, error.details)
    if explained := explain_os_error(error):
        return explained
    return Bug("internal-error", f"{type(error).__name__}: {error}", "please report it, with the log")


def ward(folder: str) -> NoReturn:
    """The warden's whole life."""
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    working, held_by_worker = os.pipe()
    if not os.fork():
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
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


def _is_abandoned(folder: Path) -> bool:
    """A caller that is alive says so before it closes the lifeline."""
    return bool(select.select([0], [], [], 0)[0]) and not (folder / "awaited").exists()


def _work(folder: Path) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        try:
            result = pickle.dumps((pickle.loads((folder / "call").read_bytes())(), None))
        except Exception as caught:
            if isinstance(error := as_exhibit_error(caught), Bug):
                traceback.print_exception(caught)
            result = pickle.dumps((None, error))
        sys.stdout.flush()
        (folder / "result.part").write_bytes(result)
        (folder / "result.part").rename(folder / "result")
    finally:
        os._exit(0)


def _variables(temporary: Path) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in _SECRETS}
    if home := variables.get("EXF_HOME"):
        variables["EXF_HOME"] = str(Path(os.path.expanduser(home)).absolute())  # the child may start in another folder
    return variables | {"TMPDIR": str(temporary)}


def _wait(warden: subprocess.Popen[bytes], seconds: float | None, stop: Callable[[], bool]) -> bool:
    began = time.monotonic()
    while seconds is None or time.monotonic() - began < seconds:
        try:
            warden.wait(_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            if stop():
                raise Stopped from None
        else:
            return True
    return False
