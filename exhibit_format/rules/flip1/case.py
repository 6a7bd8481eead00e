"""The rules `flip/1` as the registry offers them, and a claim that they have checked (spec §9, steps 12 to 15)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.flip2 import Reach2
from exhibit_format.model.records import RunRecord
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.evidence import Records, read_records
from exhibit_format.rules.flip1 import results
from exhibit_format.rules.flip1.judge import Judgement, Runs, judge_flip, results_in
from exhibit_format.rules.flip1.reach import reach_of
from exhibit_format.rules.flip1.results import Result
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.sides import Sides, derive_sides


@dataclass(frozen=True)
class FlipCase:
    """A flip claim with its sides, its records and the judgement of those."""

    claim: FlipClaim
    sides: Sides
    records: Records
    judgement: Judgement

    @property
    def tests_ran(self) -> bool:
        """Whether the verdict says that tests ran, which they cannot have done without an environment."""
        return self.judgement.verdict != "UNCERTAIN"

    def further_tests(self) -> tuple[list[str], list[str]]:
        """Return two lists of the tests beside the named ones: those that keep passing, and those that the fix breaks.

        They are the tests of `also` under `flip/1`, and under `flip/2` the neighbours that ran on every side.
        """
        if self.records.neighbours:
            return list(self.judgement.kept_neighbours), list(self.judgement.broken_neighbours)
        passing = {side: _passing_tests(run) for side, run in self.records.also.items()}
        passing_on_buggy = passing.get(BUGGY, [])
        passing_on_fixed = set(passing.get(FIXED, passing_on_buggy))
        claimed = set(self.claim.tests)
        further = [test for test in passing_on_buggy if test not in claimed]
        kept = [test for test in further if test in passing_on_fixed]
        broken = [test for test in further if test not in passing_on_fixed]
        return kept, broken


class Flip1:
    """The frozen rules `flip/1`. `registry.Rules` and `registry.FlipRules` say what each method does."""

    claim_type = FlipClaim
    record_version = 1

    def reads_files(self, claim: FlipClaim) -> bool:
        return False

    def sides(self, claim: FlipClaim, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
        return flip_sides(claim, run, states)

    def read_records(self, evidence: Tree, sides: Sides) -> Records:
        return read_records(evidence, sides.ids)

    def results_in(self, claim: FlipClaim, sides: Sides, run: RunRecord, tests: Sequence[str]) -> dict[str, Result]:
        return results_in(run, tests, claim.expect, sides)

    def judge(self, claim: FlipClaim, sides: Sides, records: Records, builds: Mapping[str, Tree]) -> Judgement:
        return judge_records(claim, sides, records, builds)

    def judge_runs(self, claim: FlipClaim, sides: Sides, runs: Runs, reach: Reach2) -> Judgement:
        return judge_flip(claim, sides, runs, reach)

    def check(self, claim: FlipClaim, sides: Sides, evidence: Tree, builds: Mapping[str, Tree]) -> FlipCase:
        records = self.read_records(evidence, sides)
        return checked_case(claim, sides, records, self.judge(claim, sides, records, builds))


def checked_case(claim: FlipClaim, sides: Sides, records: Records, judgement: Judgement) -> FlipCase:
    """Return the case. Raise `Rejected` unless the claim states what the judge found."""
    if (claim.verdict, claim.reason, claim.reach) != (judgement.verdict, judgement.reason, judgement.reach):
        why = judgement.reason or f"reach {judgement.reach}"
        found = f"{judgement.verdict} ({why}): {judgement.detail}"
        raise Rejected("verdict-mismatch", f"it claims {claim.verdict}, but its own records give {found}")
    return FlipCase(claim, sides, records, judgement)


def flip_sides(claim: FlipClaim, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
    """Return each state with the test files of the fixed state, or of the buggy one if there is no fix (spec §6.2)."""
    if set(states) not in ({BUGGY}, {BUGGY, FIXED}):
        raise Rejected("bad-statement", "a flip has a buggy state, perhaps a fixed one, and no other")
    if len(set(claim.tests)) != len(claim.tests):
        raise Rejected("bad-statement", "the claim names a test twice")
    buggy_first = {side: states[side] for side in (BUGGY, FIXED) if side in states}
    return derive_sides(
        buggy_first,
        tests_from=FIXED if FIXED in states else BUGGY,
        modules={file_of(test) for test in claim.tests},
        config=run.config,
        added=claim.added_test_files,
        removed=claim.removed_test_files,
        rule=run_kind(run).test_file_rule,
    )


def judge_records(claim: FlipClaim, sides: Sides, records: Records, builds: Mapping[str, Tree]) -> Judgement:
    """Return the judgement of the runs, with the reach that the traces show."""
    built_files = {side: build.files for side, build in builds.items()}
    reach = reach_of(records.traces, sides.changed, built_files)
    return judge_flip(claim, sides, records.runs, reach)


def _passing_tests(run: RunRecord) -> list[str]:
    return [test.id for test in run.tests if results.result_of(test).kind == "passed"]
