"""`--sandbox none`: fresh folders and the exhibit's runtime, but nothing between the job and this machine.

The ceilings on time, memory and processes still stop an accident. There is none on disk.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from verifier.sandbox.base import LOCALE, Exit, Places, System
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.emulation import no_emulator, processor_of
from verifier.sandbox.host import host_platform, resolve_within
from verifier.sandbox.loader import Loader, find_loader
from verifier.sandbox.mounts import library_variables
from verifier.sandbox.piped import PIPES, PipedProcess
from verifier.sandbox.process_driver import ProcessDriver
from verifier.sandbox.usage import exceeded_ceiling
from verifier.support.scratch import scratch_folder

_KEEPER = Path(__file__).with_name("keeper.py")


class Unconfined:
    """The sandbox that isolates nothing."""

    name = "none"

    def __init__(self, ceilings: Ceilings) -> None:
        self.ceilings = ceilings
        self.platform = host_platform()
        self._driver = ProcessDriver()
        self._find_loader = cache(find_loader)

    def require_platform(self, platform: str) -> None:
        if platform != self.platform:
            processor_of(platform, self.platform)
            raise no_emulator(platform, "only a sandbox can do that", "leave out --sandbox none")

    @contextmanager
    def open(self, system: System) -> Iterator["UnconfinedInstance"]:
        self._driver.refuse_if_stopped()
        loader_of = partial(self._find_loader, system.root)
        variables = _variables(system, loader_of(system.supervisor_python))
        with scratch_folder() as folder:
            places = _make_places(folder.resolve(), system)
            yield UnconfinedInstance(places, variables, loader_of, self._driver, self.ceilings)

    def stop(self) -> None:
        self._driver.stop()


@dataclass(frozen=True)
class UnconfinedInstance:
    """Fresh folders on this machine, in which the runtime's programs start through its own loader."""

    places: Places
    variables: dict[str, str]
    loader_of: Callable[[str], Loader]
    driver: ProcessDriver
    ceilings: Ceilings

    def program_argv(self, program: str) -> list[str]:
        return self.loader_of(program).argv

    def launcher(self, program: str) -> str | None:
        return self.loader_of(program).launcher()

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        return self.driver.run(self._started(argv), stdin, stdout, seconds)

    @contextmanager
    def _started(self, argv: Sequence[str]) -> Iterator[PipedProcess]:
        command = [sys.executable, "-I", "-S", str(_KEEPER), *argv]
        keeper = subprocess.Popen(command, cwd=self.places.tmp, env=self.variables, **PIPES)

        def exceeded() -> str | None:
            return exceeded_ceiling(keeper.pid, self.ceilings) if keeper.poll() is None else None

        with PipedProcess(keeper, keeper.terminate, exceeded).ended_afterwards() as process:
            yield process


def _variables(system: System, loader: Loader) -> dict[str, str]:
    """Return the variables with which a runtime's programs work outside their root."""
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),
        "LANG": LOCALE,
        # Nothing makes the cache read-only here, and bytecode written to it would count as damage.
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    zones = resolve_within(system.root, "/usr/share/zoneinfo")
    if zones.is_dir():
        variables["PYTHONTZPATH"] = str(zones)
    if not loader.sets_argv0:  # there is no launcher then, so a linked program uses this machine's loader
        for name, folder in library_variables(system).items():
            variables[name] = str(resolve_within(system.root, folder))
    return variables


def _make_places(folder: Path, system: System) -> Places:
    def new_folder(name: str) -> str:
        (folder / name).mkdir()
        return str(folder / name)

    build_folders = folder / "build"
    for name, source in system.build_folders.items():
        (build_folders / name).parent.mkdir(parents=True, exist_ok=True)
        (build_folders / name).symlink_to(source)
    return Places(
        root=str(system.root),
        dependencies=str(system.dependencies or new_folder("dependencies")),
        build_folders=str(build_folders),
        work=new_folder("work"),
        tools=new_folder("tools"),
        home=new_folder("home"),
        tmp=new_folder("tmp"),
    )
