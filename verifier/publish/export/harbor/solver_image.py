"""A task's `environment/`: the image that the solver works in. It is made from the buggy state alone."""

import dataclasses
import json
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.git import paths
from exhibit_format.git.source import Source, State
from exhibit_format.git.trees import EXECUTABLE, SYMLINK, Tree, write_tree
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.flip import BUGGY
from exhibit_format.reader import Opened
from verifier.ecosystems.interfaces import Installation, RunRequest
from verifier.ecosystems.registry import runner_for
from verifier.publish.export.harbor.leaks import build_for_solver
from verifier.publish.export.harbor.shared_files import SharedFiles, write_archive
from verifier.publish.export.image import git_pattern
from verifier.sandbox.base import LOCALE, PATH, Places, SandboxInstance, System
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.job import Command, Job, native_path
from verifier.sandbox.mounts import with_layer_variables
from verifier.sandbox.own_container import OwnContainerInstance
from verifier.sandbox.process_driver import ProcessDriver
from verifier.source.git_export import write_repository
from verifier.support.files import FolderWriter
from verifier.support.scratch import scratch_folder

_PLACES = Places()
WORK = _PLACES.work
_PREPARE = f"{_PLACES.tools}/task/prepare.py"
# From what most tasks share to what none does. The exhibit's own programs replace those of this machine.
_DOCKERFILE = """\
FROM scratch
{additions}
ENV PATH={path} LANG={locale} BASH_ENV=/etc/profile
RUN {prepare}
WORKDIR {work}
CMD ["/bin/bash"]
"""
# The settings of any kind of run that may name a hidden test or a file that the fix changes, or that start a build.
_CLEARED_SETTINGS = ("args", "doctest_modules", "build")


def shell_job(opened: Opened, installation: Installation) -> Job:
    """Return the job that sets a shell up in the buggy state, as if the exhibit had no other state and no tests."""
    base = opened.contents.states[BUGGY]
    settings = _settings_for_solver(opened.predicate.run, base)
    request = RunRequest(
        installation=installation.for_other_code(),
        settings=settings,
        tree=base,
        build=build_for_solver(opened),
        config=settings.config,
        tests=(),
        exact=False,
        seed=1,
        max_processes=Ceilings().processes,
        sides=dataclasses.replace(opened.flip.sides, trees={BUGGY: base}, states={BUGGY: base}),
    )
    return runner_for(settings).shell_job(request, _prepare_argv(installation.system, "save"))


def write_solver_image(opened: Opened, job: Job, folder: Path, shared: SharedFiles) -> str:
    """Write the build context for a `shell_job`, and return the commit that the solver starts from."""
    folder.mkdir()
    shared.add_tools(folder / "tools.tar")
    archives = ["tools.tar"]
    for number, (place, source) in enumerate(folders_of(job.system).items()):
        archives.append(f"system-{number}.tar")
        shared.add_folder(folder / archives[-1], place, source)
    with scratch_folder() as scratch:
        command = job.command(_instance(job.system))
        commit = _write_work(opened, job, command, scratch / WORK.lstrip("/"))
        _write_job_files(job, command, FolderWriter(scratch))
        write_archive(folder / "task.tar", {"/": scratch})
    dockerfile = _DOCKERFILE.format(
        additions="\n".join(f"ADD {name} /" for name in [*archives, "task.tar"]),
        path=PATH,
        locale=LOCALE,
        prepare=json.dumps(_prepare_argv(job.system, "start")),
        work=WORK,
    )
    (folder / "Dockerfile").write_text(dockerfile)
    return commit


def folders_of(system: System) -> dict[str, Path]:
    """Return the system's folders by their place, with those that more tasks share first."""
    folders = {"/": system.root}
    for layer in system.layers:
        folders[layer.mount] = layer.folder
    if system.dependencies:
        folders[_PLACES.dependencies] = system.dependencies
    return folders


def _settings_for_solver(settings: RunSettings, base: Tree) -> RunSettings:
    cleared = {name: () for name in _CLEARED_SETTINGS if name in settings.__struct_fields__}
    config = settings.config if settings.config in base.files else None
    return replace(settings, config=config, **cleared)


def _prepare_argv(system: System, step: str) -> list[str]:
    return [f"/{system.supervisor_python}", "-I", "-S", _PREPARE, step]


def _instance(system: System) -> SandboxInstance:
    """Return what tells a job the paths and the variables of the image. Nothing is run in it."""
    variables = with_layer_variables({"PATH": PATH, "LANG": LOCALE}, system)
    return OwnContainerInstance(variables, ProcessDriver(), Ceilings())


def _write_work(opened: Opened, job: Job, command: Command, folder: Path) -> str:
    """Write the buggy state as a repository of one made-up commit, and return that commit.

    The real commit would tell a solver where in the project's history to look for the next one. Submodules become
    plain folders, so that the solver's patch covers them.
    """
    objects = opened.contents.objects
    state = State(tree=write_tree(objects, opened.contents.states[BUGGY].files))
    source = Source(pack=opened.predicate.source.pack, states={"main": state})
    commit = write_repository(objects, source, folder, checkout="main")["main"]
    untracked = [file.path.removeprefix(f"{WORK}/") for file in command.files if file.path.startswith(f"{WORK}/")]
    for build in job.trees[1:]:
        FolderWriter(folder).tree(build)
        untracked += build.files
    patterns = [b"__pycache__/", *map(git_pattern, untracked)]
    (folder / ".git/info/exclude").write_bytes(b"\n".join(patterns) + b"\n")
    return commit


def _write_job_files(job: Job, command: Command, writer: FolderWriter) -> None:
    """Write the files that a sandbox's supervisor would, and the script and the plan that stand in for it."""
    for file in command.files:
        if file.mode == SYMLINK:
            writer.link(file.path.lstrip("/"), file.content)
        else:
            writer.file(file.path.lstrip("/"), [file.content], executable=file.mode == EXECUTABLE)
    writer.folder(_PLACES.outputs.lstrip("/"))
    writer.file(_PLACES.events.lstrip("/"), [])
    has_directory = any(paths.is_within(path, job.directory) for path in job.trees[0].files)
    plan = {
        "argv": command.argv,
        "env": {"HOME": _PLACES.home, "TMPDIR": _PLACES.tmp, "TZ": "UTC", **command.env},
        "directory": native_path(paths.join(WORK, job.directory)) if has_directory else WORK,
        "work": WORK,
        "request": f"{_PLACES.tools}/request.json",
        "setup": dataclasses.asdict(command.setup) if command.setup else None,
    }
    script = Path(__file__).with_name("guest") / "prepare.py"
    writer.file(_PREPARE.lstrip("/"), [script.read_bytes()])
    writer.file(paths.join(paths.parent(_PREPARE.lstrip("/")), "plan.json"), [json.dumps(plan).encode()])
