"""Find what the test modules, their conftest files and pytest's configuration call for, without running them."""

import ast
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import UnittestRun
from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.python.plan.declared.setup_files import called_name, last_name
from verifier.ecosystems.python.plan.projects.import_paths import is_package, package_root
from verifier.ecosystems.python.runners.module_code import ModuleCode
from verifier.ecosystems.python.runners.pytest_config import PytestConfig, find_config
from verifier.ecosystems.python.syntax import parse_python
from verifier.source.config_files import read_text, strings

# Product code can be vast, and only its unconditional imports matter, so it is searched instead of parsed.
_TOP_LEVEL_IMPORT = re.compile(r"^(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)
_PLUGIN_OPTION = re.compile(r"(?:^| )-p ?([\w.]+)(?= |$)")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CONDITIONAL_BLOCKS = (*_FUNCTIONS, ast.If, ast.Try, ast.With, ast.Lambda)


@dataclass
class Needs:
    """What some tests use that the repository does not supply."""

    modules: set[str] = field(default_factory=set)  # collection fails or skips without them
    likely_modules: set[str] = field(default_factory=set)  # one of the likely tests imports them
    optional_modules: set[str] = field(default_factory=set)  # any function or condition of a test module does
    fixtures: set[str] = field(default_factory=set)
    marks: set[str] = field(default_factory=set)
    options: set[str] = field(default_factory=set)
    ini_keys: set[str] = field(default_factory=set)
    plugins: set[str] = field(default_factory=set)  # `required_plugins`, which are requirements


class _Import(NamedTuple):
    module: str  # with its leading dots, if it is relative
    members: Sequence[str] = ()


def read_needs(
    tree: Tree,
    test_modules: Sequence[str],
    import_paths: Sequence[str],
    is_test_file: Callable[[str], bool],
    *,
    native_toml: bool = True,
    likely_tests: Sequence[str] | None = None,
    unittest_run: UnittestRun | None = None,
) -> Needs:
    """Return the needs of the test modules, and of all code in the tree that collecting them is sure to import.

    What a test imports as it runs counts only for those that `likely_tests` select, which by default are all.
    """
    selectors = test_modules if likely_tests is None else likely_tests
    if unittest_run and unittest_run.label_root is not None:
        import_paths = [*import_paths, unittest_run.label_root]
    reader = _NeedsReader(tree, test_modules, selectors, import_paths, is_test_file)
    if unittest_run is None:
        _add_pytest_files(reader, tree, test_modules, native_toml)
    elif unittest_run.script:
        reader.enqueue(unittest_run.script)
    for module in test_modules:
        reader.enqueue(module)
        for folder in paths.ancestors(module):
            reader.enqueue(paths.join(folder, "__init__.py"))
    return reader.read_queued_files()


def _add_pytest_files(reader: "_NeedsReader", tree: Tree, test_modules: Sequence[str], native_toml: bool) -> None:
    """Give the reader the configuration and the conftest files that pytest reads for these modules."""
    one_module_per_folder = {paths.parent(module): module for module in test_modules}
    for module in one_module_per_folder.values():
        reader.read_configuration(find_config(tree, [module], native_toml=native_toml))
    for module in test_modules:
        for folder in (*paths.ancestors(module), ""):
            reader.enqueue(paths.join(folder, "conftest.py"))


class _NeedsReader:
    """Follows imports from file to file within a tree, and notes whatever must come from outside it."""

    def __init__(
        self,
        tree: Tree,
        test_modules: Sequence[str],
        likely_tests: Sequence[str],
        import_paths: Sequence[str],
        is_test_file: Callable[[str], bool],
    ) -> None:
        self._tree = tree
        self._likely_tests = [TestId.parse(selector) for selector in likely_tests]
        self._test_modules = frozenset(test_modules)
        self._is_test_file = is_test_file
        test_roots = [package_root(tree, path) for path in test_modules]
        self._import_paths = list(dict.fromkeys([*import_paths, *test_roots]))
        self._needs = Needs()
        self._defined_fixtures: set[str] = set()
        self._seen: set[str] = set()
        self._queue: list[str] = []

    def enqueue(self, path: str) -> None:
        """Have a file read, if it is a Python file of the tree that was not queued before."""
        if path not in self._seen and path.endswith(".py") and path in self._tree.files:
            self._seen.add(path)
            self._queue.append(path)

    def read_queued_files(self) -> Needs:
        """Read the queued files and all that they import, and return the needs that were found."""
        while self._queue:
            path = self._queue.pop()
            source = read_text(self._tree, path) or ""
            if path in self._test_modules or self._is_test_file(path):
                self._read_test_code(path, parse_python(source))
            else:
                self._read_product_code(path, source)
        self._needs.fixtures -= self._defined_fixtures
        return self._needs

    def read_configuration(self, config: PytestConfig) -> None:
        """Note the options, plugins and fixtures that pytest's configuration uses, and the modules that it imports."""
        folder = paths.parent(config.path or "")
        settings = config.options
        self._import_paths += [paths.join(folder, word.strip("./")) for word in _words(settings.get("pythonpath"))]
        self._needs.ini_keys |= settings.keys()
        self._needs.plugins.update(_words(settings.get("required_plugins")))
        self._needs.fixtures.update(_words(settings.get("usefixtures")))
        arguments = _words(settings.get("addopts"))
        self._needs.options.update(word for word in arguments if word.startswith("-"))
        plugin_modules = _PLUGIN_OPTION.findall(" ".join(arguments))
        for module in plugin_modules + _warning_modules(settings.get("filterwarnings")):
            self._follow("", _Import(module))

    def _read_product_code(self, path: str, source: str) -> None:
        for imported, imported_from, members in _TOP_LEVEL_IMPORT.findall(source):
            self._follow(path, _Import(imported or imported_from, re.findall(r"\w+", members)))

    def _read_test_code(self, path: str, module: ast.Module) -> None:
        """Note the imports, fixtures and marks of a test file. Only a requested module's tests will run."""
        is_requested = path in self._test_modules
        for code in self._code_of_likely_tests(path, module):
            for node, _ in _walk(code):
                for imported in _imports_of(node):
                    self._needs.likely_modules.update(self._outside_names(imported))
        for node, is_certain in _walk(module):
            for imported in _imports_of(node):
                if is_certain:
                    self._follow(path, imported)
                elif is_requested:
                    self._needs.optional_modules.update(self._outside_names(imported))
            if isinstance(node, _FUNCTIONS):
                self._read_function(node, is_requested)
            elif isinstance(node, ast.Attribute) and last_name(node.value) == "mark":
                self._needs.marks.add(node.attr)
            elif is_requested and isinstance(node, ast.Call) and called_name(node) == "usefixtures":
                self._needs.fixtures.update(_string_literals(node))

    def _code_of_likely_tests(self, path: str, module: ast.Module) -> set[ast.AST]:
        """Return what the likely tests use of a module. That is all of it if one of them cannot be found there."""
        selected = {tuple(test.names) for test in self._likely_tests if test.file == path}
        if not selected:
            return set()
        if () in selected:
            return {module}
        code = ModuleCode(module)
        used: set[ast.AST] = set()
        for names in selected:
            tests = [test for test in code.tests if test[: len(names)] == names]
            if not tests:
                return {module}
            used.update(*map(code.code_used_by, tests))
        return used

    def _read_function(self, function: ast.FunctionDef | ast.AsyncFunctionDef, is_requested: bool) -> None:
        """Note the fixture that a function defines, and those that it uses if it may run."""
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        is_fixture = "fixture" in decorators
        if is_fixture:
            self._defined_fixtures.add(function.name)
        takes_fixtures = is_fixture or function.name.startswith("test")
        if "autouse" in decorators or (is_requested and takes_fixtures):
            self._needs.fixtures.update(argument.arg for argument in function.args.args + function.args.kwonlyargs)

    def _follow(self, importer: str, imported: _Import) -> None:
        """Note what an import that is sure to run takes from outside the tree, and queue the tree's files for it."""
        self._needs.modules.update(self._outside_names(imported))
        name = imported.module.lstrip(".")
        level = len(imported.module) - len(name)
        if level:
            roots = ["/".join(importer.split("/")[:-level])]
        elif _is_standard(name):
            return
        else:
            roots = self._import_paths
        for root in roots:
            self._enqueue_module(paths.join(root, *name.split(".")), imported.members)

    def _outside_names(self, imported: _Import) -> list[str]:
        """Return the full names that an import takes from a distribution, or none if the tree or Python has them."""
        name = imported.module
        if name.startswith(".") or _is_standard(name):
            return []
        top_level = name.partition(".")[0]
        if any(self._is_module(paths.join(root, top_level)) for root in self._import_paths):
            return []
        # In a namespace package, what is imported may be what names the distribution.
        return [f"{name}.{member}" for member in imported.members] or [name]

    def _enqueue_module(self, stem: str, members: Sequence[str]) -> None:
        """Queue a module, the packages above it, and those of its members that are modules too."""
        submodules = [paths.join(stem, member) for member in members]
        for each in (stem, *paths.ancestors(stem), *submodules):
            self.enqueue(f"{each}.py")
            self.enqueue(f"{each}/__init__.py")

    def _is_module(self, stem: str) -> bool:
        return f"{stem}.py" in self._tree.files or is_package(self._tree, stem)


def _is_standard(module: str) -> bool:
    top_level = module.partition(".")[0]
    return top_level in sys.stdlib_module_names and top_level != "distutils"


def _walk(module: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """Yield every node outside `if TYPE_CHECKING`, and whether importing the module is sure to run it."""
    waiting: list[tuple[ast.AST, bool]] = [(module, True)]
    while waiting:
        node, is_certain = waiting.pop()
        yield node, is_certain
        if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            continue
        children_are_certain = is_certain and not isinstance(node, _CONDITIONAL_BLOCKS)
        waiting += [(child, children_are_certain) for child in ast.iter_child_nodes(node)]


def _imports_of(node: ast.AST) -> list[_Import]:
    """Return what a node imports, by a statement, by `importorskip` or by `pytest_plugins`."""
    match node:
        case ast.Import(names=names):
            return [_Import(alias.name) for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            members = [alias.name for alias in names if alias.name != "*"]
            return [_Import("." * level + (module or ""), members)]
        case ast.Call(args=[ast.Constant(value=str(name)), *_]) if called_name(node) == "importorskip":
            return [_Import(name)]
        case ast.Assign(targets=[ast.Name(id="pytest_plugins")], value=value):
            return [_Import(name) for name in _string_literals(value)]
    return []


def _warning_modules(filterwarnings: object) -> list[str]:
    """Return the modules of the warning classes that pytest's `filterwarnings` names. pytest imports them."""
    modules = []
    for line in "\n".join(strings(filterwarnings)).splitlines():
        fields = line.split(":")  # action:message:category:module:line
        if len(fields) > 2:
            module, _, _ = fields[2].strip().rpartition(".")
            modules.append(module)
    return [module for module in modules if module]


def _string_literals(node: ast.AST) -> list[str]:
    return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]


def _words(setting: object) -> list[str]:
    """Return the words of a setting, which is a list in TOML and a shell-like line in an ini file."""
    if not isinstance(setting, str):
        return strings(setting)
    try:
        return shlex.split(setting)
    except ValueError:
        return setting.split()
