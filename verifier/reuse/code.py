"""Other code, read into an exhibit's own store of objects, whichever hash format it came in."""

import os
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State
from exhibit_format.git.trees import GITLINK, Entry, Files, Tree, read_tree
from exhibit_format.git.withheld import withheld_paths
from exhibit_format.model.flip import BUGGY
from exhibit_format.reader import Opened
from verifier.sandbox.context import Context
from verifier.source.git import Repository, incomplete_repository
from verifier.source.intake import carry_submodules, open_repository, take_state
from verifier.source.intake.choice import Revision, find_origin
from verifier.source.intake.worktree import read_worktree, uncommitted_paths
from verifier.source.lenient_patches import apply_leniently
from verifier.support.wording import some_of


@dataclass(frozen=True)
class Code:
    """Some code to test, with a `label` for people. `commit` is set only when `files` are exactly that commit's."""

    files: Files
    label: str
    commit: str | None = None
    warnings: tuple[str, ...] = ()


def buggy_code(opened: Opened) -> Code:
    """Return the exhibit's buggy state."""
    return Code(opened.contents.states[BUGGY].files, "the buggy state", opened.predicate.source.states[BUGGY].commit)


def patched(opened: Opened, code: Code, patch: bytes) -> Code:
    """Return the code with a patch applied."""
    tree = Tree(opened.contents.objects, code.files)
    files, warnings = apply_leniently(tree, patch, opened.contents.case.sides.is_test_file)
    if files == code.files:
        warnings += ("the patch changes nothing",)
    return Code(files, f"{code.label}, patched", None, (*code.warnings, *warnings))


def find_code(opened: Opened, repo: str | None, at: str | None, context: Context, *, worktree: bool = False) -> Code:
    """Return the revision, folder or sdist that `at` names, or the uncommitted tree, or else HEAD."""
    if worktree and at is not None:
        raise UsageError("conflicting-options", "--worktree and --at both name the code", "give one of them")
    name = "HEAD" if at is None else at
    repository = _repository(repo, [name], context)
    context.progress.step("Reading the source")
    origin = find_origin(repository, name) if repository or at is not None else None
    if isinstance(origin, Path):
        return _read(opened, name, None, name)
    if not repository or not isinstance(origin, Revision):
        raise _no_repository(repo)
    if worktree:
        warnings: list[str] = []
        store = _store_for(opened, repository)
        state = State(tree=read_worktree(repository, store, warnings, for_packing=False))
        files = _files(opened, store, state, repository)
        return Code(files, "the work tree", None, tuple(warnings))
    code = read_commit(opened, repository, origin.commit)
    dirty = uncommitted_paths(repository) if at is None else None
    if dirty:
        warning = f"uncommitted changes are left out ({some_of(dirty)}); add --worktree to test them"
        return Code(code.files, code.label, code.commit, (warning,))
    return code


def _repository(repo: str | None, wanted: list[str], context: Context) -> Repository | None:
    try:
        return open_repository(repo, context.cache, context.progress, wanted=wanted)
    except UsageError as error:
        if error.reason == "not-a-repository" and os.path.isdir(repo or ""):
            raise _no_repository(repo) from None
        raise


def read_commit(opened: Opened, repository: Repository, commit: str) -> Code:
    """Return a commit's code, straight from git's objects. Nothing is checked out."""
    return _read(opened, f"{commit}~0", repository, f"commit {commit}")


def _read(opened: Opened, name: str, repository: Repository | None, label: str) -> Code:
    store = _store_for(opened, repository)
    try:
        state = take_state(name, repository, store)
        return Code(_files(opened, store, state, repository), label, state.commit)
    except Rejected as error:  # the exhibit is not at fault
        raise UsageError(error.reason, f"{label} cannot be read: {error.message}", error.hint) from None


def _no_repository(repo: str | None) -> UsageError:
    message = f"{repo or 'the current folder'} is not in a git repository"
    return UsageError("not-a-repository", message, "name one with --repo, or a plain folder with --at")


def _store_for(opened: Opened, repository: Repository | None) -> ObjectStore:
    """Return the store to read a repository into: the exhibit's own, unless their hash formats differ."""
    own = opened.contents.objects
    if repository and repository.hash_format != own.hash_format:
        return ObjectStore(repository.hash_format)
    return own


def _files(opened: Opened, store: ObjectStore, state: State, repository: Repository | None) -> Files:
    """Return a state's files, those of its submodules included, as entries of the exhibit's store."""
    submodules = list(carry_submodules(store, [state], repository.root if repository else None))
    tree = read_tree(store, state.tree, submodules)
    # The exhibit may carry a submodule that this clone has not checked out.
    while True:
        carried = [path for path, entry in tree.files.items() if entry.mode == GITLINK and entry.oid in store.commits]
        if not carried:
            break
        submodules += carried
        tree = read_tree(store, state.tree, submodules)
    _refuse_lacking_files(opened, tree)
    own = opened.contents.objects
    if store is own:
        return tree.files
    return {path: _rehashed(entry, store, own) for path, entry in tree.files.items()}


def _refuse_lacking_files(opened: Opened, tree: Tree) -> None:
    """Raise UsageError if the repository lacks a file that the exhibit's tests had, or new code.

    The tests could fail for lack of such a file, and the commit would get the blame.
    """
    states = opened.contents.states.values()
    code_endings = opened.contents.case.sides.code_endings
    needed = []
    for path in tree.withheld.keys() - withheld_paths(states):
        if path.endswith(code_endings) or any(path in state.files for state in states):
            needed.append(path)
    if needed:
        raise incomplete_repository(some_of(needed))


def _rehashed(entry: Entry, source: ObjectStore, target: ObjectStore) -> Entry:
    """Copy a file into a store of another hash format, and return its entry there."""
    if entry.mode == GITLINK:  # it is an empty folder, whatever it names
        return Entry(GITLINK, entry.oid.ljust(64, "0")[: 2 * target.id_bytes])
    return Entry(entry.mode, target.add_blob(source.size(entry.oid), source.chunks(entry.oid)))
