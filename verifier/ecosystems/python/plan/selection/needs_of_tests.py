"""What the test modules, their conftest files and pytest's configuration call for, read without running them."""

import ast
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.setup_files import called_name
from verifier.ecosystems.python.plan.projects.import_paths import package_root
from verifier.ecosystems.python.runners.pytest_config import PytestConfig, find_config
from verifier.ecosystems.python.syntax import parse_python
from verifier.source.config_files import read_text, strings

# Product code can be vast, and only its unconditional imports matter, so it is searched instead of parsed.
_PLAIN_IMPORT = re.compile(r"^(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass
class Needs:
    modules: set[str] = field(default_factory=set)  # collection fails or skips without them
    likely_modules: set[str] = field(default_factory=set)  # some test imports them
    fixtures: set[str] = field(default_factory=set)
    marks: set[str] = field(default_factory=set)
    options: set[str] = field(default_factory=set)
    ini_keys: set[str] = field(default_factory=set)
    plugins: set[str] = field(default_factory=set)  # `required_plugins`, which are requirements


def read_needs(
    tree: Tree,
    test_modules: Sequence[str],
    import_paths: Sequence[str],
    is_test_file: Callable[[str], bool],
    *,
    native_toml: bool = True,
) -> Needs:
    reader = _Reader(tree, test_modules, import_paths, is_test_file)
    for module in {paths.parent(module): module for module in test_modules}.values():
        reader.read_configuration(find_config(tree, [module], native_toml=native_toml))
    for module in test_modules:
        for folder in (*paths.ancestors(module), ""):
            reader.enqueue(paths.join(folder, "conftest.py"))
        for path in (module, *(paths.join(folder, "__init__.py") for folder in paths.ancestors(module))):
            reader.enqueue(path)
    return reader.finish()


class _Reader:
    def __init__(
        self, tree: Tree, test_modules: Sequence[str], import_paths: Sequence[str], is_test_file: Callable[[str], bool]
    ) -> None:
        self._tree = tree
        self._test_modules = frozenset(test_modules)
        self._is_test_file = is_test_file
        self._roots = list(dict.fromkeys([*import_paths, *(package_root(tree, path) for path in test_modules)]))
        self._needs = Needs()
        self._defined: set[str] = set()
        self._seen: set[str] = set()
        self._waiting: list[str] = []

    def enqueue(self, path: str) -> None:
        if path not in self._seen and path.endswith(".py") and path in self._tree.files:
            self._seen.add(path)
            self._waiting.append(path)

    def finish(self) -> Needs:
        while self._waiting:
            path = self._waiting.pop()
            source = read_text(self._tree, path) or ""
            if path in self._test_modules or self._is_test_file(path):
                self._read_test_code(path, parse_python(source))
            else:
                for plain, module, names in _PLAIN_IMPORT.findall(source):
                    self._follow(path, plain or module, re.findall(r"\w+", names), self._needs.modules)
        self._needs.fixtures -= self._defined
        return self._needs

    def read_configuration(self, config: PytestConfig) -> None:
        folder, settings = paths.parent(config.path or ""), config.options
        self._roots += [paths.join(folder, word.strip("./")) for word in _words(settings.get("pythonpath"))]
        self._needs.ini_keys |= settings.keys()
        self._needs.plugins.update(_words(settings.get("required_plugins")))
        self._needs.fixtures.update(_words(settings.get("usefixtures")))
        words = _words(settings.get("addopts"))
        self._needs.options.update(word for word in words if word.startswith("-"))
        plugins = re.findall(r"(?:^| )-p ?([\w.]+)(?= |$)", " ".join(words))
        filters = [line.split(":") for text in strings(settings.get("filterwarnings")) for line in text.splitlines()]
        categories = [parts[2].strip().rpartition(".")[0] for parts in filters if len(parts) > 2]
        for module in filter(None, plugins + categories):
            self._follow("", module, (), self._needs.modules)

    def _read_test_code(self, path: str, module: ast.Module) -> None:
        is_named = path in self._test_modules
        for node, certain in _nodes(module):
            for name, members in _imports(node):
                if certain or is_named:
                    self._follow(path, name, members, self._needs.modules if certain else self._needs.likely_modules)
            if isinstance(node, _FUNCTIONS):
                self._read_function(node, is_named)
            elif isinstance(node, ast.Attribute) and _last_name(node.value) == "mark":
                self._needs.marks.add(node.attr)
            elif is_named and isinstance(node, ast.Call) and called_name(node) == "usefixtures":
                self._needs.fixtures.update(_texts(node))

    def _read_function(self, function: ast.FunctionDef | ast.AsyncFunctionDef, is_named: bool) -> None:
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        if "fixture" in decorators:
            self._defined.add(function.name)
        if "autouse" in decorators or (is_named and ("fixture" in decorators or function.name.startswith("test"))):
            self._needs.fixtures.update(argument.arg for argument in function.args.args + function.args.kwonlyargs)

    def _follow(self, importer: str, module: str, members: Sequence[str], outside: set[str]) -> None:
        """Read a module of the tree next, or note one that must come from elsewhere."""
        name = module.lstrip(".")
        top, roots = name.partition(".")[0], self._roots
        if level := len(module) - len(name):
            roots = ["/".join(importer.split("/")[:-level])]
        elif top in sys.stdlib_module_names and top != "distutils":
            return
        elif not any(self._is_module(paths.join(root, top)) for root in roots):
            # In a namespace package, what is imported may be what names the distribution.
            outside.update([f"{name}.{member}" for member in members] or [name])
        if outside is self._needs.modules:
            for root in roots:
                base = paths.join(root, *name.split("."))
                for stem in (base, *paths.ancestors(base), *(paths.join(base, member) for member in members)):
                    self.enqueue(f"{stem}.py")
                    self.enqueue(f"{stem}/__init__.py")

    def _is_module(self, stem: str) -> bool:
        return f"{stem}.py" in self._tree.files or f"{stem}/__init__.py" in self._tree.files


def _nodes(module: ast.Module) -> Iterator[tuple[ast.AST, bool]]:
    """Every node, and whether importing the module is sure to run it."""
    waiting: list[tuple[ast.AST, bool]] = [(module, True)]
    while waiting:
        node, certain = waiting.pop()
        yield node, certain
        if not (isinstance(node, ast.If) and _last_name(node.test) == "TYPE_CHECKING"):
            certain = certain and not isinstance(node, (*_FUNCTIONS, ast.If, ast.Try, ast.With, ast.Lambda))
            waiting += [(child, certain) for child in ast.iter_child_nodes(node)]


def _imports(node: ast.AST) -> list[tuple[str, list[str]]]:
    match node:
        case ast.Import(names=names):
            return [(alias.name, []) for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            return [("." * level + (module or ""), [alias.name for alias in names if alias.name != "*"])]
        case ast.Call(args=[ast.Constant(value=str(name)), *_]) if called_name(node) == "importorskip":
            return [(name, [])]
        case ast.Assign(targets=[ast.Name(id="pytest_plugins")], value=value):
            return [(name, []) for name in _texts(value)]
    return []


def _texts(node: ast.AST) -> list[str]:
    return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _words(value: object) -> list[str]:
    if not isinstance(value, str):
        return strings(value)
    try:
        return shlex.split(value)
    except ValueError:
        return value.split()
