"""A flip claim put together with its sides and its records, and judged again (spec §9, steps 12 to 15)."""

from collections.abc import Mapping
from dataclasses import dataclass

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.evidence import Records, read_records
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.flip1.judge import Judgement, judge_flip
from exhibit_format.rules.flip1.reach import reach_of
from exhibit_format.rules.sides import Sides, derive_sides


@dataclass(frozen=True)
class FlipCase:
    claim: FlipClaim
    sides: Sides
    records: Records
    judgement: Judgement

    def further_tests(self) -> tuple[list[str], list[str]]:
        """Of the tests that `also` names: those that pass on both sides, and those that the fix breaks."""
        passing = {
            side: [test.id for test in run.tests if results.result_of(test).kind == "passed"]
            for side, run in self.records.also.items()
        }
        after = set(passing.get(FIXED, passing.get(BUGGY, ())))
        named = set(self.claim.tests)
        before = [test for test in passing.get(BUGGY, ()) if test not in named]
        return [test for test in before if test in after], [test for test in before if test not in after]


def flip_sides(claim: FlipClaim, run: PytestRun, states: Mapping[str, Tree]) -> Sides:
    if set(states) not in ({BUGGY}, {BUGGY, FIXED}):
        raise Rejected("bad-statement", "a flip has a buggy state, perhaps a fixed one, and no other")
    if len(set(claim.tests)) != len(claim.tests):
        raise Rejected("bad-statement", "the claim names a test twice")
    ordered = {side: states[side] for side in (BUGGY, FIXED) if side in states}
    modules = set(map(file_of, claim.tests))
    last = FIXED if FIXED in states else BUGGY
    return derive_sides(ordered, last, modules, run.config, claim.added_test_files, claim.removed_test_files)


def judge_records(claim: FlipClaim, sides: Sides, records: Records, builds: Mapping[str, Tree]) -> Judgement:
    reach = reach_of(records.traces, sides.changed, {side: build.files for side, build in builds.items()})
    return judge_flip(claim, sides, records.runs, reach)


def check_flip(claim: FlipClaim, sides: Sides, evidence: Tree, builds: Mapping[str, Tree]) -> FlipCase:
    records = read_records(evidence, sides.ids)
    judgement = judge_records(claim, sides, records, builds)
    if (claim.verdict, claim.reason, claim.reach) != (judgement.verdict, judgement.reason, judgement.reach):
        found = f"{judgement.verdict} ({judgement.reason or f'reach {judgement.reach}'}): {judgement.detail}"
        raise Rejected("verdict-mismatch", f"it claims {claim.verdict}, but its own records give {found}")
    return FlipCase(claim, sides, records, judgement)
