"""The projects in one side's tree, and which of them depend on which."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from packaging.requirements import Requirement

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.folder import read_metadata
from verifier.ecosystems.python.plan.declared.locks import Lock, find_lock
from verifier.ecosystems.python.plan.declared.model import Metadata, Origin, folder_of, in_tree, name_of, normal
from verifier.ecosystems.python.plan.declared.origins import read_origins
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.ecosystems.python.project_files import PROJECT_FILES
from verifier.source.config_files import locate, read_toml, strings, table

# A project below one of these is something the real project shows or tests, unless the tests are its own.
_SAMPLE_FOLDERS = frozenset(
    {"example", "examples", "doc", "docs", "fixtures", "samples", "templates", "vendor", "_vendor", "benchmarks"}
)


class Closure(NamedTuple):
    """All that some requirements lead to."""

    folders: list[str]  # the repository's own projects
    requirements: list[Requirement]  # everything else


class ProjectTree:
    """One side's tree, seen as Python projects. Each is known by its folder, which is empty for the root."""

    def __init__(self, tree: Tree, is_test_file: Callable[[str], bool]) -> None:
        self.tree = tree
        self.folders_without_project: set[str] = set()  # folders that are required, but declare no project
        self.origins: list[Origin] = []  # of the included projects, their workspaces and their locks
        self._is_test_file = is_test_file
        self._candidate_folders = {paths.parent(path) for path in tree.files if paths.name(path) in PROJECT_FILES}
        self._metadata: dict[str, Metadata | None] = {}
        self._locks: dict[tuple[str, TargetPython], Lock | None] = {}
        self._folders_by_name: dict[str, str] = {}  # names that stand for a folder here, not for a release
        self._included: set[str] = set()

    def metadata(self, folder: str) -> Metadata | None:
        """Return what the project in a folder declares, or None if there is no project."""
        if folder not in self._metadata:
            has_project_file = folder in self._candidate_folders
            self._metadata[folder] = read_metadata(self.tree, folder) if has_project_file else None
        return self._metadata[folder]

    def name(self, folder: str) -> str | None:
        """Return the normalised name of the project in a folder, if it is known."""
        metadata = self.metadata(folder)
        return normal(metadata.name) if metadata and metadata.name else None

    def projects(self) -> list[str]:
        """Return the folders of all projects, except those that are test fixtures."""
        return [folder for folder in sorted(self._candidate_folders) if self._is_project(folder)]

    def projects_around(self, test_modules: Iterable[str], changed: Iterable[str]) -> list[str]:
        """Return the projects that hold the tests, then those that hold the changed files."""
        folders = [self._project_holding(path) for path in test_modules]
        for path in sorted(changed):
            if self._is_test_file(path):
                continue
            folder = self._project_holding(path)
            if folder is not None and _SAMPLE_FOLDERS.isdisjoint(folder.split("/")):
                folders.append(folder)
        return [folder for folder in dict.fromkeys(folders) if folder is not None]

    def required_python(self, folders: Iterable[str]) -> str | None:
        """Return a version specifier for the Pythons that all these projects allow, or None if they do not say."""
        specifiers = []
        for folder in folders:
            metadata = self.metadata(folder)
            if metadata and metadata.python:
                specifiers.append(metadata.python)
        return ",".join(dict.fromkeys(specifiers)) or None

    def use_built_metadata(self, folder: str, built: Metadata) -> None:
        """Replace what was read from a project's sources by what its build reports, which is more reliable."""
        from_sources = self.metadata(folder) or Metadata()
        # A wheel's metadata has the name of a path dependency, but not the path, so note the paths first.
        for requirements in (from_sources.runtime, *from_sources.extras.values()):
            for requirement in requirements:
                self.folder_for(requirement)
        self._metadata[folder] = dataclasses.replace(
            built, python=from_sources.python, notices=from_sources.notices + built.notices
        )
        self._register_name(folder)

    def lock(self, folder: str, target: TargetPython) -> Lock | None:
        """Return the lock that holds for a folder."""
        if (folder, target) not in self._locks:
            self._locks[folder, target] = find_lock(self.tree, folder, target)
        return self._locks[folder, target]

    def include_project(self, folder: str, target: TargetPython) -> None:
        """Make a project's name, and those of its workspace and path sources, stand for folders from now on."""
        if folder in self._included:
            return
        self._included.add(folder)
        self._register_name(folder)
        for place in paths.folders_up_from(folder):
            pyproject = read_toml(self.tree, paths.join(place, "pyproject.toml"))
            workspace = table(pyproject, "tool", "uv", "workspace")
            if workspace or place == folder:
                self._add_origins(read_origins(self.tree, place, target))
            if workspace:
                excluded = set(self._folders_matching(place, workspace.get("exclude")))
                for member in (place, *self._folders_matching(place, workspace.get("members"))):
                    if member not in excluded:
                        self._register_name(member)
        lock = self.lock(folder, target)
        if lock:
            self._add_origins(lock.origins)

    def own_origins(self) -> list[Origin]:
        """Return an origin for each name that stands for a folder here."""
        return [
            Origin(name, "the repository", address=in_tree(folder).url)
            for name, folder in self._folders_by_name.items()
        ]

    def folder_for(self, requirement: Requirement) -> str | None:
        """Return the folder that a requirement means, if any. From then on, that project's name means it too."""
        folder = folder_of(requirement)
        if folder is None:
            return self._folders_by_name.get(name_of(requirement))
        self._register_name(folder)
        return folder

    def with_project_name(self, requirement: Requirement) -> Requirement:
        """Return the requirement, named after the project in its folder if it refers to one."""
        folder = folder_of(requirement)
        if folder is None:
            return requirement
        renamed = copy.copy(requirement)
        renamed.name = self.name(folder) or paths.name(folder) or requirement.name
        return renamed

    def closure(self, requirements: Iterable[Requirement], target: TargetPython) -> Closure:
        """Return the repository's own projects that the requirements lead to, and what is required besides."""
        found = Closure([], [])
        expanded: set[tuple[str, str]] = set()  # a folder and one of its extras, or "" for the project itself
        waiting = deque(target.select(requirements))
        while waiting:
            requirement = waiting.popleft()
            folder = self.folder_for(requirement)
            if folder is None:
                found.requirements.append(requirement)
                continue
            metadata = self.metadata(folder)
            if metadata is None:
                self.folders_without_project.add(folder)
                continue
            self.include_project(folder, target)
            for extra in ("", *sorted(map(normal, requirement.extras))):
                if (folder, extra) not in expanded:
                    expanded.add((folder, extra))
                    listed = metadata.extras.get(extra, ()) if extra else metadata.runtime
                    waiting.extend(target.select(listed))
            if folder not in found.folders:
                found.folders.append(folder)
        return found

    def _add_origins(self, origins: Iterable[Origin]) -> None:
        # A published sdist is meant to be installed with releases, and lacks the folders of its workspace.
        is_sdist = self.tree.is_file("PKG-INFO")
        for origin in origins:
            self.origins.append(dataclasses.replace(origin, is_certain=False) if is_sdist else origin)
            if origin.folder is not None and self.metadata(origin.folder):
                self._folders_by_name.setdefault(origin.name, origin.folder)

    def _register_name(self, folder: str) -> None:
        name = self.name(folder)
        if name:
            self._folders_by_name.setdefault(name, folder)

    def _project_holding(self, path: str) -> str | None:
        """Return the nearest project above a path."""
        for folder in (*paths.ancestors(path), ""):
            if self._is_project(folder):
                return folder
        return None

    def _is_project(self, folder: str) -> bool:
        if folder not in self._candidate_folders:
            return False
        is_fixture = bool(folder) and all(self._is_test_file(paths.join(folder, name)) for name in PROJECT_FILES)
        return not is_fixture and self.metadata(folder) is not None

    def _folders_matching(self, root: str, patterns: object) -> Iterator[str]:
        """Yield the folders with a project file that match a workspace's glob patterns."""
        for written in strings(patterns):
            pattern = locate(root, written)
            if not pattern:
                continue
            for folder in sorted(self._candidate_folders):
                # fnmatch lets a single star match a slash, which a glob does not.
                depth_fits = "**" in pattern or folder.count("/") == pattern.count("/")
                if depth_fits and fnmatchcase(folder, pattern):
                    yield folder
