"""Which projects and which declared requirements, before anything is resolved."""

import pytest

from tests.helpers.declared import rule_for, texts, tree_of
from verifier.ecosystems.python.plan.declared.model import in_tree
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.projects.own_modules import OwnModules
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.ecosystems.python.plan.selection.catalog import Purpose, SetCatalog, purpose_of
from verifier.ecosystems.python.plan.selection.needs_of_tests import read_needs
from verifier.ecosystems.python.plan.selection.selection import Selection
from verifier.ecosystems.python.plan.target_python import TargetPython

TARGET = TargetPython("3.11.2")
TEST = "tests/test_it.py"
PYPROJECT = """
[project]
name = "thing"
[project.optional-dependencies]
plots = ["matplotlib>=3"]
gpu = ["torch"]
docs = ["sphinx", "PyYAML<4"]
test = ["thing[yaml]", "pytest-mock", "pytest-asyncio", "pytest-timeout", "trio", "lxml", "mypy", "unused"]
yaml = ["PyYAML>=6"]
"""


def project(name, rest=""):
    return f"[project]\nname = '{name}'\n{rest}"


def repository_of(files):
    tree = tree_of(files)
    return ProjectTree(tree, rule_for(tree))


def selection_for(files, likely_tests=None):
    repository = repository_of({"pyproject.toml": PYPROJECT, TEST: ""} | files)
    repository.include_project("", TARGET)
    catalog = SetCatalog(repository, [""], [""], TARGET)
    selection = Selection(catalog, [], {}, OwnModules([repository.tree], {}))
    needs = read_needs(repository.tree, [TEST], [""], rule_for(repository.tree), likely_tests=likely_tests)
    selection.add_needs(needs, set())
    return selection, catalog


def chosen(selection):
    return sorted(text for listed in selection.chosen.values() for text in texts(listed))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({TEST: "import os, undeclared"}, []),
        ({TEST: "import yaml"}, ["PyYAML>=6"]),
        ({TEST: "from django.test import TestCase", "requirements.txt": "pytest-django"}, ["pytest-django"]),
        ({TEST: "import yaml", "yaml.py": ""}, []),
        ({TEST: "pytest.importorskip('matplotlib.pyplot')"}, ["matplotlib>=3"]),
        ({TEST: "def test():\n import lxml, torch"}, ["lxml"]),
        ({TEST: "if TYPE_CHECKING:\n import lxml"}, []),
        ({TEST: "@pytest.mark.asyncio\nasync def test(mocker): ..."}, ["pytest-asyncio", "pytest-mock"]),
        ({TEST: "def test(mocker): ...", "conftest.py": "@pytest.fixture\ndef mocker(): ..."}, []),
        ({"conftest.py": "from helpers import server", "helpers/server.py": "import trio"}, ["trio"]),
        ({TEST: "from . import util", "tests/util.py": "from lxml import etree"}, ["lxml"]),
        ({"tests/conftest.py": "try:\n import torch\nexcept ImportError: ..."}, []),
        ({"conftest.py": "pytest_plugins = ['pytest_mock']"}, ["pytest-mock"]),
        ({TEST: "import thing", "thing/__init__.py": "import pkg_resources"}, ["setuptools<81"]),
        ({"tox.ini": "[pytest]\naddopts = --cov=thing -nauto -p no:trio"}, ["pytest-cov", "pytest-xdist"]),
        ({"pytest.ini": "[pytest]\ntimeout = 3\nfilterwarnings = ignore::trio.Old"}, ["pytest-timeout", "trio"]),
        ({"setup.cfg": "[tool:pytest]\nrequired_plugins = pytest-odd>=2"}, ["pytest-odd>=2"]),
        ({"pytest.ini": "[pytest]\nrequired_plugins = pytest-own", "tools/pytest_own.py": ""}, []),
    ],
)
def test_the_first_choice_is_what_the_tests_call_for(files, expected):
    assert chosen(selection_for(files)[0]) == expected


