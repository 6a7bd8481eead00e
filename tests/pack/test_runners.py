"""Packing under a project's own runner, and under another when that one cannot run the tests."""

import json

import pytest

from tests.helpers.cli import BUGGY, FIXED
from tests.pack.test_projects import statement_of

pytestmark = pytest.mark.slow

CASE = """\
import os
import unittest

from shop import stock


class Stock(unittest.TestCase):
    def test_it(self):
        self.assertEqual(stock({}, os.environ.get("SKU", [])), 0)
"""
SCRIPT = 'import os\nimport unittest\n\nos.environ["SKU"] = "x"\nunittest.main(module=None)\n'


def test_the_projects_script_runs_its_tests_with_no_pytest(exf, repo_of):
    repo = repo_of(BUGGY | {"tests/runtests.py": SCRIPT}, FIXED | {"tests/test_shop.py": CASE})
    done = exf.pack(repo)
    assert done.data["verdict"] == "VERIFIED"
    assert "running the tests with tests/runtests.py, since" in done.stderr
    predicate = json.loads(statement_of(repo))["predicate"]
    assert (predicate["run"]["script"], predicate["environment"]["wheels"]) == ("tests/runtests.py", [])


def test_pytest_takes_over_from_a_script_that_runs_no_test(exf, repo_of):
    case = CASE.replace('os.environ.get("SKU", [])', '"x"')
    repo = repo_of(BUGGY | {"runtests.py": "raise SystemExit('use tox')\n"}, FIXED | {"tests/test_shop.py": case})
    done = exf.pack(repo)
    assert done.data["verdict"] == "VERIFIED"
    assert any("did not work under runtests.py, so they ran under pytest" in each for each in done.data["warnings"])
