"""Which tests of a module count as changed."""

import pytest

from verifier.ecosystems.python.runners.module_code import changed_tests

MODULE = """
import pytest
from shop import stock

CASES = [1]

def helper(): return 1

@pytest.fixture
def shelf(): return helper()

@pytest.mark.parametrize("case", CASES)
def test_cases(case): stock(case)

def test_shelf(shelf): pass

class Mixin:
    def test_shared(self): self.check()

class TestShop(Mixin):
    def setUp(self): self.level = 1
    def check(self): assert True
    def test_own(self): pass
"""


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ("import pytest\n", "import pytest  # a comment\n\n\n", []),
        ("import stock", "import restock, stock", []),
        ("class Mixin:", "def test_new(): pass\nclass Mixin:", ["test_new"]),
        ("[1]", "[1, 2]", ["test_cases"]),
        ("[1]", "[1]\nCASES.append(2)", ["test_cases"]),
        ("return 1", "return 2", ["test_shelf"]),
        ("assert True", "assert 1", ["TestShop::test_shared"]),
        ("self.check()", "self.check(); pass", ["Mixin::test_shared", "TestShop::test_shared"]),
        ("level = 1", "level = 2", ["TestShop::test_shared", "TestShop::test_own"]),
        ("    def test_own(self): pass\n", "", []),
    ],
)
def test_a_test_has_changed_if_code_that_it_uses_has(old, new, names):
    changed = changed_tests("m.py", MODULE.encode(), MODULE.replace(old, new).encode())
    assert changed == [f"m.py::{name}" for name in names]


def test_a_change_to_what_every_test_uses_selects_the_module():
    after = MODULE + "\n@pytest.fixture(autouse=True)\ndef clean(): pass\n"
    assert changed_tests("m.py", MODULE.encode(), after.encode()) == ["m.py"]
