"""Which runner is chosen for a Python project, and with what settings, from its files alone."""

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.declared import tree_of
from verifier.ecosystems.python.plan.author import PythonPlanner
from verifier.pack.request import RunOptions
from verifier.pack.runner_options import runners_for

MODULE = "tests/orders/tests.py"
CASE = "import unittest\n\nclass Orders(unittest.TestCase):\n    def test_it(self): ...\n"
FUNCTION = "def test_it():\n    assert 1\n"
VIEW = "def test_view(request):\n    return 1\n"
MANAGE = {"manage.py": "from django.core.management import execute_from_command_line\n"}
SCRIPT = {"tests/runtests.py": "import sys\nrun(sys.argv[1:])  # and not pytest\n"}


def choices(files, *, module=MODULE, record_version=2, **options):
    tree = tree_of({MODULE: CASE, "tests/orders/__init__.py": ""} | files)
    return runners_for(
        RunOptions(**options), PythonPlanner(), tree, selectors=[module], directory="", record_version=record_version
    )


def titles(files, **options):
    return [choice.title for choice in choices(files, **options)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ["unittest", "pytest"]),
        ({MODULE: CASE + VIEW}, ["unittest", "pytest"]),
        ({MODULE: FUNCTION}, ["pytest"]),
        ({MODULE: CASE + FUNCTION}, ["pytest", "unittest"]),
        ({"tox.ini": "[testenv]\ndeps = pytest\n"}, ["pytest", "unittest"]),
        ({"tox.ini": "[testenv]\n# deps = pytest\n"}, ["unittest", "pytest"]),
        ({"pytest.ini": ""}, ["pytest"]),
        ({"tests/conftest.py": ""}, ["pytest"]),
        ({MODULE: "import pytest\n" + CASE}, ["pytest"]),
        (MANAGE, ["manage.py test", "pytest"]),
        (MANAGE | {"requirements.txt": "pytest\n"}, ["manage.py test", "pytest"]),
        (MANAGE | {"pytest.ini": ""}, ["pytest", "manage.py test"]),
        (MANAGE | {MODULE: FUNCTION}, ["pytest"]),
        ({"manage.py": "import flask\n"}, ["unittest", "pytest"]),
        ({"example/manage.py": MANAGE["manage.py"]}, ["unittest", "pytest"]),
        (SCRIPT, ["tests/runtests.py", "pytest"]),
        ({"runtests.py": "import pytest\npytest.main()\n"}, ["unittest", "pytest"]),
    ],
)
def test_the_projects_files_choose_the_runner_and_the_one_to_try_next(files, expected):
    assert titles(files) == expected


def test_a_choice_gives_its_reason():
    assert choices({"setup.cfg": "[tool:pytest]\n"})[0].reason == "setup.cfg configures it"


def test_an_entry_point_admits_that_it_misses_plain_functions():
    assert choices(MANAGE)[0].finds_all_tests
    assert not choices(MANAGE | {MODULE: CASE + FUNCTION})[0].finds_all_tests


def test_the_first_records_and_pytests_arguments_mean_pytest():
    assert titles(MANAGE, record_version=1) == titles(MANAGE, pytest_args=("-s",)) == ["pytest"]


def test_pytests_arguments_are_refused_with_another_runner():
    with pytest.raises(UsageError, match="the runner is django"):
        choices(MANAGE, runner="django", pytest_args=("-s",))


@pytest.mark.parametrize(
    ("runner", "title"),
    [
        ("pytest", "pytest"),
        ("unittest", "unittest"),
        ("django", "manage.py test"),
        ("manage.py", "manage.py test"),
        ("runtests", "tests/runtests.py"),
        ("runtests.py", "tests/runtests.py"),
        ("./tools/check.py", "tools/check.py"),
    ],
)
def test_a_named_runner_is_the_only_one(runner, title):
    assert titles(MANAGE | SCRIPT | {"pytest.ini": "", "tools/check.py": ""}, runner=runner) == [title]


@pytest.mark.parametrize(
    "options",
    [
        {"runner": "nose"},
        {"runner": "django"},
        {"runner": "../outside.py"},
        {"runner": "/etc/outside.py"},
        {"runner": "unittest", "record_version": 1},
    ],
)
def test_a_runner_that_cannot_be_used_is_refused(options):
    with pytest.raises(UsageError, match="bad-option"):
        choices({}, **options)


def test_the_runners_arguments_follow_its_own_and_go_to_no_other():
    [choice] = choices(MANAGE, runner_args=("--settings=ci",))
    assert choice.run.args == ("test", "--noinput", "--settings=ci")


@pytest.mark.parametrize(
    ("script", "package", "imports", "label_root"),
    [
        ("tests/runtests.py", "tests/shop", "", "tests"),
        ("shop/runtests.py", "shop", "", ""),
        ("site/manage.py", "site/shop", "", "site"),
        ("manage.py", "src/shop", "", "src"),
        ("manage.py", "apps/shop", "from shop import models\n", "apps"),
        ("manage.py", "apps/shop", "from apps.shop import models\n", ""),
    ],
)
def test_modules_are_named_from_the_folder_that_the_project_imports_from(script, package, imports, label_root):
    module = f"{package}/tests.py"
    files = {script: "import django\n", f"{package}/__init__.py": "", module: imports + CASE}
    run = choices(files, module=module)[0].run
    assert (run.script, run.label_root) == (script, label_root)


def test_a_script_that_reads_no_arguments_gets_no_labels():
    assert choices(SCRIPT)[0].run.labels == "modules"
    assert choices({"runtests.py": "discover()\n"})[0].run.labels == "none"
