"""The difference between two trees, file by file and line by line. It needs no git."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from exhibit_format.git.objects import read_blob_part
from exhibit_format.git.paths import to_bytes
from exhibit_format.git.trees import GITLINK, Tree, changed_paths
from exhibit_format.limits import MIB
from verifier.source.line_matching import Match, Region, StepBudget, gaps_between, match_lines

_CONTEXT_LINES = 3
_MAX_TEXT_BYTES = 8 * MIB
_BINARY_PROBE_BYTES = 8000  # as in git, a NUL this early makes a file binary
# What `compare_trees` may spend, since it works on a stranger's trees.
_MAX_VIEW_FILES = 2000
_MAX_VIEW_STEPS = 400_000
_MAX_VIEW_READ_BYTES = 16 * MIB
_MAX_VIEW_READ_LINES = 300_000
_MAX_VIEW_SHOWN_BYTES = 4 * MIB
_MAX_VIEW_SHOWN_LINES = 40_000
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')

Status = Literal["added", "deleted", "modified"]


@dataclass(frozen=True, slots=True)
class Line:
    """One line of a hunk. `content` includes the line's end, if it has one. Numbers count from 1."""

    sign: Literal[" ", "-", "+"]
    content: bytes
    old_number: int | None
    new_number: int | None


@dataclass(frozen=True)
class Hunk:
    """Changed lines that lie close together. As in a unified diff, an empty side starts at the line before it."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class FileDiff:
    """How one file differs. `binary` is also set for text too large to compare; such a file has no hunks."""

    path: str
    status: Status
    old_mode: int | None
    new_mode: int | None
    binary: bool
    hunks: tuple[Hunk, ...]

    @property
    def added(self) -> int:
        return sum(line.sign == "+" for hunk in self.hunks for line in hunk.lines)

    @property
    def removed(self) -> int:
        return sum(line.sign == "-" for hunk in self.hunks for line in hunk.lines)

    @property
    def text(self) -> str:
        """A unified diff for people. It may hold control characters, so escape it for a terminal."""
        body = b"Binary or very large files differ\n" if self.binary else self.hunk_lines()
        return (self.name_lines() + self.mode_lines() + body).decode(errors="replace")

    def name_lines(self) -> bytes:
        """Return the `---` and `+++` lines."""
        old = quoted_name("a", self.path) if self.old_mode else b"/dev/null"
        new = quoted_name("b", self.path) if self.new_mode else b"/dev/null"
        return b"--- %s\n+++ %s\n" % (old, new)

    def mode_lines(self) -> bytes:
        """Return the lines that state a change of mode, if there is one."""
        if self.old_mode and self.new_mode and self.old_mode != self.new_mode:
            return b"old mode %o\nnew mode %o\n" % (self.old_mode, self.new_mode)
        return b""

    def hunk_lines(self) -> bytes:
        """Return the hunks as a unified diff has them."""
        parts = []
        for hunk in self.hunks:
            parts.append(b"@@ -%d,%d +%d,%d @@\n" % (hunk.old_start, hunk.old_count, hunk.new_start, hunk.new_count))
            for line in hunk.lines:
                parts.append(line.sign.encode() + line.content)
                if not line.content.endswith(b"\n"):
                    parts.append(b"\n\\ No newline at end of file\n")
        return b"".join(parts)


@dataclass(frozen=True)
class Comparison:
    """The diffs that fit in a view, in order of path, and the paths of the changed files that do not."""

    diffs: Sequence[FileDiff] = ()
    left_out: Sequence[str] = ()

    @property
    def files(self) -> int:
        return len(self.diffs) + len(self.left_out)

    @property
    def text(self) -> str:
        return "".join(diff.text for diff in self.diffs)


def compare_trees(before: Tree, after: Tree, changed: Iterable[str], code_endings: tuple[str, ...]) -> Comparison:
    """Return the diffs of as many of the changed paths as fit in a fixed budget of time and memory.

    Files with the `code_endings` come first. One that is too large is passed over, so that it crowds out no others.
    """
    ordered = sorted(changed)
    ordered.sort(key=lambda path: not path.endswith(code_endings))
    room = _ViewRoom()
    budget = StepBudget(_MAX_VIEW_STEPS)
    diffs = []
    left_out = []
    for path in ordered[:_MAX_VIEW_FILES]:
        diff = _diff_within(room, path, before, after, budget)
        if diff:
            diffs.append(diff)
        else:
            left_out.append(path)
    diffs.sort(key=lambda diff: to_bytes(diff.path))
    return Comparison(diffs, left_out + ordered[_MAX_VIEW_FILES:])


def diff_trees(before: Tree, after: Tree, paths: Iterable[str] | None = None) -> list[FileDiff]:
    """Return the diffs of the files that differ, in order of path, among `paths` if they are given."""
    budget = StepBudget()
    return [diff_file(path, before, after, budget) for path in selected_paths(before, after, paths)]


def selected_paths(before: Tree, after: Tree, paths: Iterable[str] | None) -> list[str]:
    """Return the paths that differ, in git's order, among `paths` if they are given."""
    changed = changed_paths(before.files, after.files)
    if paths is not None:
        changed = changed.intersection(paths)
    return sorted(changed, key=to_bytes)


