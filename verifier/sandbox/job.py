"""Run one guest script on a fresh copy of a tree, in a fresh sandbox. Tests, builds and shells all start here."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.git.trees import EXECUTABLE, FILE, GITLINK, SYMLINK, Tree
from verifier.sandbox.base import USER, Box, Sandbox, System
from verifier.sandbox.guest import frames
from verifier.sandbox.job_output import SNAPSHOTS, Outcome, Overflow, Receiver

__all__ = ["Command", "Job", "Outcome", "Terminal", "native_path", "run_job"]

_GUEST = Path(__file__).with_name("guest")
_SECONDS_TO_REPORT = 120
_SUPERVISOR_MODULES = ("frames", "gauges", "workspace", "virtualenv", "supervisor")
_FILE_KINDS = {FILE: frames.REGULAR, EXECUTABLE: frames.EXECUTABLE, SYMLINK: frames.LINK, GITLINK: frames.FOLDER}

# Reads the supervisor's modules from standard input, since a box has no other way in.
_BOOTSTRAP = """\
import os, sys
def take(count):
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit("the host has gone")
    return data
package = sys.modules["_exf"] = type(sys)("_exf")
package.__path__ = []
for name in sys.argv[1:]:
    module = sys.modules["_exf." + name] = type(sys)("_exf." + name)
    module.__package__ = "_exf"
    exec(compile(take(int(take(8))), name, "exec"), vars(module))
module.main()
"""

# Leaves its own folder off the import path, and the working directory too, so that no tree can stand in for `_exf`.
_LAUNCHER = """\
if __name__ == "__main__":
    import runpy, sys
    sys.path[:] = [folder for folder in sys.path if folder != {folder!a}]
    runpy.run_module({module!a}, run_name="__main__")
"""


@dataclass(frozen=True)
class Terminal:
    """Puts a job on a pseudo-terminal. `input` gives INPUT and WINDOW frames, and may block."""

    input: Iterable[bytes]
    output: Callable[[bytes], None]


@dataclass(frozen=True)
class Command:
    """Any program, in place of a guest script. It gets only the job's `env`, and all that it leaves comes back."""

    argv: Sequence[str]
    stdin: bytes
    stdout: Callable[[bytes], None]
    stderr: Callable[[bytes], None]


@dataclass(frozen=True)
class Job:
    """`seconds` starts again at each event. `startup` is a guest module whose `start` runs in every Python."""

    system: System
    tree: Tree
    script: str
    request: Mapping[str, object]
    directory: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    import_paths: Sequence[str] = ()
    package_folders: Mapping[str, str] = field(default_factory=dict)
    seconds: int = 600
    collect: bool = False
    startup: str | None = None
    build: Tree | None = None  # written beside `tree`, with which it shares no path
    terminal: Terminal | None = None
    command: Command | None = None


def run_job(sandbox: Sandbox, job: Job) -> Outcome:
    over = threading.Event()
    given = {**job.tree.files, **job.build.files} if job.build else job.tree.files
    if job.command:
        receiver = Receiver(given, sandbox.ceilings, over.set, job.command.stderr, job.command.stdout)
        seconds = job.seconds + _SECONDS_TO_REPORT
    else:
        receiver = Receiver(given, sandbox.ceilings, over.set, job.terminal.output if job.terminal else None)
        seconds = 7 * 86_400 if job.terminal else sandbox.ceilings.seconds
    with sandbox.open(job.system) as box:
        argv = [*box.python, "-I", "-S", "-X", "utf8", "-c", _BOOTSTRAP, *_SUPERVISOR_MODULES]
        try:
            return receiver.outcome(box.run(argv, _input(box, job, over), receiver.feed, seconds))
        except Overflow:
            return receiver.outcome(None)
        finally:
            over.set()


def native_path(path: str) -> str:
    """A path of a tree, as Python in a box spells it."""
    return paths.to_bytes(path).decode(errors="surrogateescape")


def _input(box: Box, job: Job, over: threading.Event) -> Iterator[bytes]:
    sources = (_guest_files()[name] for name in _SUPERVISOR_MODULES)
    yield b"".join(b"%08d%s" % (len(source), source) for source in sources)
    batch = bytearray(frames.frame(frames.PLAN, json.dumps(_plan(box, job)).encode()))
    for kind, path, chunks in _files(box, job):
        batch += frames.frame(frames.FILE, kind + paths.to_bytes(path))
        for chunk in chunks:
            batch += frames.frame(frames.DATA, chunk)
            if len(batch) >= CHUNK_BYTES:
                yield bytes(batch)
                batch.clear()
    yield bytes(batch) + frames.frame(frames.START)
    if job.terminal:
        yield from job.terminal.input
    over.wait()  # the supervisor takes the end of its input to mean that exf was killed


