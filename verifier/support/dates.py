"""Dates and times as people type them."""

from datetime import UTC, date, datetime, time


def parse_moment(value: object, *, end_of_day: bool) -> datetime:
    """Return the moment that a date, a time or the text of one stands for. A time with no zone is in UTC.

    A date means its first second, or with `end_of_day` its last. Raises ValueError, whose text says what is wanted.
    """
    try:
        if isinstance(value, str):
            text = value.strip().upper()
            has_time = len(text) > len("2000-01-01")
            value = datetime.fromisoformat(text) if has_time else date.fromisoformat(text)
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
