"""The difference between two trees, to show or as a patch for `git apply`. It needs no git.

Matching lines has a budget of steps. Once it is spent, the rest is given as removed and added: longer, but exact.
"""

import base64
import io
import itertools
import zlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from exhibit_format.git.objects import read_blob_part
from exhibit_format.git.paths import to_bytes
from exhibit_format.git.trees import GITLINK, Tree, changed_paths
from exhibit_format.limits import MIB

_CONTEXT_LINES = 3
_MAX_TEXT_BYTES = 8 * MIB
_BINARY_PROBE_BYTES = 8000  # as in git, a NUL this early makes a file binary
_STEPS_PER_FILE = 1_000_000
_STEPS_IN_ALL = 10_000_000
# What `compare_trees` may spend, since it works on a stranger's trees.
_VIEW_FILES = 2000
_VIEW_STEPS = 400_000
_VIEW_READ_BYTES = 16 * MIB
_VIEW_READ_LINES = 300_000
_VIEW_SHOWN_BYTES = 4 * MIB
_VIEW_SHOWN_LINES = 40_000
_KIND_BITS = 0o170000
_BASE85_LINE_BYTES = 52
_BASE85_LENGTHS = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

_Match = tuple[int, int]  # the indexes of an old line and of the equal new one
_Region = tuple[int, int, int, int]  # start and end in the old lines, then in the new


@dataclass(frozen=True, slots=True)
class Line:
    """`content` includes the line's end, if it has one. Numbers count from 1."""

    sign: Literal[" ", "-", "+"]
    content: bytes
    old_number: int | None
    new_number: int | None


@dataclass(frozen=True)
class Hunk:
    """As in a unified diff, an empty side starts at the line before it."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class FileDiff:
    """`binary` is also set for text too large to compare; such a file has no hunks."""

    path: str
    status: Literal["added", "deleted", "modified"]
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
        body = b"Binary or very large files differ\n" if self.binary else _hunk_bytes(self.hunks)
        return (_name_lines(self) + _mode_change(self) + body).decode(errors="replace")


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


def compare_trees(before: Tree, after: Tree, changed: Iterable[str]) -> Comparison:
    """Return the diffs of as many of the changed paths as fit in a fixed budget of time and memory.

    Python files come first. A file that is too large is passed over, so that it does not crowd out the rest.
    """
    ordered = sorted(changed)
    ordered.sort(key=lambda path: not path.endswith(".py"))
    room, budget = _Room(), _Budget(_VIEW_STEPS)
    diffs, left_out = [], []
    for path in ordered[:_VIEW_FILES]:
        diff = _diff_within(room, path, before, after, budget)
        if diff:
            diffs.append(diff)
        else:
            left_out.append(path)
    diffs.sort(key=lambda diff: to_bytes(diff.path))
    return Comparison(diffs, left_out + ordered[_VIEW_FILES:])


def diff_trees(before: Tree, after: Tree, paths: Iterable[str] | None = None) -> list[FileDiff]:
    """The files that differ, in order of path, among `paths` if they are given."""
    budget = _Budget()
    return [_diff_file(path, before, after, budget) for path in _selected(before, after, paths)]


def git_patch(before: Tree, after: Tree, paths: Iterable[str] | None = None, *, utf8: bool = False) -> bytes:
    """Git checks a binary file's id, so apply this in a repository with the trees' hash format.

    With `utf8` the patch is valid UTF-8: a change that shows text in another encoding is written as binary.
    """
    budget, nothing = _Budget(), Tree(before.objects, {})
    parts = []
    for path in _selected(before, after, paths):
        old, new = before.files.get(path), after.files.get(path)
        changes_kind = old and new and old.mode & _KIND_BITS != new.mode & _KIND_BITS
        for first, second in [(before, nothing), (nothing, after)] if changes_kind else [(before, after)]:
            diff = _diff_file(path, first, second, budget)
            patch = _patch_file(diff, first, second)
            if utf8 and patch.decode(errors="replace").encode() != patch:
                patch = _patch_file(replace(diff, binary=True, hunks=()), first, second)
            parts.append(patch)
    return b"".join(parts)


def _selected(before: Tree, after: Tree, paths: Iterable[str] | None) -> list[str]:
    changed = changed_paths(before.files, after.files)
    return sorted(changed if paths is None else changed.intersection(paths), key=to_bytes)


def _diff_file(path: str, before: Tree, after: Tree, budget: "_Budget") -> FileDiff:
    diff = _without_hunks(path, before, after)
    if diff.binary or _has_same_content(path, before, after):
        return diff
    old, new = (io.BytesIO(_content(tree, path)).readlines() for tree in (before, after))
    return replace(diff, hunks=tuple(_hunks(old, new, _matches(old, new, budget))))


@dataclass
class _Room:
    """What is left of a view's budget."""

    read_bytes: int = _VIEW_READ_BYTES
    read_lines: int = _VIEW_READ_LINES
    shown_bytes: int = _VIEW_SHOWN_BYTES
    shown_lines: int = _VIEW_SHOWN_LINES


