"""Find the files of the modules that only a build of the tests has (spec §26.5). This is a frozen rule."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from exhibit_format import limits
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.rust.items import MAX_SOURCE_BYTES, Item, Scope, parse_file
from exhibit_format.rules.test_file_rules import TestFiles

MAX_TOTAL_SOURCE_BYTES = 64 * limits.MIB

_FILES_THAT_OWN_THEIR_FOLDER = ("lib.rs", "main.rs", "mod.rs")
# A file without either of these has no `mod name;` and no inner attribute, so it need not be parsed.
_MAY_DECLARE = re.compile(rb"mod(?!\w|\s++\w++\s*+\{)|\#(?!\[)")


class Declaration(NamedTuple):
    """A `mod name;`, with the file that it stands for, and whether it lies in or is a test item.

    `names` are those of the inline modules around it, and its own.
    """

    names: tuple[str, ...]
    file: str
    is_test: bool


def is_source(tree: Tree, path: str) -> bool:
    """Return whether a path is a regular `.rs` file that is small enough to be read."""
    return path.endswith(".rs") and tree.is_file(path) and tree.size(path) <= MAX_SOURCE_BYTES


def files_of_test_modules(trees: Collection[Tree], is_test_file: TestFiles) -> set[str]:
    """Return the files that are compiled only for tests, in each of the trees that has a use for them.

    Such a file begins with `#![cfg(test)]`, or test code declares it and no product code does.
    """
    declared: list[tuple[str, Declaration]] = []
    marked: set[str] = set()
    unmarked: set[str] = set()
    for tree, path, scope in _parsed_sources(trees, is_test_file):
        (marked if scope and scope.is_test else unmarked).add(path)
        if scope:
            declared += [(path, declaration) for declaration in declarations(tree, path, scope)]
    marked -= unmarked

    modules_of: dict[str, set[str]] = {}
    for path, declaration in declared:
        if not declaration.is_test:
            modules_of.setdefault(path, set()).add(declaration.file)
    of_tests = _with_submodules(marked | {each.file for _, each in declared if each.is_test}, modules_of)
    product_files = (unmarked - of_tests) | {path for path in unmarked if paths.name(path) in ("lib.rs", "main.rs")}
    product_modules = {path: modules - marked for path, modules in modules_of.items()}
    return of_tests - _with_submodules(product_files, product_modules)


def scope_if_declaring(source: bytes) -> Scope | None:
    """Return a file's items, or None if it is unreadable or surely has no `mod name;` and no inner attribute."""
    return parse_file(source) if _MAY_DECLARE.search(source) else None


def declarations(tree: Tree, path: str, scope: Scope) -> Iterator[Declaration]:
    """Yield each `mod name;` of a file for which the tree has a file."""
    for item, inline_names, is_test in _outline_modules(scope, (), is_test=False):
        candidates = map(posixpath.normpath, _candidate_files(path, item, inline_names))
        file = next((each for each in candidates if each.endswith(".rs") and tree.is_file(each)), None)
        if file:
            yield Declaration((*inline_names, paths.to_text(item.module or b"")), file, is_test)


def _parsed_sources(trees: Collection[Tree], is_test_file: TestFiles) -> Iterator[tuple[Tree, str, Scope | None]]:
    """Yield each tree's sources that are no test files by name, with their items if they can declare anything."""
    sources = [
        (tree, path) for tree in trees for path in tree.files if is_source(tree, path) and not is_test_file(path)
    ]
    versions = {(path, tree.files[path].oid): tree.size(path) for tree, path in sources}
    limits.enforce(sum(versions.values()), MAX_TOTAL_SOURCE_BYTES, "the size of all Rust sources")
    last_version = None
    scope = None
    for tree, path in sorted(sources, key=lambda source: source[1]):
        version = (path, tree.files[path].oid)
        if version != last_version:
            last_version = version
            scope = scope_if_declaring(tree.read(path))
        yield tree, path, scope


def _outline_modules(
    scope: Scope, inline_names: tuple[str, ...], *, is_test: bool
) -> Iterator[tuple[Item, tuple[str, ...], bool]]:
    """Yield each `mod name;`, with the names of the inline modules around it, and whether it is test code."""
    for item in scope.items:
        if item.module is None:
            continue
        if item.body:
            names = (*inline_names, _as_text(item.module))
            yield from _outline_modules(item.body, names, is_test=is_test or item.is_test)
        else:
            yield item, inline_names, is_test or item.is_test


def _candidate_files(path: str, item: Item, inline_names: tuple[str, ...]) -> Iterator[str]:
    """Yield the paths that a module's file can have, likeliest first.

    A file with any name can be the root of a crate, and its modules then lie beside it.
    """
    if item.path is not None and not inline_names:
        yield posixpath.join(paths.parent(path), _as_text(item.path))
        return
    folders = [paths.parent(path)]
    if paths.name(path) not in _FILES_THAT_OWN_THEIR_FOLDER:
        folders.insert(0, path.removesuffix(".rs"))
    name = _as_text(item.module or b"")
    endings = [f"{name}.rs", f"{name}/mod.rs"] if item.path is None else [_as_text(item.path)]
    for folder in folders:
        for ending in endings:
            yield posixpath.join(folder, *inline_names, ending)


def _as_text(part: bytes) -> str:
    """Return a part of a module's path as text. A NUL is doubled, so that it cannot spell a path's stray byte."""
    return paths.to_text(part.replace(b"\0", b"\0\0"))


def _with_submodules(files: set[str], modules_of: dict[str, set[str]]) -> set[str]:
    """Return the files, and all that they declare directly or through others."""
    found = set(files)
    waiting = list(files)
    while waiting:
        for file in modules_of.get(waiting.pop(), set()) - found:
            found.add(file)
            waiting.append(file)
    return found
