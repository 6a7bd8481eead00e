"""Gather everything that the repository and the author's options declare about dependencies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.plan.author_options import requested_sets
from verifier.ecosystems.python.plan.declared.locks import Lock
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Origin
from verifier.ecosystems.python.plan.declared.origins import read_origins
from verifier.ecosystems.python.plan.declared.tool_constraints import ToolConstraints, read_tool_constraints
from verifier.ecosystems.python.plan.declared.venv import Venv
from verifier.ecosystems.python.plan.projects.own_modules import OwnModules
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.ecosystems.python.plan.projects.under_test import CodeUnderTest
from verifier.ecosystems.python.plan.selection.catalog import SetCatalog
from verifier.ecosystems.python.plan.target_python import TargetPython


@dataclass(frozen=True, kw_only=True)
class Declarations:
    """What was declared. It is read once, and holds for every plan."""

    config_folders: Sequence[str]  # where the declarations were looked for
    catalog: SetCatalog
    requested: Sequence[DeclaredSet]  # the extras, groups and files that the author named
    locks: Sequence[Lock]
    tool_constraints: ToolConstraints
    config_origins: Sequence[Origin]  # those in the config folders, which need not apply to the projects under test
    venv: Venv | None

    @property
    def venv_lock(self) -> Lock | None:
        """The versions in the author's virtual environment, as a lock."""
        if self.venv is None:
            return None
        return Lock("the virtual environment", self.venv.versions, frozenset(self.venv.versions))


def read_declarations(
    under_test: CodeUnderTest, options: EnvironmentOptions, venv: Venv | None, target: TargetPython
) -> Declarations:
    """Return the declarations that bear on the code under test. Call it after the build, which may reveal extras."""
    repository = under_test.repository
    folders = under_test.config_folders()
    catalog = SetCatalog(repository, folders, under_test.projects, target)
    requested = requested_sets(options, catalog, repository.tree)
    for folder in under_test.projects or folders:  # code that is in no project may still have a Pipfile or a lock
        repository.include_project(folder, target)
    if venv:
        installed = tuple(Requirement(name) for name in venv.versions)
        catalog.put_first(catalog.evaluate(DeclaredSet("environment", "venv", installed)))
    config_origins: list[Origin] = []
    for folder in folders:
        config_origins += read_origins(repository.tree, folder, target)
    return Declarations(
        config_folders=folders,
        catalog=catalog,
        requested=requested,
        locks=_find_locks(repository, under_test.projects or folders[:1], target),
        tool_constraints=read_tool_constraints(repository.tree, folders, target),
        config_origins=config_origins,
        venv=venv,
    )


def find_own_modules(repositories: Mapping[str, ProjectTree]) -> OwnModules:
    """Return an index of the modules and projects that any side holds."""
    folders_by_name = {}
    for repository in repositories.values():
        for folder in repository.projects():
            name = repository.name(folder)
            if name:
                folders_by_name[name] = folder
    trees = [repository.tree for repository in repositories.values()]
    return OwnModules(trees, folders_by_name)


def _find_locks(repository: ProjectTree, folders: Sequence[str], target: TargetPython) -> list[Lock]:
    """Return the locks that hold for these folders, each once."""
    locks = {}
    for folder in folders:
        lock = repository.lock(folder, target)
        if lock:
            locks[lock.source] = lock
    return list(locks.values())