def _plan(box: Box, job: Job) -> dict[str, object]:
    places = box.places
    import_paths = [_absolute(places.work, path) for path in job.import_paths]
    return {
        **_locations(box),
        "python": f"{places.root.rstrip('/')}/{job.system.python}",
        "launcher": box.python_launcher(),
        "venv": f"{places.tools}/venv",
        "guest": f"{places.tools}/guest",
        "request": f"{places.tools}/request.json",
        "wheels": places.wheels,
        "import_paths": [f"{places.tools}/packages", *import_paths] if job.package_folders else import_paths,
        "startup": job.startup,
        "argv": [f"{places.tools}/venv/bin/python", f"{places.tools}/job/main.py", f"{places.tools}/request.json"],
        "env": _variables(box, job),
        "directory": _absolute(places.work, job.directory),
        "seconds": job.seconds,
        "hash_format": job.tree.objects.hash_format,
        "collect": job.collect,
        "terminal": job.terminal is not None,
        "stdin": os.devnull,
        "command": job.command is not None,
        **(_command_plan(box, job.command, job.env) if job.command else {}),
    }


def _command_plan(box: Box, command: Command, env: Mapping[str, str]) -> dict[str, object]:
    places = box.places
    roots = (places.work, _locations(box)["outputs"], places.home, places.tmp)
    return {
        "argv": command.argv,
        "env": {**_account_variables(box), **env},
        "stdin": f"{places.tools}/stdin",
        "snapshots": dict(zip(SNAPSHOTS, roots, strict=True)),
    }


def _locations(box: Box) -> dict[str, str]:
    below_tools = {name: f"{box.places.tools}/{name}" for name in ("outputs", "events", "packages")}
    return {"work": box.places.work, **below_tools}


def _account_variables(box: Box) -> dict[str, str]:
    places = box.places
    return {
        "HOME": places.home,
        "TMPDIR": places.tmp,
        "USER": USER,
        "LOGNAME": USER,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
    }


def _variables(box: Box, job: Job) -> dict[str, str]:
    places = box.places
    return {
        **_account_variables(box),
        **box.variables,
        "PATH": f"{places.tools}/venv/bin:{box.variables['PATH']}",
        "VIRTUAL_ENV": f"{places.tools}/venv",
        **job.env,
    }


def _files(box: Box, job: Job) -> Iterator[tuple[bytes, str, Iterable[bytes]]]:
    work, tools = box.places.work, box.places.tools
    yield frames.FOLDER, f"{tools}/outputs", []
    if job.command:
        yield frames.REGULAR, f"{tools}/stdin", _in_chunks(job.command.stdin)
    else:
        yield from _script_files(box, job)
    for tree in filter(None, (job.tree, job.build)):
        for path, entry in tree.files.items():
            chunks = () if entry.mode == GITLINK else tree.objects.chunks(entry.oid)
            yield _FILE_KINDS[entry.mode], f"{work}/{path}", chunks


def _script_files(box: Box, job: Job) -> Iterator[tuple[bytes, str, Iterable[bytes]]]:
    work, tools = box.places.work, box.places.tools
    launcher = _LAUNCHER.format(folder=f"{tools}/job", module=f"_exf.{job.script.removesuffix('.py')}")
    request = json.dumps({**job.request, **_locations(box)}).encode()
    yield frames.REGULAR, f"{tools}/job/main.py", [launcher.encode()]
    yield frames.REGULAR, f"{tools}/request.json", _in_chunks(request)
    for name, source in _guest_files().items():
        yield frames.REGULAR, f"{tools}/guest/{name}.py", [source]
    for name, folder in job.package_folders.items():
        yield frames.LINK, f"{tools}/packages/{name.replace('.', '/')}", [paths.to_bytes(paths.join(work, folder))]


def _in_chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))


def _absolute(work: str, path: str) -> str:
    return native_path(paths.join(work, path))


@cache
def _guest_files() -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in sorted(_GUEST.glob("*.py"))}
