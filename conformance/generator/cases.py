"""A case is a draft, a caller, and the answer that the specification demands."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from conformance.generator.draft import Draft
from conformance.generator.signing import AUTHOR, grant
from conformance.generator.tables import JUDGES_REASONS

CLOCK = "2025-06-01T12:00:00Z"
POLICY = {"any_signer": False, "min_witnesses": 0, "independent": False, "vouch": False, "accept_partial": False}
TRUSTED_AUTHOR = grant(AUTHOR, "author")


@dataclass(frozen=True)
class Case:
    name: str
    rules: list[str]
    answer: str
    draft: Draft
    trust: str
    revoked: str
    clock: str
    policy: dict[str, Any]
    timestamps: list[dict[str, Any]] | None = None  # those that the answer lists, if the case is about them

    @property
    def verdict(self) -> str:
        return str(self.draft.claim.get("verdict", "VERIFIED"))


def case(
    name: str,
    rules: str,
    answer: str,
    *,
    trust: str = TRUSTED_AUTHOR,
    revoked: str = "",
    clock: str = CLOCK,
    policy: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Case:
    """`rules` are tags and names of limits. `answer` is `ok` or a reason code. `changes` are fields of Draft."""
    draft = Draft(**changes)
    if answer in JUDGES_REASONS:
        stated = {"verdict": "UNCERTAIN", "reason": answer, "reach": "none" if answer == "vacuous" else None}
        draft = replace(draft, claim=stated | dict(draft.claim))
    return Case(name, rules.split(), answer, draft, trust, revoked, clock, POLICY | dict(policy or {}))
