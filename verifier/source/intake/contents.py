"""What the states' pack holds: the submodules that can be carried, and no object that the states do not need."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State, read_states
from exhibit_format.git.trees import FOLDER, GITLINK, Entry, Tree, entries, read_tree
from exhibit_format.git.withheld import withheld_paths
from verifier.source.git import Repository
from verifier.source.intake.clones import clone_of_submodule
from verifier.source.intake.withholding import withhold_other_versions
from verifier.source.intake.worktree import submodule_at
from verifier.support.wording import some_of

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_LFS_POINTER_SIZES = range(100, 1024)


def carry_submodules(
    objects: ObjectStore, states: Collection[State], root: Path | None, clones: Path | None = None
) -> tuple[str, ...]:
    """Add each submodule for which every commit that the states name is at hand, and return their paths.

    A submodule is looked for where it is checked out below `root`, and then in the folder `clones`.
    """
    carried: list[str] = []
    tried: set[str] = set()
    while root or clones:
        gitlinks = _gitlinks(objects, states, carried)
        untried = gitlinks.keys() - tried
        if not untried:
            break
        path = min(untried)  # so that whatever holds a submodule is settled before it
        tried.add(path)
        commits = gitlinks[path]
        trees = (read_tree(objects, state.tree, carried) for state in states)
        for submodule in _repositories_of_submodule(path, trees, root, clones):
            if submodule and all(submodule.find_commit(commit) == commit for commit in commits):
                for commit in sorted(commits):
                    submodule.copy_commit(commit, objects)
                carried.append(path)
                break
    return tuple(carried)


def _repositories_of_submodule(
    path: str, trees: Iterable[Tree], root: Path | None, clones: Path | None
) -> Iterator[Repository | None]:
    """Yield what each place that could hold a submodule has."""
    if root:
        yield submodule_at(root, path)
    if clones:
        yield from (clone_of_submodule(tree, path, clones) for tree in trees)


def needed_objects(objects: ObjectStore, states: dict[str, State], submodules: tuple[str, ...]) -> ObjectStore:
    """Return a new store with only the objects of these states, and without the bytes of withheld files.

    Its blobs go by path, so that a file's versions are neighbours and compress together.
    """
    needed = ObjectStore(objects.hash_format)
    if objects.withheld:
        withhold_other_versions(read_states(objects, states, submodules).values())
    trees = read_states(objects, states, submodules)
    commits = {state.commit for state in states.values() if state.commit}
    for path in submodules:
        others = [other for other in submodules if other != path]
        commits |= _gitlinks(objects, states.values(), others)[path]
    for commit in commits:
        needed.add("commit", objects.commits[commit])
    _copy_trees(objects, needed, [state.tree for state in states.values()])
    _copy_trees(objects, needed, [objects.commit(commit).tree for commit in commits])
    for tree in trees.values():
        needed.withheld.update(entry.oid for entry in tree.withheld.values())
    for _, entry in heapq.merge(*map(_files_by_path, trees.values())):
        if entry.mode != GITLINK and entry.oid not in needed.blobs:
            needed.add_blob(objects.size(entry.oid), objects.chunks(entry.oid))
    return needed


def _files_by_path(tree: Tree) -> Iterator[tuple[str, Entry]]:
    for path in sorted(tree.files):
        yield path, tree.files[path]


def absent_content(trees: Mapping[str, Tree]) -> list[str]:
    """Return warnings about what the trees name but do not hold."""
    absent = []
    pointers = []
    for tree in trees.values():
        absent += [path for path, entry in tree.files.items() if entry.mode == GITLINK]
        pointers += [path for path in tree.files if _is_lfs_pointer(tree, path)]
    warnings = []
    lacking = withheld_paths(trees.values())
    if lacking:
        warnings.append(f"files that the repository lacks are withheld, so neither side has them: {some_of(lacking)}")
    if absent:
        warnings.append(
            f"submodules are packed as empty folders, since their commits are not here: {some_of(absent)}; "
            "to carry them, run `git submodule update --init --recursive` at each commit in a local clone, "
            "or, for a batch, put a clone of each in the folder of --repos"
        )
    if pointers:
        warnings.append(f"Git LFS files are packed as pointers, without their contents: {some_of(pointers)}")
    return warnings


def _is_lfs_pointer(tree: Tree, path: str) -> bool:
    return tree.size(path) in _LFS_POINTER_SIZES and tree.read(path).startswith(_LFS_POINTER)


def _gitlinks(objects: ObjectStore, states: Iterable[State], expanded: Collection[str]) -> dict[str, set[str]]:
    """Return the commits that the states name for each submodule, looking inside the `expanded` ones."""
    commits: dict[str, set[str]] = {}
    for state in states:
        for path, entry in read_tree(objects, state.tree, expanded).files.items():
            if entry.mode == GITLINK:
                commits.setdefault(path, set()).add(entry.oid)
    return commits


def _copy_trees(source: ObjectStore, target: ObjectStore, waiting: list[str]) -> None:
    """Copy the trees in `waiting`, and all trees below them, without their blobs."""
    while waiting:
        oid = waiting.pop()
        if oid not in target.trees:
            target.add("tree", source.tree(oid))
            waiting += [entry.oid for _, entry in entries(source, oid) if entry.mode == FOLDER]
