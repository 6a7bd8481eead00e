"""The claim that named tests fail on one state and pass on another (spec §6.1)."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from exhibit_format import limits

FLIP_RULES = "flip/1"
BUGGY, FIXED = "buggy", "fixed"
EXPECT_TIMEOUT, EXPECT_CRASH = "timeout", "crash"

Verdict = Literal["VERIFIED", "PARTIAL", "FAILED", "UNCERTAIN"]
Reach = Literal["called", "loaded", "none"]
Reason = Literal[
    "no-change",
    "tampered",
    "timeout",
    "crashed",
    "setup-error",
    "not-run",
    "flaky",
    "passes-on-buggy",
    "wrong-failure",
    "fails-on-fixed",
    "vacuous",
]


class FlipClaim(Struct, frozen=True, kw_only=True, tag_field="kind", tag="flip"):
    """`tests` are pytest node ids, with the file's path taken from the root of the tree.

    `verdict`, `reason` and `reach` are there for people. A verifier works them out again and demands the same.
    """

    rules: str = FLIP_RULES
    text: str
    tests: tuple[str, ...]
    expect: Annotated[str, Meta(min_length=1)] | None = None
    reruns: Annotated[int, Meta(ge=1, le=limits.MAX_RERUNS)]
    added_test_files: tuple[str, ...] = ()
    removed_test_files: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    verdict: Verdict
    reason: Reason | None = None
    reach: Reach | None = None
