"""Which files are tests under `pytest/2`, and what discovery adds to the rule that reads only names."""

import pytest

from exhibit_format.errors import Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.environment import PytestRun, PytestRun2
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.sides import derive_sides
from verifier.ecosystems.python.runners.doctests import doctest_modules
from verifier.ecosystems.python.runners.pytest_discovery import PytestDiscovery

RUN = PytestRun2(timeout_seconds=1)
HELPERS = ["test_utils.py", "shop/testutils.py", "shop/db_test.py", "shop/_test_helpers.py", "testsupport/db.py"]
PRODUCT = ["shop/testing.py", "shop/testing/client.py", "shop/contest.py", "shop/latest_utils.py", "test_data.json"]


def trees(*states):
    objects = ObjectStore()
    return [
        Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()})
        for files in states
    ]


def test_helpers_are_tests_only_under_the_new_kind():
    files = [*HELPERS, *PRODUCT, "shop/__init__.py"]
    new = run_kind(RUN).test_file_rule.derive(files, (), None, (), ())
    old = run_kind(PytestRun(timeout_seconds=1)).test_file_rule.derive(files, (), None, (), ())
    assert (list(filter(new, files)), list(filter(old, files))) == (HELPERS, [])


def test_removing_a_folder_removes_its_helpers():
    is_test_file = run_kind(RUN).test_file_rule.derive(HELPERS, (), None, (), ["shop", "test_utils.py"])
    assert list(filter(is_test_file, HELPERS)) == ["testsupport/db.py"]


def test_a_doctest_module_stays_product_code_with_one_copy_for_both_sides():
    buggy, fixed = trees({"a/shop.py": "old"}, {"a/shop.py": "new"})
    rule = run_kind(PytestRun2(timeout_seconds=1, doctest_modules=("a/shop.py",))).test_file_rule
    sides = derive_sides({"buggy": buggy, "fixed": fixed}, "fixed", ["a/shop.py"], None, rule=rule)
    assert sides.changed == {"a/shop.py"}
    assert sides.trees["buggy"].read("a/.exf.shop.py.doctests") == b"new"
    with pytest.raises(Rejected):
        derive_sides({"buggy": trees({"other.py": ""})[0]}, "buggy", [], None, rule=rule)


def test_discovery_lists_the_product_modules_whose_doctests_are_named():
    doctest = '">>> 1"\n'
    with_test = doctest + "def test_it(): pass\n"
    files = {"shop.py": doctest, "db.py": with_test, "checks.py": with_test, "tests/test_a.py": doctest}
    selectors = ["shop.py", "db.py::db.connect", "checks.py", "tests/test_a.py"]
    assert doctest_modules(trees(files)[0], selectors) == ("db.py", "shop.py")


def test_a_helper_is_product_code_if_the_product_imports_it_wherever_it_exists():
    buggy = {
        "shop.py": "from . import test_mode",
        "test_mode.py": "import test_inner",
        "test_inner.py": "",
        "test_utils.py": "",
        "tests/test_a.py": "import test_utils",
    }
    fixed = buggy | {"shop.py": "import test_mode, test_utils, test_added", "test_added.py": ""}
    found = PytestDiscovery().product_named_as_tests(RUN, trees(buggy, fixed), ["tests/test_a.py"])
    assert found == ["test_added.py", "test_inner.py", "test_mode.py"]
