"""Reports which files of the tree a Python process runs, imports or reads. It starts in every Python of a trace run."""

import contextlib
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from .channel import Channel, plain

_IS_A_FUNCTION = 0x01  # CO_OPTIMIZED, which the bodies of modules and classes lack
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
READ_EVENTS = ("open", "ctypes.dlopen", "sqlite3.connect")
PROGRAM_EVENTS = ("subprocess.Popen", "os.exec", "os.posix_spawn")
_SHELLS = ("sh", "bash", "dash")
PATH_TYPES = (str, bytes, os.PathLike)
_WRITE_ONLY = os.O_WRONLY
MONITORING_ID = 4  # no standard tool has this one
MAX_NAME_LENGTH = 300

HAS_AUDIT_HOOKS = sys.version_info >= (3, 8)
monitoring: Any = getattr(sys, "monitoring", None)
_tracers: "list[Tracer]" = []


def start(request_path: str) -> None:
    """Start tracing this process."""
    install(Tracer(Channel(request_path)))


def install(tracer: "Tracer") -> None:
    """Make this the tracer of the process, and start it."""
    _tracers.append(tracer)
    if HAS_AUDIT_HOOKS:
        sys.addaudithook(tracer.audit)
    else:
        from . import audit_events

        audit_events.install(tracer.audit)
    if monitoring:
        monitoring.use_tool_id(MONITORING_ID, "exf")
        monitoring.register_callback(MONITORING_ID, monitoring.events.PY_START, tracer.monitor)
    resume()


def pause() -> None:
    """Stop following calls, since what runs while pytest collects is no call by a test."""
    for tracer in _tracers:
        tracer.follow_calls(False)


def resume() -> None:
    for tracer in _tracers:
        tracer.follow_calls(True)


def is_function(code: CodeType) -> bool:
    """Return whether the code is a function's, and not that of a module, a class or a comprehension."""
    return bool(code.co_flags & _IS_A_FUNCTION) and code.co_name not in _COMPREHENSIONS


class Tracer:
    """The callbacks for `sys.monitoring`, `sys.settrace` and audit hooks. It reports each finding once."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._getcwd = os.getcwd  # bound now, since a test may replace them
        self._fsdecode = os.fsdecode
        self._codes: dict[int, CodeType] = {}  # holding the code keeps its id from being reused
        self._sent: set[tuple[str, str, str]] = set()
        self._follows_calls = True

    def follow_calls(self, wanted: bool) -> None:
        if monitoring:
            monitoring.set_events(MONITORING_ID, monitoring.events.PY_START if wanted else 0)
        else:
            follow: Any = self.trace if wanted else None
            if not HAS_AUDIT_HOOKS:
                follow = self._trace_without_audit_hooks
                self._follows_calls = wanted
            threading.settrace(follow)
            sys.settrace(follow)

    def monitor(self, code: CodeType, offset: int) -> object:
        self._called(code)
        return monitoring.DISABLE

    def trace(self, frame: FrameType, event: str, argument: object) -> Any:
        if id(frame.f_code) not in self._codes:
            self._codes[id(frame.f_code)] = frame.f_code
            self._called(frame.f_code)

    def _trace_without_audit_hooks(self, frame: FrameType, event: str, argument: object) -> Any:
        """Follow calls as `trace` does, and see top levels begin, for which there is no `exec` event."""
        if frame.f_code.co_name == "<module>":
            self.top_level_began(frame.f_code, frame.f_back)
        return self.trace(frame, event, argument) if self._follows_calls else None

    def top_level_began(self, code: CodeType, caller: "FrameType | None") -> None:
        self._send("loaded", code.co_filename)

    def audit(self, event: str, arguments: "tuple[Any, ...]") -> None:
        if event == "exec" and isinstance(arguments[0], CodeType):
            self._send("loaded", arguments[0].co_filename)
        elif event == "import" and arguments[1]:  # only an extension module comes with its file
            self._send("loaded", arguments[1])
        elif event in PROGRAM_EVENTS and isinstance(arguments[0], PATH_TYPES):
            self._started(arguments[0], arguments[1], arguments[2] if event == "subprocess.Popen" else None)
        elif event in READ_EVENTS and isinstance(arguments[0], PATH_TYPES):
            written = event == "open" and isinstance(arguments[2], int) and arguments[2] & _WRITE_ONLY
            if not written and self._in_tree(arguments[0]):
                self._send("read", arguments[0], self._reader())

    def _called(self, code: CodeType) -> None:
        if is_function(code):
            self._send("called", code.co_filename, plain(getattr(code, "co_qualname", code.co_name), MAX_NAME_LENGTH))

    def _started(self, program: Any, argv: Any, folder: Any) -> None:
        """Report a started program, or a shell's script, as loaded, and any other argument as read."""
        words = [self._fsdecode(word) for word in (program, *argv[1:]) if isinstance(word, PATH_TYPES)]
        below = f"{self._fsdecode(folder)}/" if folder else ""
        is_a_shell = words[0].rpartition("/")[2] in _SHELLS
        for index, word in enumerate(words):
            path = word if word.startswith("/") else below + word
            is_the_program = index == 0 and "/" in word
            is_the_script = index == 1 and is_a_shell
            if is_the_program or is_the_script:
                self._send("loaded", path)
            elif index > 0 and len(path) < MAX_NAME_LENGTH:
                self._send("read", path, self._reader())

    def _reader(self) -> str:
        """Return the innermost file of the tree on the call stack, or an empty string."""
        frame: FrameType | None = sys._getframe()
        while frame:
            path = self._in_tree(frame.f_code.co_filename)
            if path:
                return path
            frame = frame.f_back
        return ""

    def _in_tree(self, filename: Any) -> "str | None":
        name = self._fsdecode(filename)
        if name.startswith("<"):
            return None
        try:
            return self._channel.in_tree(name if name.startswith("/") else f"{self._getcwd()}/{name}")
        except OSError:
            return None

    def _send(self, event: str, filename: Any, detail: str = "") -> None:
        path = self._in_tree(filename)
        if path and (event, path, detail) not in self._sent:
            self._sent.add((event, path, detail))
            with contextlib.suppress(OSError):  # a process may have no descriptor left, or another root
                self._channel.send(event, path=path, detail=detail)
