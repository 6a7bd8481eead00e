"""Warn of declarations that bear on the tests, but that exf cannot read or does not honour."""

from collections.abc import Iterable

from verifier.ecosystems.python.plan.declarations import Declarations
from verifier.ecosystems.python.plan.declared.folder import unreadable_files
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Notice
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.support.wording import counted

_MAX_WARNINGS = 8


def unused_declaration_warnings(
    repository: ProjectTree, declarations: Declarations, projects: Iterable[str], sets: Iterable[DeclaredSet]
) -> list[str]:
    """Return a warning for each unusable entry in the declarations, in these projects and in these sets."""
    notices: list[Notice] = []
    for folder in declarations.config_folders:
        notices += unreadable_files(repository.tree, folder)
    for folder in projects:
        metadata = repository.metadata(folder)
        if metadata:
            notices += metadata.notices
    for lock in declarations.locks:
        notices += lock.notices
    for folder in sorted(repository.folders_without_project):
        if folder not in declarations.config_folders:
            notices.append(Notice(folder, None, "", "this folder is required, but it declares no project"))
    notices += declarations.tool_constraints.notices
    for declared in sets:
        notices += declared.notices

    warnings = list(dict.fromkeys(str(notice) for notice in notices))
    if len(warnings) <= _MAX_WARNINGS:
        return warnings
    rest = counted(len(warnings) - _MAX_WARNINGS, "more entry", "more entries")
    return [*warnings[:_MAX_WARNINGS], f"exf cannot use {rest}"]
