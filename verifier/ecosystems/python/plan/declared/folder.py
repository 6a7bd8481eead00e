"""All that one folder declares, whichever files it uses."""

import dataclasses
from collections.abc import Iterator
from email.parser import BytesHeaderParser

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.hatch import hatch_sets
from verifier.ecosystems.python.plan.declared.locks import lock_files
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Metadata, Notice, normal, parse
from verifier.ecosystems.python.plan.declared.poetry import pipfile_groups
from verifier.ecosystems.python.plan.declared.pyproject import pyproject_groups, pyproject_metadata
from verifier.ecosystems.python.plan.declared.requirement_files import (
    ListReader,
    find_requirement_files,
    read_requirements,
)
from verifier.ecosystems.python.plan.declared.setup_files import setup_metadata, setup_sets
from verifier.ecosystems.python.plan.declared.task_runners import nox_sets, tox_sets
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import read_toml, syntax_error, table

_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "tox.toml", "hatch.toml", "uv.toml", "Pipfile")


def read_metadata(tree: Tree, folder: str) -> Metadata | None:
    """None if the folder is not a project."""
    pyproject = read_toml(tree, paths.join(folder, "pyproject.toml"))
    modern, legacy = pyproject_metadata(tree, folder, pyproject), setup_metadata(tree, folder)
    if modern and legacy:
        return dataclasses.replace(modern.over(legacy), packaged=modern.packaged or not modern.name)
    has_backend = bool(table(pyproject, "build-system").get("build-backend"))
    if modern and not has_backend and paths.join(folder, "uv.lock") in tree.files:
        # Without a build system, uv installs a project's dependencies but not the project.
        return dataclasses.replace(modern, packaged=table(pyproject, "tool", "uv").get("package") is True)
    if not (modern or legacy) and has_backend:
        manifests = ("setup.py", "Cargo.toml", "meson.build")
        return Metadata() if any(paths.join(folder, name) in tree.files for name in manifests) else None
    return modern or legacy


def built_metadata(data: bytes, target: TargetPython) -> Metadata:
    """From a wheel's METADATA."""
    headers = BytesHeaderParser().parsebytes(data)
    lines = [" ".join(str(line).split()) for line in headers.get_all("Requires-Dist", [])]
    listed = [found for found in map(parse, lines) if found]
    file = f"the built metadata of {headers.get('Name')}"
    optional = [each for each in listed if not target.admits(each.marker)]
    return Metadata(
        name=headers.get("Name"),
        version=headers.get("Version"),
        runtime=tuple(target.select(listed)),
        extras={
            normal(extra): tuple(target.select(optional, extra))
            for extra in map(str, headers.get_all("Provides-Extra", []))
        },
        notices=tuple(Notice(file, None, line, "is not a requirement") for line in lines if not parse(line)),
    )


def read_sets(tree: Tree, folder: str, target: TargetPython) -> Iterator[DeclaredSet]:
    """All but the extras, which are part of the metadata."""
    reader, hatch, pipfile = (
        ListReader(tree, paths.join(folder, name)) for name in ("pyproject.toml", "hatch.toml", "Pipfile")
    )
    pyproject = read_toml(tree, reader.file)
    groups = pyproject_groups(reader, pyproject)
    yield from groups
    yield from hatch_sets(reader, table(pyproject, "tool", "hatch"), groups)
    yield from (read_requirements(tree, path) for path in find_requirement_files(tree, folder))
    yield from setup_sets(tree, folder)
    yield from tox_sets(tree, folder, pyproject, groups, target)
    yield from hatch_sets(hatch, read_toml(tree, hatch.file), groups)
    yield from nox_sets(tree, folder)
    yield from pipfile_groups(read_toml(tree, pipfile.file), pipfile)


def unreadable_files(tree: Tree, folder: str) -> Iterator[Notice]:
    """Yield a notice for each file of settings or lock in a folder that is malformed, and so reads as empty."""
    for path in (*(paths.join(folder, name) for name in _SETTINGS_FILES), *lock_files(tree, folder)):
        if error := syntax_error(tree, path):
            yield Notice(path, None, "", f"the file is malformed, so nothing in it is used ({error})")
