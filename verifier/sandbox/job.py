"""Run one job: a command, on a fresh copy of some trees, in a fresh sandbox.

Tests, builds, shells and agents all start here. Nothing in this module depends on the language of what is run.
"""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from functools import cache
from pathlib import Path

from msgspec import structs

from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.git.trees import EXECUTABLE, FILE, GITLINK, SYMLINK, Entry, Tree
from exhibit_format.model.layers import Service
from verifier.sandbox.base import LOCALE, USER, Places, Sandbox, SandboxInstance, System
from verifier.sandbox.emulation import time_factor
from verifier.sandbox.guest import frames
from verifier.sandbox.guest_bytecode import bytecode_of
from verifier.sandbox.job_output import SNAPSHOTS, JobOutput, Overflow, Receiver
from verifier.sandbox.services import require_own_network, service_plans, variables_for_tests

_GUEST = Path(__file__).with_name("guest")
GAUGES = _GUEST / "gauges.py"  # which jobs get a copy of. Windows cannot import it
_SUPERVISOR_MODULES = ("frames", "gauges", "workspace", "supervisor")  # each imports only those before it
_MODULES_WITH_SERVICES = ("services", *_SUPERVISOR_MODULES)
_SECONDS_TO_REPORT = 120
_MAX_TERMINAL_SECONDS = 7 * 86_400
_FILE_KINDS = {FILE: frames.REGULAR, EXECUTABLE: frames.EXECUTABLE, SYMLINK: frames.LINK, GITLINK: frames.FOLDER}

# Reads the supervisor's modules from standard input, since a sandbox has no other way in.
# Each is its source and then its `.pyc` file, which counts only if it has this Python's magic number.
_BOOTSTRAP = """\
import marshal, os, sys
from _frozen_importlib_external import MAGIC_NUMBER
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
    source = take(int(take(8)))
    pyc = take(int(take(8)))
    code = marshal.loads(pyc[16:]) if pyc[:4] == MAGIC_NUMBER else compile(source, name, "exec")
    exec(code, vars(module))
module.main()
"""


@dataclass(frozen=True)
class ExtraFile:
    """A file that a command needs besides the job's trees. For a symbolic link, `content` is the target."""

    path: str  # absolute, in a writable place
    content: bytes
    mode: int = FILE


@dataclass(frozen=True)
class Setup:
    """A step that the supervisor takes after it has written the job's files and before it starts the command.

    `source` is a module of exf's own, never an exhibit's. The supervisor calls its `create(plan)` in its own process,
    which saves starting another one. So the module runs on the supervisor's CPython, whatever is being tested.
    """

    source: str
    plan: Mapping[str, object]


