"""Changes that keep an input's syntax, so that the checks behind the parser are reached."""

import json
import re
from functools import lru_cache
from random import Random
from typing import Any

_NUMBERS = [-1, 0, 1, 2, 5, 101, 1024, 65_536, 2**31, 2**53 - 1, 2**53, 2**64]
_MARKS = ["", ".", "..", "/", "\0", "\0ff", "\n", "\r", " ", "\x1b[0m", "::", "[", "]", "*", "@", "\\", "-", "_"]
# Python and JavaScript differ in how they sort, count, trim or change the case of these.
_LETTERS = ["é", "İ", "\u212a", "\u0663", "\x1c", "\x85", "\u2028", "\ufeff", "\uff5e", "\U0001f980"]
_NAMES = ["a/b", "tests", "calc.py", "0" * 40, "0" * 64, "__proto__", "constructor"]
_TEXTS = [*_MARKS, *_LETTERS, *_NAMES]
_WORDS = ["passed", "failed", "skipped", "xfailed", "unfinished", "timeout", "crash", "stopped", "buggy", "fixed"]
_VALUES: list[Any] = [None, True, False, [], {}, *_NUMBERS, *_TEXTS, *_WORDS]

_TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+|\S')
_PART_OF_TOKEN = re.compile(rb"\w+|\S")
_ODD_TOKENS = [b'""', b"[]", b"{}", b"[[1]]", b'["a"]', b"{a = 1}", b"{a: b}", b"1", b"1.5", b"true", b"9" * 20]

_Place = tuple[Any, Any]  # an object or an array, and one of its keys or indexes


def mutate_json(data: bytes, donor: bytes, rng: Random) -> bytes | None:
    """Replace, repeat, rename, drop or add one value, perhaps with a part of `donor`. None if either is not JSON."""
    try:
        document = json.loads(data)
        spare = _places_in_text(donor)
    except (ValueError, RecursionError):
        return None
    places = _places(document)
    if not places or not spare:
        return None
    holder, key = rng.choice(places)
    value = holder[key]
    action = rng.randrange(8)
    if action == 0:
        del holder[key]
    elif action == 1 and isinstance(holder, list):
        holder.append(value)
    elif action == 1:
        _add_member(holder, spare, rng)
    elif action in (2, 3):
        namesakes = [other[name] for other, name in spare if name == key]
        holder[key] = rng.choice(namesakes or _VALUES)
    elif action in (4, 5) and isinstance(value, str):
        holder[key] = _with_insertion(value, rng)
    elif action == 5 and isinstance(holder, dict):
        holder[_with_insertion(key, rng)] = holder.pop(key)
    else:
        alike = [other for other in _VALUES if type(other) is type(value)]
        holder[key] = rng.choice(alike if action == 6 and alike else _VALUES)
    return json.dumps(document, separators=(",", ":")).encode()


def mutate_text(data: bytes, donor: bytes, rng: Random) -> bytes | None:
    """Drop or add one line, or replace or extend one token, perhaps with a part of `donor`. None for blank text."""
    pattern = rng.choice((_TOKEN, _PART_OF_TOKEN))
    lines = data.split(b"\n")
    number = rng.randrange(len(lines))
    line = lines[number]
    tokens = list(pattern.finditer(line))
    donor_line = rng.choice(donor.split(b"\n"))
    if not tokens:
        return None
    start, end = rng.choice(tokens).span()
    action = rng.randrange(6)
    if action == 0:
        del lines[number]
    elif action == 1:
        lines.insert(number, donor_line)
    elif action == 2:
        lines[number] = line[:start] + rng.choice(_ODD_TOKENS) + line[end:]
    elif action == 3:
        lines[number] = line[:start] + rng.choice([b"", *pattern.findall(donor_line)]) + line[end:]
    else:
        cut = rng.randint(start, end)
        lines[number] = line[:cut] + rng.choice(_TEXTS).encode() + line[cut:]
    return b"\n".join(lines)


def mutate_byte(data: bytes, donor: bytes, rng: Random) -> bytes | None:
    """Change one byte, which leaves every stated length right. None for no bytes."""
    if not data:
        return None
    changed = bytearray(data)
    offset = rng.randrange(len(data))
    with_flipped_bit = data[offset] ^ (1 << rng.randrange(8))
    changed[offset] = rng.choice((with_flipped_bit, rng.choice(donor), rng.randrange(256)))
    return bytes(changed)


def _add_member(holder: dict[str, Any], spare: list[_Place], rng: Random) -> None:
    """Give an object a member from the donor, if possible from an object of the same shape."""
    first_name = next(iter(holder))
    fitting = []
    for other, name in spare:
        if isinstance(other, dict) and first_name in other and name not in holder:
            fitting.append((other, name))
    other, name = rng.choice(fitting or spare)
    holder[str(name)] = other[name]


def _with_insertion(text: str, rng: Random) -> str:
    cut = rng.choice((0, len(text), rng.randint(0, len(text))))
    return text[:cut] + rng.choice(_TEXTS) + text[cut:]


@lru_cache(maxsize=2048)  # a donor is one of the seeds
def _places_in_text(text: bytes) -> list[_Place]:
    return _places(json.loads(text))


def _places(document: Any) -> list[_Place]:
    """Return the place of every value within a document."""
    places: list[_Place] = []
    nodes = [document]
    for node in nodes:
        if type(node) is dict:
            places += [(node, key) for key in node]
            nodes += node.values()
        elif type(node) is list:
            places += [(node, index) for index in range(len(node))]
            nodes += node
    return places
