"""Which of a change's edits outside the test folders are set aside, and which count."""

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.rules.sides import derive_sides
from verifier.ecosystems.python.analysis.test_support import TestSupport

PROJECT = {
    "tests/test_shop.py": (
        "import checks, cli, expected, runner\nfrom shop import api, testing, stock\n"
        "open('testdata/' + name)\nopen('golden.txt')\nopen('page.html')\nopen('pyproject.toml')\n"
    ),
    "shop/__init__.py": "from . import stock\n",
    "shop/stock.py": "open('page.html')\n",
    "shop/api.py": "assert True\n",
    "shop/testing.py": "",
    "shop/page.html": "",
    "checks.py": "import shop\ndef same(a, b):\n    assert a == b\n",
    "runner.py": "import shop, pytest\n",
    "expected.py": "ANSWER = 3\n",
    "cli.py": "import shop\n",
    "testdata/case1.json": "",
    "golden.txt": "",
    "README": "",
    "pyproject.toml": "",
}
WITHOUT_A_FIX = {"shop/testing.py", "runner.py", "testdata/case1.json", "golden.txt"}


@pytest.mark.parametrize(
    ("fix_is_known", "expected"), [(False, WITHOUT_A_FIX), (True, WITHOUT_A_FIX | {"checks.py", "expected.py"})]
)
def test_answers_and_helpers_are_told_from_product_that_only_tests_import(fix_is_known, expected):
    objects = ObjectStore()
    tree = Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in PROJECT.items()})
    sides = derive_sides({"start": tree}, "start", ["tests/test_shop.py"], None)
    support = TestSupport(tree, sides.is_test_file, fix_is_known=fix_is_known)
    assert set(filter(support.serves_only_tests, PROJECT)) == expected