def _diff_within(room: _Room, path: str, before: Tree, after: Tree, budget: "_Budget") -> FileDiff | None:
    """Return the file's diff and take its cost from the room, or return None if it does not fit."""
    diff = _without_hunks(path, before, after)
    if diff.binary or _has_same_content(path, before, after):
        return diff
    size = sum(tree.size(path) for tree in (before, after) if path in tree.files)
    if size > room.read_bytes:
        return None
    room.read_bytes -= size
    contents = [_content(tree, path) for tree in (before, after)]
    line_count = sum(content.count(b"\n") for content in contents)
    if line_count > room.read_lines:
        return None
    room.read_lines -= line_count
    old, new = (io.BytesIO(content).readlines() for content in contents)
    matches = _matches(old, new, budget)
    if len(old) + len(new) - 2 * len(matches) > room.shown_lines:  # known before an object is made for each line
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
    status: Literal["added", "deleted", "modified"] = "modified" if old and new else "deleted" if old else "added"
    return FileDiff(path, status, old.mode if old else None, new.mode if new else None, binary, ())


def _is_binary(tree: Tree, path: str) -> bool:
    if not tree.is_file(path):
        return False
    if tree.size(path) > _MAX_TEXT_BYTES:
        return True
    return b"\0" in read_blob_part(tree.objects, tree.files[path].oid, 0, _BINARY_PROBE_BYTES)


def _content(tree: Tree, path: str) -> bytes:
    if path not in tree.files:
        return b""
    entry = tree.files[path]
    return f"Subproject commit {entry.oid}\n".encode() if entry.mode == GITLINK else tree.read(path)


class _Budget:
    def __init__(self, steps: int = _STEPS_IN_ALL) -> None:
        self._in_all = steps
        self._for_file = 0

    def start_file(self) -> None:
        self._for_file = _STEPS_PER_FILE

    def spend(self, steps: int) -> bool:
        self._in_all, self._for_file = self._in_all - steps, self._for_file - steps
        return min(self._in_all, self._for_file) >= 0


def _matches(old: Sequence[bytes], new: Sequence[bytes], budget: _Budget) -> list[_Match]:
    """Patience diff: lines that occur once on each side anchor the rest, and Myers's algorithm fills the gaps."""
    budget.start_file()
    matches: list[_Match] = []
    regions: list[_Region] = [(0, len(old), 0, len(new))]
    while regions:
        i, old_end, j, new_end = regions.pop()
        while i < old_end and j < new_end and old[i] == new[j]:
            matches.append((i, j))
            i, j = i + 1, j + 1
        while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            matches.append((old_end, new_end))
        if i == old_end or j == new_end or not budget.spend(old_end - i + new_end - j):
            continue
        left, right = old[i:old_end], new[j:new_end]
        anchors = _anchors(left, right)
        found = [(i + x, j + y) for x, y in anchors or _myers(left, right, budget)]
        matches += found
        if anchors:
            regions += _gaps([(i - 1, j - 1), *found, (old_end, new_end)])
    return sorted(matches)


def _gaps(matches: Iterable[_Match]) -> list[_Region]:
    return [(i + 1, x, j + 1, y) for (i, j), (x, y) in itertools.pairwise(matches) if (x - i, y - j) != (1, 1)]


