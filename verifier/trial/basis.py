"""What a verdict rests on, which every view shows: rules, waivers, grade, reach, neighbours and withheld files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from exhibit_format.git.withheld import withheld_paths
from exhibit_format.model.flip import FIXED
from exhibit_format.model.flip2 import Flip2Claim, waivers_of
from exhibit_format.model.records2 import RunRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip2.judge import neighbours_of
from exhibit_format.rules.registry import Case
from verifier.support.wording import abridged, counted, some_of

_GRADES = {
    "phases": "exf's probe watched each phase of each test",
    "outcomes": "only the runner's own report was read",
}
_REACHES = {
    "called": "the tests ran a function of the {code}",
    "loaded": "the tests loaded the {code}, and were not seen to run a function of it",
    "read": "a file of the {code} was read or run while the tests ran",
    "none": "the tests were not seen to run the {code}",
}


@dataclass(frozen=True)
class NeighbourCounts:
    """How the neighbouring tests fared on the fixed side.

    `failing` counts those that fail there and that the fix is not shown to break. `unchecked` counts those that were
    skipped or lack a module, and `not_loaded` has the files in which no test could begin: the fix may break any of
    these unseen. `out_of_time` has the selectors that the time budget did not cover.
    """

    held: int
    broken: Sequence[str]
    failing: int
    out_of_time: Sequence[str]
    unchecked: int
    not_loaded: Sequence[str]

    @property
    def text(self) -> str:
        """The counts in one line, for people."""
        if not (self.held or self.broken or self.failing or self.out_of_time or self.unchecked or self.not_loaded):
            return "no other test ran beside the named ones"
        parts = [f"{counted(self.held, 'neighbouring test')} held"]
        if self.broken:
            parts.append(f"the fix breaks {len(self.broken):,}")
        if self.failing:
            parts.append(f"{self.failing:,} failed, but not steadily because of the fix")
        if self.unchecked:
            parts.append(f"{self.unchecked:,} could not be checked (skipped, or a package is missing)")
        if self.not_loaded:
            parts.append(f"nothing was checked in {some_of(self.not_loaded)}")
        if self.out_of_time:
            parts.append(f"time ran out before the end of {some_of(self.out_of_time)}")
        return "; ".join(parts)


@dataclass(frozen=True)
class Basis:
    """What one verdict rests on. `waived` has each signed waiver, with the objection that it set aside, if any."""

    rules: str
    grade: str | None
    reach: str | None
    has_fix: bool
    waived: Mapping[str, str | None]
    neighbours: NeighbourCounts | None
    withheld: Sequence[str] = ()

    @property
    def brief_text(self) -> str:
        """All but the waivers in one short line."""
        parts = [self.rules]
        if self.grade:
            parts.append(f"grade {self.grade}")
        if self.reach:
            parts.append(f"reach {self.reach}")
        if self.neighbours:
            parts.append(self.neighbours.text)
        if self.withheld:
            parts.append(f"withheld: {some_of(self.withheld)}")
        return ", ".join(parts)

    def waiver_lines(self) -> list[str]:
        """Return a line for each waiver, which says what it set aside."""
        return [f"{waiver}: {objection or 'it set nothing aside'}" for waiver, objection in self.waived.items()]

    def lines(self) -> dict[str, str]:
        """Return all but the waivers in words, by label. The labels are exf's own; the words may quote a stranger."""
        lines = {"rules": self.rules}
        if self.grade:
            lines["grade"] = f"{self.grade}: {_GRADES[self.grade]}"
        if self.reach:
            meaning = _REACHES[self.reach].format(code="change" if self.has_fix else "product")
            lines["reach"] = f"{self.reach}: {meaning}"
        if self.neighbours:
            lines["nearby"] = self.neighbours.text
        if self.withheld:
            files = counted(len(self.withheld), "file")
            lines["withheld"] = f"{files}, which neither the exhibit nor its tests have: {abridged(self.withheld)}"
        return lines

    def fields(self) -> dict[str, Any]:
        """Return the JSON fields."""
        return {
            "rules": self.rules,
            "grade": self.grade,
            "waivers": list(self.waived),
            "waived": dict(self.waived),
            "neighbours": asdict(self.neighbours) if self.neighbours else None,
            "withheld": list(self.withheld),
        }


def basis_of(case: Case) -> Basis:
    """Return what the verdict of any case rests on."""
    rules = case.claim.rules
    grade = grade_of(case.records)
    withheld = withheld_paths(case.sides.states.values())
    if not isinstance(case, FlipCase):
        return Basis(rules, grade, reach=None, has_fix=False, waived={}, neighbours=None, withheld=withheld)
    waived: dict[str, str | None] = {waiver: case.judgement.waived.get(waiver) for waiver in waivers_of(case.claim)}
    reach = case.judgement.reach if case.records.traces else None
    return Basis(rules, grade, reach, FIXED in case.sides.trees, waived, _neighbour_counts(case), withheld)


def grade_of(records: Records) -> str | None:
    """Return the lowest grade among the runs, or None if nothing ran. Only exf's probe made first-version records."""
    runs = chain.from_iterable(records.runs.values())
    grades = {run.grade if isinstance(run, RunRecord2) else "phases" for run in runs}
    if not grades:
        return None
    return "outcomes" if "outcomes" in grades else "phases"


def _neighbour_counts(case: FlipCase) -> NeighbourCounts | None:
    if not isinstance(case.claim, Flip2Claim) or not case.records.neighbours.get(FIXED):
        return None
    neighbours = neighbours_of(case.claim, case.records.neighbours)
    first_round = neighbours.fixed[0]
    broken = neighbours.broken()
    counted_elsewhere = {*case.claim.tests, *broken}
    out_of_time = {selector for each in (*neighbours.fixed, *neighbours.buggy) for selector in each.run.out_of_time}
    lack_a_module = {test.id for test in first_round.run.tests if test.missing and test.missing.kind == "module"}
    unchecked = first_round.skipped | lack_a_module.intersection(first_round.failed)
    files_that_ran = {file_of(test.id) for test in first_round.run.tests}
    not_loaded = {file_of(part.id) for part in first_round.run.collection} - files_that_ran
    return NeighbourCounts(
        held=len(first_round.passed - counted_elsewhere),
        broken=broken,
        failing=len(first_round.failed.keys() - unchecked - counted_elsewhere),
        out_of_time=sorted(out_of_time),
        unchecked=len(unchecked - counted_elsewhere),
        not_loaded=sorted(not_loaded),
    )
