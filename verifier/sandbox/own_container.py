"""The sandbox of an exported task's grader: the container that the grader itself runs in, as root.

A container cannot start another, or mount anything. So its root is the exhibit's runtime already, and jobs take turns
in it as an ordinary user. Before each one, every writable place is emptied. After it, that user's processes are killed.
"""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.sandbox.base import LOCALE, PATH, PYTHON_PREFIX, USER_ID, Exit, Places, RootedInstance, System
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.emulation import no_emulator
from verifier.sandbox.host import host_platform
from verifier.sandbox.mounts import shown_folders, with_layer_variables, writable
from verifier.sandbox.piped import PIPES, PipedProcess
from verifier.sandbox.process_driver import ProcessDriver
from verifier.sandbox.usage import exceeded_ceiling
from verifier.support.files import remove

GRADER_LIBRARY = "/tests/library"  # where a grader's image has its copy of exf


class OwnContainer:
    """The sandbox that runs each job in the present container."""

    name = "container"

    def __init__(self, ceilings: Ceilings) -> None:
        """Raises CannotRun anywhere but in a grader's image, since jobs would empty the machine's /tmp and /work."""
        if not Path(__file__).is_relative_to(GRADER_LIBRARY) or os.getuid() != 0:
            raise CannotRun("no-sandbox", "the grader runs only as root in the image of its task's tests/Dockerfile")
        self.ceilings = ceilings
        self.platform = host_platform()
        self._driver = ProcessDriver()
        self._turn = threading.Lock()
        self._shown: dict[str, Path] = {}

    def require_platform(self, platform: str) -> None:
        if platform != self.platform:
            raise no_emulator(platform, "a task's grader has none", f"run the task on {platform}")

    @contextmanager
    def open(self, system: System) -> Iterator["OwnContainerInstance"]:
        with self._turn:
            self._driver.refuse_if_stopped()
            self._show(system)
            for place in writable(None):
                _empty_for_user(Path(place))
            variables = with_layer_variables({"PATH": PATH, "LANG": LOCALE}, system)
            yield OwnContainerInstance(variables, self._driver, self.ceilings)

    def stop(self) -> None:
        self._driver.stop()

    def _show(self, system: System) -> None:
        """Put the system's layers and dependencies at their places, as hard links that only root can change."""
        wanted = shown_folders(system, on_other_root=False)
        for in_image in ("/", PYTHON_PREFIX):
            wanted.pop(in_image, None)
        for place in self._shown.keys() | wanted.keys():
            if self._shown.get(place) == wanted.get(place):
                continue
            shutil.rmtree(place, ignore_errors=True)
            if place in wanted:
                shutil.copytree(wanted[place], place, symlinks=True, copy_function=os.link)
        self._shown = wanted


@dataclass(frozen=True)
class OwnContainerInstance(RootedInstance):
    """One job's turn in the container."""

    variables: dict[str, str]
    driver: ProcessDriver
    ceilings: Ceilings
    places = Places()

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        return self.driver.run(self._started(argv), stdin, stdout, seconds)

    @contextmanager
    def _started(self, argv: Sequence[str]) -> Iterator[PipedProcess]:
        first = subprocess.Popen(
            argv, cwd="/", env=self.variables, user=USER_ID, group=USER_ID, extra_groups=[], **PIPES
        )

        def exceeded() -> str | None:
            return exceeded_ceiling(first.pid, self.ceilings) if first.poll() is None else None

        with PipedProcess(first, _kill_processes_of_user, exceeded).ended_afterwards() as process:
            yield process


def _kill_processes_of_user() -> None:
    """Kill all that jobs have started in this container. The kernel does it in one step, so none escapes by forking."""
    argv = ["/bin/sh", "-c", "kill -s KILL -- -1"]
    subprocess.run(argv, user=USER_ID, group=USER_ID, extra_groups=[], env={}, capture_output=True)


def _empty_for_user(folder: Path) -> None:
    """Leave a folder empty, and the user's own."""
    with suppress(FileNotFoundError):
        for entry in folder.iterdir():
            remove(entry)
    folder.mkdir(parents=True, exist_ok=True)
    os.chown(folder, USER_ID, USER_ID)
    folder.chmod(0o755)
