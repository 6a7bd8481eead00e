"""Apply the parts of a patch that only say that a binary file differs, from the files that a task keeps beside it."""

import re
from collections.abc import Mapping

from exhibit_format.git import paths
from exhibit_format.git.trees import FILE, Entry, Tree

_START_OF_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_BINARY_CHANGE = re.compile(rb"^Binary files (?:a/(.+)|/dev/null) and (?:b/(.+)|/dev/null) differ\r?$", re.MULTILINE)


def with_binary_files(tree: Tree, patch: bytes, assets: Mapping[str, bytes]) -> tuple[Tree, bytes]:
    """Return the tree with the binary files that the patch changes or deletes, and the rest of the patch.

    The part for a file that is not among the `assets` stays in the patch, for git to refuse.
    """
    files = dict(tree.files)
    rest = []
    for part in _START_OF_FILE.split(patch):
        change = _BINARY_CHANGE.search(part)
        old, new = (paths.to_text(path) for path in change.groups(b"")) if change else ("", "")
        is_deletion = old in files and not new
        if not is_deletion and new not in assets:
            rest.append(part)
            continue
        before = files.pop(old, None)
        if new:
            files[new] = Entry(before.mode if before else FILE, tree.objects.add("blob", assets[new]))
    return Tree(tree.objects, files, tree.withheld), b"".join(rest)