@dataclass(frozen=True)
class Command:
    """What a job starts. Besides `env`, it gets only the variables of the sandbox's user and of the services."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[ExtraFile] = ()
    setup: Setup | None = None


@dataclass(frozen=True)
class Pipes:
    """Standard streams that are kept apart, and passed on as they arrive."""

    stdin: bytes
    stdout: Callable[[bytes], None]
    stderr: Callable[[bytes], None]


@dataclass(frozen=True)
class Terminal:
    """Standard streams on a pseudo-terminal. `input` gives INPUT and WINDOW frames, and may block."""

    input: Iterable[bytes]
    output: Callable[[bytes], None]


class Collect(Enum):
    """Which files come back from a job."""

    NOTHING = "nothing"
    NEW_FILES = "new files"  # as `JobOutput.added` and `JobOutput.outputs`
    SNAPSHOTS = "snapshots"  # as `JobOutput.snapshots`


@dataclass(frozen=True)
class Job:
    """One command in one fresh sandbox. Its output always says which files of `trees` were written to."""

    system: System
    trees: Sequence[Tree]  # at least one; all are written to the work folder, and they share no path
    command: Callable[[SandboxInstance], Command]  # a function, since paths are known only once the sandbox is open
    directory: str = ""  # where the command starts, relative to the work folder
    seconds: int = 600
    events: bool = False  # offer a pipe at `Places.events`; each write to it starts `seconds` again
    budget_seconds: float | None = None  # the first event after this time stops the job
    streams: Pipes | Terminal | None = None  # by default there is no input, and all output goes to `JobOutput.log`
    collect: Collect = Collect.NOTHING
    services: Sequence[Service] = ()  # they are ready before the command starts, and before its clock does

    def with_variables(self, variables: Mapping[str, str]) -> "Job":
        """Return the same job with these variables set too."""

        def command(instance: SandboxInstance) -> Command:
            original = self.command(instance)
            return replace(original, env={**original.env, **variables})

        return replace(self, command=command)


def run_job(sandbox: Sandbox, job: Job) -> JobOutput:
    """Run the job under the supervisor, and return what came back once its last process has ended."""
    if job.services or job.system.layers:
        require_own_network(sandbox)
    job = _with_time_for_emulation(sandbox, job)
    finished = threading.Event()
    receiver = _receiver(sandbox, job, finished.set)
    with sandbox.open(job.system) as instance:
        python = instance.program_argv(job.system.supervisor_python)
        argv = [*python, "-I", "-S", "-X", "utf8", "-c", _BOOTSTRAP, *_modules_for(job)]
        stdin = _supervisor_input(instance, job, job.command(instance), finished)
        try:
            ended = instance.run(argv, stdin, receiver.feed, _total_seconds(sandbox, job))
            return receiver.output(ended)
        except Overflow:
            return receiver.output(None)
        finally:
            finished.set()


def native_path(path: str) -> str:
    """Return a path of a tree as a Python in the sandbox spells it."""
    return paths.to_bytes(path).decode(errors="surrogateescape")


@cache
def supervisor_sources(modules: tuple[str, ...] = _SUPERVISOR_MODULES) -> tuple[bytes, ...]:
    """Return the source of each of the supervisor's modules, in the order in which they are loaded."""
    return tuple((_GUEST / f"{name}.py").read_bytes() for name in modules)


def _with_time_for_emulation(sandbox: Sandbox, job: Job) -> Job:
    """Return the job with its time limits stretched if it is emulated. None is stretched beyond the ceiling on time."""
    factor = time_factor(sandbox, job.system)

    def stretched(seconds: int) -> int:
        return max(seconds, min(factor * seconds, sandbox.ceilings.seconds))

    services = [structs.replace(each, start_seconds=stretched(each.start_seconds)) for each in job.services]
    return replace(job, seconds=stretched(job.seconds), services=services)


def _modules_for(job: Job) -> tuple[str, ...]:
    return _MODULES_WITH_SERVICES if job.services else _SUPERVISOR_MODULES


def _receiver(sandbox: Sandbox, job: Job, on_exit: Callable[[], None]) -> Receiver:
    given: dict[str, Entry] = {}
    for tree in job.trees:
        given.update(tree.files)
    on_log = on_stdout = None
    if isinstance(job.streams, Pipes):
        on_log, on_stdout = job.streams.stderr, job.streams.stdout
    elif isinstance(job.streams, Terminal):
        on_log = job.streams.output
    return Receiver(given, sandbox.ceilings, on_exit, on_log, on_stdout, snapshots=job.collect is Collect.SNAPSHOTS)


def _total_seconds(sandbox: Sandbox, job: Job) -> int:
    """Return how long the whole sandbox may live. The supervisor keeps the job's own clock."""
    if isinstance(job.streams, Terminal):
        return _MAX_TERMINAL_SECONDS
    if job.events:
        return sandbox.ceilings.seconds
    return sum(service.start_seconds for service in job.services) + job.seconds + _SECONDS_TO_REPORT


