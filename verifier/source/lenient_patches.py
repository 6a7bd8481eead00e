"""Applying a patch that is to be graded, as leniently as SWE-bench's harness does.

A patch that `git apply` refuses is applied file by file. A stray file is left out, and the rest still counts.
"""

import codecs
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import FILE, Entry, Files, Tree, lay_over
from verifier.source.hunks import DoubtfulHunk, apply_hunks, split_lines
from verifier.source.patches import apply_patch
from verifier.support.wording import some_of

_GIT_HEADER = b"diff --git "


class Patched(NamedTuple):
    """The files after a patch, with a warning for each way in which it did not apply as written."""

    files: Files
    warnings: tuple[str, ...] = ()


class _FileDiff:
    """The part of a patch that is about one file. `old` is None for a new file, and `new` for a deleted one."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines
        first_hunk = next((index for index, line in enumerate(lines) if line.startswith(b"@@")), len(lines))
        self.has_hunks = first_hunk < len(lines)
        self._header = lines[:first_hunk]
        self.old = self._path_after(b"--- ")
        self.new = self._path_after(b"+++ ")
        self.name = self.new or self.old or _path(lines[0].split()[-1]) or ""

    def says(self, start: bytes) -> bool:
        """Return whether a line of the header starts this way."""
        return any(line.startswith(start) for line in self._header)

    def _path_after(self, marker: bytes) -> str | None:
        return next((_path(line[len(marker) :]) for line in self._header if line.startswith(marker)), None)


def apply_leniently(tree: Tree, patch: bytes, is_test_file: Callable[[str], bool]) -> Patched:
    """Return the tree's files after the patch. Raise UsageError if an added or removed line of product is in doubt."""
    try:
        return Patched(apply_patch(tree, patch))
    except UsageError as error:
        refusal = error
    if patch.count(b"\r\n") == patch.count(b"\n"):  # a patch of a CRLF file never has that in its headers
        patch = patch.replace(b"\r\n", b"\n")
    files = tree.files
    left_out = []
    for diff in _file_diffs(patch.removesuffix(b"\n") + b"\n"):
        current = Tree(tree.objects, files)
        try:
            files = _apply_to_one_file(current, diff)
        except (DoubtfulHunk, Rejected, UsageError) as error:
            if not is_test_file(diff.name) and not _is_stray(diff, current):
                problem = error if isinstance(error, DoubtfulHunk) else error.message
                message = f"the patch does not apply to {diff.name}: {problem}"
                raise UsageError("bad-patch", message, "make it against the code that it is applied to") from None
            left_out.append(diff.name)
    if files == tree.files:
        raise refusal
    warnings = [f"the patch was applied leniently, since git says that {refusal.message}"]
    if left_out:
        warnings.append(f"the patch's changes to these files do not apply, and are left out: {some_of(left_out)}")
    return Patched(files, tuple(warnings))


def _file_diffs(patch: bytes) -> Iterator[_FileDiff]:
    """Yield the parts of a patch. Text before the first is no part of it."""
    lines = split_lines(patch)
    starts = []
    in_git_header = False
    for index, line in enumerate(lines):
        if line.startswith(_GIT_HEADER):
            starts.append(index)
            in_git_header = True
        elif line.startswith(b"@@"):
            has_names = index >= 2 and lines[index - 2].startswith(b"--- ") and lines[index - 1].startswith(b"+++ ")
            if has_names and not in_git_header:
                starts.append(index - 2)
            in_git_header = False
    for number, start in enumerate(starts, 1):
        yield _FileDiff(lines[start : starts[number] if number < len(starts) else None])


def _apply_to_one_file(tree: Tree, diff: _FileDiff) -> Files:
    if not diff.has_hunks or diff.says(b"new file mode 12") or diff.says(b"new file mode 16"):
        return apply_patch(tree, b"".join(diff.lines))  # a mode, a rename, a link or a binary file
    source = _source_of(diff, tree)
    if source and not tree.is_file(source):
        raise DoubtfulHunk("there is no such file")
    if not source and diff.name in tree.files:
        raise DoubtfulHunk("the file exists already")
    content = apply_hunks(tree.read(source) if source else b"", diff.lines)
    files = dict(tree.files)
    mode = files[source].mode if source else FILE
    if diff.says(b"new mode 100755") or diff.says(b"new file mode 100755"):
        mode |= 0o111
    if source and not diff.says(b"copy from "):
        del files[source]
    if diff.new is None:
        if content:
            raise DoubtfulHunk("the file has more lines than the patch deletes")
        return files
    target = source if source and source == diff.old and not _moves(diff) else diff.new
    paths.check(target)
    return lay_over(files, {target: Entry(mode, tree.objects.add("blob", content))})


def _source_of(diff: _FileDiff, tree: Tree) -> str | None:
    """Return the file that the hunks apply to. A plain diff may give the name of a backup as the old one."""
    if diff.old and diff.new in tree.files and not _moves(diff):
        return diff.new
    return diff.old


def _moves(diff: _FileDiff) -> bool:
    return diff.says(b"rename from ") or diff.says(b"copy from ")


def _is_stray(diff: _FileDiff, tree: Tree) -> bool:
    """Return whether a part of a patch is about a file that git did not track where the patch was made, or only there.

    A binary file whose content the patch lacks is stray too.
    """
    if diff.says(b"Binary files "):
        return True
    is_new = diff.says(b"new file mode ") or (diff.has_hunks and diff.old is None)
    if is_new:
        return diff.name in tree.files
    return not _moves(diff) and diff.name not in tree.files and diff.old not in tree.files


def _path(field: bytes) -> str | None:
    """Return the path in a header without its first folder, as `patch -p1` does, or None for /dev/null."""
    name = field.partition(b"\t")[0].strip()
    if name == b"/dev/null":
        return None
    if name.startswith(b'"'):
        name = codecs.decode(name.strip(b'"'), "unicode_escape", "replace").encode("latin-1", "replace")
    return paths.to_text(name.partition(b"/")[2] or name)
