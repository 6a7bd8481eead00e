"""Hand what one side's build compiled to the build of the other side, so that the same code is compiled once.

A build leaves two things in one folder: the objects of `guest/compiler_cache.py`, and cargo's target folder. Only the
side that gives the tests ever hands them on. It can run code on the other side anyway, so it gains no power by this.
"""

from dataclasses import dataclass, replace

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.sandbox.base import Places
from verifier.sandbox.job import Command, ExtraFile
from verifier.toolchains.cargo_builds import compiled_dependencies

_FOLDER = "compiled"  # among a job's outputs
_OBJECTS = f"{_FOLDER}/objects"
_CARGO = f"{_FOLDER}/cargo"


@dataclass(frozen=True)
class Compiled:
    """What a build compiled. `outputs` is None if the build's wheel came from the cache, which keeps nothing else."""

    build_key: str
    source: Tree
    outputs: Tree | None


def has_compiled_files(outputs: Tree) -> bool:
    """Return whether a build's outputs hold anything for another build."""
    return any(paths.is_within(path, _FOLDER) for path in outputs.files)


def cargo_target_folder(places: Places) -> str:
    return f"{places.outputs}/{_CARGO}"


def with_compiled_files(
    command: Command, places: Places, tree: Tree, earlier: Compiled | None, *, keep: bool
) -> Command:
    """Return the command that builds `tree` with an earlier build's files. With `keep`, it hands its own back."""
    files = list(command.files)
    if earlier and earlier.outputs:
        outputs = earlier.outputs
        objects = [path for path in outputs.files if paths.is_within(path, _OBJECTS)]
        of_cargo = [path for path in outputs.files if paths.is_within(path, _CARGO)]
        for path in objects + compiled_dependencies(of_cargo, [earlier.source, tree]):
            files.append(ExtraFile(f"{places.outputs}/{path}", outputs.read(path), outputs.files[path].mode))
    env = {**command.env, "EXF_COMPILED": f"{places.outputs}/{_FOLDER}"}
    if keep:
        env["EXF_KEEP_COMPILED"] = "1"
    return replace(command, env=env, files=files)
