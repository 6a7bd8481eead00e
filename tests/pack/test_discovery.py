"""Which modules pack would try, read from the trees alone."""

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.cli import BUGGY, FIXED, TEST
from verifier.ecosystems.python.plan.django_settings import settings_module
from verifier.pack.proof import read_request
from verifier.pack.proposal import propose
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context

FIX = {"shop.py": FIXED["shop.py"]}


@pytest.fixture
def proposed(repo_of, cache):
    def make(before, after, **fields):
        request = PackRequest(repo=str(repo_of(BUGGY | before, FIX | after)), **fields)
        return propose(request, read_request(request, Context(cache=cache)))

    return make


@pytest.mark.parametrize(
    "config",
    [
        {"pytest.ini": "[pytest]\npython_files = check_*.py\n"},
        {"setup.cfg": "[tool:pytest]\npython_files =\n  other_*.py\n  check_*.py\n"},
        {"tox.ini": "[pytest]\npython_files = tests/check*.py\n", "pyproject.toml": "[tool.other]\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\npython_files = ["check_*.py"]\n'},
        {"pyproject.toml": '[tool.pytest]\npython_files = ["check_*.py"]\n'},
    ],
)
def test_python_files_says_what_a_test_module_is(proposed, config):
    proposal = proposed(config, {"tests/check_shop.py": TEST, "tests/test_helpers.py": TEST})
    assert proposal.claim.tests == ("tests/check_shop.py",)
    assert proposal.run.config == next(iter(config))


def test_only_the_modules_that_the_fix_added_or_changed_are_tried(proposed):
    before = dict.fromkeys(("tests/test_same.py", "tests/test_changed.py", "tests/test_deleted.py"), TEST)
    after = {"tests/test_changed.py": TEST + "\n", "tests/test_deleted.py": None, "tests/new_test.py": TEST}
    assert proposed(before, after | {"tests/conftest.py": TEST}).claim.tests == (
        "tests/new_test.py",
        "tests/test_changed.py",
    )


@pytest.mark.parametrize(
    ("importer", "source", "is_test"),
    [
        ("defaults.py", "from .tests import TESTS", False),
        ("defaults.py", "from . import tests", False),
        ("defaults.py", "import forms.tests", False),
        ("defaults.py", "from jinja2 import tests", True),
        ("defaults.py", "from .other.tests import TESTS", True),
        ("checks.py", "from .tests import TESTS\ndef test_all(): ...", True),
        ("__init__.py", "from .tests import TESTS", True),
        ("runtests.py", "from .tests import TESTS", True),
    ],
)
def test_a_module_that_its_package_imports_is_product_code(proposed, importer, source, is_test):
    before = {"src/forms/__init__.py": "", f"src/forms/{importer}": source}
    after = {"src/forms/tests.py": "def test_odd(value):\n    return value % 2\n", "tests/test_shop.py": TEST}
    assert ("src/forms/tests.py" in proposed(before, after).claim.tests) == is_test


def test_product_code_that_is_named_like_a_test_is_not_one(proposed):
    proposal = proposed({}, {"bench/test_runner.py": "def run(): ...\n", "test_shop.py": TEST})
    assert proposal.claim.tests == ("test_shop.py",)


def test_a_fix_with_no_new_test_is_tried_against_the_module_named_for_it(proposed):
    assert proposed({"tests/test_shop.py": TEST, "tests/test_other.py": TEST}, {}).claim.tests == (
        "tests/test_shop.py",
    )


def test_a_test_is_named_from_the_current_folder_or_by_its_folder(repo_of, cache, monkeypatch):
    tests = {"tests/unit/test_a.py": TEST, "tests/unit/helpers.py": "", "tests/test_b.py": TEST}
    monkeypatch.chdir(repo_of(BUGGY, FIX | tests) / "tests")
    request = PackRequest(tests=("unit", "test_b.py::test_it"))
    proposal = propose(request, read_request(request, Context(cache=cache)))
    assert proposal.claim.tests == ("tests/unit/test_a.py", "tests/test_b.py::test_it")


def test_the_command_line_wins_over_the_projects_settings(proposed):
    settings = '[tool.exf]\nreruns = 3\ntimeout = 9\npytest-arg = ["-v"]\nenv = {A = "1", B = "2"}\n'
    proposal = proposed({"pyproject.toml": settings}, FIXED, reruns=7, env={"B": "3"}, pytest_args=("-s",))
    assert (proposal.claim.reruns, proposal.run.timeout_seconds) == (7, 9)
    assert (proposal.run.env, proposal.run.args) == ({"A": "1", "B": "3"}, ("-v", "-s"))


@pytest.mark.parametrize("fields", [{"test_files": (".",)}, {"expect": "Key Error"}, {"claim": "a\0b"}])
def test_senseless_options_are_refused_before_any_run(proposed, fields):
    with pytest.raises(UsageError) as refusal:
        proposed({}, FIXED, **fields)
    assert refusal.value.reason == "bad-option"


def test_a_name_in_unittests_spelling_is_answered_with_its_node_id(proposed):
    with pytest.raises(UsageError) as refusal:
        proposed({}, {"tests/test_shop.py": TEST}, tests=("tests.test_shop.Stock.test_it",))
    assert refusal.value.hint == "did you mean tests/test_shop.py::Stock::test_it?"


@pytest.mark.parametrize(
    ("runners", "module"),
    [
        (
            {"web/manage.py": 'setdefault(\n"DJANGO_SETTINGS_MODULE", "a.b")', "tox.ini": "DJANGO_SETTINGS_MODULE=c"},
            "a.b",
        ),
        ({"tox.ini": "# DJANGO_SETTINGS_MODULE=old\n  DJANGO_SETTINGS_MODULE = c"}, "c"),
        ({"manage.py": 'os.environ["DJANGO_SETTINGS_MODULE"] = chosen'}, None),
    ],
)
def test_djangos_settings_are_those_of_the_nearest_runner(proposed, runners, module):
    proposal = proposed(runners, {"web/app/tests.py": TEST})
    assert settings_module(proposal.states["fixed"], proposal.claim.tests[0]) == module


EXAMPLE = '"""\n>>> 1\n1\n"""\n'


@pytest.mark.parametrize(
    ("before", "after", "tests"),
    [
        ({}, {"shop.py": EXAMPLE + FIXED["shop.py"]}, ("shop.py",)),
        ({"calc.py": EXAMPLE}, {"calc.py": EXAMPLE.replace("\n1", "\n2")}, ("calc.py",)),
        ({"calc.py": EXAMPLE}, {"calc.py": EXAMPLE.replace("\n", "\r\n") + "x = 1\n"}, ()),
        ({}, {"README.rst": ">>> 1\n1\n", "NEWS.txt": "Fixed.\n"}, ("README.rst",)),
        ({}, {"README.rst": ">>> 1\n1\n", "tests/test_shop.py": TEST}, ("tests/test_shop.py",)),
    ],
)
def test_new_doctests_are_tried_when_no_test_module_changed(proposed, before, after, tests):
    assert proposed(before, after).claim.tests == tests


def test_the_first_rules_take_no_doctests_and_keep_pytest_against_the_settings(proposed):
    before = {"pyproject.toml": '[tool.exf]\nrunner = "unittest"\n'}
    after = {"shop.py": EXAMPLE + FIXED["shop.py"]}
    assert proposed(before, after).runner.title == "unittest"
    proposal = proposed(before, after, rules="flip/1")
    assert (proposal.claim.tests, proposal.runner.title) == ((), "pytest")


def test_a_module_with_unittests_own_kind_of_name_is_a_test_module(proposed):
    case = "import unittest\n\nclass Shop(unittest.TestCase):\n    def test_it(self): ...\n"
    assert proposed({}, {"tests/testshop.py": case, "tests/testdata.py": "X = 1\n"}).claim.tests == (
        "tests/testshop.py",
    )
