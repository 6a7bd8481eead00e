"""The rules `flip/2` as the registry offers them (spec §9, steps 12 to 15)."""

import dataclasses
from collections.abc import Mapping, Sequence

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.flip import FIXED
from exhibit_format.model.flip2 import Flip2Claim, Reach2
from exhibit_format.model.records import RunRecord
from exhibit_format.rules.evidence import Records, read_records2
from exhibit_format.rules.flip1.case import FlipCase, checked_case, flip_sides
from exhibit_format.rules.flip1.judge import Judgement, Runs
from exhibit_format.rules.flip1.results import Result
from exhibit_format.rules.flip2 import results
from exhibit_format.rules.flip2.judge import Flip2Judge, contacts_with_change, neighbours_of, reach_of
from exhibit_format.rules.sides import Sides


class Flip2:
    """The rules `flip/2`. `registry.Rules` and `registry.FlipRules` say what each method does."""

    claim_type = Flip2Claim
    record_version = 2

    def reads_files(self, claim: Flip2Claim) -> bool:
        return False

    def sides(self, claim: Flip2Claim, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
        if list(claim.waivers) != sorted(set(claim.waivers)):
            raise Rejected("bad-statement", "the claim lists a waiver twice or out of order")
        if claim.waivers and FIXED not in states:
            raise Rejected("bad-statement", "a claim with no fixed state has no waivers")
        return flip_sides(claim, run, states)

    def read_records(self, evidence: Tree, sides: Sides) -> Records:
        return read_records2(evidence, sides.ids)

    def results_in(self, claim: Flip2Claim, sides: Sides, run: RunRecord, tests: Sequence[str]) -> dict[str, Result]:
        return results.results_in(results.version2(run), tests, claim.expect)

    def judge(self, claim: Flip2Claim, sides: Sides, records: Records, builds: Mapping[str, Tree]) -> Judgement:
        contacts = contacts_with_change(records.traces, sides)
        opened = [contact.path for contact in contacts if contact.how == "opened"]
        opened_data = [path for path in opened if not path.endswith(sides.code_endings)]
        neighbours = neighbours_of(claim, records.neighbours)
        judgement = Flip2Judge(claim, sides, records.runs, reach_of(contacts), opened_data, neighbours).judgement()
        return dataclasses.replace(judgement, kept_neighbours=neighbours.kept(), broken_neighbours=neighbours.broken())

    def judge_runs(self, claim: Flip2Claim, sides: Sides, runs: Runs, reach: Reach2) -> Judgement:
        return Flip2Judge(claim, sides, runs, reach).judgement()

    def check(self, claim: Flip2Claim, sides: Sides, evidence: Tree, builds: Mapping[str, Tree]) -> FlipCase:
        records = self.read_records(evidence, sides)
        return checked_case(claim, sides, records, self.judge(claim, sides, records, builds))
