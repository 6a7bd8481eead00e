"""Warnings about the declarations that bear on the tests, but that exf cannot read or does not honour."""

from collections.abc import Iterable, Sequence

from verifier.ecosystems.python.plan.declared.folder import unreadable_files
from verifier.ecosystems.python.plan.declared.locks import Lock
from verifier.ecosystems.python.plan.declared.model import Notice
from verifier.ecosystems.python.plan.repository import Repository
from verifier.support.wording import counted

_MOST_TOLD = 8


def notice_warnings(
    repository: Repository, homes: Sequence[str], projects: Iterable[str], locks: Sequence[Lock], more: Iterable[Notice]
) -> list[str]:
    """Return a warning for each notice of these folders, projects and locks, and for each of `more`."""
    notices = [notice for home in homes for notice in unreadable_files(repository.tree, home)]
    for folder in projects:
        if metadata := repository.metadata(folder):
            notices += metadata.notices
    notices += [notice for lock in locks for notice in lock.notices]
    notices += [
        Notice(folder, None, "", "this folder is required, but it declares no project")
        for folder in sorted(repository.absent)
        if folder not in homes
    ]
    texts = list(dict.fromkeys(map(str, [*notices, *more])))
    if len(texts) <= _MOST_TOLD:
        return texts
    return [*texts[:_MOST_TOLD], f"exf cannot use {counted(len(texts) - _MOST_TOLD, 'more entry', 'more entries')}"]
