"""Taking the values of passed variables out of whatever an agent leaves.

This stops accidents. An agent that means to leak a value can always invent another encoding.
"""

import base64
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote_from_bytes, quote_plus

from exhibit_format.errors import UsageError

MARK = b"[redacted]"
NOT_SECRET_HINT = "give a setting that is no secret in the command: 'NAME=env VARIABLE=VALUE COMMAND'"
_MIN_LENGTH = 6  # anything shorter turns up by chance, and removing it would wreck the agent's work
_MAX_HELD_LINE_BYTES = 4096
_SIGNING = ("EXF_KEY", "EXF_KEY_PASSPHRASE")
_LINE_BREAK = rb"(?:\r?\n)?"


class Secrets:
    """The values of passed variables, in every spelling and encoding that exf looks for."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        forms: dict[bytes, bytes] = {}  # the pattern for each
        for value in map(os.fsencode, values.values()):
            variants = {value}
            if len(value.strip()) >= _MIN_LENGTH:
                variants.add(value.strip())
            for variant in variants:
                forms |= {form: re.escape(form) for form in _spellings(variant)}
                forms |= {form: _wrappable(form) for form in _encodings(variant)}
        longest_first = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(forms[form] for form in longest_first)) if forms else None
        self.longest_match = 3 * max(map(len, forms), default=0)  # with room for line breaks

    @classmethod
    def named(cls, names: Sequence[str]) -> "Secrets":
        """Return the values of these variables. Raises UsageError for one that cannot be passed."""
        for name in names:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):  # not repeated, since it may hold the value
                raise UsageError("bad-option", "--pass-env takes only the name of a variable", "export it first")
            if name in _SIGNING:
                raise UsageError("bad-option", f"{name} is for signing, and no agent may have it")
            if name not in os.environ:
                raise UsageError("bad-option", f"--pass-env names {name}, which is not set", "export it first")
            if len(os.environ[name]) < _MIN_LENGTH:
                raise UsageError("bad-option", f"the value of {name} is too short to be kept secret", NOT_SECRET_HINT)
        return cls({name: os.environ[name] for name in names})

    def spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Yield the start and the end of each secret in `data`."""
        if self._pattern:
            for found in self._pattern.finditer(data):
                yield found.span()

    def remove(self, data: bytes) -> bytes:
        return self._pattern.sub(MARK, data) if self._pattern else data

    def are_in(self, chunks: Iterable[bytes]) -> bool:
        """Return whether a stream holds a secret, even one that spans two chunks."""
        if not self._pattern:
            return False
        window = b""
        for chunk in chunks:
            window = window[-self.longest_match :] + chunk
            if any(self.spans(window)):
                return True
        return False


class Filter:
    """Removes secrets from a stream. It holds back the end, in which one may have begun."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = b""
        self.found = False

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        """Return as much of the stream as is known to be free of secrets, with a mark in place of each."""
        data = self._held + data
        safe_end = len(data) if last else self._safe_end(data)
        parts = []
        done = 0
        for start, end in self._secrets.spans(data):
            if start >= safe_end:
                break
            parts += [data[done:start], MARK]
            done = end
            self.found = True
        safe_end = max(safe_end, done)
        self._held = data[safe_end:]
        return b"".join([*parts, data[done:safe_end]])

    def _safe_end(self, data: bytes) -> int:
        """Return a position before which no unfinished secret can begin."""
        end = max(0, len(data) - self._secrets.longest_match)
        line_start = data.rfind(b"\n", 0, end) + 1
        if end - line_start < _MAX_HELD_LINE_BYTES:
            return line_start  # so that two streams in one log do not break each other's lines
        return end


def _spellings(value: bytes) -> Iterator[bytes]:
    """Yield the value as it is, escaped for JSON, and quoted for a URL."""
    yield value
    text = os.fsdecode(value)
    for escaped in (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]):
        yield from (os.fsencode(escaped), os.fsencode(escaped.replace("/", "\\/")))
    for quoted in (quote_from_bytes(value), quote_from_bytes(value, safe=""), quote_plus(value)):
        yield from (quoted.encode(), re.sub("%..", lambda escape: escape[0].lower(), quoted).encode())


def _encodings(value: bytes) -> Iterator[bytes]:
    """Yield the value in hexadecimal and in Base64."""
    yield from (value.hex().encode(), value.hex().upper().encode())
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(value)
        for shift in range(3):  # within longer data, these are the characters that the value alone decides
            first = math.ceil(shift * 8 / 6)
            end = (shift + len(value)) * 8 // 6
            yield encode(bytes(shift) + value)[first:end]


def _wrappable(form: bytes) -> bytes:
    """Return a pattern that matches `form` across line breaks, which `base64` and `xxd` put in long lines."""
    return _LINE_BREAK.join(re.escape(bytes([byte])) for byte in form)
