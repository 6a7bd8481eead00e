"""The rules that this version knows, by the kind of claim and the name of the rules (spec §9, step 8).

Released rules never change, so that an old exhibit keeps its verdict. Stricter rules get a new name, a folder of their
own and one entry in `RULES`. Only this module chooses a judge.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar, overload

from exhibit_format.envelope.in_toto import UPGRADE
from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.fields import kind_of
from exhibit_format.model.flip import FLIP_RULES, FlipClaim
from exhibit_format.model.flip2 import FLIP2_RULES, Reach2
from exhibit_format.model.mission import MISSION_RULES, MissionClaim
from exhibit_format.model.mission2 import MISSION2_RULES
from exhibit_format.model.records import RunRecord
from exhibit_format.model.statement import Claim
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import Flip1, FlipCase
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.flip1.results import Result
from exhibit_format.rules.flip2.case import Flip2
from exhibit_format.rules.mission1.case import Mission1
from exhibit_format.rules.mission1.judge import Grade, MissionCase
from exhibit_format.rules.mission2.case import Mission2
from exhibit_format.rules.sides import Sides

Case = FlipCase | MissionCase

ClaimT = TypeVar("ClaimT")
JudgementT = TypeVar("JudgementT", covariant=True)
CaseT = TypeVar("CaseT", covariant=True)


class Rules(Protocol[ClaimT, JudgementT, CaseT]):
    """A frozen way to derive a claim's sides and to judge its records."""

    @property
    def claim_type(self) -> type[ClaimT]:
        """The struct into which a claim under these rules is decoded."""

    @property
    def record_version(self) -> int:
        """The version of the records that these rules judge, which must be that of the run's kind."""

    def reads_files(self, claim: ClaimT) -> bool:
        """Return whether judging needs the contents of the states' files, and not only their ids."""

    def sides(self, claim: ClaimT, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
        """Return the trees that the claim's tests run in."""

    def read_records(self, evidence: Tree, sides: Sides) -> Records:
        """Return the records of an evidence tree. Raise `Rejected` if one is not about these sides."""

    def judge(self, claim: ClaimT, sides: Sides, records: Records, builds: Mapping[str, Tree]) -> JudgementT:
        """Return what the records show, whatever verdict the claim states. `builds` has each side's build tree."""

    def check(self, claim: ClaimT, sides: Sides, evidence: Tree, builds: Mapping[str, Tree]) -> CaseT:
        """Read and judge the records. Raise `Rejected` unless they give the verdict that the claim states."""


class FlipRules(Rules[FlipClaim, Judgement, FlipCase], Protocol):
    """Rules for a flip, which can also judge runs that nobody traced."""

    def results_in(self, claim: FlipClaim, sides: Sides, run: RunRecord, tests: Sequence[str]) -> dict[str, Result]:
        """Return how each of these tests fared in one run, as the judge would see it if the claim named them."""

    def judge_runs(
        self, claim: FlipClaim, sides: Sides, runs: Mapping[str, Sequence[RunRecord]], reach: Reach2
    ) -> Judgement:
        """Return what each side's runs show, given how the tests are known to reach the change."""


class MissionRules(Rules[MissionClaim, Grade, MissionCase], Protocol):
    """Rules for a mission, which can also grade runs that nobody traced."""

    def judge_runs(self, claim: MissionClaim, sides: Sides, runs: Mapping[str, Sequence[RunRecord]]) -> Grade:
        """Return the grade by the runs of the checks alone, without neighbours and traces."""


AnyRules = Rules[Any, Judgement | Grade, Case]

RULES: dict[tuple[str, str], AnyRules] = {
    ("flip", FLIP_RULES): Flip1(),
    ("flip", FLIP2_RULES): Flip2(),
    ("mission", MISSION_RULES): Mission1(),
    ("mission", MISSION2_RULES): Mission2(),
}


def claim_kinds() -> set[str]:
    """Return the kinds of claim for which there are rules."""
    return {kind for kind, _ in RULES}


def rules_named(kind: str, name: str) -> AnyRules:
    """Return the rules of this name for this kind of claim. Raise `CannotRun` if this version has none."""
    if (kind, name) not in RULES:
        raise CannotRun("unsupported-kind", f"this exf does not know the claim rules {name[:80]!r}", UPGRADE)
    return RULES[kind, name]


@overload
def rules_for(claim: FlipClaim) -> FlipRules: ...
@overload
def rules_for(claim: MissionClaim) -> MissionRules: ...
@overload
def rules_for(claim: Claim) -> AnyRules: ...
def rules_for(claim: Claim) -> AnyRules:
    """Return the rules that a claim names. Raise `CannotRun` if this version does not have them."""
    return rules_named(kind_of(claim), claim.rules)
