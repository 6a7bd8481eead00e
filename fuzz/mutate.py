"""Changes to a JSON document that leave it JSON, so that the checks behind the parser are reached."""

import copy
import json
import random
from collections.abc import Iterator
from typing import Any

_NUMBERS = [-1, 0, 1, 2, 5, 101, 2**31, 2**53 - 1, 2**53, 2**64]
_TEXTS = ["", ".", "..", "/", "a/b", "\0", "\0ff", "\n", "\x1b[0m", "é", "::", "tests", "calc.py", "0" * 40, "0" * 64]
_WORDS = ["passed", "failed", "skipped", "xfailed", "unfinished", "timeout", "crash", "stopped", "buggy", "fixed"]
_VALUES = [None, True, [], {}, *_NUMBERS, *_TEXTS, *_WORDS]


def mutate_json(data: bytes, donor: bytes, rng: random.Random) -> bytes | None:
    """Replace, repeat, drop or add one value, perhaps with a part of `donor`. None if either is not JSON."""
    try:
        document = json.loads(data)
        places, spare = list(_places(document)), list(_places(json.loads(donor)))
    except (ValueError, RecursionError):
        return None
    if not places or not spare:
        return None
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(spare)
    action = rng.randrange(6)
    if action == 0:
        del holder[key]
    elif action == 1 and isinstance(holder, list):
        holder.append(holder[key])
    elif action == 1:
        holder[str(other_key)] = other[other_key]
    elif action == 2:
        holder[key] = rng.choice([each[name] for each, name in spare if name == key] or _VALUES)
    elif action == 3 and isinstance(holder[key], str):
        cut = rng.randint(0, len(holder[key]))
        holder[key] = holder[key][:cut] + rng.choice(_TEXTS) + holder[key][cut:]
    else:
        alike = [value for value in _VALUES if type(value) is type(holder[key])]
        holder[key] = copy.copy(rng.choice(alike if action == 4 and alike else _VALUES))
    return json.dumps(document, separators=(",", ":")).encode()


def _places(node: Any) -> Iterator[tuple[Any, Any]]:
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])
