"""What a rule for test files consists of, in any language (spec §6.2)."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import Struct

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree


@dataclass(frozen=True)
class TestFiles:
    """Says whether a path is a test file. Each of `places` and `removed` is a file, or a folder with all below it."""

    __test__ = False

    places: frozenset[str]
    removed: frozenset[str]

    def __call__(self, path: str) -> bool:
        """Return whether the path is a test file. The most specific place decides."""
        if path in self.removed or path in self.places:
            return path not in self.removed
        return _nearest_answer(self._nested, path)

    @cached_property
    def _nested(self) -> dict[str | None, Any]:
        """The places as nested names. The key None holds the answer for all that is below.

        A place that only repeats the answer of a folder above it is left out, as most files in a test folder do.
        """
        root: dict[str | None, Any] = {}
        for place in sorted(filter(None, self.places | self.removed), key=len):
            answer = place not in self.removed
            if answer == _nearest_answer(root, place):
                continue
            node = root
            for name in place.split("/"):
                node = node.setdefault(name, {})
            node[None] = answer
        return root


def _nearest_answer(node: dict[str | None, Any], path: str) -> bool:
    """Return the answer of the most specific place at or above a path, or False if there is none."""
    if path.partition("/")[0] not in node:  # as for most paths, which are then not split
        return False
    answer = False
    # Name by name, since a record's path can have millions, and its ancestors together would fill the memory.
    for name in path.split("/"):
        if name not in node:
            break
        node = node[name]
        answer = node.get(None, answer)
    return answer


class InlineTests(Struct, frozen=True):
    """The part of a rule that reads the files, for a language in which product files hold tests.

    `further_files` takes the trees and the test files by name, and returns the files whose content makes them tests.
    `with_tests_of` takes a state, the state with the tests, and the path of a product file in which they differ. It
    returns the first one's file with the second one's tests in place of its own, or None if the file can hold none.
    """

    further_files: Callable[[Collection[Tree], TestFiles], set[str]]
    with_tests_of: Callable[[Tree, Tree, str], bytes | None]


@dataclass(frozen=True)
class TestFileRule:
    """How one runner's test files are told from the product's files.

    `derive` takes the paths of all sides, the named test files, the configuration file, and the paths that the author
    adds and removes. `config_names` are the names that the runner's configuration file can have. `cached_code` returns
    the paths that no side may hold, because they would run in place of the source. No run may write to a file whose
    name has one of the `code_endings`.
    `is_named_as_test` says whether a file's name alone marks it as one that holds tests. `shared_copies` maps each
    product file that holds tests to the path at which every side gets a copy of it, from the state with the tests.
    `loaded_with_tests` are the names of files that take effect by lying in a test's folder or above it.
    With `inline_tests`, naming a test does not make its file a test file.
    """

    __test__ = False

    runner: str
    derive: Callable[[Collection[str], Collection[str], str | None, Iterable[str], Iterable[str]], TestFiles]
    config_names: tuple[str, ...]
    cached_code: Callable[[Iterable[str]], list[str]] = lambda files: []
    is_named_as_test: Callable[[str], bool] = lambda path: False
    code_endings: tuple[str, ...] = ()
    shared_copies: Mapping[str, str] = field(default_factory=dict)
    loaded_with_tests: tuple[str, ...] = ()
    inline_tests: InlineTests | None = None

    def with_further_files(self, is_test_file: TestFiles, trees: Collection[Tree]) -> TestFiles:
        """Return the test files with those that only their content shows to be such, unless the author removed them."""
        if not self.inline_tests:
            return is_test_file
        is_removed = TestFiles(is_test_file.removed, frozenset())
        further = {path for path in self.inline_tests.further_files(trees, is_test_file) if not is_removed(path)}
        return TestFiles(is_test_file.places | further, is_test_file.removed)


def shared_copy_of(path: str) -> str:
    """Return the path at which every side has the tests' version of a product file: `a/.exf.b` for `a/b`."""
    return paths.join(paths.parent(path), f".exf.{paths.name(path)}")


def with_corrections(
    places: Iterable[str], modules: Collection[str], added: Iterable[str], removed: Iterable[str]
) -> TestFiles:
    """Return the test files at these places and in the named `modules`, after the author's corrections.

    No correction can remove a named module.
    """
    left_out = frozenset(removed) - set(modules)
    return TestFiles(frozenset({*places, *modules, *added} - left_out), left_out)
