"""Process 1 of a sandbox. It writes the job's files, runs the job, ends all its processes, and only then reports.

The job never holds the channel to the host, so it cannot forge what is reported here about its files and its exit.
The supervisor runs on a CPython of the system's choosing, and knows nothing of the language that the job uses.
"""

import ctypes
import fcntl
import json
import os
import select
import signal
import sys
import termios
import time
from collections.abc import Iterator

from . import frames, gauges
from .workspace import Workspace, snapshot, write_all

TYPE_CHECKING = False  # importing `typing` would slow every run
if TYPE_CHECKING:
    from typing import Any

    from .services import Services

_FROM_HOST = 0
_TO_HOST = 1
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_FOR_A_TRACEBACK = 1
_NOT_STARTED = 127


def main() -> None:
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # closes /proc/1/fd and /proc/1/mem to the job, which has our user id
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.umask(0o022)

    host = _Host()
    _, encoded_plan = host.take()
    plan = json.loads(encoded_plan)
    workspace = _receive_files(host, plan["work"])
    if plan["setup"]:
        _run_setup(plan["setup"])

    ending = _run_with_services(plan, host) if plan.get("services") else _RunningJob(plan, host).run()

    _send(workspace.touched(plan["hash_format"]))  # first, since a snapshot changes the modes of files
    for label, folder in plan["new_files"].items():
        _send(workspace.created(folder, label.encode()))
    for label, folder in plan["snapshots"].items():
        if os.path.lexists(folder):
            _send(snapshot(folder, label.encode()))
    write_all(_TO_HOST, frames.frame(frames.EXIT, json.dumps(ending).encode()))


def _receive_files(host: "_Host", work: str) -> Workspace:
    """Write the files that the host sends, up to the START frame."""
    workspace = Workspace(work)
    for kind, payload in iter(host.take, (frames.START, b"")):
        if kind == frames.FILE:
            workspace.begin(payload[:1], payload[1:])
        else:
            workspace.write(payload)
    workspace.finish()
    return workspace


def _run_setup(setup: "dict[str, Any]") -> None:
    """Run an ecosystem's step before the command, as described by `Setup` in job.py."""
    namespace: dict[str, Any] = {"__name__": "setup"}
    exec(compile(setup["source"], "setup", "exec"), namespace)
    namespace["create"](setup["plan"])


def _run_with_services(plan: "dict[str, Any]", host: "_Host") -> "dict[str, Any]":
    """Start the services, run the command if they all get ready, and return the payload of the EXIT frame."""
    from .services import Services

    services = Services(plan["services"])
    services.start()
    if services.failure:
        while _kill_children():
            os.wait()
        return {"status": _NOT_STARTED, "timed_out": False, "service_failure": services.failure}
    watched = None if plan["terminal"] else services  # whoever types in a shell may stop a server on purpose
    ending = _RunningJob(plan, host, watched).run()
    return {**ending, "service_failure": services.failure}


class _Host:
    """The frames that arrive from the host."""

    def __init__(self) -> None:
        self._decoder = frames.Decoder()
        self.waiting: list[tuple[bytes, bytes]] = []  # last one first

    def read(self) -> None:
        data = os.read(_FROM_HOST, 1 << 20)
        if not data:
            raise SystemExit("the host has gone")
        self.waiting[:0] = reversed(self._decoder.feed(data))

    def take(self) -> "tuple[bytes, bytes]":
        """Return the next frame's kind and payload, waiting for it if need be."""
        while not self.waiting:
            self.read()
        return self.waiting.pop()


