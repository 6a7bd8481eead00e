"""The flip claim under the rules `flip/2` (spec §20.1)."""

from typing import Annotated, Literal

from msgspec import Meta

from exhibit_format.model.flip import FlipClaim, Reach, Reason, Verdict

FLIP2_RULES = "flip/2"
DEFAULT_NEIGHBOUR_SECONDS = 120

Waiver = Literal["new-name", "breaks-tests", "data-only", "dependency-change"]
Verdict2 = Literal[Verdict, "QUALIFIED"]
Reach2 = Literal[Reach, "read"]
Reason2 = Literal[Reason, "new-name", "breaks-tests"]


class Flip2Claim(FlipClaim, frozen=True, kw_only=True, tag_field="kind", tag="flip"):
    """The claim that a change to the code cures the named tests, and breaks none beside them.

    The neighbours are the other tests of the named files, and those that `also` selects. Each round of them has
    `neighbour_seconds`. Each of `waivers` sets one rule aside, and makes the verdict QUALIFIED.
    """

    rules: str = FLIP2_RULES
    waivers: tuple[Waiver, ...] = ()
    neighbour_seconds: Annotated[int, Meta(ge=1, le=86_400)] = DEFAULT_NEIGHBOUR_SECONDS
    # These three allow more values than under `flip/1`.
    verdict: Verdict2  # type: ignore[assignment]
    reason: Reason2 | None = None  # type: ignore[assignment]
    reach: Reach2 | None = None  # type: ignore[assignment]


def waivers_of(claim: object) -> tuple[Waiver, ...]:
    """Return the waivers of any claim. Only `flip/2` has them."""
    return claim.waivers if isinstance(claim, Flip2Claim) else ()
