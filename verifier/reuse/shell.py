"""A shell in one state of an exhibit, inside the same sandbox as a replay."""

import dataclasses
import fcntl
import os
import select
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from exhibit_format.errors import UsageError
from exhibit_format.model.mission import MissionClaim
from exhibit_format.reader import Opened
from verifier.ecosystems.registry import runner_for
from verifier.sandbox.base import PATH, Sandbox
from verifier.sandbox.context import Context
from verifier.sandbox.guest import frames
from verifier.sandbox.guest.workspace import write_all
from verifier.sandbox.job import Job, Terminal, run_job
from verifier.verify.options import ReplayOptions
from verifier.verify.replay_environment import ReplayEnvironment

_USUAL_TOOLS = ("git", "less", "vi")
_STDIN = 0
_STDOUT = 1
_END_OF_INPUT = b"\x04"
_POLL_SECONDS = 0.25  # how soon a change of the window's size is noticed
_MAX_SHELL_SECONDS = 7 * 86_400


def prepare_shell(opened: Opened, side: str, command: Sequence[str], options: ReplayOptions, context: Context) -> Job:
    """Install the environment, and return the job that runs `command`, or else a shell, in one side."""
    case = opened.contents.case
    if side not in case.sides.trees:
        raise UsageError("bad-option", f"this exhibit has no {side} state", f"it has: {', '.join(case.sides.trees)}")
    environment = ReplayEnvironment(opened, options, context)
    if environment.remark:
        context.progress.note(environment.remark)
    job = environment.harness().shell_job(side, claimed_tests(opened), command)
    # A runtime has no pager, and programs such as psql print nothing if they cannot start theirs.
    variables = {"TERM": os.environ.get("TERM", "dumb"), "PS1": f"exf {side}$ ", "PAGER": "cat"}
    return dataclasses.replace(
        job.with_variables(variables),
        seconds=_MAX_SHELL_SECONDS,
        streams=Terminal(_keystrokes(), lambda data: write_all(_STDOUT, data)),
    )


def test_command(opened: Opened) -> str:
    """Return what to type in the shell to run the claim's tests."""
    settings = opened.predicate.run
    return runner_for(settings).shell_command(settings, claimed_tests(opened)[:3])


def lacking_tools(job: Job) -> list[str]:
    """Return the tools for reading and editing that someone may expect in a shell, and that the job does not have."""
    folders = [job.system.root / folder.lstrip("/") for folder in PATH.split(":")]
    return [tool for tool in _USUAL_TOOLS if not any(os.path.lexists(folder / tool) for folder in folders)]


def run_shell(job: Job, sandbox: Sandbox) -> int:
    """Run the job on this terminal, and return its exit status as a shell would report it."""
    sys.stdout.flush()
    with _raw_terminal():
        status = run_job(sandbox, job).status
    return status if status >= 0 else 128 - status


def claimed_tests(opened: Opened) -> Sequence[str]:
    """Return the tests of a flip, or the selectors of a mission's checks."""
    claim = opened.predicate.claim
    return claim.selectors if isinstance(claim, MissionClaim) else claim.tests


def _keystrokes() -> Iterator[bytes]:
    """Yield a frame for all that is typed and for each change of the window's size, until the input ends."""
    known_size = b""
    at_line_start = True
    while True:
        if os.isatty(_STDIN):
            size = fcntl.ioctl(_STDIN, termios.TIOCGWINSZ, bytes(8))
            if size != known_size:
                known_size = size
                yield frames.frame(frames.WINDOW, size)
        readable, _, _ = select.select([_STDIN], [], [], _POLL_SECONDS)
        if not readable:
            continue
        data = os.read(_STDIN, 1024)
        if not data:
            # A terminal takes Ctrl-D for the end of input only at the start of a line.
            yield frames.frame(frames.INPUT, _END_OF_INPUT if at_line_start else b"\n" + _END_OF_INPUT)
            return
        at_line_start = data.endswith(b"\n")
        yield frames.frame(frames.INPUT, data)


@contextmanager
def _raw_terminal() -> Iterator[None]:
    """Pass every key on to the job, including Ctrl-C, for the length of the block."""
    if not os.isatty(_STDIN):
        yield
        return
    before = termios.tcgetattr(_STDIN)
    tty.setraw(_STDIN, termios.TCSADRAIN)
    try:
        yield
    finally:
        termios.tcsetattr(_STDIN, termios.TCSADRAIN, before)
