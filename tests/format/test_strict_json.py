"""Repeated keys and deep nesting are found from the punctuation, whatever the strings hold."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.errors import Rejected

TEXTS = st.text('\\"[]{}:a', max_size=4)
VALUES = st.recursive(TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3))


def parse(text):
    return strict_json.parse(text.encode(), "bad-record", "it")


@settings(max_examples=60, deadline=None)
@given(TEXTS, VALUES, VALUES)
def test_a_repeated_key_is_refused_and_a_new_one_is_not(key, first, second):
    def text(other_key):
        return f"[{{{json.dumps(key)}: {json.dumps(first)}, {json.dumps(other_key)}: {json.dumps(second)}}}]"

    assert parse(text(key + "b")) == [{key: first, key + "b": second}]
    with pytest.raises(Rejected, match="the same key twice"):
        parse(text(key))


def test_two_spellings_of_a_key_are_the_same_key():
    with pytest.raises(Rejected, match="the same key twice"):
        parse(r'{"a":"\u003a","\u0061":"\u003a"}')


@pytest.mark.parametrize("innermost", ["1", '"[[{"', r'"\\"', r'"\"[["'])
def test_the_depth_limit_is_exact(innermost):
    pairs = limits.MAX_JSON_DEPTH // 2
    deepest = '[{"]}":' * pairs + innermost + "}]" * pairs
    assert parse(deepest) == json.loads(deepest)
    with pytest.raises(Rejected, match="nested too deeply"):
        parse(f"[[],{deepest}]")
