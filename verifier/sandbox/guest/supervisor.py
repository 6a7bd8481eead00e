"""Process 1 of a sandbox. It writes the job's files, runs the job, ends all its processes, and only then reports.

The job never holds the channel to the host, so what is said here about its files and its exit is not the job's word.
"""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import select
import signal
import termios
import time
from collections.abc import Iterator

from . import frames, gauges, virtualenv
from .workspace import Workspace, snapshot, write_all

TYPE_CHECKING = False  # importing `typing` would slow every run
if TYPE_CHECKING:
    from typing import Any

_FROM_HOST, _TO_HOST = 0, 1
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_SECONDS_FOR_A_TRACEBACK = 1


def main() -> None:
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # closes /proc/1/fd and /proc/1/mem to the job, which has our user id
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.umask(0o022)
    host = _Host()
    plan = json.loads(host.take()[1])
    workspace = Workspace(plan["work"])
    for kind, payload in iter(host.take, (frames.START, b"")):
        if kind == frames.FILE:
            workspace.begin(payload[:1], payload[1:])
        else:
            workspace.write(payload)
    workspace.finish()
    if not plan["command"]:
        virtualenv.create(plan)
    ending = _Job(plan, host).run()
    if plan["command"]:
        for label, root in plan["snapshots"].items():
            _send(snapshot(root, label.encode()) if os.path.lexists(root) else iter(()))
    else:
        _send(workspace.touched(plan["hash_format"]))
    if plan["collect"]:
        _send(workspace.created(plan["work"], b"added"))
        _send(workspace.created(plan["outputs"], b"outputs"))
    write_all(_TO_HOST, frames.frame(frames.EXIT, json.dumps(ending).encode()))


class _Host:
    def __init__(self) -> None:
        self._decoder = frames.Decoder()
        self.waiting: list[tuple[bytes, bytes]] = []  # last one first

    def read(self) -> None:
        data = os.read(_FROM_HOST, 1 << 20)
        if not data:
            raise SystemExit("the host has gone")
        self.waiting[:0] = reversed(self._decoder.feed(data))

    def take(self) -> tuple[bytes, bytes]:
        while not self.waiting:
            self.read()
        return self.waiting.pop()


class _Job:
    def __init__(self, plan: dict[str, Any], host: _Host) -> None:
        self._plan, self._host = plan, host
        self._stdout = self._events = their_stdout = -1
        if plan["command"]:  # it has no events, and so no way to restart the clock
            self._stdout, their_stdout = os.pipe()
            os.set_blocking(self._stdout, False)
        else:
            os.mkfifo(plan["events"], 0o600)
            self._events = os.open(plan["events"], os.O_RDWR | os.O_NONBLOCK)
        self._wakeup, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        # We keep the job's end open too, so reading ours never meets an end of file.
        self._log, output = os.openpty() if plan["terminal"] else os.pipe()
        os.set_blocking(self._log, False)
        self._status: int | None = None
        self._pid = os.fork()
        if not self._pid:
            _become_job(plan, output, their_stdout if plan["command"] else output)

    def run(self) -> dict[str, Any]:
        try:
            timed_out = not self._watch(self._plan["seconds"])
            if timed_out:
                self._events = -1  # what a dying job says is not part of the run
                os.kill(self._pid, signal.SIGABRT)  # Python's fault handler then logs where it was stuck
                self._watch(_SECONDS_FOR_A_TRACEBACK)
        finally:
            self._end_all()
        for source, kind in ((self._stdout, frames.STDOUT), (self._log, frames.LOG), (self._events, frames.EVENTS)):
            while self._relay(source, kind):
                pass
        if self._status != 0 and not self._plan["command"]:
            self._report_ceiling()
        return {"status": self._status, "timed_out": timed_out}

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
        """Relay until the job exits. Every event restarts the clock, so that each test gets the whole time."""
        deadline = time.monotonic() + seconds
        while self._status is None and time.monotonic() < deadline:
            self._pass_input()
            watched = [each for each in (_FROM_HOST, self._wakeup, self._log, self._stdout, self._events) if each >= 0]
            ready = select.select(watched, [], [], max(0, deadline - time.monotonic()))[0]
            if _FROM_HOST in ready:
                self._host.read()
            if self._stdout in ready:
                self._relay(self._stdout, frames.STDOUT)
            if self._log in ready:
                self._relay(self._log, frames.LOG)
            if self._events in ready and self._relay(self._events, frames.EVENTS):
                deadline = time.monotonic() + seconds
            if self._wakeup in ready:
                os.read(self._wakeup, 4096)
                while self._reap(os.WNOHANG):
                    pass
        return self._status is not None

    def _pass_input(self) -> None:
        while self._host.waiting:
            kind, payload = self._host.take()
            if kind == frames.WINDOW:
                fcntl.ioctl(self._log, termios.TIOCSWINSZ, payload)
                continue
            while payload:
                self._relay(self._log, frames.LOG)
                if select.select([self._log], [self._log], [])[1]:
                    payload = payload[os.write(self._log, payload) :]

    def _relay(self, source: int, kind: bytes) -> bool:
        try:
            data = os.read(source, 1 << 16)
        except OSError:
            return False
        write_all(_TO_HOST, frames.frame(kind, data))
        return bool(data)

    def _reap(self, options: int) -> bool:
        try:
            pid, status = os.waitpid(-1, options)
        except ChildProcessError:
            return False
        if pid == self._pid:
            self._status = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        return bool(pid)

    def _end_all(self) -> None:
        # Orphans become our children, so this ends when no descendant is left.
        while _kill_children() and self._reap(0):
            pass


def _kill_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    for pid in [-1] if os.getpid() == 1 else _children():
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            continue
    return True


def _children() -> Iterator[int]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                parent = int(file.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        if parent == os.getpid():
            yield int(name)


def _become_job(plan: dict[str, Any], output: int, stdout: int) -> None:
    try:
        os.setsid()
        if plan["terminal"]:
            fcntl.ioctl(output, termios.TIOCSCTTY, 0)
        os.dup2(output if plan["terminal"] else os.open(plan["stdin"], os.O_RDONLY), 0)
        os.dup2(stdout, 1)
        os.dup2(output, 2)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.chdir(plan["directory"])
        os.execvpe(plan["argv"][0], plan["argv"], plan["env"])
    except (OSError, ValueError) as error:
        write_all(output, f"exf could not start the job: {error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _send(messages: Iterator[bytes]) -> None:
    for message in messages:
        write_all(_TO_HOST, message)