@pytest.mark.parametrize(
    ("trouble", "expected"),
    [
        (MissingDependencies(modules=("matplotlib", "undeclared")), ["matplotlib>=3"]),
        (MissingDependencies(fixtures=("mocker", "httpx_mock")), ["pytest-mock"]),
        (MissingDependencies(options=("DJANGO_SETTINGS_MODULE", "--unheard-of")), ["pytest-django"]),
        (MissingDependencies(skips=("requires lxml.",)), ["lxml"]),
        (MissingDependencies(log="run pip install 'thing[plots]'"), ["matplotlib>=3"]),
    ],
)
def test_what_a_trial_lacked(trouble, expected):
    selection, _ = selection_for({})
    selection.add_missing(trouble)
    assert chosen(selection) == expected


def test_whole_sets_come_without_tools_or_gpu_libraries():
    selection, catalog = selection_for({})
    selection.add_sets(catalog.sets())
    assert {"unused", "matplotlib"} <= selection.chosen.keys()
    assert not {"mypy", "sphinx", "torch"} & selection.chosen.keys()


@pytest.mark.parametrize(
    ("name", "purpose"),
    [
        ("requirements/requirements-tests.txt", Purpose.TESTS),
        ("tox test", Purpose.TESTS),
        ("dev-requirements.txt", Purpose.DEVELOPMENT),
        ("requirements.txt", Purpose.DEVELOPMENT),
        ("postgres", Purpose.FEATURES),
        ("requirements/tests-min.txt", Purpose.OTHER),
        ("tox py33", Purpose.OTHER),
        ("requirements/test-py311.txt", Purpose.TESTS),
        ("docs", Purpose.OTHER),
    ],
)
def test_a_sets_purpose(name, purpose):
    assert purpose_of(name, TARGET) == purpose


def test_fixtures_samples_and_bystanders_own_nothing():
    folders = ["a", "b", "bystander", "a/tests/sample", "examples/demo"]
    files = {f"{folder}/pyproject.toml": project("x") for folder in folders}
    repository = repository_of(files | {"pyproject.toml": "[tool.ruff]", "a/tests/sample/test_x.py": ""})
    assert repository.projects_around(["a/tests/sample/test_x.py"], ["b/b.py", "examples/demo/d.py", "README"]) == [
        "a",
        "b",
    ]


def test_workspace_members_and_path_sources_are_followed():
    sources = "[tool.uv.sources]\nfar = {path = '../../far'}"
    repository = repository_of(
        {
            "pyproject.toml": "[tool.uv.workspace]\nmembers = ['libs/*']\nexclude = ['libs/old']",
            "libs/app/pyproject.toml": project("app", f"dependencies = ['core[x]', 'far', 'old']\n{sources}"),
            "libs/core/pyproject.toml": project("core", "dependencies = ['app']\noptional-dependencies.x = ['six']"),
            "libs/old/pyproject.toml": project("old"),
            "libs/idle/pyproject.toml": project("idle"),
            "far/pyproject.toml": project("far"),
        }
    )
    closure = repository.closure([in_tree("libs/app")], TARGET)
    assert (closure.folders, texts(closure.requirements)) == (["libs/app", "libs/core", "far"], ["old", "six"])


@pytest.mark.parametrize(
    ("selector", "wanted"),
    [("::test_plain", []), ("::test_helped[1]", ["lxml"]), ("::TestAsync", ["trio"]), ("::unknown", ["lxml", "trio"])],
)
def test_only_the_likely_tests_get_what_they_import_as_they_run(selector, wanted):
    module = (
        "try:\n    import trio\nexcept ImportError:\n    trio = None\n"
        "def parse():\n    import lxml\n"
        "def test_plain(): pass\n"
        "def test_helped(): parse()\n"
        "class TestAsync:\n    def test_run(self): trio.run()\n"
    )
    selection, _ = selection_for({TEST: module}, likely_tests=[TEST + selector])
    assert chosen(selection) == wanted
