"""Find out whether a replay diverged only because time has passed, by replaying at the date of packing."""

import time
from collections.abc import Callable
from dataclasses import replace

from exhibit_format.errors import CannotRun
from exhibit_format.model.fields import moment
from verifier.sandbox.clock import ShiftedClock, read_libfaketime
from verifier.support.progress import Progress
from verifier.trial.harness import Harness
from verifier.verify.replay_result import Replay


def retry_at_packing_date(
    today: Replay, replay_with: Callable[[Harness], Replay], harness: Harness, created: str, progress: Progress
) -> Replay:
    """Return the replay at the date `created` if the date alone explains today's divergence, and otherwise today's."""
    assert today.divergence
    packed_at = moment(created).timestamp()
    if packed_at >= time.time():
        return today
    library = read_libfaketime()
    if library is None:
        return _noted(today, "if a test depends on the date, install libfaketime, and exf will try that date too")
    packed_clock = ShiftedClock(library, packed_at)
    if not packed_clock.works(harness.sandbox, harness.system):
        return _noted(today, "that date was not tried, since your libfaketime does not work with the exhibit's runtime")

    progress.note("the replay diverged, so it is tried again at the date of packing")
    try:
        packed = replay_with(replace(harness, clock=packed_clock))
        if packed.divergence:
            return _noted(today, "it diverges at that date too")
        # A retry must not be a second chance for a flaky test, or for one that looks for libfaketime. So the result
        # has to follow the date, there and back, with the library loaded both times.
        control = replay_with(replace(harness, clock=ShiftedClock(library, None)))
        diverges_alike = control.divergence is not None and control.divergence.reason == today.divergence.reason
        if not diverges_alike or replay_with(replace(harness, clock=packed_clock)).divergence:
            return _noted(today, "further replays disagreed with each other, so the date is not the cause")
    except CannotRun as error:
        if error.reason != "ceiling-reached":
            raise
        return _noted(today, f"at that date, {error.message}")
    return replace(packed, clock="packed", difference_today=today.divergence.detail)


def _noted(replay: Replay, note: str) -> Replay:
    assert replay.divergence
    return replace(replay, divergence=replace(replay.divergence, date_note=note))
