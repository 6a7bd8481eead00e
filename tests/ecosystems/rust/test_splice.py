"""The splice never gives one state's product code to another. The conformance vectors have the single cases."""

import random

import pytest

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.rules.rust import module_files
from exhibit_format.rules.rust.runs import cargo_test_files
from exhibit_format.rules.rust.splice import splice
from exhibit_format.rules.sides import derive_sides
from tests.helpers.crates import tree_of
from verifier.ecosystems.rust.second_parser import check_splices, parsers_disagree

AWKWARD = ['"}"', 'r#"}"{"#', "'}'", "/* /* } */ } */ 1", "// }\n 1", "'a: loop {}", '"#[cfg(test)] mod tests {"']


def random_scope(chance, state, depth=0):
    """Return items whose names say which state they are from, and whether they are product or test code."""
    items = []
    for _ in range(chance.randrange(5)):
        body = chance.choice(AWKWARD)
        choices = [
            f"fn product_{state}() {{ {body} }}",
            f"const PRODUCT_{state}: X = X {{ a: {body} }};",
            "fn shared() {}",
            f"#[cfg(test)]\nmod test_{state} {{ fn f() {{ {body} }} }}",
            f"/// Checks.\n#[test] fn test_{state}() {{ {body} }}",
        ]
        if depth < 2:
            choices.append(f"pub mod m{chance.randrange(2)} {{ {random_scope(chance, state, depth + 1)} }}")
        items.append(chance.choice(choices))
    return chance.choice(["\n", "\r\n", " "]).join(items)


def test_only_tests_move_and_both_parsers_agree():
    chance = random.Random(1)
    for _ in range(300):
        own, given = (random_scope(chance, state).encode() for state in ("own", "given"))
        result = splice(own, given)
        assert result.lower().count(b"product_own") == own.lower().count(b"product_own")
        assert b"product_given" not in result.lower()
        assert b"test_own" not in result
        assert splice(result, b"") == splice(own, b"")
        assert splice(splice(given, b""), given) == given
        assert not parsers_disagree(own)
        assert not parsers_disagree(result)


def sides_of(source):
    tree = tree_of({"src/lib.rs": source, "other.rs": "fn f() {}"})
    buggy = type(tree)(tree.objects, {"src/lib.rs": tree.files["other.rs"]})
    return derive_sides({"buggy": buggy, "fixed": tree}, "fixed", [], None, rule=cargo_test_files())


def test_a_file_on_which_the_parsers_disagree_is_refused():
    with pytest.raises(CannotRun) as caught:
        check_splices(sides_of("#[cfg(test)] fn f() -> returned!{} { 1 }"))
    assert caught.value.reason == "unclear-source"


def test_too_much_source_is_refused(monkeypatch):
    monkeypatch.setattr(module_files, "MAX_TOTAL_SOURCE_BYTES", 3 * len("fn f() {}"))
    sides_of("fn g() {}")
    with pytest.raises(Rejected) as caught:
        sides_of("fn gg() {}")
    assert caught.value.reason == "limit-exceeded"
