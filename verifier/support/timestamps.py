"""An exhibit's timestamps, as every view and export gives them."""

from collections.abc import Sequence
from typing import TypedDict

from exhibit_format.envelope import in_toto
from exhibit_format.trust.policy import Stamp


class TimestampFields(TypedDict):
    time: str
    trusted: bool


def timestamp_fields(timestamps: Sequence[Stamp]) -> list[TimestampFields]:
    """Return the timestamps as they appear in JSON."""
    return [{"time": in_toto.timestamp(each.time), "trusted": each.trusted} for each in timestamps]


def date_text(timestamps: Sequence[Stamp]) -> str | None:
    """Return the first timestamp in words, or None. That is the earliest trusted one, if any is trusted."""
    if not timestamps:
        return None
    time = in_toto.timestamp(timestamps[0].time)
    if timestamps[0].trusted:
        return f"signed no later than {time}, says a trusted time-stamping authority"
    return f"a token says {time}, but is NOT trusted: no --tsa-root vouches for it"
