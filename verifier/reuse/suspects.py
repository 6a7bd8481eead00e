"""The commits that may still have brought a failure in, in a history with merges. A set is the bits of a number."""

from bisect import bisect_left
from collections.abc import Sequence

from verifier.source.git import CommitSummary


class Suspects:
    def __init__(self, history: Sequence[CommitSummary]) -> None:
        """`history` starts with the bad commit, and has each commit ahead of its parents."""
        self._commits = list(reversed(history))
        self._numbers = {commit.oid: number for number, commit in enumerate(self._commits)}
        self._ancestry: list[int] = []  # each commit with its ancestors
        for number, commit in enumerate(self._commits):
            ancestry = 1 << number
            for parent in commit.parents:
                ancestry |= self._ancestry[self._numbers[parent]] if parent in self._numbers else 0
            self._ancestry.append(ancestry)
        self._left = self._ancestry[-1]
        self._skipped: set[int] = set()

    def __len__(self) -> int:
        return self._left.bit_count()

    def remaining(self) -> list[CommitSummary]:
        """Newest first, which is the one that is known to be bad."""
        return [self._commits[number] for number in reversed(self._left_numbers())]

    def next_to_try(self) -> str | None:
        """The one that splits the rest most evenly, away from skipped commits, whose neighbours tend to be broken."""
        weights = {number: (self._ancestry[number] & self._left).bit_count() for number in self._left_numbers()[:-1]}
        posts = sorted({0, len(self), *(weight for number, weight in weights.items() if number in self._skipped)})

        def clearance(number: int) -> int:
            above = bisect_left(posts, weights[number])
            return min(posts[above] - weights[number], weights[number] - posts[above - 1])

        best = max((number for number in weights if number not in self._skipped), key=clearance, default=None)
        return None if best is None else self._commits[best].oid

    def mark(self, commit: str, mark: str) -> None:
        number = self._numbers[commit]
        if mark == "bad":
            self._left &= self._ancestry[number]
        elif mark == "good":
            self._left &= ~self._ancestry[number]
        else:
            self._skipped.add(number)

    def _left_numbers(self) -> list[int]:
        return [number for number, bit in enumerate(reversed(f"{self._left:b}")) if bit == "1"]
