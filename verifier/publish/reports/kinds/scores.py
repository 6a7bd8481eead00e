"""Signed strength scores in a case file. Anyone can add one, so a page shows few, the best known signers first."""

from collections import Counter
from dataclasses import dataclass

from exhibit_format.model.flip import FIXED
from verifier.publish.inspection import Inspection
from verifier.publish.reports.sources import Sources
from verifier.verify.ratings import Rating

_SCORES, _PLACES = 3, 10
_SCORES_IN_FULL, _PLACES_IN_FULL = 10, 300
_QUOTED_CHARACTERS = 1000


@dataclass(frozen=True)
class Place:
    """A line of the fixed side, with the survivors there by operator. A public report has no `source`."""

    path: str
    line: int
    source: str
    operators: Counter[str]


@dataclass(frozen=True)
class Score:
    rating: Rating
    places: list[Place]

    @property
    def unlisted(self) -> int:
        return max(0, self.rating.signed.strength.survived - sum(each.operators.total() for each in self.places))


@dataclass(frozen=True)
class Scores:
    shown: list[Score]
    unlisted: int


def scores_of(inspection: Inspection, *, full: bool) -> Scores:
    tree = inspection.opened.contents.states.get(FIXED)
    sources = Sources(inspection, tree) if tree else None

    def source(path: str, line: int) -> str:
        lines = sources.lines(path) if sources else []
        return "".join(lines[line - 1 : line])[:_QUOTED_CHARACTERS].strip()

    def score(rating: Rating) -> Score:
        found: dict[tuple[str, int], Counter[str]] = {}
        for each in rating.signed.strength.survivors:
            found.setdefault((each.path, each.line), Counter())[each.operator] += 1
        listed = sorted(found)[: _PLACES_IN_FULL if full else _PLACES]
        return Score(rating, [Place(path, line, source(path, line), found[path, line]) for path, line in listed])

    shown = inspection.ratings[: _SCORES_IN_FULL if full else _SCORES]
    return Scores(list(map(score, shown)), len(inspection.ratings) - len(shown))
