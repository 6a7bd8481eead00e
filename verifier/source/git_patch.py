"""The difference between two trees as a patch for `git apply`. It needs no git."""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import replace

from exhibit_format.git.trees import Tree
from verifier.source.diff import FileDiff, diff_file, file_content, quoted_name, selected_paths
from verifier.source.line_matching import StepBudget

_KIND_BITS = 0o170000  # the part of a mode that tells a file, a link and a submodule apart
_BASE85_LINE_BYTES = 52
_BASE85_LENGTHS = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def git_patch(before: Tree, after: Tree, paths: Iterable[str] | None = None, *, utf8: bool = False) -> bytes:
    """Return the patch that turns one tree into the other, for all paths or for those given.

    Git checks a binary file's id, so apply it in a repository with the trees' hash format. With `utf8` the patch is
    valid UTF-8: a change that shows text in another encoding is written as binary.
    """
    budget = StepBudget()
    parts = []
    for path in selected_paths(before, after, paths):
        for first, second in _steps(path, before, after):
            diff = diff_file(path, first, second, budget)
            patch = _patch_file(diff, first, second)
            if utf8 and patch.decode(errors="replace").encode() != patch:
                patch = _patch_file(replace(diff, binary=True, hunks=()), first, second)
            parts.append(patch)
    return b"".join(parts)


def _steps(path: str, before: Tree, after: Tree) -> list[tuple[Tree, Tree]]:
    """Return the pairs of trees to compare. A path that changes its kind, as to a link, is deleted and then added."""
    old = before.files.get(path)
    new = after.files.get(path)
    if old and new and old.mode & _KIND_BITS != new.mode & _KIND_BITS:
        empty = Tree(before.objects, {})
        return [(before, empty), (empty, after)]
    return [(before, after)]


def _patch_file(diff: FileDiff, before: Tree, after: Tree) -> bytes:
    """Return the part of a patch that is about one file."""
    patch = b"diff --git %s %s\n" % (quoted_name("a", diff.path), quoted_name("b", diff.path))
    patch += diff.mode_lines()
    if diff.status == "added":
        patch += b"new file mode %o\n" % after.files[diff.path].mode
    elif diff.status == "deleted":
        patch += b"deleted file mode %o\n" % before.files[diff.path].mode
    old_id = _id_or_zeros(before, diff.path)
    new_id = _id_or_zeros(after, diff.path)
    if old_id != new_id:
        unchanged_mode = f" {diff.old_mode:o}" if diff.old_mode == diff.new_mode else ""
        patch += f"index {old_id}..{new_id}{unchanged_mode}\n".encode()
    if diff.binary:
        patch += b"GIT binary patch\n" + _binary_literal(file_content(after, diff.path))
        patch += _binary_literal(file_content(before, diff.path))  # lets the patch be reversed
    elif diff.hunks:
        patch += diff.name_lines() + diff.hunk_lines()
    return patch


def _id_or_zeros(tree: Tree, path: str) -> str:
    if path in tree.files:
        return tree.files[path].oid
    return "00" * tree.objects.id_bytes


def _binary_literal(content: bytes) -> bytes:
    """Return a whole file as git's binary patches hold it: compressed, in lines of base 85 that state their length."""
    packed = zlib.compress(content)
    lines = []
    for start in range(0, len(packed), _BASE85_LINE_BYTES):
        row = packed[start : start + _BASE85_LINE_BYTES]
        lines.append(b"%c%s\n" % (_BASE85_LENGTHS[len(row)], base64.b85encode(row, pad=True)))
    return b"literal %d\n%s\n" % (len(content), b"".join(lines))
