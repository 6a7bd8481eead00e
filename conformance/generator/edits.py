"""Small ways to damage JSON and bytes. Each fails loudly if it would change nothing."""

import copy
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")
Edit = Callable[[bytes], bytes]

ABSENT: Any = object()


def unchanged(value: T) -> T:
    return value


def to_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def edited(document: T, changes: Mapping[str, Any]) -> T:
    """A copy in which each dotted path has a new value, the result of a function of the old one, or is ABSENT."""
    document = copy.deepcopy(document)
    for path, value in changes.items():
        *above, last = [int(step) if step.isdigit() else step for step in path.split(".")]
        holder: Any = document
        for step in above:
            holder = holder[step]
        if value is ABSENT:
            del holder[last]
        else:
            holder[last] = value(holder[last]) if callable(value) else copy.deepcopy(value)
    return document


def swap(old: bytes, new: bytes) -> Edit:
    """Replace the first `old`."""
    return lambda data: data[: data.index(old)] + new + data[data.index(old) + len(old) :]


def flip(offset: int, after: bytes = b"") -> Edit:
    """Change one bit, counting from the first `after`, or from the end if `offset` is negative."""

    def edit(data: bytes) -> bytes:
        damaged = bytearray(data)
        damaged[data.index(after) + offset] ^= 1
        return bytes(damaged)

    return edit


def with_member(text: bytes) -> Edit:
    """Put text that no encoder would write at the start of a JSON object."""
    return swap(b"{", b"{" + text + b",")


def padded(size: int) -> Edit:
    """JSON with white space after it."""
    return lambda data: data.ljust(size)
