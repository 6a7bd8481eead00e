"""Which back end builds a project (PEP 517, 518), and how to tell it a version that it would ask git for."""

import posixpath
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import Project
from exhibit_format.text import decode_text
from verifier.ecosystems.interfaces import BuildError

_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
_LEGACY_REQUIREMENT = "setuptools>=40.8.0"  # the first with that back end

_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",  # also behind hatch-vcs, flit-scm and scikit-build-core
    "PDM_BUILD_SCM_VERSION",
    "PDM_PEP517_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)
# These have no variable, but believe an sdist's PKG-INFO. Others get no such file: it would override a written version.
_PKG_INFO_READERS = (b"versioningit", b"setuptools-git-versioning", b"setuptools_git_versioning")


@dataclass(frozen=True)
class Backend:
    """A project's `[build-system]` table: its `build-backend`, `backend-path` and `requires`."""

    name: str
    path: list[str]
    requirements: list[str]


def static_build_requirements(tree: Tree, project: Project) -> list[str]:
    """Return what has to be installed before the back end can be imported."""
    return read_backend(tree, project).requirements


def read_backend(tree: Tree, project: Project) -> Backend:
    """Return the project's back end, which by default is setuptools. Raise BuildError if its table is malformed."""
    try:
        return _backend(_pyproject(tree, project))
    except (ValueError, RecursionError) as error:
        path = paths.join(project.path, "pyproject.toml")
        hint = "correct the file"
        raise BuildError("build-bad-config", f"{path} does not say how to build: {error}", hint) from None


def version_variables(version: str | None) -> dict[str, str]:
    """Return the environment variables that give the version to the back ends that read one."""
    return dict.fromkeys(_VERSION_VARIABLES, version) if version else {}


def version_files(tree: Tree, project: Project) -> dict[str, str]:
    """Return, by path, the files that give the version as an sdist would. Each is written only where it is absent."""
    files = (paths.join(project.path, name) for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    settings = b"".join(tree.read(path) for path in files if tree.is_file(path))
    if not project.version or not any(reader in settings for reader in _PKG_INFO_READERS):
        return {}
    pyproject = _pyproject(tree, project)
    name = _table(pyproject, "project").get("name", "unknown")
    pkg_info = f"Metadata-Version: 2.1\nName: {name}\nVersion: {project.version}\n"
    return {"PKG-INFO": pkg_info} | _versioningit_file(pyproject, project.version)


def _versioningit_file(pyproject: dict[str, Any], version: str) -> dict[str, str]:
    """Return versioningit's version file, if the project has one. That tool writes it only when git answers."""
    step = _table(pyproject, "tool", "versioningit", "write") or _table(pyproject, "tool", "hatch", "version", "write")
    file = step.get("file")
    if not isinstance(file, str) or _leads_out(file):
        return {}
    default_template = '__version__ = "{version}"' if file.endswith(".py") else "{version}"
    template = str(step.get("template", default_template))
    parts = tuple(int(part) if part.isdecimal() else part for part in version.split("."))

    def value_of(placeholder: re.Match[str]) -> str:
        return str(parts) if "tuple" in placeholder[1] else version

    return {file: re.sub(r"\{(\w+)\}", value_of, template) + "\n"}


def _pyproject(tree: Tree, project: Project) -> dict[str, Any]:
    path = paths.join(project.path, "pyproject.toml")
    return tomllib.loads(decode_text(tree.read(path))) if tree.is_file(path) else {}


def _table(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Return the table under these nested keys, or an empty one."""
    for key in keys:
        inner = table.get(key)
        table = inner if isinstance(inner, dict) else {}
    return table


def _leads_out(path: str) -> bool:
    """Return whether a path is absolute or leaves the project's folder."""
    return posixpath.normpath(path).split("/")[0] in ("", "..")


def _backend(pyproject: dict[str, Any]) -> Backend:
    table = pyproject.get("build-system", {})
    if not isinstance(table, dict):
        raise ValueError("build-system is not a table")
    requirements = _strings(table, "requires")
    folders = _strings(table, "backend-path")
    name = table.get("build-backend")
    if name is None:
        return Backend(_LEGACY_BACKEND, [], [*requirements, _LEGACY_REQUIREMENT])
    if not isinstance(name, str):
        raise ValueError("build-backend is not a string")
    if any(map(_leads_out, folders)):
        raise ValueError("backend-path leads out of the project")
    return Backend(name, folders, requirements)


def _strings(table: dict[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"{key} is not a list of strings")
    return value
