"""Which agent proposed an exhibit's test (spec §4.2). It is the author's word, and no judge reads it."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from exhibit_format.model.fields import GitId, VariableName

Intent = Literal["intended", "unintended", "unclear"]


class Attempt(Struct, frozen=True, kw_only=True):
    """`reason` is why the attempt was refused, or None for the one that was admitted."""

    reason: str | None = None


class Provenance(Struct, frozen=True, kw_only=True):
    """With a `review_base`, the buggy state is a branch, and the fixed state is that commit plus the test."""

    agent: str
    attempts: tuple[Attempt, ...]
    network: bool = False
    variables: tuple[VariableName, ...] = ()
    model_labelled_intent: Intent | None = None
    review_base: GitId | UnsetType | None = UNSET  # so that other investigations do not mention it
