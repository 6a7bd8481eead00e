"""JSON that every parser reads the same way (spec §2.1)."""

import json
from typing import Any, NoReturn, TypeVar

import msgspec

from exhibit_format import limits
from exhibit_format.errors import Rejected

T = TypeVar("T")

_NOT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b'"[]{}:')
_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")


def encode(value: object) -> bytes:
    """Return the value as compact JSON, always in the same order."""
    return msgspec.json.encode(value, order="deterministic")


def decode(data: bytes, model: type[T], reason: str, what: str) -> T:
    """Parse strict JSON into a model. An error is `Rejected` with this `reason`, and calls the data `what`."""
    return convert(parse(data, reason, what), model, reason, what)


def parse(data: bytes, reason: str, what: str) -> Any:
    """Return the value of JSON that is UTF-8, has only exact integers and no key twice, and is not too deep."""
    # The standard parser does this step because it lets us see each number as it is written.
    try:
        value = json.loads(
            data.decode(),
            parse_int=_exact_integer,
            parse_float=_no_fraction,
            parse_constant=_no_fraction,
        )
        punctuation = _punctuation(data)
        _check_depth(punctuation)
        written_again = msgspec.json.encode(value)  # refuses the lone surrogates that a \u escape can spell
        # Each member has one colon, and the parser keeps only the last member of a name.
        if written_again != data and _punctuation(written_again).count(b":") != punctuation.count(b":"):
            raise ValueError("an object has the same key twice")
    except RecursionError:
        raise Rejected(reason, f"{what} is nested too deeply") from None
    except ValueError as error:
        raise Rejected(reason, f"{what} is not strict JSON: {error}") from None
    return value


def convert(value: object, model: type[T], reason: str, what: str) -> T:
    """Return a parsed value as an instance of the model, or raise `Rejected` with this `reason`."""
    try:
        return msgspec.convert(value, model)
    except msgspec.ValidationError as error:
        raise Rejected(reason, f"{what} is malformed: {error}") from None


def _punctuation(data: bytes) -> bytes:
    """Return the brackets, braces and colons of valid JSON that stand outside its strings.

    Checking these is many times faster than visiting each of the millions of objects that records can hold.
    """
    without_escapes = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = without_escapes.translate(None, _NOT_PUNCTUATION).replace(b'""', b"")
    return b"".join(marks.split(b'"')[::2])


def _exact_integer(text: str) -> int:
    if len(text) > 17 or abs(int(text)) > limits.MAX_JSON_INTEGER or text == "-0":
        raise ValueError(f"the integer {text[:20]} is out of range")
    return int(text)


def _no_fraction(text: str) -> NoReturn:
    raise ValueError(f"{text[:20]} is not an integer")


def _check_depth(punctuation: bytes) -> None:
    """Raise RecursionError, as the parser itself would, if the brackets are nested too deeply."""
    brackets = punctuation.translate(_BRACES_AS_BRACKETS, b":")
    for _ in range(limits.MAX_JSON_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # takes away the innermost level
    if brackets:
        raise RecursionError
