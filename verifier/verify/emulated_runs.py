"""What runs under an emulator cannot settle (spec §10).

An emulator is slow, and lacks some instructions and system calls. So a hang or a crash may be its own, and so may
any difference from the record. None of these is a finding about the exhibit.
"""

from collections.abc import Iterable

from exhibit_format.errors import CannotRun
from exhibit_format.model.flip import EXPECT_CRASH, EXPECT_TIMEOUT, FlipClaim
from exhibit_format.rules.flip1.results import unfinished_session
from verifier.sandbox.emulation import WITHOUT_EMULATION
from verifier.trial.harness import Run
from verifier.verify.replay_result import Divergence

INCONCLUSIVE = "emulation-inconclusive"


def refuse_claim_of_hang_or_crash(claim: FlipClaim, emulated: str) -> None:
    """Raise CannotRun if the failure that the claim expects is one that the emulator could cause by itself."""
    if claim.expect == EXPECT_TIMEOUT:
        raise inconclusive(emulated, "the claim is that a test runs out of time")
    if claim.expect == EXPECT_CRASH:
        raise inconclusive(emulated, "the claim is that a test crashes")


def refuse_unfinished_runs(runs: Iterable[Run], emulated: str) -> None:
    """Raise CannotRun if one of the runs hung or crashed. The caller has dealt with those that a ceiling ended."""
    for run in runs:
        if run.record.ending == "timeout":
            raise inconclusive(emulated, "a run ran out of time")
        ending = unfinished_session(run.record)
        if ending:
            raise inconclusive(emulated, f"a run {ending}")


def inconclusive_divergence(divergence: Divergence, emulated: str) -> CannotRun:
    """Return the error that takes the place of a divergence."""
    error = inconclusive(emulated, f"the replay differed from the record ({divergence.detail})")
    if not divergence.log:
        return error
    hint = f"{error.hint}; the log of this run is {divergence.log}"
    return CannotRun(INCONCLUSIVE, error.message, hint, {"log": str(divergence.log)})


def inconclusive(emulated: str, finding: str) -> CannotRun:
    """Return the error for a finding that could be the emulator's doing."""
    message = f"{finding}, which the emulation of {emulated} could cause by itself"
    hint = f"use a {emulated} machine, {WITHOUT_EMULATION}"
    return CannotRun(INCONCLUSIVE, message, hint)
