"""Signed strength scores in a case file. Anyone can add one, so a page shows few, the best known signers first."""

from collections import Counter
from dataclasses import dataclass

from exhibit_format.model.flip import FIXED
from verifier.publish.inspection import Inspection
from verifier.publish.reports.sources import Sources
from verifier.verify.ratings import Rating

_MAX_SCORES = 3
_MAX_PLACES = 10
_MAX_SCORES_IN_FULL = 10
_MAX_PLACES_IN_FULL = 300
_MAX_QUOTED_CHARACTERS = 1000


@dataclass(frozen=True)
class Place:
    """A line of the fixed side, with the survivors there by operator. A public report has no `source`."""

    path: str
    line: int
    source: str
    operators: Counter[str]


@dataclass(frozen=True)
class ScoreSection:
    """One signed score, with the first places where mutants survived."""

    rating: Rating
    places: list[Place]

    @property
    def unlisted(self) -> int:
        """The number of survivors that are at none of the listed places."""
        return max(0, self.rating.signed.strength.survived - sum(each.operators.total() for each in self.places))


@dataclass(frozen=True)
class Scores:
    """The scores that a page shows, and the number of the others."""

    shown: list[ScoreSection]
    unlisted: int


def scores_of(inspection: Inspection, *, full: bool) -> Scores:
    """Return the exhibit's signed scores, as many as the page has room for."""
    tree = inspection.opened.contents.states.get(FIXED)
    sources = Sources(inspection, tree) if tree else None

    def source(path: str, line: int) -> str:
        lines = sources.lines(path) if sources else []
        return "".join(lines[line - 1 : line])[:_MAX_QUOTED_CHARACTERS].strip()

    def score(rating: Rating) -> ScoreSection:
        found: dict[tuple[str, int], Counter[str]] = {}
        for each in rating.signed.strength.survivors:
            found.setdefault((each.path, each.line), Counter())[each.operator] += 1
        listed = sorted(found)[: _MAX_PLACES_IN_FULL if full else _MAX_PLACES]
        return ScoreSection(rating, [Place(path, line, source(path, line), found[path, line]) for path, line in listed])

    shown = inspection.ratings[: _MAX_SCORES_IN_FULL if full else _MAX_SCORES]
    return Scores(list(map(score, shown)), len(inspection.ratings) - len(shown))
