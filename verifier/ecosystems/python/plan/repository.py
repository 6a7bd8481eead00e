"""The projects in one side's tree, and which of them depend on which."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from packaging.requirements import Requirement

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.folder import read_metadata
from verifier.ecosystems.python.plan.declared.locks import Lock, find_lock
from verifier.ecosystems.python.plan.declared.model import Metadata, Origin, Target, folder_of, in_tree, name_of, normal
from verifier.ecosystems.python.plan.declared.origins import read_origins
from verifier.ecosystems.python.project_files import PROJECT_FILES
from verifier.source.config_files import locate, read_toml, strings, table

# A project below one of these is something the real project shows or tests, unless the tests are its own.
_SAMPLE_FOLDERS = frozenset(
    {"example", "examples", "doc", "docs", "fixtures", "samples", "templates", "vendor", "_vendor", "benchmarks"}
)


class Closure(NamedTuple):
    folders: list[str]  # the repository's own projects
    requirements: list[Requirement]  # everything else


class Repository:
    def __init__(self, tree: Tree, is_test_file: Callable[[str], bool]) -> None:
        self.tree = tree
        self._is_test_file = is_test_file
        self._metadata: dict[str, Metadata | None] = {}
        self._local: dict[str, str] = {}  # names that stand for a folder here, not for a release
        self._adopted: set[str] = set()
        self._locks: dict[tuple[str, Target], Lock | None] = {}
        self.absent: set[str] = set()  # folders that are required, but declare no project
        self.origins: list[Origin] = []  # of the adopted projects, their workspaces and their locks
        self._folders = {paths.parent(path) for path in tree.files if paths.name(path) in PROJECT_FILES}

    def metadata(self, folder: str) -> Metadata | None:
        if folder not in self._metadata:
            self._metadata[folder] = read_metadata(self.tree, folder) if folder in self._folders else None
        return self._metadata[folder]

    def name(self, folder: str) -> str | None:
        metadata = self.metadata(folder)
        return normal(metadata.name) if metadata and metadata.name else None

    def projects(self) -> list[str]:
        return [folder for folder in sorted(self._folders) if self._is_project(folder)]

    def owners(self, test_modules: Iterable[str], changed: Iterable[str]) -> list[str]:
        """The projects around the tests, then those around the changed files."""
        tested = [self._owner(path) for path in test_modules]
        edited = [self._owner(path) for path in sorted(changed) if not self._is_test_file(path)]
        real = [folder for folder in edited if folder is not None and not _SAMPLE_FOLDERS & set(folder.split("/"))]
        return [folder for folder in dict.fromkeys(tested + real) if folder is not None]

    def learn(self, folder: str, built: Metadata) -> None:
        """A build knows better than our reading of the sources."""
        read = self.metadata(folder) or Metadata()
        for requirement in (*read.runtime, *(each for extra in read.extras.values() for each in extra)):
            self.folder_for(requirement)  # a wheel's metadata has the name of a path dependency, but not the path
        self._metadata[folder] = dataclasses.replace(built, notices=read.notices + built.notices)
        self._register(folder)

    def lock(self, folder: str, target: Target) -> Lock | None:
        """Return the lock that holds for a folder."""
        if (folder, target) not in self._locks:
            self._locks[folder, target] = find_lock(self.tree, folder, target)
        return self._locks[folder, target]

    def adopt(self, folder: str, target: Target) -> None:
        """From now on its name, and those of its workspace and path sources, mean folders."""
        if folder in self._adopted:
            return
        self._adopted.add(folder)
        self._register(folder)
        for place in dict.fromkeys((folder, *paths.ancestors(folder), "")):
            pyproject = read_toml(self.tree, paths.join(place, "pyproject.toml"))
            workspace = table(pyproject, "tool", "uv", "workspace")
            if workspace or place == folder:
                self._add_origins(read_origins(self.tree, place, target))
            if workspace:
                excluded = set(self._matching(place, workspace.get("exclude")))
                for member in (place, *self._matching(place, workspace.get("members"))):
                    if member not in excluded:
                        self._register(member)
        if lock := self.lock(folder, target):
            self._add_origins(lock.origins)

    def own_origins(self) -> list[Origin]:
        """Return an origin for each name that stands for a folder here."""
        return [Origin(name, "the repository", address=in_tree(folder).url) for name, folder in self._local.items()]

    def folder_for(self, requirement: Requirement) -> str | None:
        folder = folder_of(requirement)
        if folder is None:
            return self._local.get(name_of(requirement))
        self._register(folder)
        return folder

    def named(self, requirement: Requirement) -> Requirement:
        """A reference to a folder gets the name of the project there."""
        folder = folder_of(requirement)
        if folder is None:
            return requirement
        renamed = copy.copy(requirement)
        renamed.name = self.name(folder) or paths.name(folder) or requirement.name
        return renamed

    def closure(self, requirements: Iterable[Requirement], target: Target) -> Closure:
        """Replace each of our own projects by what it requires."""
        found = Closure([], [])
        seen: set[tuple[str, str]] = set()
        waiting = target.select(requirements)
        for requirement in waiting:  # it grows as we go
            folder = self.folder_for(requirement)
            if folder is None:
                found.requirements.append(requirement)
            elif metadata := self.metadata(folder):
                self.adopt(folder, target)
                for extra in ("", *sorted(map(normal, requirement.extras))):
                    if (folder, extra) not in seen:
                        seen.add((folder, extra))
                        waiting += target.select(metadata.extras.get(extra, ()) if extra else metadata.runtime)
                if folder not in found.folders:
                    found.folders.append(folder)
            else:
                self.absent.add(folder)
        return found

    def _add_origins(self, origins: Iterable[Origin]) -> None:
        # A published sdist is meant to be installed with releases, and lacks the folders of its workspace.
        is_sdist = self.tree.is_file("PKG-INFO")
        for origin in origins:
            self.origins.append(dataclasses.replace(origin, is_certain=False) if is_sdist else origin)
            if origin.folder is not None and self.metadata(origin.folder):
                self._local.setdefault(origin.name, origin.folder)

    def _register(self, folder: str) -> None:
        if name := self.name(folder):
            self._local.setdefault(name, folder)

    def _owner(self, path: str) -> str | None:
        return next((folder for folder in (*paths.ancestors(path), "") if self._is_project(folder)), None)

    def _is_project(self, folder: str) -> bool:
        if folder not in self._folders:
            return False
        is_fixture = bool(folder) and all(self._is_test_file(paths.join(folder, name)) for name in PROJECT_FILES)
        return not is_fixture and self.metadata(folder) is not None

    def _matching(self, root: str, patterns: object) -> Iterator[str]:
        for pattern in strings(patterns):
            if located := locate(root, pattern):
                for folder in sorted(self._folders):
                    if fnmatchcase(folder, located) and ("**" in located or folder.count("/") == located.count("/")):
                        yield folder
