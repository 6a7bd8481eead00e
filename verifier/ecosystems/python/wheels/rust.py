"""Find the Rust packages that a Python project's back end compiles: maturin's, and those of setuptools-rust."""

import posixpath
import re
from collections.abc import Iterable

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import Project
from verifier.ecosystems.python.wheels.backends import static_build_requirements
from verifier.source.config_files import read_text
from verifier.toolchains.cargo_files import MANIFEST

_RUST_BUILDER = re.compile(r"\s*(maturin|setuptools[-_.]rust)\b", re.IGNORECASE)
_NAMED_MANIFEST = re.compile(r"""["']([^"'\s]*Cargo\.toml)["']""")


def rust_manifests(tree: Tree, projects: Iterable[Project]) -> list[str]:
    """Return the path of each `Cargo.toml` that building the projects hands to cargo."""
    manifests = []
    for project in projects:
        setup_script = _text(tree, project, "setup.py")
        requirements = static_build_requirements(tree, project)
        if "setuptools_rust" in setup_script or any(map(_RUST_BUILDER.match, requirements)):
            named = _NAMED_MANIFEST.findall(setup_script + _text(tree, project, "pyproject.toml"))
            places = [posixpath.normpath(posixpath.join(project.path, name)) for name in named]
            manifests += list(filter(tree.is_file, places)) or _shallowest_manifests(tree, project.path)
    return list(dict.fromkeys(manifests))


def _text(tree: Tree, project: Project, name: str) -> str:
    return read_text(tree, paths.join(project.path, name)) or ""


def _shallowest_manifests(tree: Tree, folder: str) -> list[str]:
    """Return the manifest in a folder, or else those that lie the least deep below it."""
    named = [path for path in tree.files if paths.name(path) == MANIFEST]
    below = [path for path in named if paths.is_within(path, folder) and tree.is_file(path)]
    least_depth = min((path.count("/") for path in below), default=0)
    return sorted(path for path in below if path.count("/") == least_depth)
