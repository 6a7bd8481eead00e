"""From the names in a row's FAIL_TO_PASS and PASS_TO_PASS to tests."""

import pytest

from exhibit_format.errors import UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.test_ids import selects
from tests.helpers.declared import tree_of
from verifier.batch.row_tests import RowTests
from verifier.ecosystems.python.runners.pytest_discovery import PytestDiscovery

MODULES = {
    "tests/test_a.py": 'def test_bare():\n    pass\nclass A:\n    def test_one(self):\n        """Box.\nMore."""\n',
    "tests/test_b.py": 'class B:\n    def test_two(self):\n        """\n        Reads a::b in setup.py\n        """\n',
}


@pytest.fixture
def row():
    objects = ObjectStore()
    files = {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in MODULES.items()}
    return RowTests(PytestDiscovery(), Tree(objects, files), ["tests/test_a.py"])


def test_a_docstring_names_its_test(row):
    found = row.fail_to_pass(["Box.", "Reads a::b in setup.py", "test_bare"])
    assert found == ("tests/test_a.py::A::test_one", "tests/test_b.py::B::test_two", "tests/test_a.py::test_bare")


@pytest.mark.parametrize("name", ["More.", "test_absent", "test_one (tests.absent.A)"])
def test_one_name_without_a_test_refuses_the_row(row, name):
    with pytest.raises(UsageError, match="missing-test"):
        row.fail_to_pass(["test_bare", name])


def test_pass_to_pass_names_functions_and_tells_what_it_cannot_find(row):
    names = ["test_bare", "tests/test_b.py::B::test_two[a", "tests/test_b.py::B::test_two[b]", "[100%]", "gone.py::x"]
    selectors, unknown = row.pass_to_pass(names, {"tests/test_a.py"})
    assert (selectors, unknown) == (["tests/test_a.py", "tests/test_b.py::B::test_two"], ["[100%]", "gone.py::x"])


@pytest.mark.parametrize("shape", ["B::test_{}", "test_{}"])
def test_a_long_pass_to_pass_is_covered_by_few_selectors(row, shape):
    names = [f"tests/test_b.py::{shape.format(number)}" for number in range(3000)]
    selectors, _ = row.pass_to_pass(names, ())
    assert len(selectors) == 1
    assert all(selects(selectors[0], name) for name in names)


UNITTEST_MODULES = {
    "shop/orders/tests.py": "",
    "tests/orders/tests.py": """
class Formats:
    def test_read(self):
        "Reads what it wrote."
    def test_write(self):
        "Overridden."
class Plain(Formats, TestCase):
    def test_write(self): ...
""",
    "tests/orders/test_json.py": """
from .tests import Formats as Base
class Json(Base, TestCase):
    def test_old(self):
        "Shared line."
    def test_new(self):
        "Shared line."
""",
}


@pytest.mark.parametrize(
    ("name", "tests"),
    [
        ("test_read (orders.tests.Plain)", ["tests.py::Plain::test_read"]),
        ("test_read (orders.test_json.Json.test_read)", ["test_json.py::Json::test_read"]),
        ("Reads what it wrote.", ["tests.py::Plain::test_read", "test_json.py::Json::test_read"]),
        ("Overridden.", ["test_json.py::Json::test_write"]),
        ("Shared line.", ["test_json.py::Json::test_new"]),
    ],
)
def test_unittests_names_lead_to_the_classes_that_run_the_tests(name, tests):
    changed = ["tests/orders/tests.py", "tests/orders/test_json.py"]
    row = RowTests(PytestDiscovery(), tree_of(UNITTEST_MODULES), changed, lambda test: test.endswith("test_new"))
    assert row.fail_to_pass([name]) == tuple(f"tests/orders/{test}" for test in tests)


def test_an_inherited_docstring_means_the_class_whose_other_tests_fail():
    row = RowTests(PytestDiscovery(), tree_of(UNITTEST_MODULES), ["tests/orders/tests.py"])
    found = row.fail_to_pass(["Reads what it wrote.", "test_old (orders.test_json.Json)"])
    assert found == ("tests/orders/test_json.py::Json::test_read", "tests/orders/test_json.py::Json::test_old")


@pytest.mark.parametrize(("new", "expected"), [("b", ["b"]), ("none", ["a", "b"])])
def test_a_function_in_several_modules_stands_for_those_that_the_patch_changed(new, expected):
    modules = {f"test_{name}.py": "def test_it(): pass\n" for name in "ab"}
    row = RowTests(PytestDiscovery(), tree_of(modules), list(modules), lambda test: test.startswith(f"test_{new}."))
    assert list(row.fail_to_pass(["test_it"])) == [f"test_{name}.py::test_it" for name in expected]
