"""An exhibit's states as an ordinary git repository, with one branch each.

The objects are a stranger's. Git only stores them: the work tree is written here, so no hook or filter runs.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import pack_bytes
from exhibit_format.git.source import Source, read_states
from exhibit_format.git.trees import FOLDER, GITLINK, Entry, Files, entries, read_tree, write_tree
from exhibit_format.git.withheld import withheld_paths
from exhibit_format.model.mission import BEFORE
from verifier.source.git import commit_date, git_output
from verifier.support.files import FolderWriter
from verifier.support.outputs import make_parents, writing_folder

_BRANCH = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
_SPECIAL_IN_PATTERNS = re.compile(rb"[\\*?\[ ]")
# These outrank the tree's reachable .gitattributes, so that switching branches later gives the exact bytes too.
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n"


def write_repository(
    objects: ObjectStore, source: Source, folder: Path, *, extra_states: Mapping[str, Files] = {}, checkout: str
) -> dict[str, str]:
    """Fill a new or empty folder, whole or not at all, and return each branch's commit.

    The blobs of `extra_states` are in `objects`, and their submodules are expanded, as `read_states` gives them.
    """
    history = _History(objects, source, extra_states)
    if checkout not in history.branches:
        raise UsageError("missing-state", f"there is no state {checkout!r}", f"choose {' or '.join(history.branches)}")
    head = history.branches[checkout]
    work_tree = read_tree(history.store, history.store.commit(head).tree, source.submodules)
    make_parents(folder)
    with writing_folder(folder) as staging:
        writer = FolderWriter(staging)
        writer.tree(work_tree)
        _make_repository(staging, history.store, history.branches.values(), head)
        updates = "".join(f"create refs/heads/{name} {commit}\n" for name, commit in history.branches.items())
        git_output(staging, "update-ref", "--stdin", stdin=updates.encode())
        git_output(staging, "symbolic-ref", "HEAD", f"refs/heads/{checkout}")
        for path in source.submodules:
            current = history.gitlink(head, path)
            if current:
                writer.folder(path)
                gitlinks = [history.gitlink(commit, path) for commit in history.branches.values()]
                place = staging / os.fsdecode(paths.to_bytes(path))
                _make_submodule(place, history.store, set(filter(None, gitlinks)), current)
    return history.branches


class _History:
    """A commit for every state, in a copy of the store. A state that has none gets a made-up one."""

    def __init__(self, objects: ObjectStore, source: Source, extra_states: Mapping[str, Files]) -> None:
        for name in (*source.states, *extra_states):
            if not _BRANCH.fullmatch(name):
                raise Rejected("bad-statement", f"the state {name!r} cannot name a branch")
        self._submodules = source.submodules
        self._trees = read_states(objects, source.states, source.submodules)
        self.store = _copy(objects, ObjectStore(objects.hash_format))
        self.branches: dict[str, str] = {}
        parent = None
        for name in sorted(source.states, key=lambda name: (name != BEFORE, name)):
            state = source.states[name]
            self.branches[name] = state.commit or self._create_commit(name, state.tree, parent)
            parent = self.branches[name]
        for name, files in extra_states.items():
            # An extra state follows the state whose name it starts with, if there is one.
            base = max(filter(name.startswith, source.states), key=len, default=None)
            if base:
                tree = write_tree(self.store, self._with_gitlinks(files, base))
                self.branches[name] = self._create_commit(name, tree, self.branches[base])
            else:
                self.branches[name] = self._create_commit(name, write_tree(self.store, files), None)

    def gitlink(self, commit: str, path: str) -> str | None:
        """Return the commit of the submodule at a path of this commit, or None if there is none."""
        others = [other for other in self._submodules if other != path]
        entry = read_tree(self.store, self.store.commit(commit).tree, others).files.get(path)
        return entry.oid if entry and entry.mode == GITLINK else None

    def _with_gitlinks(self, files: Files, base: str) -> Files:
        """Return the files with a gitlink for each submodule that is as in the base state. Others stay plain files."""
        folded = dict(files)
        for path, entry in read_tree(self.store, self.store.commit(self.branches[base]).tree).files.items():
            if entry.mode == GITLINK and path in self._submodules:
                inside = _files_within(files, path)
                base_tree = self._trees[base]
                if inside and inside == _files_within(base_tree.with_withheld(base_tree.files), path):
                    folded = {other: kept for other, kept in folded.items() if other not in inside}
                    folded[path] = entry
        return folded

    def _create_commit(self, name: str, tree: str, parent: str | None) -> str:
        """Add a commit for a state that has none, dated as its parent, and return its id."""
        date = commit_date(self.store.commits[parent]) if parent else None
        seconds = int(date.timestamp()) if date else 0
        person = f"exf <exf@invalid> {seconds} +0000"
        headers = [f"tree {tree}"]
        if parent:
            headers.append(f"parent {parent}")
        headers += [f"author {person}", f"committer {person}"]
        message = f"The {name} state\n\nexf made this commit; it is not part of the project's history.\n"
        return self.store.add("commit", "\n".join([*headers, "", message]).encode())


def _files_within(files: Files, folder: str) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if paths.is_within(path, folder)}


def _copy(source: ObjectStore, target: ObjectStore) -> ObjectStore:
    """Add every object of one store to another, and return that."""
    target.commits.update(source.commits)
    target.trees.update(source.trees)
    target.withheld.update(source.withheld)
    for blob in source.blobs:
        target.add_blob(source.size(blob), source.chunks(blob))
    return target


def _reachable_objects(objects: ObjectStore, commits: Iterable[str]) -> ObjectStore:
    """Return a store of the commits with their trees and blobs, but not their parents or submodules."""
    found = ObjectStore(objects.hash_format)
    waiting = []
    for commit in commits:
        found.add("commit", objects.commits[commit])
        waiting.append(objects.commit(commit).tree)
    while waiting:
        tree = waiting.pop()
        if tree in found.trees:
            continue
        found.add("tree", objects.tree(tree))
        for _, entry in entries(objects, tree):
            if entry.mode == FOLDER:
                waiting.append(entry.oid)
            elif entry.oid in objects.withheld:
                found.withheld.add(entry.oid)
            elif entry.mode != GITLINK and entry.oid not in found.blobs:
                found.add_blob(objects.size(entry.oid), objects.chunks(entry.oid))
    return found


def _make_repository(root: Path, objects: ObjectStore, commits: Iterable[str], head: str) -> None:
    """Make a `.git` folder with these commits in a work tree that has the files of `head` already."""
    git_folder = root / ".git"
    reachable = _reachable_objects(objects, commits)
    try:
        git_folder.mkdir()  # after the work tree, so that no name which this file system reads as .git gets inside
    except FileExistsError:
        raise Rejected("path-collision", "a name in the tree means .git on this file system") from None
    git_output(root, "init", "--quiet", "--template=", f"--object-format={objects.hash_format}")
    (git_folder / "info").mkdir(exist_ok=True)
    (git_folder / "info" / "attributes").write_text(_NO_CONVERSION)
    present = set(reachable.commits)
    shallow = sorted(oid for oid in present if not present.issuperset(reachable.commit(oid).parents))
    if shallow:
        (git_folder / "shallow").write_text("".join(f"{oid}\n" for oid in shallow))
    pack = git_folder / "objects" / "pack" / "pack-exhibit.pack"
    with pack.open("xb") as file:
        file.writelines(pack_bytes(reachable))
    git_output(root, "index-pack", str(pack))
    git_output(root, "read-tree", "--no-recurse-submodules", head)
    if reachable.withheld:
        pack.with_suffix(".promisor").touch()
        _leave_out_withheld(root, reachable, head)


def _leave_out_withheld(root: Path, objects: ObjectStore, head: str) -> None:
    """Make the repository a partial clone with a sparse checkout, so that git misses no withheld file."""
    trees = {commit: read_tree(objects, objects.commit(commit).tree) for commit in objects.commits}
    patterns = [b"/*\n"]
    for path in withheld_paths(trees.values()):
        literal = _SPECIAL_IN_PATTERNS.sub(rb"\\\g<0>", paths.to_bytes(path))
        patterns.append(b"!/%s\n" % literal.replace(b"\n", b"?").replace(b"\r", b"?"))
    (root / ".git" / "info" / "sparse-checkout").write_bytes(b"".join(patterns))
    git_output(root, "config", "core.sparseCheckout", "true")
    git_output(root, "config", "remote.withheld.promisor", "true")
    git_output(root, "config", "remote.withheld.url", os.devnull)  # there is nowhere to fetch them from
    absent = b"".join(paths.to_bytes(path) + b"\0" for path in trees[head].withheld)
    git_output(root, "update-index", "--skip-worktree", "-z", "--stdin", stdin=absent)


def _make_submodule(root: Path, objects: ObjectStore, commits: set[str], head: str) -> None:
    """Make a submodule's repository, with a branch for each commit and its HEAD detached at `head`."""
    _make_repository(root, objects, commits, head)
    updates = "".join(f"create refs/heads/exhibit-{commit} {commit}\n" for commit in sorted(commits))
    git_output(root, "update-ref", "--stdin", stdin=updates.encode())
    git_output(root, "update-ref", "--no-deref", "HEAD", head)
