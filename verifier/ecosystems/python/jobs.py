"""Make the job that runs one of the scripts in `guest/` on the Python under test, in a virtual environment."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Tree
from verifier.sandbox.base import Places, SandboxInstance, System
from verifier.sandbox.guest_bytecode import bytecode_files
from verifier.sandbox.job import GAUGES, Collect, Command, ExtraFile, Job, Setup, native_path, supervisor_sources

_GUEST = Path(__file__).with_name("guest")

# Leaves its own folder off the import path, and the working directory too, so that no tree can stand in for `_exf`.
_MAIN = """\
if __name__ == "__main__":
    import runpy, sys
    sys.path[:] = [folder for folder in sys.path if folder != {folder!a}]
    runpy.run_module({module!a}, run_name="__main__")
"""


@dataclass(frozen=True)
class GuestScript:
    """A module of `guest/` to run, and what its Python is to see. Paths are relative to the job's work folder."""

    module: str
    request: Mapping[str, object]  # the script gets it as a JSON file, with the sandbox's paths added
    env: Mapping[str, str] = field(default_factory=dict)
    import_paths: Sequence[str] = ()
    package_folders: Mapping[str, str] = field(default_factory=dict)  # by the name under which each is imported
    startup: str | None = None  # a module of `guest/` whose `start` runs in every Python of the job
    files: Mapping[str, bytes] = field(default_factory=dict)  # further input, by name, in `job/` beside the request


def script_job(
    system: System,
    trees: Sequence[Tree],
    script: GuestScript,
    *,
    directory: str = "",
    seconds: int = 600,
    collect: Collect = Collect.NOTHING,
) -> Job:
    """Return the job that runs `script` on the system's main program, with the event pipe."""
    command = partial(_command, system, script)
    return Job(system, trees, command, directory, seconds, events=True, collect=collect)


@cache
def guest_sources() -> dict[str, bytes]:
    """Return the files of the package `_exf`, by file name."""
    return {path.name: path.read_bytes() for path in _guest_paths()}


@cache
def _guest_paths() -> tuple[Path, ...]:
    """Return where the modules of `_exf` are. It shares `gauges.py` with the supervisor."""
    return tuple(sorted([*_GUEST.glob("*.py"), GAUGES]))


def guest_digest(modules: Sequence[str]) -> str:
    """Return a digest of exf's code in a job that runs only these modules of `guest/`, for a cached result's key."""
    sources = [guest_sources()[f"{module}.py"] for module in ("virtualenv", *modules)]
    digest = hashlib.sha256()
    for source in (*supervisor_sources(), *sources, _MAIN.encode()):
        digest.update(hashlib.sha256(source).digest())
    return digest.hexdigest()


def _command(system: System, script: GuestScript, instance: SandboxInstance) -> Command:
    tools = instance.places.tools
    env = {
        **instance.variables,
        "PATH": f"{tools}/venv/bin:{instance.variables['PATH']}",
        "VIRTUAL_ENV": f"{tools}/venv",
        **script.env,
    }
    return Command(
        argv=[f"{tools}/venv/bin/python", f"{tools}/job/main.py", f"{tools}/request.json"],
        env=env,
        files=list(_files(system, script, instance.places)),
        setup=Setup(guest_sources()["virtualenv.py"].decode(), _virtualenv_plan(system, script, instance)),
    )


def _virtualenv_plan(system: System, script: GuestScript, instance: SandboxInstance) -> dict[str, object]:
    """Return the argument of `guest.virtualenv.create`."""
    places, python = instance.places, system.main_program
    import_paths = [native_path(paths.join(places.work, path)) for path in script.import_paths]
    if script.package_folders:
        import_paths.insert(0, f"{places.tools}/packages")
    return {
        "python": f"{places.root.rstrip('/')}/{python.path}",
        "version": python.version,
        "launcher": instance.launcher(python.path),
        "venv": f"{places.tools}/venv",
        "guest": f"{places.tools}/guest",
        "request": f"{places.tools}/request.json",
        "wheels": places.dependencies,
        "import_paths": import_paths,
        "startup": script.startup,
    }


def _files(system: System, script: GuestScript, places: Places) -> Iterator[ExtraFile]:
    tools = places.tools
    main = _MAIN.format(folder=f"{tools}/job", module=f"_exf.{script.module}")
    yield ExtraFile(f"{tools}/job/main.py", main.encode())
    request = {
        **script.request,
        "work": places.work,
        "outputs": places.outputs,
        "events": places.events,
        "packages": f"{tools}/packages",
    }
    yield ExtraFile(f"{tools}/request.json", json.dumps(request).encode())
    for name, content in script.files.items():
        yield ExtraFile(f"{tools}/job/{name}", content)
    for name, source in guest_sources().items():
        yield ExtraFile(f"{tools}/guest/{name}", source)
    for name, bytecode in bytecode_files(_guest_paths(), system.main_program.version).items():
        yield ExtraFile(f"{tools}/guest/{name}", bytecode)
    for name, folder in script.package_folders.items():
        target = paths.to_bytes(paths.join(places.work, folder))
        yield ExtraFile(f"{tools}/packages/{name.replace('.', '/')}", target, SYMLINK)
