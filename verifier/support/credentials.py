"""Removing credentials from addresses before they are shown or stored."""

import re

_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?`]*)\?[^\s`)]*")


def redact(text: str) -> str:
    """Return the text without the user name, password and query of each URL in it. A query may hold a token."""
    without_passwords = _USER_AND_PASSWORD.sub("", text)
    return _QUERY.sub(r"\1", without_passwords)
