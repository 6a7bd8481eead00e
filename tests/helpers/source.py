from contextlib import contextmanager

import pytest

from exhibit_format.errors import UsageError
from exhibit_format.git.source import read_states
from exhibit_format.git.trees import GITLINK
from tests.helpers.repos import commit_all, git, make_repo


def trees_of(intake):
    return read_states(intake.objects, intake.states, intake.submodules)


def contents(intake, side="fixed"):
    tree = trees_of(intake)[side]
    return {path: tree.read(path) for path, entry in tree.files.items() if entry.mode != GITLINK}


def commits_of(intake):
    return [state.commit for state in intake.states.values()]


def snapshot(folder):
    """Changes if anything below the folder is written or even touched."""
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in [folder, *folder.rglob("*")]}


@contextmanager
def refused(reason, saying="", kind=UsageError):
    with pytest.raises(kind) as caught:
        yield caught
    assert caught.value.reason == reason
    assert saying in f"{caught.value.message} {caught.value.hint}"
    assert "\n" not in caught.value.message


def repo_with_submodules(repo):
    """Two commits, between which `lib` moves on. `lib` holds the submodule `deep`."""
    make_repo(repo, {"a.py": "1"})
    make_repo(repo / "lib", {"lib.py": "old"})
    make_repo(repo / "lib/deep", {"deep.py": "deep"})
    commit_all(repo / "lib")
    first = commit_all(repo)
    (repo / "lib/lib.py").write_text("new")
    git(repo / "lib", "commit", "-qam", "Fix")
    return first, commit_all(repo)
