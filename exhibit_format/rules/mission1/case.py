"""The rules `mission/1` as the registry offers them (spec §16)."""

from collections.abc import Mapping, Sequence

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.mission import MissionClaim
from exhibit_format.model.records import RunRecord
from exhibit_format.rules.evidence import Records, read_records
from exhibit_format.rules.mission1.judge import Grade, MissionCase, judge_mission
from exhibit_format.rules.mission1.sides import mission_sides
from exhibit_format.rules.sides import Sides


class Mission1:
    """The frozen rules `mission/1`. `registry.Rules` and `registry.MissionRules` say what each method does."""

    claim_type = MissionClaim
    record_version = 1

    def reads_files(self, claim: MissionClaim) -> bool:
        return claim.reads_files

    def sides(self, claim: MissionClaim, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
        return mission_sides(claim, run, states)

    def read_records(self, evidence: Tree, sides: Sides) -> Records:
        return read_records(evidence, sides.ids)

    def judge(self, claim: MissionClaim, sides: Sides, records: Records, builds: Mapping[str, Tree]) -> Grade:
        return judge_mission(claim, sides.states, sides, records)

    def judge_runs(self, claim: MissionClaim, sides: Sides, runs: Mapping[str, Sequence[RunRecord]]) -> Grade:
        return judge_mission(claim, sides.states, sides, Records(runs))

    def check(self, claim: MissionClaim, sides: Sides, evidence: Tree, builds: Mapping[str, Tree]) -> MissionCase:
        records = self.read_records(evidence, sides)
        return checked_case(claim, sides, records, self.judge(claim, sides, records, builds))


def checked_case(claim: MissionClaim, sides: Sides, records: Records, grade: Grade) -> MissionCase:
    """Return the case. Raise `Rejected` unless the claim states this grade."""
    if (claim.verdict, claim.reason) != (grade.verdict, grade.reason):
        found = f"{grade.verdict} ({grade.reason or 'no objection'}): {grade.detail}"
        raise Rejected("verdict-mismatch", f"it claims {claim.verdict}, but its own evidence gives {found}")
    return MissionCase(claim, sides, records, grade)
