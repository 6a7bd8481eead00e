"""Taking the values of passed variables out of whatever an agent leaves.

This stops accidents. An agent that means to leak a value can always invent another encoding.
"""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote_from_bytes, quote_plus

from exhibit_format.errors import UsageError

MARK = b"[redacted]"
NOT_SECRET_HINT = "give a setting that is no secret in the command: 'NAME=env VARIABLE=VALUE COMMAND'"
_SHORTEST = 6  # anything shorter turns up by chance, and removing it would wreck the agent's work
_LONGEST_HELD_LINE = 4096
_SIGNING = ("EXF_KEY", "EXF_KEY_PASSPHRASE")
_LINE_BREAK = rb"(?:\r?\n)?"


class Secrets:
    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        forms: dict[bytes, bytes] = {}
        for value in map(os.fsencode, values.values()):
            for variant in {value, value.strip() if len(value.strip()) >= _SHORTEST else value}:
                forms |= {form: re.escape(form) for form in _spellings(variant)}
                forms |= {form: _wrappable(form) for form in _encodings(variant)}
        longest_first = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(forms[form] for form in longest_first)) if forms else None
        self.reach = 3 * max(map(len, forms), default=0)  # the longest match, line breaks included

    @classmethod
    def named(cls, names: Sequence[str]) -> "Secrets":
        for name in names:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):  # not repeated, since it may hold the value
                raise UsageError("bad-option", "--pass-env takes only the name of a variable", "export it first")
            if name in _SIGNING:
                raise UsageError("bad-option", f"{name} is for signing, and no agent may have it")
            if name not in os.environ:
                raise UsageError("bad-option", f"--pass-env names {name}, which is not set", "export it first")
            if len(os.environ[name]) < _SHORTEST:
                raise UsageError("bad-option", f"the value of {name} is too short to be kept secret", NOT_SECRET_HINT)
        return cls({name: os.environ[name] for name in names})

    def spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        return (found.span() for found in self._pattern.finditer(data)) if self._pattern else iter(())

    def remove(self, data: bytes) -> bytes:
        return self._pattern.sub(MARK, data) if self._pattern else data

    def are_in(self, chunks: Iterable[bytes]) -> bool:
        window = b""
        for chunk in chunks if self._pattern else ():
            window = window[-self.reach :] + chunk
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
        data = self._held + data
        settled = len(data) if last else max(0, len(data) - self._secrets.reach)
        if not last and settled - (line := data.rfind(b"\n", 0, settled) + 1) < _LONGEST_HELD_LINE:
            settled = line  # so that two streams in one log do not break each other's lines
        parts, done = [], 0
        for start, end in self._secrets.spans(data):
            if start >= settled:
                break
            parts += [data[done:start], MARK]
            done, self.found = end, True
        settled = max(settled, done)
        self._held = data[settled:]
        return b"".join([*parts, data[done:settled]])


def _spellings(value: bytes) -> Iterator[bytes]:
    yield value
    text = os.fsdecode(value)
    for escaped in (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]):
        yield from (os.fsencode(escaped), os.fsencode(escaped.replace("/", "\\/")))
    for quoted in (quote_from_bytes(value), quote_from_bytes(value, safe=""), quote_plus(value)):
        yield from (quoted.encode(), re.sub("%..", lambda escape: escape[0].lower(), quoted).encode())


def _encodings(value: bytes) -> Iterator[bytes]:
    yield from (value.hex().encode(), value.hex().upper().encode())
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(value)
        for shift in range(3):  # within longer data, these are the characters that the value alone decides
            yield encode(bytes(shift) + value)[-(-shift * 8 // 6) : (shift + len(value)) * 8 // 6]


def _wrappable(form: bytes) -> bytes:
    """`base64` and `xxd` break long lines."""
    return _LINE_BREAK.join(re.escape(bytes([byte])) for byte in form)
