"""`--sandbox none`: fresh folders and the exhibit's runtime, but nothing between the job and this machine.

The ceilings on time, memory and processes still stop an accident. There is none on disk.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from verifier.sandbox.base import Exit, Places, System
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.host import host_platform, resolve_within
from verifier.sandbox.loader import Loader, find_loader
from verifier.sandbox.mounts import library_variables
from verifier.sandbox.piped import PIPES, PipedProcess
from verifier.sandbox.process_driver import Runner
from verifier.sandbox.usage import exceeded_ceiling
from verifier.support.scratch import scratch_folder

_KEEPER = Path(__file__).with_name("keeper.py")


class Unconfined:
    name = "none"

    def __init__(self, ceilings: Ceilings) -> None:
        self.ceilings = ceilings
        self.platform = host_platform()
        self._runner = Runner()
        self._loaders: dict[tuple[Path, str], Loader] = {}

    @contextmanager
    def open(self, system: System) -> Iterator["UnconfinedBox"]:
        self._runner.refuse_if_stopped()
        if (key := (system.root, system.python)) not in self._loaders:
            self._loaders[key] = find_loader(system)
        with scratch_folder() as folder:
            places = _make_places(folder.resolve(), system)
            yield UnconfinedBox(system, places, self._loaders[key], self._runner, self.ceilings)

    def stop(self) -> None:
        self._runner.stop()


class UnconfinedBox:
    def __init__(self, system: System, places: Places, loader: Loader, runner: Runner, ceilings: Ceilings) -> None:
        self._loader = loader
        self._runner = runner
        self._ceilings = ceilings
        self.places = places
        self.python = loader.argv
        # Nothing makes the cache read-only here, and bytecode written to it would count as damage.
        self.variables = {"PATH": os.environ.get("PATH", os.defpath), "PYTHONDONTWRITEBYTECODE": "1"}
        if (zones := resolve_within(system.root, "/usr/share/zoneinfo")).is_dir():
            self.variables["PYTHONTZPATH"] = str(zones)
        if not loader.sets_argv0:  # a virtual environment must then use this machine's loader and libraries
            for name, folder in library_variables(system).items():
                self.variables[name] = str(resolve_within(system.root, folder))

    def python_launcher(self) -> str | None:
        return self._loader.launcher()

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        return self._runner.run(self._started(argv), stdin, stdout, seconds)

    @contextmanager
    def _started(self, argv: Sequence[str]) -> Iterator[PipedProcess]:
        command = [sys.executable, "-I", "-S", str(_KEEPER), *argv]
        keeper = subprocess.Popen(command, cwd=self.places.tmp, env=self.variables, **PIPES)

        def exceeded() -> str | None:
            return exceeded_ceiling(keeper.pid, self._ceilings) if keeper.poll() is None else None

        with PipedProcess(keeper, keeper.terminate, exceeded).ended_afterwards() as process:
            yield process


def _make_places(folder: Path, system: System) -> Places:
    names = {name: str(folder / name) for name in ("wheels", "work", "tools", "home", "tmp")}
    for place in names.values():
        os.mkdir(place)
    return Places(**names | {"root": str(system.root), "wheels": str(system.wheels or names["wheels"])})
