"""Find the modules that are named like tests or their helpers, but that product code imports."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.python.test_files import derive_test_files
from exhibit_format.rules.python.test_files2 import helper_name
from verifier.ecosystems.python.runners.doctests import DEFINES_TESTS
from verifier.ecosystems.python.syntax import parse_python

_MAY_GATHER_TESTS = re.compile(r"test|suite|^__")


def imported_helpers(trees: Sequence[Tree], named_modules: Collection[str]) -> list[str]:
    """Return the helpers that product code imports in every tree that has them.

    So a change cannot turn an existing helper into product code by adding an import of it.
    """
    all_paths = {path for tree in trees for path in tree.files}
    is_test_anyway = derive_test_files(all_paths, named_modules)
    helpers = {path for path in all_paths if helper_name(path) and not is_test_anyway(path)}
    imported = set(helpers)
    for tree in trees:
        imported -= _left_to_tests(tree, helpers, is_test_anyway)
    return sorted(imported)


def is_imported_by_its_package(module: str, tree: Tree) -> bool:
    """Return whether a product module of the same package imports this one.

    One that has tests or "test" in its name, or a special one such as `__init__.py`, may only be gathering tests.
    """
    package = paths.parent(module)
    if not tree.is_file(paths.join(package, "__init__.py")):
        return False
    name = paths.name(module).removesuffix(".py")
    spellings = (f".{name}.", f"{paths.name(package)}.{name}.")
    siblings = [path for path in tree.files if path.endswith(".py") and paths.parent(path) == package]
    for importer in filter(tree.is_file, siblings):
        source = tree.read(importer)
        may_be_test = _MAY_GATHER_TESTS.search(paths.name(importer)) or DEFINES_TESTS.search(source)
        if may_be_test or paths.to_bytes(name) not in source:
            continue
        if any(f"{imported}.".startswith(spellings) for imported in _imported_names(source)):
            return True
    return False


def _left_to_tests(tree: Tree, helpers: set[str], is_test_anyway: Callable[[str], bool]) -> set[str]:
    """Return the tree's helpers that no product module imports, directly or through another helper."""
    remaining = helpers.intersection(tree.files)
    importers = [path for path in tree.files if path.endswith(".py") and path not in helpers]
    importers = [path for path in importers if not is_test_anyway(path)]
    while importers and remaining:
        wanted = {name for name in map(helper_name, remaining) if name}
        found = set()
        for importer in filter(tree.is_file, importers):
            found |= _imported_among(wanted, tree.read(importer))
        importers = [path for path in remaining if helper_name(path) in found]
        remaining.difference_update(importers)
    return remaining


def _imported_among(names: set[str], source: bytes) -> set[str]:
    """Return those of the names that are part of a dotted name which the source imports."""
    if not any(paths.to_bytes(name) in source for name in names):
        return set()
    return {part for imported in _imported_names(source) for part in imported.split(".") if part in names}


def _imported_names(source: bytes) -> Iterator[str]:
    """Yield the dotted name of each thing that the source imports. A relative one starts with its dots."""
    for node in ast.walk(parse_python(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (start + alias.name for alias in node.names)
