"""Find the tests that unittest's log names: as `method (module.Class)`, or by the first line of a docstring."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.python.syntax import parse_python

# From Python 3.11 on, the method stands in the brackets too.
_LOGGED_NAME = re.compile(r"(\w+) \(([\w.]+)\)")
_MAX_DEPTH_OF_BASES = 12


@dataclass
class _Module:
    """The classes that a module defines, and those that it imports from another file of the tree."""

    classes: dict[str, ast.ClassDef] = field(default_factory=dict)
    imported: dict[str, tuple[str, str]] = field(default_factory=dict)  # the file and the name there


class UnittestNames:
    """Looks unittest's names up in a tree. Of modules with the same dotted name, one in `preferred` is meant."""

    def __init__(self, tree: Tree, preferred: Sequence[str]) -> None:
        self._tree = tree
        self._preferred = preferred
        self._files_by_name: dict[str, list[str]] = {}  # by the last part of the dotted name
        for path in tree.files:
            if path.endswith(".py") and tree.is_file(path):
                self._files_by_name.setdefault(paths.name(_module_path(path)), []).append(path)
        self._modules: dict[str, _Module] = {}
        self._summaries: dict[str, dict[str, list[str]]] = {}  # by file, and then by first line

    def with_logged_name(self, name: str) -> str | None:
        """Return the id of the test that is logged as `method (package.module.Class)`, if its module is there."""
        logged = _LOGGED_NAME.fullmatch(name)
        if not logged:
            return None
        method, dotted_class = logged.groups()
        module, _, class_name = dotted_class.removesuffix(f".{method}").rpartition(".")
        file = self._file_of(module.replace(".", "/"))
        return str(TestId.of(file, class_name, method)) if file else None

    def with_summary(self, summary: str, files: Sequence[str]) -> list[str]:
        """Return the tests in these files whose docstring starts with this line, inherited ones included."""
        found: list[str] = []
        for file in files:
            if file not in self._summaries:
                self._summaries[file] = self._read_summaries(file)
            found += self._summaries[file].get(summary, ())
        return found

    def _file_of(self, module_path: str) -> str | None:
        """Return the likeliest file of a module, whose dotted name is given with slashes."""
        same_name = self._files_by_name.get(paths.name(module_path), ())
        files = [path for path in same_name if f"/{_module_path(path)}".endswith(f"/{module_path}")]
        return min(files, key=lambda path: (path not in self._preferred, len(path)), default=None)

    def _read_summaries(self, file: str) -> dict[str, list[str]]:
        """Return the ids of a file's tests, by the first line of their docstrings."""
        classes = self._module(file).classes
        used_as_bases = {ast.unparse(base) for node in classes.values() for base in node.bases}
        is_test_case = {name: self._has_foreign_base(file, node) for name, node in classes.items()}
        tests: dict[str, list[str]] = {}
        for name, node in classes.items():
            if name in used_as_bases and not is_test_case[name]:
                continue  # a mixin, whose tests run only in the classes that inherit them
            summaries: dict[str, str] = {}
            for _, ancestor in self._with_ancestors(file, node):
                summaries = _summaries_of(ancestor) | summaries
            for method, summary in summaries.items():
                tests.setdefault(summary, []).append(str(TestId.of(file, name, method)))
        return tests

    def _has_foreign_base(self, file: str, node: ast.ClassDef) -> bool:
        """Return whether a class derives from one that may be a TestCase, as it is not found among the tests."""
        for its_file, ancestor in self._with_ancestors(file, node):
            names = {ast.unparse(base) for base in ancestor.bases} - {"object"}
            if any(self._class_named(its_file, name) is None for name in names):
                return True
        return False

    def _with_ancestors(self, file: str, node: ast.ClassDef, depth: int = 0) -> Iterator[tuple[str, ast.ClassDef]]:
        """Yield a class and those of its ancestors that the tree has, each with its file, the nearest first."""
        yield file, node
        if depth == _MAX_DEPTH_OF_BASES:
            return
        for base in node.bases:
            found = self._class_named(file, ast.unparse(base))
            if found and found[1] is not node:
                yield from self._with_ancestors(*found, depth + 1)

    def _class_named(self, file: str, name: str) -> tuple[str, ast.ClassDef] | None:
        """Return the file and the definition of a class that a module defines or imports by name."""
        module = self._module(file)
        if name not in module.classes:
            file, name = module.imported.get(name, (file, name))
        node = self._module(file).classes.get(name)
        return (file, node) if node else None

    def _module(self, file: str) -> _Module:
        if file not in self._modules:
            self._modules[file] = self._read_module(file)
        return self._modules[file]

    def _read_module(self, file: str) -> _Module:
        module = _Module()
        for node in parse_python(self._tree.read(file)).body:
            if isinstance(node, ast.ClassDef):
                module.classes[node.name] = node
            elif isinstance(node, ast.ImportFrom):
                package = "/".join(file.split("/")[: -node.level]) if node.level else ""
                source = self._file_of(paths.join(package, (node.module or "").replace(".", "/")))
                if source:
                    module.imported |= {alias.asname or alias.name: (source, alias.name) for alias in node.names}
        return module


def _module_path(file: str) -> str:
    return file.removesuffix("/__init__.py").removesuffix(".py")


def _summaries_of(node: ast.ClassDef) -> dict[str, str]:
    """Return the first line of the docstring of each test that a class defines itself, which is empty for none."""
    summaries = {}
    for method in node.body:
        if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef) and method.name.startswith("test"):
            summaries[method.name] = (ast.get_docstring(method) or "").partition("\n")[0].strip()
    return summaries
