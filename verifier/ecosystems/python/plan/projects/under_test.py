"""Decide which of a repository's projects and plain folders hold the code under test."""

from collections.abc import Sequence

from packaging.requirements import Requirement

from exhibit_format.git import paths
from verifier.ecosystems.python.plan import missing_dependencies
from verifier.ecosystems.python.plan.author_options import requested_projects
from verifier.ecosystems.python.plan.declared.model import in_tree
from verifier.ecosystems.python.plan.projects.import_paths import (
    SOURCE_FOLDERS,
    guess_import_paths,
    is_package,
    package_root,
)
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.ecosystems.python.plan.request import PlannerRequest


class CodeUnderTest:
    """The folders of the projects under test, and the import paths for code that is in no project.

    Both lists grow when a run fails to import a module that lies elsewhere in the repository.
    """

    def __init__(self, repository: ProjectTree, request: PlannerRequest) -> None:
        self.repository = repository
        self._request = request
        named = requested_projects(repository, request.options.projects)
        self.projects = named or repository.projects_around(request.test_modules, request.changed)
        self.plain_import_paths = self._initial_import_paths()

    def requirements(self) -> list[Requirement]:
        """Return a requirement for each project under test."""
        return [in_tree(folder) for folder in self.projects]

    def config_folders(self) -> list[str]:
        """Return the folders whose files may declare dependencies: the projects, and all above them and the tests."""
        folders = list(self.projects)
        for path in (*self._request.test_modules, *self.projects):
            folders += paths.ancestors(path)
        folders.append("")
        return list(dict.fromkeys(folders))

    def add_providers_of(self, modules: Sequence[str]) -> bool:
        """Add a neighbouring project, and the folders of changed code, that hold one of these missing modules.

        Returns whether anything was added.
        """
        project = self._neighbour_providing(modules)
        if project is not None:
            self.projects.append(project)
        folders = [folder for folder in self._folders_of_changed_code() if self._provides_any(folder, modules)]
        self.plain_import_paths += folders
        return project is not None or bool(folders)

    def _initial_import_paths(self) -> list[str]:
        """Return where `python -m pytest` would be run, and the usual places for code that is in no project."""
        import_paths = []
        for module in self._request.test_modules:
            import_paths += self._import_paths_for(module)
        return import_paths or [""]

    def _import_paths_for(self, test_module: str) -> list[str]:
        ancestors = [*paths.ancestors(test_module), ""]
        for folder in ancestors:
            if folder in self.projects:
                return [folder]
        if self.projects:
            return [""]
        tree = self.repository.tree
        candidates = [package_root(tree, test_module), *ancestors]
        code_folder = next(folder for folder in candidates if not self._is_test_folder(folder))
        return guess_import_paths(tree, "") + guess_import_paths(tree, code_folder)

    def _is_test_folder(self, folder: str) -> bool:
        return bool(folder) and self._request.is_test_file(paths.join(folder, "__init__.py"))

    def _neighbour_providing(self, modules: Sequence[str]) -> str | None:
        """Return the first other project that holds one of the modules, unless the author chose the projects."""
        if not modules or self._request.options.projects:
            return None
        for project in self.repository.projects():
            if project in self.projects:
                continue
            import_paths = guess_import_paths(self.repository.tree, project)
            if any(self._provides_any(folder, modules) for folder in import_paths):
                return project
        return None

    def _folders_of_changed_code(self) -> list[str]:
        """Return the folders above the changed modules that could serve as import paths."""
        folders: list[str] = []
        for path in sorted(self._request.changed):
            if path.endswith(".py") and not self._request.is_test_file(path):
                folders += paths.ancestors(path)
        tree = self.repository.tree
        return [folder for folder in dict.fromkeys(folders) if folder in SOURCE_FOLDERS or not is_package(tree, folder)]

    def _provides_any(self, folder: str, modules: Sequence[str]) -> bool:
        return any(missing_dependencies.provides(self.repository.tree, folder, module) for module in modules)
