"""CPython's own modules for testing are carried only for the tests that import them."""

import importlib.util
import sys

import pytest

from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.declared import tree_of
from verifier.ecosystems.python.plan.assembly import Solution
from verifier.ecosystems.python.plan.resolve import Resolved
from verifier.ecosystems.python.plan.standard_test_modules import StandardTestModules

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("_testcapi"), reason="this Python has no _testcapi")


@pytest.mark.parametrize(
    ("files", "added"),
    [
        ({"t.py": "import pytest.support, my_testcapi"}, []),
        ({"t.py": "capi = pytest.importorskip('_testcapi')"}, ["extensions"]),
        ({"t.py": "from test import support"}, ["extensions", "support"]),
        ({"t.py": "from test.support import helper", "test/support.py": ""}, []),
    ],
)
def test_the_wheels_follow_the_source(runtime, cache, files, added):
    modules = StandardTestModules(runtime, tree_of(files), cache)
    modules.add_mentioned(["t.py"])
    wheels = modules.added_to(Solution(None, Resolved(), ())).resolved.wheels
    assert [wheel.filename.partition("-")[0] for wheel in wheels] == [f"cpython_test_{name}" for name in added]


def test_a_helper_that_imports_them_gets_them(exf, repo_of):
    helper = "import _testcapi\nfrom test.support import gc_collect\nassert _testcapi.INT_MAX\n"
    repo = repo_of(BUGGY, FIXED | {"tests/conftest.py": helper, "tests/test_shop.py": TEST})
    assert exf.pack(repo, "--python", sys.executable).data["verdict"] == "VERIFIED"
