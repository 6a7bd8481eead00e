"""Which files are tests under the run kind `pytest/2`.

It adds two things to the rule of `pytest`: helpers are tests, and a module whose doctests are named stays product code.
Like that rule it reads names only, and has to give the same answer to every verifier, for good.
"""

import dataclasses
import re
from collections.abc import Collection, Iterable
from functools import partial

from exhibit_format.git import paths
from exhibit_format.rules.python.test_files import PYTEST_TEST_FILES, derive_test_files
from exhibit_format.rules.test_file_rules import TestFileRule, TestFiles, shared_copy_of

_HELPER_MODULE = re.compile(r"_?tests?_.*|.*_tests?|tests", re.DOTALL)
_HELPER_MODULE_OR_PACKAGE = re.compile(r"(.*_)?test(s|ing)?_?(util|helper|support).*", re.DOTALL)


def pytest2_test_files(doctest_modules: Collection[str] = ()) -> TestFileRule:
    """Return the test-file rule of a `pytest/2` run with these `doctest_modules`."""
    return dataclasses.replace(
        PYTEST_TEST_FILES,
        derive=partial(_derive, frozenset(doctest_modules)),
        shared_copies={module: doctest_copy(module) for module in doctest_modules},
    )


def doctest_copy(module: str) -> str:
    """Return the path at which every side has the text of a doctest module: `a/.exf.b.py.doctests` for `a/b.py`."""
    return f"{shared_copy_of(module)}.doctests"


def helper_name(path: str) -> str | None:
    """Return the name that marks a `.py` file as a test helper, which is its own or its folder's, or None."""
    if not path.endswith(".py"):
        return None
    stem = paths.name(path).removesuffix(".py")
    if _HELPER_MODULE.fullmatch(stem) or _HELPER_MODULE_OR_PACKAGE.fullmatch(stem):
        return stem
    folder = paths.name(paths.parent(path))
    return folder if _HELPER_MODULE_OR_PACKAGE.fullmatch(folder) else None


def _derive(
    doctest_modules: frozenset[str],
    files: Collection[str],
    modules: Collection[str],
    config: str | None = None,
    added: Iterable[str] = (),
    removed: Iterable[str] = (),
) -> TestFiles:
    """Return the test files as `pytest` does, with three differences.

    Doctest modules do not count among the named modules, but their copies do. Each helper counts as added, unless it
    lies in a removed folder.
    """
    removed = frozenset(removed)
    is_removed = TestFiles(removed, frozenset())
    helpers = [path for path in files if "test" in path and helper_name(path) and not is_removed(path)]
    test_modules = [module for module in modules if module not in doctest_modules]
    found = derive_test_files(files, test_modules, config, (*added, *helpers), removed)
    copies = set(map(doctest_copy, doctest_modules))
    return TestFiles(found.places | copies, found.removed - copies)
