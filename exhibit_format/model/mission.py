"""The claim that an agent's work on a tree earns a grade (spec §16.1)."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from exhibit_format import limits
from exhibit_format.model.fields import Sha256, VariableName

MISSION_RULES = "mission/1"
BEFORE, AFTER, MISSION = "before", "after", "mission"
AGENT_LOG = "agent/output.log"

MissionVerdict = Literal["VERIFIED", "FAILED", "UNCERTAIN"]
MissionReason = Literal["violation", "check-failed", "tampered", "crashed", "setup-error", "not-run", "flaky"]

_Selectors = Annotated[tuple[str, ...], Meta(min_length=1)]


class FileCheck(Struct, frozen=True, kw_only=True, tag_field="kind", tag="file"):
    path: str
    contains: str | None = None


class TestsCheck(Struct, frozen=True, kw_only=True, tag_field="kind", tag="tests"):
    """Each of `tests` selects all the tests below it. `function` names the function that they call, for people."""

    tests: _Selectors
    function: str | None = None


Check = FileCheck | TestsCheck


class AgentRecord(Struct, frozen=True, kw_only=True):
    """Who worked and what it was given. No judge reads this. `home` and `tmp` are digests of what it left there."""

    name: str
    network: bool
    variables: tuple[VariableName, ...] = ()
    exit_status: int | None = None
    stopped: str | None = None
    home: Sha256 | None = None
    tmp: Sha256 | None = None


class MissionClaim(Struct, frozen=True, kw_only=True, tag_field="kind", tag="mission"):
    """`text` is the brief. With no `allow`, any change is allowed.

    `tests` are those that the mission was known to hold before the agent began, so that none can vanish.
    `hindrance` is what kept the author from running the tests properly. It can only lower a grade.
    """

    rules: str = MISSION_RULES
    text: str
    allow: tuple[str, ...] | None = None
    checks: Annotated[tuple[Check, ...], Meta(min_length=1)]
    hidden: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    reruns: Annotated[int, Meta(ge=1, le=limits.MAX_RERUNS)]
    agent: AgentRecord
    hindrance: str | None = None
    verdict: MissionVerdict
    reason: MissionReason | None = None

    @property
    def selectors(self) -> list[str]:
        """The selectors of all the checks, in order and each once."""
        every: list[str] = []
        for check in self.checks:
            if isinstance(check, TestsCheck):
                every += check.tests
        return list(dict.fromkeys(every))

    @property
    def reads_files(self) -> bool:
        """Whether any check looks at what a file contains."""
        return any(isinstance(check, FileCheck) and check.contains is not None for check in self.checks)


def label_of(check: Check) -> str:
    """Return what a check is called, for people."""
    if isinstance(check, FileCheck):
        return check.path
    return check.function or ", ".join(check.tests)
