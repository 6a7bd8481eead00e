"""What every export says about an exhibit's timestamps."""

from typing import TypedDict

from exhibit_format.envelope import in_toto
from exhibit_format.reader import Opened
from exhibit_format.trust.policy import trusted_time
from verifier.support.timestamps import TimestampFields, timestamp_fields


class DateFields(TypedDict):
    """`trusted_time` is the earliest time that the exporter's roots vouch for. `timestamps` has the others too."""

    trusted_time: str | None
    timestamps: list[TimestampFields]


def date_fields(opened: Opened) -> DateFields:
    """Return the fields that an export gives for an exhibit's date."""
    timestamps = opened.trust.timestamps
    time = trusted_time(timestamps)
    return {"trusted_time": in_toto.timestamp(time) if time else None, "timestamps": timestamp_fields(timestamps)}
