"""Make the job that runs a language's driver, which is a Python module that starts the language's own tools.

The files of the language's `guest/` folder and of this package's become one package in the sandbox. So a driver writes

    if TYPE_CHECKING:
        from verifier.ecosystems.layered.guest.driver import Driver, failure
    else:
        from .driver import Driver, failure
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import ToolRun
from verifier.ecosystems.interfaces import RunRequest
from verifier.sandbox.base import Places, SandboxInstance, System
from verifier.sandbox.guest_bytecode import bytecode_files
from verifier.sandbox.job import GAUGES, Collect, Command, ExtraFile, Job, native_path

BUILD_SECONDS = 3600  # a build sends few events, so the time limit of a test does not suit it

_SHARED_GUEST = Path(__file__).with_name("guest")
_MAIN = "import sys; sys.path.append(sys.argv[1]); from _exf.driver import start; start(*sys.argv[2:])"


@dataclass(frozen=True, kw_only=True)
class DriverScript:
    """A driver to run, and its input.

    Besides `request`, the driver gets the absolute paths `work`, `outputs`, `events`, `dependencies`, `guest` (the
    files of `folder`) and `inputs` (a folder with `files`, and with each of `trees` under its name).
    """

    folder: Path  # the language's `guest/`
    module: str
    request: Mapping[str, object] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    trees: Mapping[str, Tree] = field(default_factory=dict)  # such as what a build handed back


def driver_job(
    system: System,
    script: DriverScript,
    trees: Sequence[Tree] = (),
    *,
    directory: str = "",
    seconds: int = BUILD_SECONDS,
    collect: Collect = Collect.NOTHING,
) -> Job:
    """Return the job that runs a driver on these trees. With none, it sees no code of any exhibit."""
    work = list(trees) or [Tree(ObjectStore("sha256"), {})]
    return Job(system, work, partial(_command, system, script), directory, seconds, events=True, collect=collect)


def side_job(request: RunRequest, script: DriverScript, *, system: System | None = None) -> Job:
    """Return the job that runs a driver on a side, with the run's variables and its time limit.

    The request also gets the run's `directory`, `config`, `args` and `build`, and `select`, `exact`, `seed` and
    `max_processes`. In a traced run, the driver reports which of the changed files in `watch` any process has read.
    `system` takes the place of the installation's, such as one with a further layer.
    """
    settings = request.settings
    assert isinstance(settings, ToolRun), "drivers run only in a layers environment"
    fields = {
        "directory": native_path(settings.directory),
        "config": request.config and native_path(request.config),
        "args": settings.args,
        "build": settings.build,
        "select": list(request.tests),
        "exact": request.exact,
        "seed": request.seed,
        "max_processes": request.max_processes,
        "watch": sorted(map(native_path, request.comparison.changed)) if request.comparison else [],
    }
    script = replace(script, request={**fields, **script.request}, env={**script.env, **settings.env})
    return driver_job(
        system or request.installation.system,
        script,
        [request.tree],
        directory=settings.directory,
        seconds=settings.timeout_seconds,
    )


def build_job(request: RunRequest, script: DriverScript, *, system: System | None = None) -> Job:
    """Return a job like `side_job` that has the time for a build, and hands back the new files and the outputs."""
    return replace(side_job(request, script, system=system), seconds=BUILD_SECONDS, collect=Collect.NEW_FILES)


@cache
def guest_digest(folder: Path) -> str:
    """Return a digest of exf's code in a driver's job, for the key of a cached result."""
    digest = hashlib.sha256()
    for source in _guest_files(folder).values():
        digest.update(hashlib.sha256(source).digest())
    return digest.hexdigest()


@cache
def _guest_files(folder: Path) -> dict[str, bytes]:
    """Return the files of the package `_exf`, by name."""
    return {path.name: path.read_bytes() for path in _guest_paths(folder)}


@cache
def _guest_paths(folder: Path) -> tuple[Path, ...]:
    """Return where the files of the package `_exf` are."""
    found = [*sorted(folder.iterdir()), *sorted(_SHARED_GUEST.iterdir()), GAUGES]
    return tuple(path for path in found if path.is_file())


def _command(system: System, script: DriverScript, instance: SandboxInstance) -> Command:
    tools = instance.places.tools
    python = instance.program_argv(system.supervisor_python)
    argv = [*python, "-I", "-S", "-B", "-X", "utf8", "-c", _MAIN, tools, script.module, f"{tools}/request.json"]
    return Command(argv, {**instance.variables, **script.env}, list(_files(system, script, instance.places)))


def _files(system: System, script: DriverScript, places: Places) -> Iterator[ExtraFile]:
    guest = f"{places.tools}/_exf"
    inputs = f"{places.tools}/inputs"
    request = {
        **script.request,
        "work": places.work,
        "outputs": places.outputs,
        "events": places.events,
        "dependencies": places.dependencies,
        "guest": guest,
        "inputs": inputs,
    }
    yield ExtraFile(f"{places.tools}/request.json", json.dumps(request).encode())
    for name, source in _guest_files(script.folder).items():
        yield ExtraFile(f"{guest}/{name}", source)
    modules = [path for path in _guest_paths(script.folder) if path.suffix == ".py"]
    for name, bytecode in bytecode_files(modules, system.main_program.version).items():
        yield ExtraFile(f"{guest}/{name}", bytecode)
    for name, content in script.files.items():
        yield ExtraFile(f"{inputs}/{name}", content)
    for name, tree in script.trees.items():
        for path, entry in tree.files.items():
            yield ExtraFile(f"{inputs}/{name}/{path}", tree.read(path), entry.mode)