def _supervisor_input(
    instance: SandboxInstance, job: Job, command: Command, finished: threading.Event
) -> Iterator[bytes]:
    """Yield all that the supervisor reads: its own code, the plan, the files, and then what is typed."""
    yield _supervisor_code(job)
    batch = bytearray(frames.frame(frames.PLAN, json.dumps(_plan(instance, job, command)).encode()))
    for frame in _file_frames(instance.places, job, command):
        batch += frame
        if len(batch) >= CHUNK_BYTES:
            yield bytes(batch)
            batch.clear()
    yield bytes(batch) + frames.frame(frames.START)
    if isinstance(job.streams, Terminal):
        yield from job.streams.input
    finished.wait()  # the supervisor takes the end of its input to mean that exf was killed


def _supervisor_code(job: Job) -> bytes:
    """Return the supervisor's modules as `_BOOTSTRAP` reads them."""
    modules = _modules_for(job)
    parts = []
    for name, source in zip(modules, supervisor_sources(modules), strict=True):
        parts += [source, bytecode_of(_GUEST / f"{name}.py", job.system.main_program.version)]
    return b"".join(b"%08d%s" % (len(part), part) for part in parts)


def _plan(instance: SandboxInstance, job: Job, command: Command) -> dict[str, object]:
    """Return the supervisor's instructions."""
    places = instance.places
    account = _account_variables(places)
    snapshots: dict[str, str] = {}
    new_files: dict[str, str] = {}
    if job.collect is Collect.SNAPSHOTS:
        snapshots = dict(zip(SNAPSHOTS, (places.work, places.outputs, places.home, places.tmp), strict=True))
    elif job.collect is Collect.NEW_FILES:
        new_files = {"added": places.work, "outputs": places.outputs}
    has_pipes = isinstance(job.streams, Pipes)
    return {
        "argv": command.argv,
        "env": {**account, **variables_for_tests(job.services), **command.env},
        "services": service_plans(job.services, job.system, instance, account),
        "setup": asdict(command.setup) if command.setup else None,
        "work": places.work,
        "directory": native_path(paths.join(places.work, job.directory)),
        "seconds": job.seconds,
        "budget_seconds": job.budget_seconds,
        "events": places.events if job.events else None,
        "terminal": isinstance(job.streams, Terminal),
        "stdin": _stdin_file(places) if has_pipes else "/dev/null",
        "separate_stdout": has_pipes,
        "hash_format": job.trees[0].objects.hash_format,
        "snapshots": snapshots,
        "new_files": new_files,
    }


def _account_variables(places: Places) -> dict[str, str]:
    return {"HOME": places.home, "TMPDIR": places.tmp, "USER": USER, "LOGNAME": USER, "LANG": LOCALE, "TZ": "UTC"}


def _stdin_file(places: Places) -> str:
    return f"{places.tools}/stdin"


def _file_frames(places: Places, job: Job, command: Command) -> Iterator[bytes]:
    """Yield the frames that make the supervisor write every file of the job."""
    yield from _frames_of(GITLINK, places.outputs, ())
    extra_files = list(command.files)
    if isinstance(job.streams, Pipes):
        extra_files.append(ExtraFile(_stdin_file(places), job.streams.stdin))
    for file in extra_files:
        yield from _frames_of(file.mode, file.path, _in_chunks(file.content))
    for tree in job.trees:
        for path, entry in tree.files.items():
            chunks = () if entry.mode == GITLINK else tree.objects.chunks(entry.oid)
            yield from _frames_of(entry.mode, f"{places.work}/{path}", chunks)


def _frames_of(mode: int, path: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the frames for one file. As in a checkout, the mode of a submodule makes an empty folder."""
    yield frames.frame(frames.FILE, _FILE_KINDS[mode] + paths.to_bytes(path))
    for chunk in chunks:
        yield frames.frame(frames.DATA, chunk)


def _in_chunks(data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), CHUNK_BYTES):
        yield data[start : start + CHUNK_BYTES]
