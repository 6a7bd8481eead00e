"""Finds the files outside the test folders that serve only the tests: expected answers, inputs and helpers.

It reads the project as it was before an untrusted change, so the change cannot affect the answer. In doubt a file is
product, since setting product code aside would fail an honest fix.
"""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.python.test_files import SHARED_CONFIG_NAMES

# Patterns, because parsing every module of a large project takes many seconds.
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*\)|[^\n#]*)", re.MULTILINE)
_PATH_LITERAL = re.compile(rb"""["']([\w./*{}:-]+)["']""")
_HELPER_NAME = re.compile(r"(?:^|[_/])test(?:s|ing|_?utils?|_?helpers?|_?tools|_?support|_?data)?(?:[_/.])")
_ASSERTION = re.compile(rb"^[ \t]*(?:assert\b|raise AssertionError\b)", re.MULTILINE)
_TEST_LIBRARIES = {"pytest", "unittest"}


class TestSupport:
    """Says which files of one tree only its tests open or import.

    `fix_is_known` means that the caller asks only about files which a working fix left alone.
    """

    __test__ = False

    def __init__(self, tree: Tree, is_test_file: Callable[[str], bool], *, fix_is_known: bool) -> None:
        self._tree = tree
        self._fix_is_known = fix_is_known
        modules = [path for path in tree.files if path.endswith(".py") and tree.is_file(path)]
        self._tests = [path for path in modules if is_test_file(path)]
        self._others = [path for path in modules if not is_test_file(path)]

    def serves_only_tests(self, path: str) -> bool:
        """Return whether the tests use this file of the tree, and the product does not."""
        if not self._tree.is_file(path) or paths.name(path) in SHARED_CONFIG_NAMES:
            return False
        if path.endswith(".py"):
            return self._is_helper(path)
        folders = [folder for folder in paths.ancestors(path) if folder and not self._is_package(folder)]
        names = {paths.name(each) for each in (path, *folders)}
        return not names.isdisjoint(self._names_in_tests) and names.isdisjoint(self._names_in_product)

    def _is_helper(self, path: str) -> bool:
        name = _module_name(path)
        if name not in self._names_in_tests or name in self._names_in_product:
            return False
        if _HELPER_NAME.search(path):
            return True
        if self._is_package(paths.parent(path)) or paths.parent(path).startswith("src"):
            return False  # a public module that nothing else in its package imports
        source = self._tree.read(path)
        imported = _imported_names(source)
        if imported & _TEST_LIBRARIES:
            return True
        # A module that uses no product code cannot stand between the test and a bug that was fixed elsewhere.
        uses_product = not imported.isdisjoint(map(_module_name, self._others))
        return self._fix_is_known and (not uses_product or bool(_ASSERTION.search(source)))

    def _is_package(self, folder: str) -> bool:
        return paths.join(folder, "__init__.py") in self._tree.files

    @cached_property
    def _names_in_tests(self) -> set[str]:
        return self._names_in([*self._tests, *filter(_HELPER_NAME.search, self._others)])

    @cached_property
    def _names_in_product(self) -> set[str]:
        return self._names_in(path for path in self._others if not _HELPER_NAME.search(path))

    def _names_in(self, modules: Iterable[str]) -> set[str]:
        """Return the names that these modules import, and the parts of their strings that could name a file."""
        names: set[str] = set()
        for module in modules:
            source = self._tree.read(module)
            names |= _imported_names(source)
            for literal in set(_PATH_LITERAL.findall(source)):
                names.update(literal.decode().split("/"))
        return names


def _imported_names(source: bytes) -> set[str]:
    statements = b" ".join(_IMPORT.findall(source))
    return {word.decode() for word in re.findall(rb"\w+", statements)}


def _module_name(path: str) -> str:
    """Return the last part of the name by which a module is imported."""
    return paths.name(path.removesuffix(".py").removesuffix("/__init__"))
