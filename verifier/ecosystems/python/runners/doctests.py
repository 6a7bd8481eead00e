"""Find doctests by reading files: those that a fix changes, and the product modules whose doctests are selected."""

import re
from collections.abc import Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.python.test_files import derive_test_files

DEFINES_TESTS = re.compile(rb"^\s*(?:(?:async )?def test|class Test|class \w+\(.*Test)", re.MULTILINE)
TEXT_SUFFIXES = (".txt", ".rst")  # pytest takes a file of these kinds for doctests whenever it is named

_DOTTED_NAME = re.compile(r"\w+(\.\w+)+")
# An example and what it should print, up to a blank line, the next example or the end of a docstring.
_EXAMPLE = re.compile(rb"""^[ \t]*>>> .*(?:\n(?![ \t\r]*(?:$|>>>|\"\"\"|''')).*)*""", re.MULTILINE)


def has_new_examples(path: str, before: Tree, after: Tree) -> bool:
    """Return whether a file has an example, or an expected answer, that it did not have before."""
    return bool(_examples_in(path, after) - _examples_in(path, before))


def doctest_modules(tree: Tree, selectors: Sequence[str]) -> tuple[str, ...]:
    """Return the product modules of which the selectors mean only the doctests."""
    is_test_file = derive_test_files(tree.files, ())
    modules = sorted(set(map(file_of, selectors)))
    return tuple(each for each in modules if not is_test_file(each) and _selects_only_doctests(each, selectors, tree))


def _examples_in(path: str, tree: Tree) -> set[bytes]:
    """Return a file's examples in a form that ignores indentation and line endings."""
    if not tree.is_file(path):
        return set()
    return {b" ".join(example.split()) for example in _EXAMPLE.findall(tree.read(path))}


def _selects_only_doctests(module: str, selectors: Sequence[str], tree: Tree) -> bool:
    """Return whether a Python module has doctests, and the selectors can mean no other test of it."""
    if not module.endswith(".py") or not tree.is_file(module):
        return False
    source = tree.read(module)
    if b">>>" not in source:
        return False
    # A doctest is named by the dotted name of its object, which begins with that of its module.
    names = [selector.partition("::")[2] for selector in selectors if file_of(selector) == module]
    module_names = (paths.name(module).removesuffix(".py"), paths.name(paths.parent(module)))
    if all(name and (name in module_names or _DOTTED_NAME.fullmatch(name)) for name in names):
        return True
    return not DEFINES_TESTS.search(source)
