"""All that one folder declares, whichever files it uses."""

import dataclasses
from collections.abc import Iterator
from email.parser import BytesHeaderParser

from exhibit_format import paths
from exhibit_format.trees import Tree
from verifier.pack.declared.model import DeclaredSet, Metadata, Target, normal, parse
from verifier.pack.declared.poetry import dependencies
from verifier.pack.declared.pyproject import hatch_sets, pyproject_metadata, pyproject_sets
from verifier.pack.declared.reading import read_toml, table
from verifier.pack.declared.requirement_files import find_requirement_files, read_requirements
from verifier.pack.declared.runners import nox_sets, tox_sets
from verifier.pack.declared.setup_files import setup_metadata, setup_sets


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


def built_metadata(data: bytes, target: Target) -> Metadata:
    """From a wheel's METADATA."""
    headers = BytesHeaderParser().parsebytes(data)
    listed = [found for line in headers.get_all("Requires-Dist", []) if (found := parse(" ".join(str(line).split())))]
    optional = [each for each in listed if not target.admits(each.marker)]
    return Metadata(
        name=headers.get("Name"),
        version=headers.get("Version"),
        runtime=tuple(target.select(listed)),
        extras={
            normal(extra): tuple(target.select(optional, extra))
            for extra in map(str, headers.get_all("Provides-Extra", []))
        },
    )


def read_sets(tree: Tree, folder: str, target: Target) -> Iterator[DeclaredSet]:
    """All but the extras, which are part of the metadata."""
    pyproject = read_toml(tree, paths.join(folder, "pyproject.toml"))
    tabled = list(pyproject_sets(tree, folder, pyproject))
    yield from tabled
    yield from (read_requirements(tree, path) for path in find_requirement_files(tree, folder))
    yield from setup_sets(tree, folder)
    yield from tox_sets(tree, folder, pyproject, [each for each in tabled if each.kind == "group"], target)
    yield from hatch_sets(tree, folder, read_toml(tree, paths.join(folder, "hatch.toml")))
    yield from nox_sets(tree, folder)
    pipfile = read_toml(tree, paths.join(folder, "Pipfile"))
    for section, name in (("packages", "main"), ("dev-packages", "dev")):
        if listed := table(pipfile, section):
            yield DeclaredSet("group", name, tuple(each for _, each in dependencies(listed, folder)))
