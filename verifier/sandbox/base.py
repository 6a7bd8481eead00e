"""What every sandbox offers: one process, with a standard input and a standard output and nothing else."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from verifier.sandbox.ceilings import Ceilings

USER, USER_ID, HOSTNAME = "user", 1000, "sandbox"
PYTHON_PREFIX = "/opt/python"
PATH = f"{PYTHON_PREFIX}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


@dataclass(frozen=True)
class System:
    """What a job sees, read-only. Both folders are cache entries."""

    key: str  # names the contents of `root` and `wheels`
    root: Path  # a runtime. Each of the default `Places`, /proc and /dev is a real, empty folder in it
    python: str  # the interpreter, relative to `root`
    wheels: Path | None = None
    toolchain: bool = False  # for builds: also offer a compiler and the usual programs, where there are any
    view: "HostView | None" = None  # for agents, with `toolchain`. Only bubblewrap offers it


@dataclass(frozen=True)
class Places:
    """Absolute paths, as the job sees them. The last four start empty and are the only ones it can write."""

    root: str = "/"
    wheels: str = "/wheels"
    work: str = "/work"
    tools: str = "/exf"
    home: str = "/home/user"
    tmp: str = "/tmp"

    @property
    def writable(self) -> tuple[str, ...]:
        return self.work, self.tools, self.home, self.tmp


@dataclass(frozen=True)
class HostView:
    """What more of the host a box gets. `shown` is read-only, by place; the `masked` paths within it look empty."""

    places: Places
    shown: Mapping[str, Path]
    masked: Sequence[Path]
    network: bool
    links: Mapping[str, Path]  # the targets of symbolic links to make, by place


@dataclass(frozen=True)
class Exit:
    status: int
    stderr: bytes  # its last few KiB
    stopped: str | None = None  # the ceiling that ended it: "time", "memory", "disk" or "processes"


class Box(Protocol):
    """A fresh sandbox, good for one run."""

    @property
    def places(self) -> Places: ...

    @property
    def python(self) -> Sequence[str]:
        """The argv that starts the runtime's interpreter."""

    @property
    def variables(self) -> dict[str, str]:
        """`PATH`, and whatever else programs need to work in this kind of box."""

    def python_launcher(self) -> str | None:
        """A script to stand as a virtual environment's `bin/python`, if a link to the interpreter will not do."""

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        """Run `argv`, as process 1 where the box has its own process ids, with only `variables` set.

        When this returns or raises, and `stdout` may raise, no process of the box is left. `stdin` is read
        from a thread of its own and may block; what it raises is raised here. `stdout` gets bytes as they arrive.
        """


class Sandbox(Protocol):
    """Any number of threads may open boxes at once."""

    @property
    def name(self) -> str: ...

    @property
    def platform(self) -> str:
        """What it can run, such as `linux-x86_64`."""

    @property
    def ceilings(self) -> Ceilings: ...

    def open(self, system: System) -> AbstractContextManager[Box]: ...

    def stop(self) -> None:
        """End every running box and refuse new ones, from any thread: the user has interrupted.

        Their `run` raises CannotRun("interrupted").
        """
