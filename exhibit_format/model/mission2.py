"""The mission claim under the rules `mission/2` (spec §21.1)."""

from typing import Annotated, Literal

from msgspec import Meta

from exhibit_format.model.flip2 import DEFAULT_NEIGHBOUR_SECONDS
from exhibit_format.model.mission import MissionClaim, MissionReason

MISSION2_RULES = "mission/2"

Mission2Reason = Literal[MissionReason, "breaks-tests", "vacuous"]


class Mission2Claim(MissionClaim, frozen=True, kw_only=True, tag_field="kind", tag="mission"):
    """The claim that an agent's work earns a grade by the rules that a fix has to meet.

    `set_aside` are the files that the agent changed and that only the tests open, such as expected answers. The checks
    ran with the mission's own. `added_test_files` are test helpers that are not named so, and `removed_test_files`
    are product code that is. Each round of the neighbouring tests has `neighbour_seconds`.
    """

    rules: str = MISSION2_RULES
    set_aside: tuple[str, ...] = ()
    added_test_files: tuple[str, ...] = ()
    removed_test_files: tuple[str, ...] = ()
    neighbour_seconds: Annotated[int, Meta(ge=1, le=86_400)] = DEFAULT_NEIGHBOUR_SECONDS
    # This allows more values than under `mission/1`.
    reason: Mission2Reason | None = None  # type: ignore[assignment]
