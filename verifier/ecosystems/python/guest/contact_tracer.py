"""The tracer of `pytest/2`. It starts in every Python of a traced run, and adds these events to those of `tracer`.

- `ran`: a function began, with its first line, and whether pytest was still collecting.
- `executed`: a file's top level ran, with the file of the tree that called `exec` on it, if one did.
- `main`: a child Python started, with its script.
- `used`: a file was opened, with what can be seen of who wanted it.
- `command`: a child process was started.
"""

import contextlib
import os
import sys
import threading
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from . import tracer
from .channel import Channel, plain

if TYPE_CHECKING:
    from .assertions import AssertionWatch

_MAX_COMMAND_LENGTH = 600  # an event has to fit in one atomic write to the pipe
_MAX_COMMANDS = 500
_MAX_BUILT_OBJECTS = 100_000
_LIBRARY_FOLDER = "/site-packages/"
_OWN_FOLDER = os.path.dirname(__file__) + "/"
# These standard functions read a source file in order to run it or to report on a stack.
_READS_FOR_PYTHON = ("get_data", "get_code", "_get_code_from_file", "run_path", "getframeinfo", "_formatwarnmsg_impl")
_REPORTING_MODULES = ("/traceback.py", "/warnings.py", "/doctest.py", "/bdb.py")
_AUDITED = frozenset({"exec", "import", "os.system", "sys.settrace", *tracer.READ_EVENTS, *tracer.PROGRAM_EVENTS})

_getframe = sys._getframe
_started: "list[ContactTracer]" = []


def start(request_path: str) -> None:
    """Start tracing this process."""
    _started.append(ContactTracer(Channel(request_path)))
    _started[0].report_script()
    tracer.install(_started[0])


def of_this_process() -> "ContactTracer":
    return _started[0]


