"""The order in which pack tries tests, and how it finds them when the fix changes only their data."""

from tests.helpers.cli import BUGGY, FIXED, TEST

FIX = {"shop.py": FIXED["shop.py"]}
PASSING = "\n\ndef test_passing():\n    assert stock({'x': 1}, 'x') == 1\n"

CASES = """
import pathlib, pytest
from shop import stock

@pytest.mark.parametrize("path", sorted(pathlib.Path(__file__).parent.glob("*/*.txt")), ids=lambda path: path.stem)
def test_case(path):
    assert stock({"known": 0}, path.read_text()) == 0
"""
LOOP = """
import pathlib
from shop import stock

def test_all():
    for path in pathlib.Path(__file__).parent.glob("*/*.txt"):
        assert stock({"known": 0}, path.read_text()) == 0
"""
DATA = {"tests/orders/one.txt": "known", "tests/orders/two.txt": "known"}
DECOY = {"tests/test_a.py": "def test_two_orders():\n    pass\n"}


def test_new_tests_get_their_packages_and_older_ones_only_small_ones(exf, repo_of):
    old = "def test_old():\n    import six\n\n\ndef test_skipped():\n    import pytest\n    pytest.skip()\n\n\n"
    old += "def test_large():\n    import numpy\n\n\n"
    before = {"pyproject.toml": '[dependency-groups]\ndev = ["six", "idna", "numpy"]\n', "tests/test_shop.py": old}
    new = TEST + "\n\ndef test_hidden_import():\n    __import__('idna')\n    test_it()\n"
    done = exf.pack(repo_of(BUGGY | before, FIX | {"tests/test_shop.py": old + new}))
    assert done.data["tests"] == ["tests/test_shop.py::test_it", "tests/test_shop.py::test_hidden_import"]
    assert done.data["dropped"] == {}
    assert "the tests lack idna; trying again with idna" in done.stderr
    assert [done.data["neighbours"][count] for count in ("held", "failing", "unchecked")] == [1, 0, 2]
    assert any("neighbouring tests that need numpy" in warning for warning in done.data["warnings"])
    assert "Trying 2 tests of tests/test_shop.py on both sides" in done.stderr


def test_older_tests_are_tried_if_no_new_one_flips(exf, repo_of):
    old = TEST + "\n\ndef test_old(): ...\n"
    done = exf.pack(repo_of(BUGGY | {"tests/test_shop.py": old}, FIX | {"tests/test_shop.py": old + PASSING}))
    assert done.data["tests"] == ["tests/test_shop.py::test_it"]
    assert done.data["dropped"] == {"tests/test_shop.py::test_passing": "passed on both sides"}


def test_an_edited_data_file_leads_to_the_case_that_is_made_from_it(exf, repo_of):
    before = BUGGY | DATA | DECOY | {"tests/test_b.py": CASES}
    done = exf.pack(repo_of(before, FIX | {"tests/orders/two.txt": "unknown"}))
    assert done.data["tests"] == ["tests/test_b.py::test_case[two]"]
    assert any("made from tests/orders/two.txt" in warning for warning in done.data["warnings"])
    assert "test_a.py on" not in done.stderr


def test_an_old_case_that_fails_is_a_concern_and_a_new_one_is_refused(exf, repo_of):
    cases = CASES.replace("== 0", "== 0 and path.read_text() != 'broken'")
    before = BUGGY | DATA | {"tests/test_b.py": cases, "tests/orders/old.txt": "broken"}
    repo = repo_of(before, FIX | {"tests/orders/two.txt": "unknown"}, {"tests/orders/new.txt": "broken"})
    done = exf.pack(repo, "--fixed", "HEAD~1")
    assert done.data["verdict"] == "VERIFIED"
    assert [concern["code"] for concern in done.data["concerns"]] == ["other-case-fails"]
    refused = exf.pack(repo, "--buggy", "HEAD~2", "--fixed", "HEAD")
    assert refused.data["reason"] == "fails-on-fixed"
    assert "test_case[new]" in refused.data["message"]


def test_data_that_a_test_reads_as_it_runs_leads_to_that_test(exf, repo_of):
    before = BUGGY | DATA | DECOY | {"tests/test_b.py": LOOP}
    done = exf.pack(repo_of(before, FIX | {"tests/orders/three.txt": "unknown"}))
    assert (done.data["verdict"], done.data["tests"]) == ("VERIFIED", ["tests/test_b.py::test_all"])


def test_a_guess_that_does_not_flip_is_called_a_guess(exf, repo_of):
    done = exf.pack(repo_of(BUGGY | {"tests/test_shop.py": "from shop import stock" + PASSING}, FIX))
    assert done.result == (1, "not-proven", "passes-on-buggy")
    assert any("guessed tests/test_shop.py" in warning for warning in done.data["warnings"])
    assert "--test" in done.data["hint"]
