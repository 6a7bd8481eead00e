"""What every sandbox offers: one process, with a standard input and a standard output and nothing else."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from verifier.sandbox.ceilings import Ceilings

USER = "user"
USER_ID = 1000
HOSTNAME = "sandbox"
LOCALE = "C.UTF-8"  # for the supervisor too: on Python 3.6, nothing else lets it use names beyond ASCII
PYTHON_PREFIX = "/opt/python"  # where a runtime has the supervisor's CPython
LAYERS = "/opt"  # the folder in which layers are mounted
PATH = f"{PYTHON_PREFIX}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


@dataclass(frozen=True)
class Program:
    """A program of a runtime."""

    path: str  # relative to the runtime's root
    version: str


@dataclass(frozen=True)
class MountedLayer:
    """A folder that a job sees at `mount`, directly in `LAYERS`. It has programs in `bin` and libraries in `lib`."""

    name: str
    mount: str
    folder: Path


@dataclass(frozen=True)
class System:
    """The files that a job sees, read-only. All the folders are cache entries."""

    key: str  # names the contents of `root`, `dependencies` and `layers`
    root: Path  # a runtime. Each of the default `Places`, /proc and /dev is a real, empty folder in it
    supervisor_python: str  # the CPython that runs the supervisor, relative to `root`
    main_program: Program  # the interpreter or compiler under test. Only its ecosystem starts it
    dependencies: Path | None = None
    toolchain: bool = False  # for builds: also offer a compiler and the usual programs, where there are any
    # With `toolchain`: further folders of this machine, read-only, by their path below `Places.build_folders`.
    build_folders: Mapping[str, Path] = field(default_factory=dict, hash=False, kw_only=True)
    view: "HostView | None" = None  # for agents, with `toolchain`. Only bubblewrap offers it
    layers: tuple[MountedLayer, ...] = ()
    platform: str | None = None  # of its programs. By default, the sandbox's own


@dataclass(frozen=True)
class Places:
    """Absolute paths, as the job sees them. The last four start empty and are the only ones it can write."""

    root: str = "/"
    dependencies: str = "/wheels"
    build_folders: str = field(default="/opt/build", kw_only=True)
    work: str = "/work"
    tools: str = "/exf"
    home: str = "/home/user"
    tmp: str = "/tmp"

    @property
    def writable(self) -> tuple[str, ...]:
        return self.work, self.tools, self.home, self.tmp

    @property
    def outputs(self) -> str:
        """The folder for files that a job hands back."""
        return f"{self.tools}/outputs"

    @property
    def events(self) -> str:
        """The named pipe of a job that reports events."""
        return f"{self.tools}/events"


@dataclass(frozen=True)
class HostView:
    """The parts of the host that an agent's sandbox also gets."""

    places: Places
    shown: Mapping[str, Path]  # read-only, by place
    masked: Sequence[Path]  # paths within `shown` that look empty
    network: bool
    links: Mapping[str, Path]  # the targets of symbolic links to make, by place


@dataclass(frozen=True)
class Exit:
    """How a sandbox's first process ended."""

    status: int
    stderr: bytes  # its last few KiB
    stopped: str | None = None  # the ceiling that ended it: "time", "memory", "disk" or "processes"


class SandboxInstance(Protocol):
    """A fresh sandbox, good for one job."""

    @property
    def places(self) -> Places: ...

    @property
    def variables(self) -> dict[str, str]:
        """`PATH`, and whatever else programs need to work in this kind of sandbox."""

    def program_argv(self, program: str) -> Sequence[str]:
        """Return the argv that starts a program, given by its path relative to the system's root."""

    def launcher(self, program: str) -> str | None:
        """Return a script that starts such a program under the script's own name, or None if a link will do."""

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        """Run `argv`, as process 1 where the sandbox has its own process ids, with only `variables` set.

        When this returns or raises, and `stdout` may raise, no process of the instance is left. `stdin` is read
        from a thread of its own and may block; what it raises is raised here. `stdout` gets bytes as they arrive.
        """


class RootedInstance:
    """The base of an instance in which the system's root is `/`, so that its programs start by their own paths."""

    def program_argv(self, program: str) -> list[str]:
        return [f"/{program}"]

    def launcher(self, program: str) -> None:
        return None


class Sandbox(Protocol):
    """One kind of isolation. Any number of threads may open instances of it at once."""

    @property
    def name(self) -> str: ...

    @property
    def platform(self) -> str:
        """What it runs without emulation, such as `linux-x86_64`."""

    @property
    def ceilings(self) -> Ceilings: ...

    def require_platform(self, platform: str) -> None:
        """Raise CannotRun if it is already known that this platform's programs cannot run, even by emulation."""

    def open(self, system: System) -> AbstractContextManager[SandboxInstance]: ...

    def stop(self) -> None:
        """End every running instance and refuse new ones, from any thread: the user has interrupted.

        Their `run` raises CannotRun("interrupted").
        """
