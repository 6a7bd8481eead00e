"""Stops the ways in which other code could change how tests are run, without touching a test file.

What the tests import runs in their process, and can still lie. These rules stop what would load without being asked.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Entry, Files, Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.rules.python.build_trees import describe_differences
from exhibit_format.rules.python.module_names import module_name
from verifier.ecosystems.capabilities import GuardedTree, Shadowing, TrustedCode
from verifier.ecosystems.interfaces import Installation
from verifier.ecosystems.python.analysis.test_support import TestSupport
from verifier.ecosystems.python.install.layers import importable_names

_METADATA = re.compile(r"\.(?:dist-info|egg-info|egg)(?:/|$)", re.IGNORECASE)
_RUNNER_MODULE = re.compile(r"_?pytest.*|pluggy|iniconfig|unittest")
_STARTUP_MODULES = ("sitecustomize", "usercustomize")
_BUILD_SCRIPTS = ("setup.py", "build.py", "hatch_build.py", "pdm_build.py", "versioneer.py")


class _EntryPointLine(NamedTuple):
    """A line of `entry_points.txt`, with the pytest plugin that it declares if it does."""

    text: str
    plugin: str | None


class PythonPatchGuard:
    """Implements `PatchGuard` for some trusted code, whose environment is given as it was packed."""

    loads_new_test_files = False  # only a conftest.py does, and the rules leave a new one out

    def __init__(self, trusted: TrustedCode, environment: PythonEnvironment) -> None:
        self._environment = environment
        self._directory = trusted.directory
        self._states = trusted.states
        self._sides = list(trusted.sides.trees.values())
        self._builds = trusted.builds
        self._support = TestSupport(self._sides[-1], trusted.sides.is_test_file, fix_is_known=len(self._sides) > 1)

    def serves_only_tests(self, path: str) -> bool:
        return self._support.serves_only_tests(path)

    def changed_build_files(self, code: Tree) -> list[str]:
        return []  # a build is a job apart from the tests, and `guard_build` checks what it made

    def guard_source(self, tree: Tree) -> GuardedTree:
        return self._without_new_plugins(self._without_new_metadata(tree))

    def guard_build(self, build: Tree) -> GuardedTree:
        return self._without_new_plugins(build)

    def shadowing(self, code: Files, installation: Installation) -> Shadowing:
        assert isinstance(installation.environment, PythonEnvironment)
        new_names = _top_modules(code, installation.environment, self._directory)
        for state in self._states:
            new_names -= _top_modules(state.files, self._environment, self._directory)
        installed = new_names & importable_names(installation.system) if new_names else set()
        return Shadowing(
            installed=installed,
            runner=[name for name in installed if _RUNNER_MODULE.fullmatch(name)],
            startup=[name for name in _STARTUP_MODULES if name in new_names],
        )

    def is_build_input(self, path: str) -> bool:
        return not path.endswith(".py") or paths.name(path) in _BUILD_SCRIPTS

    def is_build_incidental(self) -> bool:
        if not self._builds:
            return False
        for build in self._builds:
            if any(path.endswith(".so") for path in build.files):
                return False
        return not describe_differences(self._builds[0].files, self._builds[-1].files)

    def _without_new_metadata(self, tree: Tree) -> Tree:
        """Return the tree without the files of metadata folders that the exhibit lacks.

        A tracked metadata folder could declare a plugin, or hide a wheel's. The build makes the project's own.
        """
        kept = {}
        for path, entry in tree.files.items():
            if not _METADATA.search(path):
                kept[path] = entry
                continue
            is_known = any(path in side.files for side in self._sides)
            if is_known and entry.mode != SYMLINK:
                kept[path] = entry
        return Tree(tree.objects, kept)

    def _without_new_plugins(self, tree: Tree) -> GuardedTree:
        """Return the tree without each pytest entry point that the exhibit lacks."""
        known = self._known_plugins()
        files = dict(tree.files)
        dropped = []
        for path in _entry_point_files(tree):
            lines = list(_entry_point_lines(tree, path))
            new = [line.plugin for line in lines if line.plugin and line.plugin not in known]
            if new:
                kept = "".join(f"{line.text}\n" for line in lines if line.plugin not in new)
                files[path] = Entry(files[path].mode, tree.objects.add("blob", kept.encode()))
                dropped += new
        return GuardedTree(Tree(tree.objects, files), dropped)

    def _known_plugins(self) -> set[str]:
        known: set[str] = set()
        for tree in (*self._sides, *self._builds):
            for path in _entry_point_files(tree):
                known.update(line.plugin for line in _entry_point_lines(tree, path) if line.plugin)
        return known


def _top_modules(files: Files, environment: PythonEnvironment, directory: str) -> set[str]:
    """Return the top-level names under which these files can be imported."""
    roots = {"", directory, *environment.import_paths}
    names = {name.partition(".")[0] for name in environment.package_folders}
    for path, entry in files.items():
        name = module_name(path)
        folder = paths.parent(path)
        if name == "__init__":
            name = paths.name(folder)
            folder = paths.parent(folder)
        elif not name and entry.mode == SYMLINK:
            name = paths.name(path)  # it may lead to a package
        if name and folder in roots:
            names.add(name)
    return names


def _entry_point_files(tree: Tree) -> list[str]:
    named = (path for path in tree.files if paths.name(path) == "entry_points.txt")
    return [path for path in named if _METADATA.search(path) and tree.is_file(path)]


def _entry_point_lines(tree: Tree, path: str) -> Iterator[_EntryPointLine]:
    group = ""
    for padded in tree.read(path).decode(errors="replace").splitlines():
        line = padded.strip()
        plugin = None
        if line.startswith("[") and line.endswith("]"):
            group = line.strip("[]")
        elif group == "pytest11" and line and not line.startswith("#"):
            plugin = "".join(line.split())
        yield _EntryPointLine(line, plugin)
