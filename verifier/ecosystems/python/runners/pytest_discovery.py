"""Find a Python project's tests by reading files alone. pytest's rules come first, as they cover unittest's tests."""

import ast
import difflib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PytestRun2, RunSettings, UnittestRun
from exhibit_format.model.test_ids import TestId, file_of
from exhibit_format.rules.python.test_files import derive_test_files, looks_like_test_module, test_folders
from verifier.ecosystems.python.runners.django_runners import runner_modules
from verifier.ecosystems.python.runners.doctests import DEFINES_TESTS, TEXT_SUFFIXES, doctest_modules, has_new_examples
from verifier.ecosystems.python.runners.imported_helpers import imported_helpers, is_imported_by_its_package
from verifier.ecosystems.python.runners.logged_names import LoggedNames
from verifier.ecosystems.python.runners.module_code import changed_tests
from verifier.ecosystems.python.runners.pytest_config import PytestConfig, find_config, read_config, working_directory
from verifier.ecosystems.python.syntax import parse_python

_MAX_RELATED_MODULES = 8
_DEFINES_TEST_CASE = re.compile(rb"^class \w+\(.*TestCase\b(?s:.*)^\s+(?:async )?def test", re.MULTILINE)

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class PytestDiscovery:
    """Implements `planning.Discovery`."""

    def has_test_name(self, path: str) -> bool:
        return looks_like_test_module(path)

    def test_file_rule(self, files: Collection[str], modules: Collection[str] = ()) -> Callable[[str], bool]:
        return derive_test_files(files, modules)

    def test_folders(self, files: Collection[str]) -> set[str]:
        return test_folders(files)

    def test_modules(self, tree: Tree, among: Collection[str]) -> list[str]:
        modules = _TestModules(tree)
        return [path for path in among if path in modules]

    def related_modules(self, tree: Tree, changed: Sequence[str]) -> list[str]:
        return self.test_modules(tree, _named_for(changed, tree.files))[:_MAX_RELATED_MODULES]

    def tests_in_documents(self, before: Tree, after: Tree, changed: Sequence[str]) -> list[str]:
        """Return the product modules with new doctests, or else the text files with new ones."""
        modules = doctest_modules(after, changed)
        texts = [path for path in changed if path.endswith(TEXT_SUFFIXES)]
        for candidates in (modules, texts):
            found = [path for path in candidates if has_new_examples(path, before, after)]
            if found:
                return found
        return []

    def suggest(self, text: str, tree: Tree) -> str | None:
        modules = [path for path in tree.files if path.endswith(".py")]
        from_unittest = _from_unittest_name(text, modules)
        if from_unittest:
            return from_unittest
        close = difflib.get_close_matches(text, modules, n=1, cutoff=0.8)
        return close[0] if close else None

    def tests_logged_as(self, names: Sequence[str], tree: Tree, changed: Sequence[str]) -> dict[str, list[str]]:
        return LoggedNames(tree, changed).tests_for(names)

    def is_new(self, test: str, before: Tree, after: Tree) -> bool:
        test_id = TestId.parse(test)
        return _code_of(test_id, before) != _code_of(test_id, after)

    def changed_tests(self, module: str, before: Tree, after: Tree) -> list[str]:
        if not before.is_file(module) or not after.is_file(module):
            return [module]
        if before.files[module] == after.files[module]:
            return []
        if not module.endswith(".py"):
            return [module]
        return changed_tests(module, before.read(module), after.read(module))

    def tests_written_in(self, module: str, tree: Tree, run: RunSettings) -> list[str]:
        """Return the tests that pytest's default rules find, or none if the project or the module changes those."""
        options = read_config(tree, run.config).options
        if "python_functions" in options or "python_classes" in options:
            return []
        source = tree.read(module)
        if b"__test__" in source:
            return []
        body = parse_python(source).body
        if isinstance(run, UnittestRun):
            body = [node for node in body if isinstance(node, ast.ClassDef) and _is_test_case(node)]
        return [str(TestId.of(module, *names)) for names in _default_tests(body)]

    def working_directory(self, tree: Tree, modules: Sequence[str]) -> str:
        return working_directory(tree, modules)

    def product_named_as_tests(self, run: RunSettings, trees: Sequence[Tree], selectors: Sequence[str]) -> list[str]:
        if not isinstance(run, PytestRun2 | UnittestRun):  # the frozen rule takes no helper for a test
            return []
        return imported_helpers(trees, set(map(file_of, selectors)).difference(run.doctest_modules))

    def runner_files(self, run: RunSettings, tree: Tree) -> list[str]:
        if not isinstance(run, UnittestRun) or run.script is None:
            return []
        return runner_modules(tree, run.script)


