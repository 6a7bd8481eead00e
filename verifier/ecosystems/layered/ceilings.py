"""Tell whether a ceiling of the sandbox is what made a run fail.

The kernel enforces a ceiling by making a call fail, which would pass for the bug. Every language words the kernel's
errors in much the same way. Tests also imitate those errors, so the driver's counters have to agree where it has any.
"""

import re

from msgspec import Struct

from verifier.ecosystems.events import decode_events
from verifier.sandbox.job_output import JobOutput

_WORDS = {
    "disk": re.compile(rb"no space left on device|file too large|\bENOSPC\b|\bEFBIG\b", re.IGNORECASE),
    "processes": re.compile(
        rb"resource temporarily unavailable|\bEAGAIN\b|create (new )?(native |OS )?thread|cannot fork", re.IGNORECASE
    ),
    "open files": re.compile(rb"too many open files", re.IGNORECASE),
}
_WITHOUT_A_COUNTER = {"open files"}


class _Event(Struct):
    """For the event `near`, `ceiling` is one that the driver's counters show the job to have come close to."""

    event: str
    ceiling: str | None = None


def ceiling_behind(output: JobOutput) -> str | None:
    """Return the ceiling that may have caused a run's failures, if any."""
    if output.status == 0:
        return None
    near = {event.ceiling for event in decode_events(output.events, _Event) if event and event.event == "near"}
    for ceiling, words in _WORDS.items():
        is_possible = ceiling in near or ceiling in _WITHOUT_A_COUNTER
        if is_possible and (words.search(output.events) or words.search(output.log)):
            return ceiling
    return None
