"""Projects whose environment takes some finding."""

import json
import zipfile

from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.exhibits import payload_of


def project(name, *requires):
    return (
        '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
        f'[project]\nname = "{name}"\nversion = "99"\ndescription = ""\ndependencies = {list(requires)}\n'
    )


def statement_of(repo) -> str:
    with zipfile.ZipFile(repo.with_suffix(".exf")) as archive:
        return payload_of(archive.read("statement.dsse.json")).decode()


def test_a_module_that_nothing_declares_is_named_with_the_option_that_adds_it(exf, repo_of):
    repo = repo_of(BUGGY, FIXED | {"tests/test_shop.py": "import six\n" + TEST})
    refused = exf.pack(repo)
    assert refused.result == (1, "not-proven", "setup-error")
    assert "No module named 'six'" in refused.data["message"]
    assert "hint: add --with six" in refused.stderr
    assert exf.pack(repo, "--with", "six").data["verdict"] == "VERIFIED"


def test_a_monorepo_builds_the_projects_concerned_and_runs_in_that_of_the_tests(exf, repo_of):
    before = {
        "libs/shop/pyproject.toml": project("shop"),
        "libs/shop/src/shop.py": BUGGY["shop.py"],
        "apps/till/pyproject.toml": project("till", "shop") + '[tool.pytest.ini_options]\npython_files = "check_*"\n',
        "apps/till/till.py": "from shop import stock\n",
        "apps/till/levels.json": "{}",
        "apps/other/pyproject.toml": project("other", "a dependency that cannot be read"),
    }
    test = (
        "import importlib.metadata, json, pathlib, till\n\n\ndef test_it():\n"
        '    assert importlib.metadata.version("shop") == "99"\n'
        '    assert till.stock(json.loads(pathlib.Path("levels.json").read_text()), "x") == 0\n'
    )
    repo = repo_of(before, {"libs/shop/src/shop.py": FIXED["shop.py"], "apps/till/tests/check_till.py": test})
    done = exf.pack(repo)
    assert (done.data["verdict"], done.data["tests"]) == ("VERIFIED", ["apps/till/tests/check_till.py::test_it"])
    assert "apps/other" not in statement_of(repo)


def test_a_project_that_pytest_depends_on_is_tested_in_place_of_its_release(exf, repo_of):
    stand_in = (
        "class ParseError(Exception): ...\n\n\n"
        "class SectionWrapper: ...\n\n\n"
        "class IniConfig:\n"
        "    def __init__(self, *args, **options):\n"
        '        self.sections = {"pytest": {}}\n\n'
        "    def __contains__(self, name):\n        return name in self.sections\n\n"
        "    def __getitem__(self, name):\n        return self.sections[name]\n\n\n"
    )
    repo = repo_of(
        {"pyproject.toml": project("iniconfig"), "src/iniconfig.py": stand_in + BUGGY["shop.py"]},
        {"src/iniconfig.py": stand_in + FIXED["shop.py"], "tests/test_it.py": TEST.replace("shop", "iniconfig")},
    )
    assert exf.pack(repo).data["verdict"] == "VERIFIED"
    assert "pluggy-" in statement_of(repo) and "iniconfig-2" not in statement_of(repo)


def test_git_is_added_for_loading_the_tests_and_another_program_is_named(exf, repo_of):
    starts = 'import subprocess\n\nfor name in ("stty", "git", "bash"):\n    subprocess.call([name, "--version"])\n'
    refused = exf.pack(repo_of(BUGGY, FIXED | {"tests/test_shop.py": starts + TEST}))
    assert refused.result == (1, "not-proven", "setup-error")
    assert "trying with --program git" in refused.stderr
    assert "add --program bash\n" in refused.stderr


def test_a_fix_for_a_release_newer_than_the_pin_is_tried_with_the_newest(exf, repo_of):
    before = "import six\n\n\ndef stock(levels, sku):\n    return 0 if six.__version__ == '1.15.0' else levels[sku]\n"
    done = exf.pack(repo_of({"shop.py": before, "requirements.txt": "six==1.15.0\n"}, FIXED))
    assert done.data["verdict"] == "VERIFIED"
    assert any("newer releases" in warning for warning in done.data["warnings"])


def test_tests_written_for_djangos_own_runner_need_no_option(exf, repo_of):
    site = {
        "requirements.txt": "Django<5.3\n",
        "manage.py": 'import os\n\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "options")\n',
        "options.py": "SECRET_KEY = 'none'\n",
    }
    test = "from django.conf import settings\n\nsettings.DEBUG\n" + TEST
    repo = repo_of(BUGGY | site, FIXED | {"tests/test_shop.py": test})
    assert exf.pack(repo).data["verdict"] == "VERIFIED"
    assert "pytest_django-" in statement_of(repo)


def test_pytest_8_does_not_take_its_settings_from_the_table_of_pytest_9(exf, repo_of):
    settings = {
        "pyproject.toml": "[tool.pytest]\nmarkers = []\n",
        "tox.ini": "[pytest]\npython_files = check_*.py\npython_functions = check_*\n",
    }
    test = TEST.replace("def test_", "def check_")
    repo = repo_of(BUGGY | settings, {"shop.py": FIXED["shop.py"], "tests/check_shop.py": test})
    assert exf.pack(repo, "--with", "pytest<9").data["verdict"] == "VERIFIED"
    assert json.loads(statement_of(repo))["predicate"]["run"]["config"] == "tox.ini"
