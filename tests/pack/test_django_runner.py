"""A Django project whose `manage.py test` starts a `TEST_RUNNER` of its own."""

import json

import pytest

from exhibit_format.git.objects import ObjectStore
from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.missions import opened
from tests.helpers.trials import _tree
from tests.pack.test_projects import statement_of
from verifier.ecosystems.python.runners.django_runners import runner_modules
from verifier.publish.export.instances import skip_reason

MANAGE = """
import os
from django.core.management import execute_from_command_line

os.environ["DJANGO_SETTINGS_MODULE"] = "store.settings"
execute_from_command_line()
"""
RUNNER = """
import os
from django.test.runner import DiscoverRunner

class Runner(DiscoverRunner):
    def setup_test_environment(self):
        super().setup_test_environment()
        os.environ["SKU"] = "x"
"""
TEST = """
import os
from django.test import SimpleTestCase
from shop import stock

class Stock(SimpleTestCase):
    def test_unknown(self):
        self.assertEqual(stock({}, os.environ["SKU"]), 0)
"""
SITE = {
    "requirements.txt": "Django<5.3\n",
    "manage.py": MANAGE,
    "store/__init__.py": "",
    "store/settings.py": "SECRET_KEY = 'none'\nTEST_RUNNER = 'store.running.Runner'\n",
    "store/running.py": RUNNER,
}


def test_a_fix_is_verified_and_a_change_to_the_runner_is_no_fix(exf, repo_of):
    repo = repo_of(BUGGY | SITE, {"shop.py": FIXED["shop.py"], "store/tests.py": TEST})
    assert exf.pack(repo).data["verdict"] == "VERIFIED"
    predicate = json.loads(statement_of(repo))["predicate"]
    assert (predicate["run"]["script"], predicate["claim"]["added_test_files"]) == ("manage.py", ["store/running.py"])

    (repo / "shop.py").write_text(BUGGY["shop.py"])
    (repo / "store/running.py").write_text(RUNNER + "import shop\nshop.stock = lambda *arguments: 0\n")
    retested = exf("retest", repo.with_suffix(".exf"), "--repo", repo, "--worktree", "--any-signer", "--json")
    assert retested.data["outcome"] == "still-fails", retested
    assert skip_reason(opened(repo.with_suffix(".exf"))) == "other-runner"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"a/settings/ci.py": 'TEST_RUNNER = (\n    "store.running.Runner"\n)\n'}, ["src/store/running.py"]),
        ({"manage.py": 'settings.configure(TEST_RUNNER="store.Runner")\n'}, ["src/store/__init__.py"]),
        ({"settings.py": 'TEST_RUNNER = "django.test.runner.DiscoverRunner"\n'}, []),
        ({"example.py": 'TEST_RUNNER = "store.running.Runner"\n'}, []),
    ],
)
def test_the_runners_module_is_read_from_the_settings(settings, expected):
    modules = dict.fromkeys(["src/store/__init__.py", "src/store/running.py", "django/test/runner.py"], "")
    assert runner_modules(_tree(ObjectStore(), modules | settings), "manage.py") == expected