class ContactTracer(tracer.Tracer):
    """Unlike its base, it also follows calls while pytest collects."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.runs_pytest = False
        self._collecting = False
        self._knows_script = False
        self._main_thread = threading.get_ident()
        self._events_sent: set[str] = set()
        self._commands = 0
        self._builders: dict[int, tuple[type, str]] = {}  # by a library object's id, the file that made it
        self._constructors: dict[int, CodeType] = {}  # the code of libraries' `__init__` methods, by id
        self._tree_paths: dict[str, str | None] = {}
        self._assertions: dict[str, dict[int, dict[int, int]]] = {}
        self._watches: dict[int, AssertionWatch] = {}

    def report_script(self) -> None:
        """Report the process's script. Before Python 3.8, `sys.argv` is not yet set when tracing starts."""
        self._knows_script = hasattr(sys, "argv")
        script = (getattr(sys, "argv", None) or [""])[0]
        if script and not script.startswith("-"):
            path = self._in_tree(os.path.realpath(script)) or ""
            self._report("main", path=path, name=plain(script.rpartition("/")[2], tracer.MAX_NAME_LENGTH))

    def watch_assertions(self, assertions: "dict[str, dict[int, dict[int, int]]]") -> None:
        """Follow these test functions line by line. Each file has what `assertions_in` returned."""
        from .assertions import monitor

        self._assertions = assertions
        if tracer.monitoring:
            monitor(tracer.monitoring, tracer.MONITORING_ID, self._watches)

    def follow_calls(self, wanted: bool) -> None:
        self._collecting = not wanted
        self._codes = {}  # a function that ran during collection is reported again when a test calls it
        super().follow_calls(True)
        if tracer.monitoring:
            events = tracer.monitoring.events
            tracer.monitoring.set_events(tracer.MONITORING_ID, events.PY_START | events.RAISE)
            tracer.monitoring.restart_events()

    def monitor(self, code: CodeType, offset: int) -> object:
        self.trace(_getframe(1), "call", None)
        return None if id(code) in self._constructors else tracer.monitoring.DISABLE

    def trace(self, frame: FrameType, event: str, argument: object) -> Any:
        key = id(frame.f_code)
        if key not in self._codes:
            self._codes[key] = frame.f_code
            self._called(frame.f_code)
        if key in self._constructors:
            self._note_builder(frame)
        return self._watches[key].trace if key in self._watches else None

    def audit(self, event: str, arguments: "tuple[Any, ...]") -> None:
        if event not in _AUDITED:  # most events are not, and some are very frequent
            return
        super().audit(event, arguments)
        if event == "exec" and isinstance(arguments[0], CodeType):
            self.top_level_began(arguments[0], _getframe().f_back)
        elif event == "import" and arguments[1]:
            self._executed(arguments[1], None)
        elif event in tracer.READ_EVENTS and isinstance(arguments[0], tracer.PATH_TYPES):
            self._used(event, arguments)
        elif event in tracer.PROGRAM_EVENTS:
            self._command(arguments[1], arguments[2] if event == "subprocess.Popen" else None)
        elif event == "os.system":
            self._command(["sh", "-c", arguments[0]], None)
        elif event == "sys.settrace" and not tracer.monitoring:
            self._keep_following(_getframe().f_back)

    def top_level_began(self, code: CodeType, caller: "FrameType | None") -> None:
        if not self._knows_script:
            self.report_script()
        super().top_level_began(code, caller)
        self._executed(code.co_filename, self._code_path(caller.f_code) if caller else None)

    def _keep_following(self, caller: "FrameType | None") -> None:
        """Follow calls as a profiler from now on, if coverage or a debugger is taking the trace function."""
        while caller and caller.f_code.co_filename == f"{_OWN_FOLDER}audit_events.py":
            caller = caller.f_back
        is_own_call = caller and caller.f_code.co_filename.startswith(_OWN_FOLDER)
        if not is_own_call and sys.getprofile() is None:
            sys.setprofile(self._profile)

    def _profile(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and tracer.HAS_AUDIT_HOOKS:
            self.trace(frame, event, argument)
        elif event == "call":
            self._trace_without_audit_hooks(frame, event, argument)

    def _called(self, code: CodeType) -> None:
        path = self._code_path(code)
        if not path:
            if code.co_name == "__init__" and code.co_argcount and _LIBRARY_FOLDER in code.co_filename:
                self._constructors[id(code)] = code
            return
        if not tracer.is_function(code):
            return
        if not self._collecting:
            super()._called(code)
        name = plain(code.co_name, tracer.MAX_NAME_LENGTH)
        self._report("ran", path=path, name=name, line=code.co_firstlineno, collecting=self._collecting)
        first_lines = self._assertions.get(path, {}).get(code.co_firstlineno)
        if first_lines and name != "<lambda>" and id(code) not in self._watches:
            self._watch(code, path, first_lines)

    def _watch(self, code: CodeType, path: str, first_lines: "dict[int, int]") -> None:
        from .assertions import AssertionWatch

        self._watches[id(code)] = AssertionWatch(self._channel, path, first_lines)
        if tracer.monitoring:
            events = tracer.monitoring.events
            tracer.monitoring.set_local_events(tracer.MONITORING_ID, code, events.LINE | events.PY_RETURN)

    def _note_builder(self, constructor: FrameType) -> None:
        """Remember which file of the tree made a library's object, which may later open files for it."""
        builder = constructor.f_back and self._code_path(constructor.f_back.f_code)
        if builder and len(self._builders) < _MAX_BUILT_OBJECTS:
            built = constructor.f_locals.get(constructor.f_code.co_varnames[0])
            self._builders[id(built)] = (type(built), builder)

    def _executed(self, filename: str, caller: "str | None") -> None:
        path = self._in_tree(filename)
        if path:
            self._report("executed", path=path, by=caller or "")

    def _used(self, event: str, arguments: "tuple[Any, ...]") -> None:
        path = self._in_tree(arguments[0])
        is_written = event == "open" and isinstance(arguments[2], int) and arguments[2] & os.O_WRONLY
        if not path or is_written or path.endswith(".pyc"):
            return
        if event == "ctypes.dlopen":
            self._report("executed", path=path, by="")
            return
        reader, frames = self._callers()
        libraries = [frame for frame in frames if _LIBRARY_FOLDER in frame.f_code.co_filename]
        # Import hooks, coverage and Hypothesis read source for their own purposes.
        is_for_python = path.endswith(".py") and (
            bool(libraries) or any(_reads_for_python(frame.f_code) for frame in frames)
        )
        # With no file of the tree on the stack, this is a worker thread, or a library that is a child's whole program.
        in_worker = threading.get_ident() != self._main_thread
        in_background = not reader and (in_worker or (bool(libraries) and not self.runs_pytest))
        self._report(
            "used",
            path=path,
            by=reader,
            builders=self._builders_in(libraries) if reader else [],
            in_background=in_background,
            as_text=not is_for_python and (bool(reader) or in_background or not self.runs_pytest),
        )

    def _command(self, argv: Any, folder: Any) -> None:
        if not isinstance(argv, (list, tuple)) or self._commands >= _MAX_COMMANDS:
            return
        words = []
        room = _MAX_COMMAND_LENGTH
        for word in argv:
            if isinstance(word, tracer.PATH_TYPES) and room > 0:
                words.append(plain(self._fsdecode(word), room))
                room -= len(words[-1]) + 1
        # A path to a child of the folder, since the tree's root has no path within the tree.
        place = self._in_tree(f"{self._fsdecode(folder or '.')}/x")
        directory = None if place is None else place.rpartition("/")[0]
        work = self._channel.request["work"]
        self._commands += self._report("command", argv=words, directory=directory, work=work, by=self._callers()[0])

    def _callers(self) -> "tuple[str, list[FrameType]]":
        """Return the innermost file of the tree on the stack, or an empty string, and the frames within it."""
        frames: list[FrameType] = []
        frame: FrameType | None = _getframe()
        while frame:
            path = self._code_path(frame.f_code)
            if path:
                return path, frames
            if not frame.f_code.co_filename.startswith(_OWN_FOLDER):
                frames.append(frame)
            frame = frame.f_back
        return "", frames

    def _builders_in(self, frames: "list[FrameType]") -> "list[str]":
        """Return the files of the tree that made any object with which these frames work."""
        found = set()
        for frame in frames:
            for value in list(frame.f_locals.values()):
                kind, builder = self._builders.get(id(value), (None, ""))
                if kind is type(value):
                    found.add(builder)
        return sorted(found)[:5]

    def _code_path(self, code: CodeType) -> "str | None":
        if code.co_filename not in self._tree_paths:
            self._tree_paths[code.co_filename] = self._in_tree(code.co_filename)
        return self._tree_paths[code.co_filename]

    def _report(self, event: str, **fields: object) -> bool:
        """Send an event unless it has been sent, and return whether it was new."""
        key = repr((event, fields))
        if key in self._events_sent:
            return False
        self._events_sent.add(key)
        with contextlib.suppress(OSError):  # a process may have no descriptor left, or another root
            self._channel.send(event, **fields)
        return True


def _reads_for_python(code: CodeType) -> bool:
    return code.co_name in _READS_FOR_PYTHON or code.co_filename.endswith(_REPORTING_MODULES)