class _TestModules:
    """The paths of a tree that are test modules."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._is_shared_by_sides = derive_test_files(tree.files, ())
        self._configs_by_folder: dict[str, list[PytestConfig]] = {}

    def __contains__(self, path: str) -> bool:
        if not path.endswith(".py") or not self._tree.is_file(path) or paths.name(path) == "conftest.py":
            return False
        return any(self._is_test_module(path, config) for config in self._configs_for(path))

    def _configs_for(self, path: str) -> list[PytestConfig]:
        """Return each configuration that may apply. Which pytest will run is not known yet."""
        folder = paths.parent(path)
        if folder not in self._configs_by_folder:
            configs = [find_config(self._tree, [path])]
            older = find_config(self._tree, [path], native_toml=False)
            if older.path:
                configs.append(older)
            self._configs_by_folder[folder] = configs
        return self._configs_by_folder[folder]

    def _is_test_module(self, path: str, config: PytestConfig) -> bool:
        has_usual_name = looks_like_test_module(path)
        is_collected = config.collects(path) or (has_usual_name and "python_files" not in config.options)
        if not is_collected:
            # unittest's own pattern is test*.py, and pytest runs such a module too once it is named.
            has_unittest_name = config.path is None and paths.name(path).startswith("test")
            return has_unittest_name and bool(_DEFINES_TEST_CASE.search(self._tree.read(path)))
        if has_usual_name and self._is_shared_by_sides(path):
            return True
        # A named module is the same on both sides, so taking product code for a test would erase the fix. Outside a
        # test folder it must therefore define tests. If the project names its tests its own way, we cannot tell.
        if "python_functions" not in config.options and not DEFINES_TESTS.search(self._tree.read(path)):
            return False
        # A product's functions can be named like tests too.
        return self._is_shared_by_sides(path) or not is_imported_by_its_package(path, self._tree)


def _named_for(changed: Sequence[str], modules: Collection[str]) -> list[str]:
    """Return the modules that are named for a changed file, as test_shop.py is for shop.py."""
    names = set()
    for path in changed:
        stem = _stem(path).strip("_")
        names |= {f"test_{stem}.py", f"{stem}_test.py"}
    return [module for module in modules if paths.name(module) in names]


def _stem(path: str) -> str:
    return paths.name(path).partition(".")[0]


def _from_unittest_name(dotted: str, modules: Sequence[str]) -> str | None:
    """Return the selector for a name in unittest's spelling, `module.Class.test`."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        file = "/".join(parts[:length]) + ".py"
        names = parts[length:]
        if names == ["py"]:  # a file's name, and not a test called py
            continue
        for module in modules:
            if f"/{module}".endswith(f"/{file}"):
                return str(TestId.of(module, *names))
    return None


def _code_of(test: TestId, tree: Tree) -> str | None:
    """Return the code of a test's function in a form that ignores layout, or None if the tree lacks it."""
    if not tree.is_file(test.file):
        return None
    return _functions_in(tree.read(test.file)).get(tuple(test.names))


@lru_cache(maxsize=8)
def _functions_in(source: bytes) -> dict[tuple[str, ...], str]:
    """Return the code of each function, by the names of its classes and its own."""

    def functions(body: Sequence[ast.stmt], *classes: str) -> Iterator[tuple[tuple[str, ...], str]]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from functions(node.body, *classes, node.name)
            elif isinstance(node, _Function):
                yield (*classes, node.name), ast.dump(node)

    try:
        return dict(functions(parse_python(source).body))
    except (ValueError, RecursionError):  # what parses may still be too deep, or hold too long a number, to dump
        return {}


def _default_tests(body: Sequence[ast.stmt], *classes: str) -> Iterator[tuple[str, ...]]:
    """Yield the nested names of each test that pytest's default rules find. Of two with one name, the last counts."""
    definitions = {node.name: node for node in body if isinstance(node, _Function | ast.ClassDef)}
    for name, node in definitions.items():
        if isinstance(node, ast.ClassDef):
            if _is_test_class(node):
                yield from _default_tests(node.body, *classes, name)
        elif name.startswith("test") and not any("fixture" in ast.unparse(each) for each in node.decorator_list):
            yield (*classes, name)


def _is_test_case(node: ast.ClassDef) -> bool:
    return any(ast.unparse(base).endswith("TestCase") for base in node.bases)


def _is_test_class(node: ast.ClassDef) -> bool:
    if _is_test_case(node):
        return True
    has_init = any(isinstance(each, _Function) and each.name == "__init__" for each in node.body)
    return node.name.startswith("Test") and not has_init
