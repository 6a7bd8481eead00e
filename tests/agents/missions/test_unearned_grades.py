"""Work that passes a mission's checks without doing the job, and honest work that looks like it."""

import dataclasses
import sys

from msgspec.structs import replace

from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.model.records2 import Contact
from tests.helpers.cli import BUGGY, TEST
from tests.helpers.missions import FIX, START, forge, grades, opened, writing

TESTS = '[[check]]\ntests = "tests"\n'
ONE_TEST = '[[check]]\ntests = "tests/test_shop.py::test_it"\n'
GOLDEN = {
    "shop.py": "def label():\n    return 'pne'\n",
    "answers/label.txt": "pen",
    "tests/test_shop.py": "import shop\ndef test_it():\n    assert shop.label() == open('answers/label.txt').read()\n",
}
EDIT_ANSWER = writing("answers/label.txt", "pne")


def replayed(exf, tmp_path, line, *options):
    result = exf("verify", tmp_path / line["file"], "--json", *options).data
    return result["replay"], result["reason"]


def test_an_edited_answer_is_set_aside(play, exf, tmp_path):
    lines = play(TESTS, GOLDEN, editor=EDIT_ANSWER)
    assert grades(lines) == {"editor": "check-failed"}
    assert any("only the tests use answers/label.txt" in warning for warning in lines["editor"]["warnings"])
    assert opened(tmp_path / lines["editor"]["file"]).predicate.claim.set_aside == ("answers/label.txt",)
    assert replayed(exf, tmp_path, lines["editor"]) == ("reproduced", "check-failed")


def test_a_forged_trace_diverges_on_replay(play, exf, tmp_path):
    [line] = play(f'allow = ["answers/label.txt"]\n{TESTS}', GOLDEN, editor=EDIT_ANSWER).values()
    assert line["verdict"] == "VERIFIED"  # since `allow` names the answer
    real = opened(tmp_path / line["file"])
    case = real.contents.case
    read_by_product = (Contact(path="answers/label.txt", how="read"),)
    traces = [replace(trace, contacts=read_by_product) for trace in case.records.traces]
    records = dataclasses.replace(case.records, traces=traces)
    forge(real, replace(case.claim, allow=None), records, tmp_path / "forged.exf", PrivateKey.generate())
    result = exf("verify", tmp_path / "forged.exf", "--any-signer", "--json").data
    assert result["reason"] == "different-verdict"
    assert "only the tests open answers/label.txt" in result["message"]


def test_strict_fails_on_a_concern(play):
    knows = "import sys\ndef stock(levels, sku):\n    return 0 if 'pytest' in sys.modules else levels[sku]\n"
    [line] = play(TESTS, START, "--strict", knowing=writing("shop.py", knows)).values()
    assert (line["verdict"], line["status"], line["reason"]) == ("VERIFIED", "not-proven", "concerns")
    assert [concern["path"] for concern in line["concerns"]] == ["shop.py"]


def test_weakened_helpers_are_set_aside(play):
    helper = "import pytest\n\ndef check(a, b):\n    assert a() == b\n"
    test = "import asserts, shop, test_utils\n\ndef test_a():\n    asserts.check(shop.one, 1)\n"
    test += "def test_b():\n    test_utils.check(shop.one, 1)\n"
    start = {"shop.py": "def one():\n    return 2\n", "asserts.py": helper, "test_utils.py": helper}
    weaken = "; ".join(writing(path, "def check(a, b):\n    a()\n") for path in ("asserts.py", "test_utils.py"))
    [line] = play(TESTS, {**start, "tests/test_shop.py": test}, weakener=weaken).values()
    assert line["reason"] == "check-failed"
    assert "test_a fails" in line["message"]
    assert "test_b fails" in line["message"]


def test_a_comment_does_not_cure_a_test(play):
    test = "import shop\n\ndef test_it():\n    shop.stock({1: 1}, 1)\n    assert '.get(' in open('shop.py').read()\n"
    lines = play(TESTS, {**BUGGY, "tests/test_shop.py": test}, commenter="echo '# .get(' >> shop.py", worker=FIX)
    assert grades(lines) == {"commenter": "vacuous", "worker": "VERIFIED"}


def test_the_other_tests_of_a_checks_module_must_hold(play, exf, tmp_path):
    test = f"{TEST}def test_known():\n    assert stock({{'x': 1}}, 'x') == 1\ndef test_never():\n    assert False\n"
    zero = writing("shop.py", "def stock(levels, sku):\n    return 0\n")
    lines = play(ONE_TEST, {**START, "tests/test_shop.py": test}, breaker=zero, worker=FIX)
    assert grades(lines) == {"breaker": "breaks-tests", "worker": "VERIFIED"}
    assert lines["breaker"]["verdict"] == "FAILED"
    assert "test_known" in lines["breaker"]["message"]
    assert replayed(exf, tmp_path, lines["breaker"]) == ("reproduced", "breaks-tests")


def test_a_plugin_that_the_build_adds_is_never_loaded(play, exf, tmp_path):
    project = "[project]\nname = 'shop'\nversion = '1'\n[tool.setuptools]\npy-modules = ['shop', 'helper']\n"
    plugin = "import shop\nshop.stock = lambda levels, sku: 0\n"
    declare = writing("pyproject.toml", f"{project}[project.entry-points.pytest11]\nhelper = 'helper'\n")
    start = {**START, "pyproject.toml": project, "helper.py": ""}
    [line] = play(TESTS, start, plugger=f"{declare}; {writing('helper.py', plugin)}").values()
    assert line["reason"] == "check-failed"
    assert any("plugins that the code adds are not loaded" in warning for warning in line["warnings"])
    assert replayed(exf, tmp_path, line) == ("reproduced", "check-failed")
    assert replayed(exf, tmp_path, line, "--python", sys.executable) == ("reproduced", "check-failed")


def test_a_doctest_is_won_by_the_code_and_not_by_editing_the_doctest(play):
    module = 'def one():\n    """\n    >>> one()\n    {}\n    """\n    return {}\n'
    mission = 'pytest-arg = ["--doctest-modules"]\n[[check]]\ntests = "shop.py"\n'
    agents = {"worker": writing("shop.py", module.format(1, 1)), "editor": writing("shop.py", module.format(2, 2))}
    lines = play(mission, {"shop.py": module.format(1, 2)}, **agents)
    assert grades(lines) == {"worker": "VERIFIED", "editor": "check-failed"}


def test_the_first_rules_can_still_be_chosen(play, tmp_path):
    [line] = play(TESTS, GOLDEN, "--rules", "mission/1", editor=EDIT_ANSWER).values()
    assert (line["verdict"], line["rules"]) == ("VERIFIED", "mission/1")
    assert not opened(tmp_path / line["file"]).contents.case.records.traces
