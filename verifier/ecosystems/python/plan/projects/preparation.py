"""Prepare the repository's own projects on all sides at once: build them, and find their import paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from exhibit_format.model.environment import Project
from verifier.ecosystems.python.plan.declared.folder import built_metadata
from verifier.ecosystems.python.plan.declared.model import in_tree
from verifier.ecosystems.python.plan.projects.building import Builder, BuiltProjects
from verifier.ecosystems.python.plan.projects.import_paths import guess_import_paths, usable_import_paths
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.ecosystems.python.plan.projects.under_test import CodeUnderTest
from verifier.ecosystems.python.plan.target_python import TargetPython


@dataclass(frozen=True)
class ProjectCode:
    """The repository's own projects that the tests need, ready to be imported."""

    built: BuiltProjects
    folders: tuple[str, ...]  # of all these projects, built or not
    names: frozenset[str]  # their distribution names, on any side
    import_paths: tuple[str, ...]
    package_folders: dict[str, str]


class ProjectPreparer:
    """Follows requirements to the repository's own projects, and builds those.

    Where the sides disagree, `main` decides. It is the last side, which is the fixed one if there is one.
    """

    def __init__(
        self,
        repositories: Mapping[str, ProjectTree],
        under_test: CodeUnderTest,
        target: TargetPython,
        version: str | None,
        builder: Builder | None,
    ) -> None:
        """`version` is for projects that do not state their own. Without a `builder`, nothing is built."""
        *self.earlier, self.main = repositories.values()
        self.target = target
        self._repositories = repositories
        self._under_test = under_test
        self._version = version
        self._builder = builder
        self._buildable: dict[str, Project | None] = {}

    def external_requirements(self, requirements: Sequence[Requirement]) -> list[Requirement]:
        """Return the requirements, with each of the repository's own projects replaced by what it requires."""
        return self.main.closure(requirements, self.target).requirements

    def runtime_requirements(self) -> list[Requirement]:
        """Return what the projects under test need from outside the repository in order to run."""
        return self.external_requirements(self._under_test.requirements())

    def earlier_requirements(self, folders: Sequence[str]) -> list[Requirement]:
        """Return what the projects in these folders need from outside the repository on the earlier sides."""
        projects = [in_tree(folder) for folder in folders]
        requirements = []
        for side in self.earlier:
            requirements += side.closure(projects, self.target).requirements
        return requirements

    def prepare(self, more_requirements: Sequence[Requirement] = ()) -> ProjectCode:
        """Build the projects under test, and the repository's projects that they or `more_requirements` lead to."""
        requirements = [*self._under_test.requirements(), *more_requirements]
        folders = self._required_folders(requirements)
        while True:
            built = self._build(folders, requirements)
            # A build can reveal further projects.
            all_folders = list(dict.fromkeys(folders + self._required_folders(requirements)))
            if all_folders == folders:
                return self._describe(built, folders)
            folders = all_folders

    def _required_folders(self, requirements: Sequence[Requirement]) -> list[str]:
        """Return the folders of the repository's projects that the requirements lead to, on any side."""
        folders = self.main.closure(requirements, self.target).folders
        projects = [in_tree(folder) for folder in folders]
        for side in self.earlier:
            folders += side.closure(projects, self.target).folders
        return list(dict.fromkeys(folders))

    def _build(self, folders: Sequence[str], requirements: Sequence[Requirement]) -> BuiltProjects:
        """Build those of the folders that can be built, and record the metadata that the builds show."""
        if self._builder is None:
            return BuiltProjects()
        candidates = [self._buildable_project(folder) for folder in folders]
        projects = tuple(project for project in candidates if project)
        from_index = [str(each) for each in self.external_requirements(requirements) if not each.url]
        built = self._builder.build(projects, from_index)
        for side, state in built.states.items():
            for folder, metadata in state.metadata.items():
                self._repositories[side].use_built_metadata(folder, built_metadata(metadata, self.target))
        return built

    def _buildable_project(self, folder: str) -> Project | None:
        """Return the project to build in a folder, or None unless every side has a package there.

        This is decided once, from the sources, because after a build every project seems to state its version.
        """
        if folder not in self._buildable:
            sides = [side.metadata(folder) for side in self._repositories.values()]
            is_packaged = all(metadata and metadata.packaged for metadata in sides)
            states_version = all(metadata and metadata.version for metadata in sides)
            version = None if states_version else self._version
            self._buildable[folder] = Project(path=folder, version=version) if is_packaged else None
        return self._buildable[folder]

    def _describe(self, built: BuiltProjects, folders: Sequence[str]) -> ProjectCode:
        names = set()
        for side in self._repositories.values():
            names |= {side.name(folder) for folder in folders}
        package_folders: dict[str, str] = {}
        for state in built.states.values():
            package_folders.update(state.package_folders)
        return ProjectCode(
            built=built,
            folders=tuple(folders),
            names=frozenset(name for name in names if name),
            import_paths=self._import_paths(built, folders),
            package_folders=package_folders,
        )

    def _import_paths(self, built: BuiltProjects, folders: Sequence[str]) -> tuple[str, ...]:
        """Return the paths that the builds show, then guesses for the other code. The last side's come first."""
        trees = [side.tree for side in reversed(list(self._repositories.values()))]
        candidates: list[str] = []
        for state in reversed(list(built.states.values())):
            candidates += state.import_paths
        built_folders = {project.path for project in built.projects}
        for folder in folders:
            if folder not in built_folders:
                for tree in trees:
                    candidates += guess_import_paths(tree, folder)
        candidates += self._under_test.plain_import_paths
        return usable_import_paths(candidates, trees)
