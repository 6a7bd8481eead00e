"""Reports which files of the tree a Python process runs, imports or reads. It starts in every Python of a trace run."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from .channel import Channel, plain

_IS_A_FUNCTION = 0x01  # CO_OPTIMIZED, which the bodies of modules and classes lack
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
_READ_EVENTS = ("open", "ctypes.dlopen", "sqlite3.connect")
_PROGRAM_EVENTS = ("subprocess.Popen", "os.exec", "os.posix_spawn")
_SHELLS = ("sh", "bash", "dash")
_PATH_TYPES = (str, bytes, os.PathLike)
_WRITE_ONLY = os.O_WRONLY
_SPARE_MONITORING_ID = 4
_MAX_NAME_LENGTH = 300

_monitoring: Any = getattr(sys, "monitoring", None)
_tracers: list[_Tracer] = []


def start(request_path: str) -> None:
    """Start tracing this process."""
    _tracers.append(_Tracer(Channel(request_path)))
    sys.addaudithook(_tracers[0].audit)
    if _monitoring:
        _monitoring.use_tool_id(_SPARE_MONITORING_ID, "exf")
        _monitoring.register_callback(_SPARE_MONITORING_ID, _monitoring.events.PY_START, _tracers[0].monitor)
    resume()


def pause() -> None:
    """Stop following calls, since what runs while pytest collects is no call by a test."""
    _follow_calls(False)


def resume() -> None:
    _follow_calls(True)


def _follow_calls(wanted: bool) -> None:
    for tracer in _tracers:
        if _monitoring:
            _monitoring.set_events(_SPARE_MONITORING_ID, _monitoring.events.PY_START if wanted else 0)
        else:
            follow: Any = tracer.trace if wanted else None
            threading.settrace(follow)
            sys.settrace(follow)


class _Tracer:
    """The callbacks for `sys.monitoring`, `sys.settrace` and audit hooks. It reports each finding once."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._getcwd = os.getcwd  # bound now, since a test may replace them
        self._fsdecode = os.fsdecode
        self._codes: dict[int, CodeType] = {}  # holding the code keeps its id from being reused
        self._sent: set[tuple[str, str, str]] = set()

    def monitor(self, code: CodeType, offset: int) -> object:
        self._called(code)
        return _monitoring.DISABLE

    def trace(self, frame: FrameType, event: str, argument: object) -> None:
        if id(frame.f_code) not in self._codes:
            self._codes[id(frame.f_code)] = frame.f_code
            self._called(frame.f_code)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and isinstance(arguments[0], CodeType):
            self._send("loaded", arguments[0].co_filename)
        elif event == "import" and arguments[1]:  # only an extension module comes with its file
            self._send("loaded", arguments[1])
        elif event in _PROGRAM_EVENTS and isinstance(arguments[0], _PATH_TYPES):
            self._started(arguments[0], arguments[1], arguments[2] if event == "subprocess.Popen" else None)
        elif event in _READ_EVENTS and isinstance(arguments[0], _PATH_TYPES):
            written = event == "open" and isinstance(arguments[2], int) and arguments[2] & _WRITE_ONLY
            if not written and self._in_tree(arguments[0]):
                self._send("read", arguments[0], self._reader())

    def _called(self, code: CodeType) -> None:
        if code.co_flags & _IS_A_FUNCTION and code.co_name not in _COMPREHENSIONS:
            self._send("called", code.co_filename, plain(getattr(code, "co_qualname", code.co_name), _MAX_NAME_LENGTH))

    def _started(self, program: Any, argv: Any, folder: Any) -> None:
        """Report a started program, or a shell's script, as loaded, and any other argument as read."""
        words = [self._fsdecode(word) for word in (program, *argv[1:]) if isinstance(word, _PATH_TYPES)]
        below = f"{self._fsdecode(folder)}/" if folder else ""
        is_a_shell = words[0].rpartition("/")[2] in _SHELLS
        for index, word in enumerate(words):
            path = word if word.startswith("/") else below + word
            is_the_program = index == 0 and "/" in word
            is_the_script = index == 1 and is_a_shell
            if is_the_program or is_the_script:
                self._send("loaded", path)
            elif index > 0 and len(path) < _MAX_NAME_LENGTH:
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

    def _in_tree(self, filename: Any) -> str | None:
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