def diff_file(path: str, before: Tree, after: Tree, budget: StepBudget) -> FileDiff:
    """Return the diff of one path that differs between the trees."""
    diff = _without_hunks(path, before, after)
    if diff.binary or _has_same_content(path, before, after):
        return diff
    old, new = (io.BytesIO(file_content(tree, path)).readlines() for tree in (before, after))
    return replace(diff, hunks=tuple(_hunks(old, new, match_lines(old, new, budget))))


@dataclass
class _ViewRoom:
    """What is left of a view's budget."""

    read_bytes: int = _MAX_VIEW_READ_BYTES
    read_lines: int = _MAX_VIEW_READ_LINES
    shown_bytes: int = _MAX_VIEW_SHOWN_BYTES
    shown_lines: int = _MAX_VIEW_SHOWN_LINES


def _diff_within(room: _ViewRoom, path: str, before: Tree, after: Tree, budget: StepBudget) -> FileDiff | None:
    """Return the file's diff and take its cost from the room, or return None if it does not fit."""
    diff = _without_hunks(path, before, after)
    if diff.binary or _has_same_content(path, before, after):
        return diff
    size = sum(tree.size(path) for tree in (before, after) if path in tree.files)
    if size > room.read_bytes:
        return None
    room.read_bytes -= size
    contents = [file_content(tree, path) for tree in (before, after)]
    line_count = sum(content.count(b"\n") for content in contents)
    if line_count > room.read_lines:
        return None
    room.read_lines -= line_count
    old, new = (io.BytesIO(content).readlines() for content in contents)
    matches = match_lines(old, new, budget)
    changed_lines = len(old) + len(new) - 2 * len(matches)
    if changed_lines > room.shown_lines:  # known before an object is made for each line
        return None
    hunks = tuple(_hunks(old, new, matches))
    shown = [line.content for hunk in hunks for line in hunk.lines]
    shown_bytes = sum(map(len, shown))
    if len(shown) > room.shown_lines or shown_bytes > room.shown_bytes:
        return None
    room.shown_lines -= len(shown)
    room.shown_bytes -= shown_bytes
    return replace(diff, hunks=hunks)


def _has_same_content(path: str, before: Tree, after: Tree) -> bool:
    old, new = before.files.get(path), after.files.get(path)
    return bool(old and new and old.oid == new.oid)


def _without_hunks(path: str, before: Tree, after: Tree) -> FileDiff:
    """Return all that can be said of a changed file without comparing its lines."""
    old, new = before.files.get(path), after.files.get(path)
    binary = not _has_same_content(path, before, after) and (_is_binary(before, path) or _is_binary(after, path))
    status: Status = "modified"
    if not old:
        status = "added"
    elif not new:
        status = "deleted"
    old_mode = old.mode if old else None
    new_mode = new.mode if new else None
    return FileDiff(path, status, old_mode, new_mode, binary, hunks=())


def _is_binary(tree: Tree, path: str) -> bool:
    if not tree.is_file(path):
        return False
    if tree.size(path) > _MAX_TEXT_BYTES:
        return True
    return b"\0" in read_blob_part(tree.objects, tree.files[path].oid, 0, _BINARY_PROBE_BYTES)


def file_content(tree: Tree, path: str) -> bytes:
    """Return what a diff compares at a path: the file, a submodule's commit, or nothing if it is absent."""
    if path not in tree.files:
        return b""
    entry = tree.files[path]
    return f"Subproject commit {entry.oid}\n".encode() if entry.mode == GITLINK else tree.read(path)


def _hunks(old: Sequence[bytes], new: Sequence[bytes], matches: list[Match]) -> Iterator[Hunk]:
    """Yield the hunks. Changes whose context would meet are in the same one."""
    group: list[Region] = []
    for change in gaps_between([(-1, -1), *matches, (len(old), len(new))]):
        if group and change.old_start - group[-1].old_end > 2 * _CONTEXT_LINES:
            yield _hunk(old, new, group)
            group = []
        group.append(change)
    if group:
        yield _hunk(old, new, group)


def _hunk(old: Sequence[bytes], new: Sequence[bytes], changes: list[Region]) -> Hunk:
    """Return one hunk for these changes, with unchanged lines around and between them."""
    first = changes[0]
    last = changes[-1]
    lines_before = min(_CONTEXT_LINES, first.old_start)
    lines_after = min(_CONTEXT_LINES, len(old) - last.old_end)
    old_start = first.old_start - lines_before
    new_start = first.new_start - lines_before
    old_end = last.old_end + lines_after
    new_end = last.new_end + lines_after
    lines = []
    done = old_start
    for change in [*changes, Region(old_end, old_end, new_end, new_end)]:
        shift = change.new_start - change.old_start
        lines += [Line(" ", old[index], index + 1, index + 1 + shift) for index in range(done, change.old_start)]
        lines += [Line("-", old[index], index + 1, None) for index in range(change.old_start, change.old_end)]
        lines += [Line("+", new[index], None, index + 1) for index in range(change.new_start, change.new_end)]
        done = change.old_end
    old_count = old_end - old_start
    new_count = new_end - new_start
    old_number = old_start + 1 if old_count else old_start
    new_number = new_start + 1 if new_count else new_start
    return Hunk(old_number, old_count, new_number, new_count, tuple(lines))


def quoted_name(side: str, path: str) -> bytes:
    """Return a path below `a/` or `b/`, in C's quoting, which git reads, if it holds anything but visible ASCII."""
    raw = to_bytes(f"{side}/{path}")
    escaped = _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % ord(found[0]), raw)
    if escaped == raw and b" " not in raw:
        return raw
    return b'"%s"' % escaped
