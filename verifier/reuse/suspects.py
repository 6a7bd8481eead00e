"""The commits that may still have brought a failure in, in a history with merges. A set is the bits of a number."""

from bisect import bisect_left
from collections.abc import Sequence

from verifier.source.git import CommitSummary


class Suspects:
    """The commits that are still in question. They are numbered from the oldest, and bit n stands for commit n."""

    def __init__(self, history: Sequence[CommitSummary]) -> None:
        """`history` starts with the bad commit, and has each commit ahead of its parents."""
        self._commits = list(reversed(history))
        self._numbers = {commit.oid: number for number, commit in enumerate(self._commits)}
        self._ancestry: list[int] = []  # each commit with its ancestors
        for number, commit in enumerate(self._commits):
            ancestry = 1 << number
            for parent in commit.parents:
                if parent in self._numbers:
                    ancestry |= self._ancestry[self._numbers[parent]]
            self._ancestry.append(ancestry)
        self._left = self._ancestry[-1]
        self._skipped: set[int] = set()

    def __len__(self) -> int:
        return self._left.bit_count()

    def remaining(self) -> list[CommitSummary]:
        """Return the suspects, starting with the newest, which is known to be bad."""
        return [self._commits[number] for number in reversed(self._left_numbers())]

    def next_to_try(self) -> str | None:
        """Return the commit that splits the rest most evenly, or None if there is none left to try.

        It keeps away from skipped commits, whose neighbours tend to be broken too.
        """
        # A commit's position is the number of suspects that would be left if it were bad.
        undecided = self._left_numbers()[:-1]  # the last is known to be bad
        positions = {number: (self._ancestry[number] & self._left).bit_count() for number in undecided}
        skipped_positions = {positions[number] for number in undecided if number in self._skipped}
        bounds = sorted({0, len(self), *skipped_positions})

        def distance_from_bounds(number: int) -> int:
            position = positions[number]
            above = bisect_left(bounds, position)
            return min(bounds[above] - position, position - bounds[above - 1])

        untried = [number for number in undecided if number not in self._skipped]
        if not untried:
            return None
        return self._commits[max(untried, key=distance_from_bounds)].oid

    def mark(self, commit: str, mark: str) -> None:
        """Take in that a commit is `good`, `bad` or `skipped`."""
        number = self._numbers[commit]
        if mark == "bad":
            self._left &= self._ancestry[number]
        elif mark == "good":
            self._left &= ~self._ancestry[number]
        else:
            self._skipped.add(number)

    def _left_numbers(self) -> list[int]:
        return [number for number, bit in enumerate(reversed(f"{self._left:b}")) if bit == "1"]
