"""A hint names an option only when that can supply what the tests missed."""

import re

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import read_tree
from exhibit_format.writer import add_files
from verifier.ecosystems.planning import Symptoms
from verifier.ecosystems.python.plan.hints.own_names import advice_on_own_name
from verifier.ecosystems.python.plan.hints.surroundings import missing_surroundings

PROJECT = {
    "shop/__init__.py": "import os\nURL = os.environ['SHOP_URL']\n",
    "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--slow', action='store_true')\n",
    "pytest.ini": "[pytest]\naddopts = -m 'not big'\n",
}


def tree_of(files):
    objects = ObjectStore()
    return read_tree(objects, add_files(objects, {path: text.encode() for path, text in files.items()}))


@pytest.mark.parametrize(
    ("field", "text", "options"),
    [
        ("failures", "'SHOP_URL'", ["--env"]),
        ("skips", "set the environment variable PAY_TOKEN", ["--env"]),
        ("skips", "needs --slow", ["--pytest-arg"]),
        ("logs", b"= 1 deselected in 0.01s =", ["--pytest-arg"]),
        ("load_errors", "ImportError: cannot import name 'Mapping' from 'collections'", ["--python"]),
        ("load_errors", "ModuleNotFoundError: No module named 'imp'", ["--python"]),
        ("load_errors", "SyntaxError: invalid syntax", ["--python"]),
        ("failures", "module 'numpy' has no attribute 'float'", ["--with"]),
        ("failures", "[Errno -3] Temporary failure in name resolution", ["--test"]),
        ("failures", "assert 'NOT_FOUND' == 'OK'", []),
        ("failures", "module 'shop' has no attribute 'total'", []),
        ("failures", "Email.message() got an unexpected keyword argument 'policy'", []),
        ("skips", "git has no --sparse", []),
    ],
)
def test_each_cause_has_its_own_option_or_none(field, text, options):
    nothing = {"failures": [], "load_errors": [], "skips": [], "logs": []}
    hint = missing_surroundings(Symptoms(tree=tree_of(PROJECT), system=None, modules=[], **nothing | {field: [text]}))
    assert re.findall(r"--(?:env|with|python|pytest-arg|test)\b", hint or "") == options


@pytest.mark.parametrize(
    ("files", "variables", "saying"),
    [
        ({"Cargo.toml": '[package]\nname = "acme-py"\n\n[lib]\nname = "acme"\n'}, {}, "extension module"),
        ({"src/lib.rs": '#[pymodule(gil_used = false)]\n#[pyo3(name = "acme")]\nfn acme_py() {}'}, {}, "src/lib.rs"),
        ({"setup.py": "setup(ext_modules=[Extension('acme', ['a.c'])])"}, {}, "extension module"),
        ({"src/module.c": "PyMODINIT_FUNC PyInit_acme(void) {}"}, {}, "extension module"),
        ({"manage.py": "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'acme.prod')"}, {}, "settings"),
        ({"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = acme\n"}, {}, "settings"),
        ({"README": ""}, {"DJANGO_SETTINGS_MODULE": "acme"}, "settings"),
        ({".gitignore": "*.pyc\r\n/acme.py\r\n"}, {}, ".gitignore"),
    ],
)
def test_a_module_that_the_project_should_supply_is_known_as_its_own(files, variables, saying):
    assert saying in advice_on_own_name("acme", tree_of(files), variables)
    assert advice_on_own_name("acm", tree_of(files), variables) is None
