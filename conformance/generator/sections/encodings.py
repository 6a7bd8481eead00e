"""§2.1: JSON that every parser reads the same way, in the envelope and in the statement."""

import json
from collections.abc import Iterator

from conformance.generator.cases import Case, case
from conformance.generator.edits import ABSENT, Edit, swap, with_member
from conformance.generator.tables import LIMIT

LEVEL = 1

_DEPTH, _INTEGER = LIMIT["MAX_JSON_DEPTH"], LIMIT["MAX_JSON_INTEGER"]


def _nested(depth: int) -> Edit:
    return with_member(b'"x":' + b"[" * (depth - 1) + b"]" * (depth - 1))


def _reordered(text: bytes) -> bytes:
    value = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    return b" \r\n" + json.dumps(value, indent="\t").encode() + b"\r\n"


# One fault for each rule, which is tried on each kind of text.
FAULTS: dict[str, tuple[str, Edit]] = {
    "byte-order-mark": ("J1", lambda text: b"\xef\xbb\xbf" + text),
    "duplicate-key": ("J2", with_member(b'"x":1,"x":1')),
    "fraction": ("J3", with_member(b'"x":1.0')),
    "lone-surrogate": ("J4", with_member(rb'"x":"\ud800"')),
    "too-deep": ("J5 MAX_JSON_DEPTH", _nested(_DEPTH + 1)),
}
_FURTHER_FAULTS: dict[str, tuple[str, Edit]] = {
    "empty": ("J1", lambda text: b""),
    "second-value": ("J1", lambda text: text + b"{}"),
    "form-feed": ("J1", lambda text: text + b"\f"),
    "utf-16": ("J1", lambda text: text.decode().encode("utf-16-le")),
    "invalid-utf-8": ("J1", with_member(b'"x":"\xe9"')),
    "surrogate-in-utf-8": ("J1 J4", with_member(b'"x":"\xed\xa0\x80"')),
    "raw-newline": ("J1", with_member(b'"x":"\n"')),
    "trailing-comma": ("J1", with_member(b'"x":[1,]')),
    "leading-zero": ("J1", with_member(b'"x":01')),
    "nan": ("J1 J3", with_member(b'"x":NaN')),
    "duplicate-key-escaped": ("J2", with_member(rb'"x":1,"\u0078":1')),
    "duplicate-verdict": ("J2", swap(b'"verdict":', b'"verdict":"UNCERTAIN","verdict":')),
    "duplicate-proto": ("J2", with_member(b'"__proto__":1,"__proto__":1')),
    "exponent": ("J3", with_member(b'"x":1e2')),
    "minus-zero": ("J3", with_member(b'"x":-0')),
    "integer-too-large": ("J3 MAX_JSON_INTEGER", with_member(b'"x":%d' % (_INTEGER + 1))),
    "integer-too-small": ("J3 MAX_JSON_INTEGER", with_member(b'"x":-%d' % (_INTEGER + 1))),
    "lone-surrogate-in-key": ("J4", with_member(rb'"\udc00":1')),
    "far-too-deep": ("J5", _nested(100_000)),
}
_ODDITIES: dict[str, tuple[str, Edit]] = {
    "deepest": ("J5 MAX_JSON_DEPTH", _nested(_DEPTH)),
    "largest-integers": ("J3 MAX_JSON_INTEGER", with_member(b'"x":[%d,-%d]' % (_INTEGER, _INTEGER))),
    "surrogate-pair": ("J4", with_member(rb'"x":"\ud83d\ude00\u0000\\ud800"')),
    "keys-equal-when-normalised": ("J2", with_member('"\u00e9":1,"e\u0301":1,"X":1,"x":1'.encode())),
    "keys-of-object-prototype": ("J7", with_member(b'"__proto__":{"subject":1},"constructor":1,"toString":1')),
    "escaped-key": ("J7", swap(b'"verdict"', rb'"\u0076erdict"')),
    "reordered-and-indented": ("J7", _reordered),
}


def cases() -> Iterator[Case]:
    for name, (rules, edit) in FAULTS.items():
        yield case(f"envelope-{name}", f"{rules} E2", "bad-envelope", envelope_text=edit)
    for name, (rules, edit) in (FAULTS | _FURTHER_FAULTS).items():
        yield case(f"statement-{name}", f"{rules} S1", "bad-statement", payload=edit)
    for name, (rules, edit) in _ODDITIES.items():
        yield case(f"statement-{name}", rules, "ok", payload=edit)
    yield case("envelope-reordered-and-indented", "J7", "ok", envelope_text=_reordered)
    for name, value in {"string": "1", "boolean": True, "null": None, "absent": ABSENT}.items():
        yield case(f"integer-is-{name}", "J6 S14", "bad-statement", claim={"reruns": value})
    yield case("null-for-a-default", "J6 S14", "bad-statement", predicate={"run.args": None})
    places = ("", "source.", "source.states.buggy.", "claim.", "run.", "environment.", "host.", "blobs.0.")
    yield case(
        "unknown-fields",
        "J7",
        "ok",
        envelope={"later": 1, "signatures.0.later": 1},
        statement={"later": 1, "subject.0.later": 1},
        predicate={f"{place}later": {"a": [None]} for place in places},
    )
