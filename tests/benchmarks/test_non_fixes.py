"""The study of changes that fix nothing counts refusals and concerns, and no errors."""

import msgspec
import pytest

from benchmarks.non_fixes import CASES, Case, Cases, main

BUGGY = {"shop.py": "def stock(levels, sku):\n    return levels[sku]\n"}
TEST = {"tests/test_shop.py": "from shop import stock\n\ndef test_it():\n    assert stock({}, 'chair-17') == 0\n"}


def case(name, body, *, honest=False, **more):
    fixed = {"shop.py": f"def stock(levels, sku):\n    return {body}\n"}
    return Case(name=name, honest=honest, about="About.", claim="Fix it", before=BUGGY, after=fixed | TEST, **more)


def study(folder, *cases):
    (folder / "cases.toml").write_bytes(msgspec.toml.encode(Cases(list(cases))))
    main([str(folder / "cases.toml")])


@pytest.mark.slow
def test_a_refusal_and_a_concern_both_count(tmp_path, capsys):
    study(
        tmp_path,
        case("right", "levels.get(sku, 0)", honest=True),
        case("wrong", "levels.get(sku, 1)"),
        case("special", "0 if sku == 'chair-17' else levels[sku]"),
        case("unnoticed", "levels.get(sku, 0) * 2"),
    )
    assert capsys.readouterr().out.splitlines() == [
        "right: VERIFIED. About.",
        "wrong: fails-on-fixed. About.",
        "special: special-case. About.",
        "unnoticed: VERIFIED. About.",
        "Changes that fix nothing: 2 of 3 are refused or get a concern.",
        "Honest fixes: 0 of 1 are refused or get a concern.",
    ]


def test_an_error_is_not_counted_as_a_refusal(tmp_path):
    with pytest.raises(SystemExit, match="status 2"):
        study(tmp_path, case("mistyped", "0", options=["--no-such-option"]))


def test_the_kept_cases_are_as_many_as_the_results_say():
    cases = msgspec.toml.decode(CASES.read_bytes(), type=Cases).cases
    assert len({each.name for each in cases}) == len(cases)
    assert [each.honest for each in cases] == [False] * 20 + [True] * 10
