"""The rules `mission/2` as the registry offers them (spec §21)."""

from collections.abc import Mapping, Sequence

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.mission2 import Mission2Claim
from exhibit_format.model.records import RunRecord
from exhibit_format.rules.evidence import Records, read_records2
from exhibit_format.rules.mission1.case import checked_case
from exhibit_format.rules.mission1.judge import Grade, MissionCase
from exhibit_format.rules.mission2.judge import judge_checks, judge_mission2
from exhibit_format.rules.mission2.sides import as_written, mission2_sides, to_set_aside
from exhibit_format.rules.sides import Sides


class Mission2:
    """The rules `mission/2`. `registry.Rules` and `registry.MissionRules` say what each method does."""

    claim_type = Mission2Claim
    record_version = 2

    def reads_files(self, claim: Mission2Claim) -> bool:
        return claim.reads_files

    def sides(self, claim: Mission2Claim, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
        return mission2_sides(claim, run, states)

    def read_records(self, evidence: Tree, sides: Sides) -> Records:
        return read_records2(evidence, sides.ids, traced_ids=as_written(sides).ids)

    def judge(self, claim: Mission2Claim, sides: Sides, records: Records, builds: Mapping[str, Tree]) -> Grade:
        return judge_mission2(claim, sides, records)

    def judge_runs(self, claim: Mission2Claim, sides: Sides, runs: Mapping[str, Sequence[RunRecord]]) -> Grade:
        return judge_checks(claim, sides, Records(runs))

    def check(self, claim: Mission2Claim, sides: Sides, evidence: Tree, builds: Mapping[str, Tree]) -> MissionCase:
        records = self.read_records(evidence, sides)
        if claim.set_aside != to_set_aside(claim, as_written(sides), records.traces):
            raise Rejected("record-mismatch", "the files that the claim sets aside are not those that its traces give")
        return checked_case(claim, sides, records, self.judge(claim, sides, records, builds))