def _anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[_Match]:
    """The longest series of lines that are unique on both sides and in the same order."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if new_counts[line] == old_counts[line] == 1}
    ends: list[int] = []  # for each length, the lowest index in `new` at which a series that long ends
    previous: dict[int, tuple[int, int]] = {}
    for i, line in enumerate(old):
        if (j := places.get(line)) is not None:
            length = bisect(ends, j)
            previous[j] = (i, ends[length - 1] if length else -1)
            ends[length : length + 1] = [j]
    series, last = [], ends[-1] if ends else -1
    while last >= 0:
        series.append((previous[last][0], last))
        last = previous[last][1]
    return series[::-1]


def _myers(old: Sequence[bytes], new: Sequence[bytes], budget: _Budget) -> list[_Match]:
    """The matches of a shortest edit, or none if the budget runs out."""
    if set(old).isdisjoint(new):
        return []
    rounds = [{1: 0}]  # after each number of edits: how far into `old` each diagonal x - y reaches
    while True:
        edits, reached = len(rounds) - 1, {}
        for diagonal in range(-edits, edits + 1, 2):
            start = x = _step(rounds[-1], diagonal)[1]
            while x < len(old) and x - diagonal < len(new) and old[x] == new[x - diagonal]:
                x += 1
            reached[diagonal] = x
            if x >= len(old) and x - diagonal >= len(new):
                return _trace_back(rounds, diagonal, x)
            if not budget.spend(1 + x - start):
                return []
        rounds.append(reached)


def _step(reached: dict[int, int], diagonal: int) -> tuple[int, int]:
    """The neighbouring diagonal from which one edit gets furthest, and how far that is."""
    by_adding, by_removing = reached.get(diagonal + 1, -1), reached.get(diagonal - 1, -2) + 1
    return (diagonal + 1, by_adding) if by_adding >= by_removing else (diagonal - 1, by_removing)


def _trace_back(rounds: list[dict[int, int]], diagonal: int, end: int) -> list[_Match]:
    matches: list[_Match] = []
    for reached in reversed(rounds):
        source, start = _step(reached, diagonal)
        matches += [(x, x - diagonal) for x in range(start, end)]
        diagonal, end = source, reached[source]
    return matches


def _hunks(old: Sequence[bytes], new: Sequence[bytes], matches: list[_Match]) -> Iterator[Hunk]:
    group: list[_Region] = []
    for change in _gaps([(-1, -1), *matches, (len(old), len(new))]):
        if group and change[0] - group[-1][1] > 2 * _CONTEXT_LINES:
            yield _hunk(old, new, group)
            group = []
        group.append(change)
    if group:
        yield _hunk(old, new, group)


def _hunk(old: Sequence[bytes], new: Sequence[bytes], changes: list[_Region]) -> Hunk:
    lead, trail = min(_CONTEXT_LINES, changes[0][0]), min(_CONTEXT_LINES, len(old) - changes[-1][1])
    old_first, new_first = changes[0][0] - lead, changes[0][2] - lead
    old_last, new_last = changes[-1][1] + trail, changes[-1][3] + trail
    lines, done = [], old_first
    for i, old_end, j, new_end in [*changes, (old_last, old_last, new_last, new_last)]:
        lines += [Line(" ", old[x], x + 1, x + 1 + j - i) for x in range(done, i)]
        lines += [Line("-", old[x], x + 1, None) for x in range(i, old_end)]
        lines += [Line("+", new[y], None, y + 1) for y in range(j, new_end)]
        done = old_end
    old_count, new_count = old_last - old_first, new_last - new_first
    return Hunk(old_first + bool(old_count), old_count, new_first + bool(new_count), new_count, tuple(lines))


def _hunk_bytes(hunks: Iterable[Hunk]) -> bytes:
    parts = []
    for hunk in hunks:
        parts.append(b"@@ -%d,%d +%d,%d @@\n" % (hunk.old_start, hunk.old_count, hunk.new_start, hunk.new_count))
        for line in hunk.lines:
            remark = b"" if line.content.endswith(b"\n") else b"\n\\ No newline at end of file\n"
            parts.append(line.sign.encode() + line.content + remark)
    return b"".join(parts)


def _patch_file(diff: FileDiff, before: Tree, after: Tree) -> bytes:
    patch = b"diff --git %s %s\n" % (_quoted("a", diff.path), _quoted("b", diff.path)) + _mode_change(diff)
    if diff.status != "modified":
        word = b"new" if diff.status == "added" else b"deleted"
        patch += b"%s file mode %o\n" % (word, diff.new_mode or diff.old_mode or 0)
    absent = "0" * 2 * before.objects.id_bytes
    old, new = (tree.files[diff.path].oid if diff.path in tree.files else absent for tree in (before, after))
    if old != new:
        patch += f"index {old}..{new}{f' {diff.old_mode:o}' if diff.old_mode == diff.new_mode else ''}\n".encode()
    if diff.binary:  # the second literal lets the patch be reversed
        return patch + b"GIT binary patch\n" + b"".join(_literal(_content(tree, diff.path)) for tree in (after, before))
    return patch + _name_lines(diff) + _hunk_bytes(diff.hunks) if diff.hunks else patch


def _name_lines(diff: FileDiff) -> bytes:
    old = _quoted("a", diff.path) if diff.old_mode else b"/dev/null"
    new = _quoted("b", diff.path) if diff.new_mode else b"/dev/null"
    return b"--- %s\n+++ %s\n" % (old, new)


def _mode_change(diff: FileDiff) -> bytes:
    if diff.old_mode and diff.new_mode and diff.old_mode != diff.new_mode:
        return b"old mode %o\nnew mode %o\n" % (diff.old_mode, diff.new_mode)
    return b""


def _quoted(side: str, path: str) -> bytes:
    """A name in C's quoting, which git reads, if it holds anything but visible ASCII."""
    raw = to_bytes(f"{side}/{path}")
    spelled = b"".join(b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in raw)
    return raw if spelled == raw and b" " not in raw else b'"%s"' % spelled


def _literal(content: bytes) -> bytes:
    packed = zlib.compress(content)
    rows = (packed[start : start + _BASE85_LINE_BYTES] for start in range(0, len(packed), _BASE85_LINE_BYTES))
    lines = (b"%c%s\n" % (_BASE85_LENGTHS[len(row)], base64.b85encode(row, pad=True)) for row in rows)
    return b"literal %d\n%s\n" % (len(content), b"".join(lines))
