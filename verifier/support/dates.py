"""Dates and times as people type them."""

from datetime import UTC, date, datetime, time


def parse_moment(value: object, *, end_of_day: bool) -> datetime:
    """A time with no zone is in UTC. Raises ValueError, whose text says what is wanted."""
    try:
        if isinstance(value, str):
            text = value.strip().upper()
            value = date.fromisoformat(text) if len(text) <= len("2000-01-01") else datetime.fromisoformat(text)
    except ValueError:
        value = None
    if isinstance(value, datetime):
        moment = value.replace(tzinfo=value.tzinfo or UTC)
        if not datetime.min.replace(tzinfo=UTC) <= moment <= datetime.max.replace(tzinfo=UTC):
            raise ValueError("a time that falls within the years 1 to 9999 in UTC")
        return moment
    if isinstance(value, date):
        return datetime.combine(value, time(23, 59, 59) if end_of_day else time(), UTC)
    raise ValueError("a date such as 2025-01-31, or a time such as 2025-01-31T12:00Z")
