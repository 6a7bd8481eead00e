"""The projects under test on all sides at once: what is built, what they require, and where they are imported from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from exhibit_format.model.environment import Project
from verifier.ecosystems.python.plan.builds import Builder, Built, guess_import_paths, usable_import_paths
from verifier.ecosystems.python.plan.declared.folder import built_metadata
from verifier.ecosystems.python.plan.declared.model import Target, in_tree
from verifier.ecosystems.python.plan.repository import Closure, Repository


@dataclass(frozen=True)
class Code:
    built: Built
    folders: tuple[str, ...]
    names: frozenset[str]
    import_paths: tuple[str, ...]
    package_folders: dict[str, str]


class Sides:
    """The last side, which is the fixed one if there is one, has the last word."""

    def __init__(
        self, repositories: Mapping[str, Repository], target: Target, version: str | None, builder: Builder | None
    ) -> None:
        self._repositories = repositories
        self._target = target
        self._version = version
        self._builder = builder
        self._projects: dict[str, Project | None] = {}
        *self._earlier, self._main = repositories.values()

    def closure(self, requirements: Sequence[Requirement]) -> Closure:
        return self._main.closure(requirements, self._target)

    def earlier_requirements(self, folders: Sequence[str]) -> list[Requirement]:
        projects = [in_tree(folder) for folder in folders]
        return [each for side in self._earlier for each in side.closure(projects, self._target).requirements]

    def prepare(self, requirements: Sequence[Requirement], loose_paths: Sequence[str]) -> Code:
        """Build the repository's projects that these lead to. `loose_paths` are for code that is in none."""
        folders = self._folders(requirements)
        while True:
            built = self._build(folders, requirements)
            more = list(dict.fromkeys(folders + self._folders(requirements)))  # a build can reveal further ones
            if more == folders:
                return self._code(built, folders, loose_paths)
            folders = more

    def _folders(self, requirements: Sequence[Requirement]) -> list[str]:
        folders = self.closure(requirements).folders
        projects = [in_tree(folder) for folder in folders]
        earlier = [folder for side in self._earlier for folder in side.closure(projects, self._target).folders]
        return list(dict.fromkeys(folders + earlier))

    def _build(self, folders: Sequence[str], requirements: Sequence[Requirement]) -> Built:
        if self._builder is None:
            return Built()
        projects = tuple(filter(None, map(self._project, folders)))
        declared = [str(each) for each in self.closure(requirements).requirements if not each.url]
        built = self._builder.build(projects, declared)
        for side, state in built.states.items():
            for folder, metadata in state.metadata.items():
                self._repositories[side].learn(folder, built_metadata(metadata, self._target))
        return built

    def _project(self, folder: str) -> Project | None:
        """Decided once, from the sources: after a build every version is known."""
        if folder not in self._projects:
            found = [side.metadata(folder) for side in self._repositories.values()]
            is_written = all(each and each.version for each in found)
            project = Project(path=folder, version=None if is_written else self._version)
            self._projects[folder] = project if all(each and each.packaged for each in found) else None
        return self._projects[folder]

    def _code(self, built: Built, folders: Sequence[str], loose_paths: Sequence[str]) -> Code:
        sides = list(self._repositories.values())
        trees = [side.tree for side in reversed(sides)]
        found = [path for state in reversed(list(built.states.values())) for path in state.import_paths]
        unbuilt = [folder for folder in folders if folder not in {project.path for project in built.projects}]
        guessed = [path for folder in unbuilt for tree in trees for path in guess_import_paths(tree, folder)]
        return Code(
            built,
            tuple(folders),
            frozenset(name for side in sides for folder in folders if (name := side.name(folder))),
            usable_import_paths([*found, *guessed, *loose_paths], trees),
            {name: folder for state in built.states.values() for name, folder in state.package_folders.items()},
        )
