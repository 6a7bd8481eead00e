"""Read all that one folder declares, whichever files it uses."""

import dataclasses
from collections.abc import Iterator
from email.parser import BytesHeaderParser

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.hatch import hatch_sets
from verifier.ecosystems.python.plan.declared.locks import lock_files
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Metadata, Notice, normal, parse, parse_all
from verifier.ecosystems.python.plan.declared.nox import nox_sets
from verifier.ecosystems.python.plan.declared.poetry import pipfile_groups
from verifier.ecosystems.python.plan.declared.pyproject import pyproject_groups, pyproject_metadata
from verifier.ecosystems.python.plan.declared.requirement_files import (
    ListReader,
    find_requirement_files,
    read_requirements,
)
from verifier.ecosystems.python.plan.declared.setup_files import setup_metadata, setup_sets
from verifier.ecosystems.python.plan.declared.tox import tox_sets
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import read_toml, syntax_error, table

_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "tox.toml", "hatch.toml", "uv.toml", "Pipfile")
_BACKEND_MANIFESTS = ("setup.py", "Cargo.toml", "meson.build")


def read_metadata(tree: Tree, folder: str) -> Metadata | None:
    """Return what the project in a folder says of itself, or None if the folder is not a project."""
    metadata = _declared_metadata(tree, folder)
    if metadata is None or metadata.python is None:
        return metadata
    try:
        SpecifierSet(metadata.python)
    except InvalidSpecifier:
        place = f"the project in {folder}" if folder else "the project"
        problem = "is no valid requires-python, such as '>=3.9', so it does not limit the choice of Python"
        notice = Notice(place, None, metadata.python, problem)
        return dataclasses.replace(metadata, python=None, notices=(*metadata.notices, notice))
    return metadata


def _declared_metadata(tree: Tree, folder: str) -> Metadata | None:
    pyproject = read_toml(tree, paths.join(folder, "pyproject.toml"))
    modern = pyproject_metadata(tree, folder, pyproject)
    legacy = setup_metadata(tree, folder)
    if modern and legacy:
        return dataclasses.replace(modern.filled_from(legacy), packaged=modern.packaged or not modern.name)
    has_backend = bool(table(pyproject, "build-system").get("build-backend"))
    if modern and not has_backend and paths.join(folder, "uv.lock") in tree.files:
        # Without a build system, uv installs a project's dependencies but not the project.
        return dataclasses.replace(modern, packaged=table(pyproject, "tool", "uv").get("package") is True)
    if modern or legacy:
        return modern or legacy
    # Some back ends keep the metadata in a file of their own, so that only a build can show it.
    has_manifest = any(paths.join(folder, name) in tree.files for name in _BACKEND_MANIFESTS)
    return Metadata() if has_backend and has_manifest else None


def built_metadata(data: bytes, target: TargetPython) -> Metadata:
    """Return what a wheel's METADATA file says, evaluated for the target."""
    headers = BytesHeaderParser().parsebytes(data)
    lines = [" ".join(str(line).split()) for line in headers.get_all("Requires-Dist", [])]
    requirements = parse_all(lines)
    conditional = [each for each in requirements if not target.admits(each.marker)]
    extras = {}
    for extra in map(str, headers.get_all("Provides-Extra", [])):
        extras[normal(extra)] = tuple(target.select(conditional, extra))
    file = f"the built metadata of {headers.get('Name')}"
    return Metadata(
        name=headers.get("Name"),
        version=headers.get("Version"),
        runtime=tuple(target.select(requirements)),
        extras=extras,
        notices=tuple(Notice(file, None, line, "is not a requirement") for line in lines if not parse(line)),
    )


def read_sets(tree: Tree, folder: str, target: TargetPython) -> Iterator[DeclaredSet]:
    """Yield every set of requirements that a folder declares, except the extras, which are part of the metadata."""
    pyproject_reader = ListReader(tree, paths.join(folder, "pyproject.toml"))
    pyproject = read_toml(tree, pyproject_reader.file)
    groups = pyproject_groups(pyproject_reader, pyproject)
    yield from groups
    yield from hatch_sets(pyproject_reader, table(pyproject, "tool", "hatch"), groups)
    for path in find_requirement_files(tree, folder):
        yield read_requirements(tree, path)
    yield from setup_sets(tree, folder)
    yield from tox_sets(tree, folder, pyproject, groups, target)
    hatch_reader = ListReader(tree, paths.join(folder, "hatch.toml"))
    yield from hatch_sets(hatch_reader, read_toml(tree, hatch_reader.file), groups)
    yield from nox_sets(tree, folder)
    pipfile_reader = ListReader(tree, paths.join(folder, "Pipfile"))
    yield from pipfile_groups(read_toml(tree, pipfile_reader.file), pipfile_reader)


def unreadable_files(tree: Tree, folder: str) -> Iterator[Notice]:
    """Yield a notice for each file of settings or lock in a folder that is malformed, and so reads as empty."""
    for path in (*(paths.join(folder, name) for name in _SETTINGS_FILES), *lock_files(tree, folder)):
        error = syntax_error(tree, path)
        if error:
            yield Notice(path, None, "", f"the file is malformed, so nothing in it is used ({error})")
