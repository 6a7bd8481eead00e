"""The mutants of a fix: each is the fixed side with one file changed, in a fixed order that spreads over the hunks."""

import hashlib
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.python.analysis.editable_source import Edit, Source, python_meaning, read_source
from verifier.ecosystems.python.analysis.mutation_operators import mutations
from verifier.source.diff import FileDiff, Hunk, diff_trees

REVERT = "revert"

_PROSE = re.compile(
    r"(docs?|news|changes|changelog(\.d)?|\.github)/.*|.*\.(md|rst|adoc|pyi)"
    r"|(.*/)?(changes|changelog|news|history|authors|contributors|readme|licen[sc]e|thanks)(\.txt)?",
    re.IGNORECASE | re.DOTALL,
)
_C_LIKE = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".rs")
_HASH_COMMENTED = (".py", ".pyx", ".pxd", ".pxi", ".toml", ".cfg", ".ini", ".yaml", ".yml", ".sh")
# Strings are matched so that they are kept. No branch can fail once begun, so the time stays linear.
_C_COMMENT = re.compile(rb"""("(?:\\.|[^"\\\n])*+"?|'\\?.')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_LONGEST_SHOWN = 200


@dataclass(frozen=True)
class Mutant:
    """`line` counts in the fixed file. Without `content`, the whole file is as on the buggy side, or absent."""

    operator: str
    path: str
    line: int
    before: str
    after: str
    content: Callable[[], bytes] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Candidates:
    """`prose` files get no mutants. `unparsed` ones get only reverts."""

    mutants: Sequence[Mutant]
    prose: Sequence[str]
    unparsed: Sequence[str]


def find_candidates(sides: Sides, loaded: Collection[str]) -> Candidates:
    """`loaded` are the files that the tests were seen to meet, which count as code whatever their names."""
    buggy, fixed = sides.trees[BUGGY], sides.trees[FIXED]
    prose = sorted(path for path in sides.changed if _PROSE.fullmatch(path) and path not in loaded)
    groups: list[Iterable[Mutant]] = []
    unparsed = []
    for diff in diff_trees(buggy, fixed, sides.changed.difference(prose)):
        is_text = bool(diff.hunks) and fixed.is_file(diff.path)
        source = read_source(fixed.read(diff.path)) if is_text and diff.path.endswith(".py") else None
        if is_text and diff.path.endswith(".py") and not source:
            unparsed.append(diff.path)
        by_line = _by_line(diff, source) if source else {}
        if is_text and buggy.is_file(diff.path):
            groups += [[_revert_hunk(diff.path, fixed, hunk), *_within(hunk, by_line)] for hunk in diff.hunks]
        else:
            groups.append([_revert_file(diff), *(each for hunk in diff.hunks for each in _within(hunk, by_line))])
    return Candidates(list(_in_turns(groups)), prose, unparsed)


class Sieve:
    """Lets through the mutants that compile and are new. That takes a parse each, so it is done within the budget."""

    def __init__(self, fixed: Tree) -> None:
        self._fixed = fixed
        self._seen: dict[str, tuple[Callable[[bytes], bytes | None], set[bytes | None]]] = {}

    def admits(self, mutant: Mutant) -> bool:
        if not mutant.content:
            return True
        if mutant.path not in self._seen:
            original = self._fixed.read(mutant.path)
            parsed = python_meaning(original) if mutant.path.endswith(".py") else None
            chosen = python_meaning if parsed else partial(_text_meaning, mutant.path)
            self._seen[mutant.path] = chosen, {None, parsed or chosen(original)}
        meaning_of, seen = self._seen[mutant.path]
        is_new = (meaning := meaning_of(mutant.content())) not in seen
        seen.add(meaning)
        return is_new


def _text_meaning(path: str, data: bytes) -> bytes:
    if path.endswith(_C_LIKE):
        lines = _C_COMMENT.sub(lambda found: found[1] or b"", data).splitlines()
        data = b"\n".join(filter(None, map(bytes.strip, lines)))
    elif path.endswith(_HASH_COMMENTED):
        data = b"\n".join(line for line in data.splitlines() if line.strip()[:1] not in (b"", b"#"))
    return hashlib.sha256(data).digest()


def _by_line(diff: FileDiff, source: Source) -> dict[int, list[Mutant]]:
    """Each mutant under the first line that both it and the fix touch."""
    added = {line.new_number for hunk in diff.hunks for line in hunk.lines if line.sign == "+"}
    found, seen = defaultdict(list), set()
    for operator, edit in mutations(source):
        first, last = source.line_at(edit.start), source.line_at(edit.end - 1)
        touched = next((number for number in range(first, last + 1) if number in added), None)
        if touched and edit not in seen and source.text[edit.start : edit.end] != edit.new:
            seen.add(edit)
            before, after = _shown_edit(source, edit, first, last)
            found[touched].append(Mutant(operator, diff.path, first, before, after, partial(source.edited, edit)))
    return found


def _shown_edit(source: Source, edit: Edit, first: int, last: int) -> tuple[str, str]:
    text, room = source.text, _LONGEST_SHOWN // 2
    head = text[max(source.line_starts[first - 1], edit.start - room) : edit.start]
    tail = text[edit.end : min(source.line_starts[last], edit.end + room)]
    return _one_line(head + text[edit.start : edit.end] + tail), _one_line(head + edit.new + tail)


def _within(hunk: Hunk, by_line: dict[int, list[Mutant]]) -> Iterator[Mutant]:
    return _in_turns(by_line.get(line.new_number or 0, ()) for line in hunk.lines)


def _revert_hunk(path: str, fixed: Tree, hunk: Hunk) -> Mutant:
    start = hunk.new_start - bool(hunk.new_count)

    def content() -> bytes:
        lines = io.BytesIO(fixed.read(path)).readlines()
        lines[start : start + hunk.new_count] = [line.content for line in hunk.lines if line.sign != "+"]
        return b"".join(lines)

    lead = sum(1 for _ in itertools.takewhile(lambda line: line.sign == " ", hunk.lines))
    before, after = (_one_line(b" ".join(line.content for line in hunk.lines if line.sign == sign)) for sign in "+-")
    return Mutant(REVERT, path, start + lead + 1, before, after, content)


def _revert_file(diff: FileDiff) -> Mutant:
    name = paths.name(diff.path)
    before, after = (f"({name}, {age})" for age in ("as fixed", "as it was"))
    return Mutant(REVERT, diff.path, 1, before if diff.new_mode else "", after if diff.old_mode else "")


def _in_turns(groups: Iterable[Iterable[Mutant]]) -> Iterator[Mutant]:
    waiting = [iter(group) for group in groups]
    while turn := [(mutant, group) for group in waiting if (mutant := next(group, None))]:
        yield from (mutant for mutant, _ in turn)
        waiting = [group for _, group in turn]


def _one_line(text: bytes) -> str:
    line = " ".join(text.decode(errors="replace").split())
    return line if len(line) <= _LONGEST_SHOWN else line[:_LONGEST_SHOWN] + " ..."
