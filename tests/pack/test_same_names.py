"""Test modules that one Python process cannot import together, such as those of two packages named `tests`."""

import pytest

from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.declared import tree_of
from verifier.ecosystems.python.runners.pytest_sessions import importable_groups

A, B, C = "api/tests/test_a.py", "cli/tests/test_b.py", "api/tests/test_c.py"
PACKAGES = ["api/tests/__init__.py", "cli/tests/__init__.py"]


@pytest.mark.parametrize(
    ("others", "files", "groups"),
    [
        (PACKAGES, [A, B, C], [[A, C], [B]]),
        ([*PACKAGES, "api/__init__.py"], [A, B], [[A, B]]),
        ([], [A, B], [[A, B]]),
        ([], [A, "cli/test_a.py"], [[A], ["cli/test_a.py"]]),
        ([], ["api/notes.txt", "cli/notes.txt"], [["api/notes.txt", "cli/notes.txt"]]),
    ],
)
def test_files_are_kept_apart_only_if_their_top_level_names_collide(others, files, groups):
    assert importable_groups(files, tree_of(dict.fromkeys([*others, *files], ""))) == groups


def package(folder, test_module, extra=""):
    return {
        f"{folder}/tests/__init__.py": f"NAME = {folder!r}\n",
        f"{folder}/tests/conftest.py": f"import pytest\n\n@pytest.fixture\ndef name():\n    return {folder!r}\n",
        test_module: TEST.replace("test_it():", "test_it(name):\n    import os, tests\n    assert tests.NAME == name")
        + extra,
    }


@pytest.mark.slow
def test_two_packages_named_tests_are_both_in_the_claim(exf, repo_of):
    repo = repo_of(BUGGY, {"shop.py": FIXED["shop.py"]} | package("api", A) | package("cli", B))
    done = exf.pack(repo)
    assert (done.data["verdict"], done.data["tests"]) == ("VERIFIED", [f"{A}::test_it", f"{B}::test_it"])
    assert exf("verify", repo.with_suffix(".exf"), "--json").data["replay"] == "reproduced"


@pytest.mark.slow
def test_a_clean_exit_in_an_earlier_package_does_not_count_as_an_end(exf, repo_of):
    leaving = package("api", A, "    os._exit(0)\n")
    repo = repo_of(BUGGY, {"shop.py": FIXED["shop.py"]} | leaving | package("cli", B))
    done = exf.pack(repo, "--test", f"{A}::test_it", "--test", f"{B}::test_it")
    assert done.result == (1, "not-proven", "crashed")
