"""JSON that every parser reads the same way (spec §2.1)."""

import json
from typing import Any, NoReturn, TypeVar

import msgspec

from exhibit_format import limits
from exhibit_format.errors import Rejected

T = TypeVar("T")

_CONTAINERS = (dict, list)


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def decode(data: bytes, model: type[T], reason: str, what: str) -> T:
    return convert(parse(data, reason, what), model, reason, what)


def parse(data: bytes, reason: str, what: str) -> Any:
    # The standard parser does this step because msgspec lets duplicate keys through.
    try:
        value = json.loads(
            data.decode(),
            object_pairs_hook=_without_duplicates,
            parse_int=_exact_integer,
            parse_float=_no_fraction,
            parse_constant=_no_fraction,
        )
        _check_depth(value)
        msgspec.json.encode(value)  # refuses the lone surrogates that a \u escape can spell
    except RecursionError:
        raise Rejected(reason, f"{what} is nested too deeply") from None
    except ValueError as error:
        raise Rejected(reason, f"{what} is not strict JSON: {error}") from None
    return value


def convert(value: object, model: type[T], reason: str, what: str) -> T:
    try:
        return msgspec.convert(value, model)
    except msgspec.ValidationError as error:
        raise Rejected(reason, f"{what} is malformed: {error}") from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _exact_integer(text: str) -> int:
    if len(text) > 17 or abs(int(text)) > limits.MAX_JSON_INTEGER or text == "-0":
        raise ValueError(f"the integer {text[:20]} is out of range")
    return int(text)


def _no_fraction(text: str) -> NoReturn:
    raise ValueError(f"{text[:20]} is not an integer")


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(limits.MAX_JSON_DEPTH):
        level = [
            child
            for node in level
            if isinstance(node, _CONTAINERS)
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, _CONTAINERS)
        ]
        if not level:
            return
    raise RecursionError
