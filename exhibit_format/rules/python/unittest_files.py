"""Which files are tests under the run kind `unittest`.

It adds the entry point and its settings to the rule of `pytest/2`, so that a change to them cannot pass for a fix.
Like that rule it reads names only, and has to give the same answer to every verifier, for good.
"""

import dataclasses
from collections.abc import Collection, Iterable
from functools import partial

from exhibit_format.git import paths
from exhibit_format.rules.python.test_files2 import pytest2_test_files
from exhibit_format.rules.test_file_rules import TestFileRule, TestFiles


def unittest_test_files(script: str | None = None, doctest_modules: Collection[str] = ()) -> TestFileRule:
    """Return the test-file rule of a `unittest` run with this `script` and these `doctest_modules`."""
    base = pytest2_test_files(doctest_modules)
    derive = base.derive if script is None else partial(_derive, base, script)
    return dataclasses.replace(base, runner="unittest", config_names=(), derive=derive)


def _derive(
    base: TestFileRule,
    script: str,
    files: Collection[str],
    modules: Collection[str],
    config: str | None = None,
    added: Iterable[str] = (),
    removed: Iterable[str] = (),
) -> TestFiles:
    """Return the test files of `base`, with the settings modules beside the script, and the script itself.

    The author can remove a settings module, but not the script.
    """
    removed = frozenset(removed)
    is_removed = TestFiles(removed, frozenset())
    settings = [path for path in files if _is_settings_beside(script, path) and not is_removed(path)]
    found = base.derive(files, modules, config, (*added, *settings), removed)
    return TestFiles(found.places | {script}, found.removed - {script})


def _is_settings_beside(script: str, path: str) -> bool:
    if "settings" not in path or not path.endswith(".py"):  # as for most paths, which are then not split
        return False
    return "settings" in paths.name(path) and paths.parent(path) == paths.parent(script)
