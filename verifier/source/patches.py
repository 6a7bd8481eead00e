"""Applying a patch to a tree, exactly: no fuzz, no merge, and no change of line endings.

Git works on the index of an empty repository, so no file is checked out and no setting, hook or filter has a say.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import pack_bytes
from exhibit_format.git.trees import GITLINK, Entry, Files, Tree, changed_paths
from verifier.source.git import (
    Repository,
    git_output,
    git_problem,
    incomplete_repository,
    read_staged,
    run_git,
    split_paths,
)
from verifier.support.scratch import scratch_folder

_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_ACCEPT_EVERY_NAME = {"core.protectNTFS": "false", "core.ignoreCase": "false", "core.attributesFile": os.devnull}


def apply_patch(tree: Tree, patch: bytes) -> Files:
    """Return the tree's files after the patch. New contents go into its store. An empty patch changes nothing."""
    if not patch.strip():
        return dict(tree.files)
    if not patch.endswith(b"\n"):  # a cell or a JSON string often loses it, and git then calls the patch corrupt
        patch += b"\n"
    with scratch_folder() as scratch:
        index = _Index(scratch, tree)
        touched = index.touched_paths(patch)
        withheld = touched & tree.withheld.keys()
        if withheld:
            raise incomplete_repository(f"{min(withheld)}, or that file is withheld, and the patch changes it")
        index.give_blobs(touched)
        before = index.files()
        index.apply(patch, "--cached", "--whitespace=nowarn")
        after = index.files()
        changed = changed_paths(before, after)
        added = {path: after[path] for path in sorted(changed) if path in after}
        _check_paths(added)
        index.take_blobs([entry.oid for entry in added.values() if entry.mode != GITLINK])
    return {path: entry for path, entry in tree.files.items() if path not in changed} | added


def _check_paths(added: Iterable[str]) -> None:
    try:
        for path in added:
            paths.check(path)
    except Rejected as error:
        raise UsageError("bad-patch", f"the patch does not apply: {error.message}") from None


class _Index:
    """The index of a scratch repository, which starts as a list of a tree's files."""

    def __init__(self, folder: Path, tree: Tree) -> None:
        self._folder = folder
        self._tree = tree
        self._env = _NO_SETTINGS | {"GIT_DIR": str(folder)}
        self._git("init", "--quiet", "--bare", "--template=", f"--object-format={tree.objects.hash_format}")
        lines = (
            b"%o %s\t%s\0" % (entry.mode, entry.oid.encode(), paths.to_bytes(path))
            for path, entry in tree.files.items()
        )
        self._git("update-index", "-z", "--index-info", stdin=b"".join(lines))

    def touched_paths(self, patch: bytes) -> set[str]:
        """Return the paths in a patch. It is read backwards too, as git lists a rename or copy by its new name."""
        listing = self.apply(patch, "--numstat", "-z") + self.apply(patch, "--numstat", "-z", "--reverse")
        return {paths.to_text(line.split(b"\t", 2)[-1]) for line in split_paths(listing)}

    def give_blobs(self, wanted: set[str]) -> None:
        """Give git the contents of these files only, however large the tree is."""
        source = self._tree.objects
        needed = ObjectStore(source.hash_format)
        for path in wanted & self._tree.files.keys():
            entry = self._tree.files[path]
            if entry.mode != GITLINK:
                needed.add_blob(source.size(entry.oid), source.chunks(entry.oid))
        self._git("unpack-objects", "-q", stdin=b"".join(pack_bytes(needed)))

    def apply(self, patch: bytes, *options: str) -> bytes:
        """Run `git apply` with these options, and return what it prints."""
        done = run_git(self._folder, "apply", *options, stdin=patch, env=self._env, settings=_ACCEPT_EVERY_NAME)
        if done.returncode:
            hint = "it has to apply as it is with `git apply`, to the very state that it was made for"
            raise UsageError("bad-patch", f"the patch does not apply: {git_problem(done.stderr)}", hint)
        return done.stdout

    def files(self) -> dict[str, Entry]:
        return read_staged(self._git("ls-files", "--stage", "-z"))

    def take_blobs(self, blobs: list[str]) -> None:
        """Copy blobs that git made into the tree's store."""
        objects = self._tree.objects
        Repository(self._folder, None, objects.hash_format).copy_blobs(blobs, objects, env=_NO_SETTINGS)

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        return git_output(self._folder, *args, stdin=stdin, env=self._env, settings=_ACCEPT_EVERY_NAME)
