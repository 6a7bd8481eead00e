"""The mutants of a fix: each is the fixed side with one file changed, in a fixed order that spreads over the hunks."""

import io
import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.capabilities import Fingerprint, Mutator
from verifier.source.diff import FileDiff, Hunk, diff_trees

REVERT = "revert"

_PROSE = re.compile(
    r"(docs?|news|changes|changelog(\.d)?|\.github)/.*|.*\.(md|rst|adoc)"
    r"|(.*/)?(changes|changelog|news|history|authors|contributors|readme|licen[sc]e|thanks)(\.txt)?",
    re.IGNORECASE | re.DOTALL,
)
_MAX_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Mutant:
    """One wrong version of a file of the fix.

    `line` counts in the fixed file. `content` returns the mutated file. Without it, the whole file is as on the buggy
    side, or absent.
    """

    operator: str
    path: str
    line: int
    before: str
    after: str
    content: Callable[[], bytes] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Candidates:
    """The mutants of a fix. Its `prose` files get none, and its `unparsed` ones get only reverts."""

    mutants: Sequence[Mutant]
    prose: Sequence[str]
    unparsed: Sequence[str]


def find_candidates(sides: Sides, loaded: Collection[str], mutator: Mutator) -> Candidates:
    """Return the mutants of a fix. The files that the tests `loaded` count as code, whatever their names."""
    buggy = sides.trees[BUGGY]
    fixed = sides.trees[FIXED]
    not_loaded = sorted(sides.changed.difference(loaded))
    prose = [path for path in not_loaded if _PROSE.fullmatch(path) or mutator.never_runs(path)]
    groups: list[list[Mutant]] = []
    unparsed = []
    for diff in diff_trees(buggy, fixed, sides.changed.difference(prose)):
        is_text = bool(diff.hunks) and fixed.is_file(diff.path)
        by_line = _edits_by_line(diff, fixed, mutator) if is_text else {}
        if by_line is None:
            unparsed.append(diff.path)
            by_line = {}
        if is_text and buggy.is_file(diff.path):
            for hunk in diff.hunks:
                groups.append([_revert_hunk(diff.path, fixed, hunk), *_edits_within(hunk, by_line)])
        else:
            group = [_revert_file(diff)]
            for hunk in diff.hunks:
                group += _edits_within(hunk, by_line)
            groups.append(group)
    return Candidates(list(_interleave(groups)), prose, unparsed)


class _FileVersions(NamedTuple):
    fingerprint: Fingerprint
    seen: set[bytes | None]


class MutantFilter:
    """Admits the mutants that are valid and new. That takes a parse each, so it is done within the budget."""

    def __init__(self, fixed: Tree, mutator: Mutator) -> None:
        self._fixed = fixed
        self._mutator = mutator
        self._versions: dict[str, _FileVersions] = {}  # by path

    def admits(self, mutant: Mutant) -> bool:
        """Return whether the mutant is valid, and behaves neither like the fix nor like an earlier mutant."""
        if not mutant.content:
            return True
        if mutant.path not in self._versions:
            original = self._fixed.read(mutant.path)
            fingerprint = self._mutator.fingerprint_for(mutant.path, original)
            self._versions[mutant.path] = _FileVersions(fingerprint, {fingerprint(original)})
        versions = self._versions[mutant.path]
        digest = versions.fingerprint(mutant.content())
        if digest is None or digest in versions.seen:
            return False
        versions.seen.add(digest)
        return True


def _edits_by_line(diff: FileDiff, fixed: Tree, mutator: Mutator) -> dict[int, list[Mutant]] | None:
    """Return each edit under the first line that both it and the fix touch, or None if the file cannot be parsed."""
    added: set[int] = set()
    for hunk in diff.hunks:
        added.update(line.new_number for line in hunk.lines if line.sign == "+" and line.new_number)
    edits = mutator.edits(fixed, diff.path, added)
    if edits is None:
        return None
    by_line = defaultdict(list)
    for edit in edits:
        mutant = Mutant(
            edit.operator, diff.path, edit.lines.start, _one_line(edit.before), _one_line(edit.after), edit.content
        )
        by_line[min(added.intersection(edit.lines))].append(mutant)
    return by_line


def _edits_within(hunk: Hunk, by_line: dict[int, list[Mutant]]) -> Iterator[Mutant]:
    return _interleave(by_line.get(line.new_number or 0, ()) for line in hunk.lines)


def _revert_hunk(path: str, fixed: Tree, hunk: Hunk) -> Mutant:
    """Return the mutant that has one hunk as it was on the buggy side."""
    # A hunk with no new lines gives the number of the line before it.
    start = hunk.new_start - 1 if hunk.new_count else hunk.new_start

    def content() -> bytes:
        lines = io.BytesIO(fixed.read(path)).readlines()
        lines[start : start + hunk.new_count] = [line.content for line in hunk.lines if line.sign != "+"]
        return b"".join(lines)

    leading_context = list(itertools.takewhile(lambda line: line.sign == " ", hunk.lines))
    added = b" ".join(line.content for line in hunk.lines if line.sign == "+")
    removed = b" ".join(line.content for line in hunk.lines if line.sign == "-")
    return Mutant(REVERT, path, start + len(leading_context) + 1, _one_line(added), _one_line(removed), content)


def _revert_file(diff: FileDiff) -> Mutant:
    """Return the mutant that has a whole file as it was on the buggy side."""
    name = paths.name(diff.path)
    before = f"({name}, as fixed)" if diff.new_mode else ""
    after = f"({name}, as it was)" if diff.old_mode else ""
    return Mutant(REVERT, diff.path, 1, before, after)


def _interleave(groups: Iterable[Iterable[Mutant]]) -> Iterator[Mutant]:
    """Yield the first mutant of each group, then the second of each, and so on."""
    waiting = deque(iter(group) for group in groups)
    while waiting:
        group = waiting.popleft()
        mutant = next(group, None)
        if mutant:
            yield mutant
            waiting.append(group)


def _one_line(text: bytes) -> str:
    line = " ".join(text.decode(errors="replace").split())
    if len(line) <= _MAX_SHOWN_CHARACTERS:
        return line
    return line[:_MAX_SHOWN_CHARACTERS] + " ..."
