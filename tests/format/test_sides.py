"""The test-file rule, which is frozen with flip/1, and the sides that it gives."""

import pytest

from exhibit_format import ObjectStore, add_files
from exhibit_format.git.trees import folders_of, read_tree
from exhibit_format.rules.python.test_files import derive_test_files
from exhibit_format.rules.sides import derive_sides
from tests.helpers.format import refused

# Each case has the files that are tests, those that are not, and the options.
RULE = {
    "a tests folder, whole": ("tests/test_a.py tests/data/x.txt tests/util.py", "a.py", {}),
    "a test module at any depth": ("test/unit/deep/a_test.py test/util.py", "", {}),
    "tests inside a package": ("pkg/tests/tests.py pkg/tests/x.txt", "pkg/__init__.py", {}),
    "a test folder with no test module": ("", "django/test/client.py django/test/testcases.py", {}),
    "testing at the top": ("testing/test_a.py testing/util.py", "", {}),
    "testing inside a package": ("numpy/testing/tests/test_a.py", "numpy/__init__.py numpy/testing/util.py", {}),
    "testing below src": ("", "src/testing/test_a.py src/testing/util.py", {}),
    "prefixes and suffixes": ("test_x/test_a.py tests_x/test_a.py x_tests/test_a.py", "contests/test_a.py", {}),
    "a package at the root is not above": ("testing/test_a.py", "__init__.py", {}),
    "a name alone": ("", "pkg/test_utils.py test_b.py", {}),
    "every conftest": ("conftest.py pkg/conftest.py", "pkg/a.py", {}),
    "a named module": ("pkg/check.py", "pkg/test_b.py", {"modules": ["pkg/check.py"]}),
    "a named module makes a test folder": ("tests/check.py tests/x.txt", "", {"modules": ["tests/check.py"]}),
    "snapshots": (
        "p/t.py p/t/x.yml p/__snapshots__/t.ambr p/snapshots/snap_t.py p/cassettes/t/x.yml",
        "p/__snapshots__/u.ambr q/snapshots/t.txt",
        {"modules": ["p/t.py"]},
    ),
    "a package is no snapshot": ("t.py", "t/__init__.py t/a.py", {"modules": ["t.py"]}),
    "pytest's own configuration": ("pytest.ini", "sub/pytest.ini", {"config": "pytest.ini"}),
    "shared configuration": ("", "pyproject.toml", {"config": "pyproject.toml"}),
    "added": ("data/x.txt one.txt", "database.py", {"added": ["data", "one.txt"]}),
    "removed": ("tests/test_a.py", "tests/lib/a.py", {"removed": ["tests/lib"]}),
    "the nearest place decides": ("tests/conftest.py", "tests/test_a.py", {"removed": ["tests"]}),
    "removed beats added": ("", "data/x.txt", {"added": ["data"], "removed": ["data"]}),
    "a named module cannot be removed": ("t.py", "", {"modules": ["t.py"], "removed": ["t.py"]}),
}


@pytest.mark.parametrize(("tests", "product", "options"), RULE.values(), ids=RULE)
def test_which_files_are_tests(tests, product, options):
    files = {*tests.split(), *product.split()}
    is_test_file = derive_test_files(files, **{"modules": []} | options)
    assert set(filter(is_test_file, files)) == set(tests.split())


def sides_of(buggy, fixed, config=None):
    objects = ObjectStore()
    states = {"buggy": buggy, "fixed": fixed}
    trees = {side: read_tree(objects, add_files(objects, files)) for side, files in states.items()}
    return derive_sides(trees, "fixed", ["tests/test_a.py"], config)


def contents(tree):
    return {path: tree.read(path) for path in tree.files}


def test_the_buggy_side_gets_the_fixed_tests_deletions_included():
    sides = sides_of(
        {"a.py": b"old", "tests/test_a.py": b"old", "tests/gone.py": b"old", "conftest.py": b"old"},
        {"a.py": b"new", "tests/test_a.py": b"new"},
    )
    assert contents(sides.trees["buggy"]) == {"a.py": b"old", "tests/test_a.py": b"new"}
    assert sides.changed == {"a.py"}


def test_committed_bytecode_cannot_tell_the_sides_apart():
    sides = sides_of({"a.py": b"", "__pycache__/a.cpython-311.pyc": b"bug"}, {"a.py": b""})
    assert sides.changed == set()
    assert sides.ids["buggy"] == sides.ids["fixed"]


def test_shared_configuration_is_copied_only_if_it_differs():
    assert sides_of({"tox.ini": b"same"}, {"tox.ini": b"same"}, "tox.ini").config == "tox.ini"
    sides = sides_of({"tox.ini": b"old"}, {"tox.ini": b"new"}, "tox.ini")
    assert sides.config == ".exf.tox.ini"
    assert contents(sides.trees["buggy"]) == {"tox.ini": b"old", ".exf.tox.ini": b"new"}


def test_no_side_has_a_file_and_a_folder_at_one_path():
    fixed = {"pkg/tests/test_a.py": b"", "tox.ini": b"new", ".exf.tox.ini/conftest.py": b""}
    for tree in sides_of({"pkg": b"a file"}, fixed, "tox.ini").trees.values():
        assert folders_of(tree.files).isdisjoint(tree.files)


@pytest.mark.parametrize("config", ["a.py", "pytest.ini"])
def test_configuration_is_a_known_file_of_the_fixed_state(config):
    with refused("bad-statement"):
        sides_of({"pytest.ini": b""}, {"a.py": b""}, config)
