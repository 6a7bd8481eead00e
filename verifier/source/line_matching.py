"""Finding the lines that two versions of a file have in common.

The search has a budget of steps, since the files may be a stranger's. Once it is spent, the remaining lines stay
unmatched, which makes a diff longer but never wrong.
"""

import itertools
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_MAX_STEPS_PER_FILE = 1_000_000
_MAX_STEPS_IN_ALL = 10_000_000
_NO_LINE = -1

Match = tuple[int, int]  # the indexes of an old line and of the equal new one


class Region(NamedTuple):
    """A range of old lines, and the range of new lines in its place. The ends are exclusive."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class StepBudget:
    """The steps that are left for matching lines, in all and for the current file."""

    def __init__(self, steps: int = _MAX_STEPS_IN_ALL) -> None:
        self._in_all = steps
        self._for_file = 0

    def start_file(self) -> None:
        self._for_file = _MAX_STEPS_PER_FILE

    def spend(self, steps: int) -> bool:
        """Take steps from the budget, and return whether it had that many."""
        self._in_all -= steps
        self._for_file -= steps
        return self._in_all >= 0 and self._for_file >= 0


def match_lines(old: Sequence[bytes], new: Sequence[bytes], budget: StepBudget) -> list[Match]:
    """Return the pairs of equal lines that a diff keeps, in order.

    This is patience diff: lines that occur once on each side anchor the rest, and Myers's algorithm fills the gaps.
    """
    budget.start_file()
    matches: list[Match] = []
    regions = [Region(0, len(old), 0, len(new))]
    while regions:
        old_start, old_end, new_start, new_end = regions.pop()
        while old_start < old_end and new_start < new_end and old[old_start] == new[new_start]:
            matches.append((old_start, new_start))
            old_start += 1
            new_start += 1
        while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end -= 1
            new_end -= 1
            matches.append((old_end, new_end))
        if old_start == old_end or new_start == new_end:
            continue
        if not budget.spend(old_end - old_start + new_end - new_start):
            continue
        old_part = old[old_start:old_end]
        new_part = new[new_start:new_end]
        anchors = _anchors(old_part, new_part)
        within_parts = anchors or _myers(old_part, new_part, budget)
        found = [(old_start + x, new_start + y) for x, y in within_parts]
        matches += found
        if anchors:
            regions += gaps_between([(old_start - 1, new_start - 1), *found, (old_end, new_end)])
    return sorted(matches)


def gaps_between(matches: Iterable[Match]) -> list[Region]:
    """Return the regions that lie between one match and the next, except the empty ones."""
    gaps = []
    for (old_before, new_before), (old_after, new_after) in itertools.pairwise(matches):
        if old_after != old_before + 1 or new_after != new_before + 1:
            gaps.append(Region(old_before + 1, old_after, new_before + 1, new_after))
    return gaps


def _anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[Match]:
    """Return the longest series of lines that are unique on both sides and in the same order."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    new_indexes = {line: index for index, line in enumerate(new) if new_counts[line] == old_counts[line] == 1}
    ends: list[int] = []  # for each length, the lowest new index at which a series that long ends
    links: dict[int, tuple[int, int]] = {}  # by new index: the old index, and the new index before it in its series
    for old_index, line in enumerate(old):
        new_index = new_indexes.get(line)
        if new_index is None:
            continue
        length = bisect(ends, new_index)
        previous = ends[length - 1] if length else _NO_LINE
        links[new_index] = (old_index, previous)
        ends[length : length + 1] = [new_index]
    series = []
    last = ends[-1] if ends else _NO_LINE
    while last != _NO_LINE:
        old_index, previous = links[last]
        series.append((old_index, last))
        last = previous
    return series[::-1]


def _myers(old: Sequence[bytes], new: Sequence[bytes], budget: StepBudget) -> list[Match]:
    """Return the matches of a shortest edit, or none if the budget runs out.

    As in Myers's paper, x is an index of `old`, y is one of `new`, and a diagonal is x - y.
    """
    if set(old).isdisjoint(new):
        return []
    rounds = [{1: 0}]  # after each number of edits: how far into `old` each diagonal reaches
    while True:
        edits = len(rounds) - 1
        reached = {}
        for diagonal in range(-edits, edits + 1, 2):
            _, start = _best_edit(rounds[-1], diagonal)
            x = start
            while x < len(old) and x - diagonal < len(new) and old[x] == new[x - diagonal]:
                x += 1
            reached[diagonal] = x
            if x >= len(old) and x - diagonal >= len(new):
                return _trace_back(rounds, diagonal, x)
            if not budget.spend(1 + x - start):
                return []
        rounds.append(reached)


def _best_edit(reached: dict[int, int], diagonal: int) -> tuple[int, int]:
    """Return the neighbouring diagonal from which one edit gets furthest, and how far that is."""
    by_adding = reached.get(diagonal + 1, -1)
    by_removing = reached.get(diagonal - 1, -2) + 1
    if by_adding >= by_removing:
        return diagonal + 1, by_adding
    return diagonal - 1, by_removing


def _trace_back(rounds: list[dict[int, int]], diagonal: int, end: int) -> list[Match]:
    """Return the matches along the edits that led to this point of a diagonal."""
    matches: list[Match] = []
    for reached in reversed(rounds):
        previous_diagonal, start = _best_edit(reached, diagonal)
        matches += [(x, x - diagonal) for x in range(start, end)]
        diagonal = previous_diagonal
        end = reached[previous_diagonal]
    return matches