class _RunningJob:
    """Starts the job's command, and passes its output and events to the host."""

    def __init__(self, plan: "dict[str, Any]", host: _Host, services: "Services | None" = None) -> None:
        self._plan = plan
        self._services = services
        self._host = host
        self._status: int | None = None

        self._wakeup, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if sys.version_info >= (3, 7):
            signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        else:
            signal.set_wakeup_fd(alarm)

        # We keep the job's end of each pipe open too, so reading ours never meets an end of file.
        self._log, job_log = os.openpty() if plan["terminal"] else os.pipe()
        job_stdout = job_log
        self._sources = {}  # the kind of frame to send for each descriptor that we read
        if plan["separate_stdout"]:
            stdout, job_stdout = os.pipe()
            self._sources[stdout] = frames.STDOUT
        self._sources[self._log] = frames.LOG
        self._events = None
        if plan["events"]:
            os.mkfifo(plan["events"], 0o600)
            self._events = os.open(plan["events"], os.O_RDWR)
            self._sources[self._events] = frames.EVENTS
        for source in self._sources:
            os.set_blocking(source, False)

        budget = plan["budget_seconds"]
        self._end_of_budget = float("inf") if budget is None else time.monotonic() + budget
        self._over_budget = False
        self._pid = os.fork()
        if self._pid == 0:
            _exec_command(plan, job_log, job_stdout)

    def run(self) -> "dict[str, Any]":
        """Wait for the command, end every process that is left, and return the payload of the EXIT frame."""
        try:
            timed_out = not self._watch(self._plan["seconds"])
            if timed_out:
                self._abort()
            if self._services:
                self._services.check()
        finally:
            self._services = None  # from here on they are meant to end
            self._end_all()
        for source in self._sources:
            while self._relay(source):
                pass
        if self._status != 0 and self._plan["events"]:
            self._report_ceiling()
        return {"status": self._status, "timed_out": timed_out, "over_budget": timed_out and self._over_budget}

    def _abort(self) -> None:
        """Send SIGABRT, on which many runtimes log where they were stuck, and allow a moment for that."""
        if self._events is not None:
            del self._sources[self._events]  # what a dying job reports is not part of the run
        os.kill(self._pid, signal.SIGABRT)
        self._watch(_SECONDS_FOR_A_TRACEBACK)

    def _report_ceiling(self) -> None:
        """Add an event for a ceiling that the job met, since one that crashed or hung could not say so itself."""
        places = gauges.writable_places(self._plan["work"], self._plan["env"])
        if gauges.least_room(places) == 0:
            ceiling = "disk"
        elif os.getpid() == 1 and gauges.tasks_refused():  # without a sandbox, the counter is not the job's own
            ceiling = "processes"
        else:
            return
        event = json.dumps({"event": "ceiling", "ceiling": ceiling}) + "\n"
        write_all(_TO_HOST, frames.frame(frames.EVENTS, event.encode()))

    def _watch(self, seconds: float) -> bool:
        """Relay until the command exits, and return whether it did so in time.

        Every event restarts the clock, so that each test gets the whole time. So the budget cuts no phase of a test
        short, and a hang is not mistaken for the end of the budget.
        """
        deadline = time.monotonic() + seconds
        while self._status is None and time.monotonic() < deadline:
            self._pass_input()
            seconds_left = max(0, deadline - time.monotonic())
            ready, _, _ = select.select([_FROM_HOST, self._wakeup, *self._sources], [], [], seconds_left)
            if _FROM_HOST in ready:
                self._host.read()
            for source in self._sources:
                if source in ready:
                    relayed = self._relay(source)
                    if relayed and source == self._events:
                        self._over_budget = time.monotonic() > self._end_of_budget
                        deadline = time.monotonic() + (0 if self._over_budget else seconds)
            if self._wakeup in ready:
                os.read(self._wakeup, 4096)
                while self._reap(os.WNOHANG):
                    pass
        return self._status is not None

    def _pass_input(self) -> None:
        """Pass keystrokes and window sizes to the job's terminal."""
        while self._host.waiting:
            kind, payload = self._host.take()
            if kind == frames.WINDOW:
                fcntl.ioctl(self._log, termios.TIOCSWINSZ, payload)
                continue
            while payload:
                self._relay(self._log)  # a job whose output is not read would stop reading its input
                _, writable, _ = select.select([self._log], [self._log], [])
                if writable:
                    written = os.write(self._log, payload)
                    payload = payload[written:]

    def _relay(self, source: int) -> bool:
        """Send the host what can be read from `source` now, and return whether there was anything."""
        try:
            data = os.read(source, 1 << 16)
        except OSError:
            return False
        write_all(_TO_HOST, frames.frame(self._sources[source], data))
        return bool(data)

    def _reap(self, options: int) -> bool:
        """Collect one child that has ended, and return whether there was one."""
        try:
            pid, status = os.waitpid(-1, options)
        except ChildProcessError:
            return False
        exit_status = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        if pid == self._pid:
            self._status = exit_status
        elif self._services and self._services.note_exit(pid, exit_status) and self._status is None:
            os.kill(self._pid, signal.SIGKILL)  # the run no longer counts
        return bool(pid)

    def _end_all(self) -> None:
        # Orphans become our children, so this ends when no descendant is left.
        while _kill_children() and self._reap(0):
            pass


def _kill_children() -> bool:
    """Kill every child, and return whether there was any."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    # For process 1 of a sandbox, -1 means all the other processes in that sandbox.
    targets = [-1] if os.getpid() == 1 else _children()
    for pid in targets:
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            continue
    return True


def _children() -> "Iterator[int]":
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                fields_after_name = file.read().rpartition(b")")[2].split()
            parent = int(fields_after_name[1])
        except (OSError, IndexError):
            continue
        if parent == os.getpid():
            yield int(name)


def _exec_command(plan: "dict[str, Any]", log: int, stdout: int) -> None:
    """Turn this forked process into the job's command. Never returns."""
    try:
        os.setsid()
        if plan["terminal"]:
            fcntl.ioctl(log, termios.TIOCSCTTY, 0)
            stdin = log
        else:
            stdin = os.open(plan["stdin"], os.O_RDONLY)
        os.dup2(stdin, 0)
        os.dup2(stdout, 1)
        os.dup2(log, 2)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(plan["directory"])
        os.execvpe(plan["argv"][0], plan["argv"], plan["env"])
    except (OSError, ValueError) as error:
        write_all(log, f"exf could not start the job: {error}\n".encode(errors="replace"))
    finally:
        os._exit(_NOT_STARTED)


def _send(messages: "Iterator[bytes]") -> None:
    for message in messages:
        write_all(_TO_HOST, message)
