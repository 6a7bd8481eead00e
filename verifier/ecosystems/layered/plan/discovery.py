"""The part of finding tests that is the same in every language."""

import difflib
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import lru_cache

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, folders_of
from exhibit_format.model.test_ids import SEPARATOR, TestId, file_of, selects
from exhibit_format.rules.test_file_rules import TestFileRule
from verifier.ecosystems.interfaces import RunSettings

_MAX_RELATED_MODULES = 8
# Runners and log parsers each join a test's names in their own way.
_BETWEEN_NAMES = re.compile(r"(\s-(?=\s)|[\s:>\u203a])+")


class LayeredDiscovery(ABC):
    """Implements `planning.Discovery` from a language's test-file rule and its reading of a test module."""

    rule: TestFileRule
    manifest_names: tuple[str, ...]  # a folder with one of these is a project

    @abstractmethod
    def is_test_module(self, tree: Tree, path: str) -> bool:
        """Return whether this file of the tree holds tests."""

    @abstractmethod
    def definitions(self, path: str, source: bytes) -> Mapping[str, Hashable]:
        """Return the code of each test in a module, by its selector, in a form that ignores comments and layout.

        Where a test's name is not written out, the selector is that of the nearest group around it, or the file.
        """

    @abstractmethod
    def subject_of(self, module: str) -> str:
        """Return the name, without any ending, of the product file that a test module is named for."""

    def has_test_name(self, path: str) -> bool:
        return self.rule.is_named_as_test(path)

    def test_file_rule(self, files: Collection[str], modules: Collection[str] = ()) -> Callable[[str], bool]:
        return self.rule.derive(files, modules, None, (), ())

    def test_folders(self, files: Collection[str]) -> set[str]:
        return set(self.rule.derive(files, (), None, (), ()).places & folders_of(files))

    def test_modules(self, tree: Tree, among: Collection[str]) -> list[str]:
        return [path for path in among if tree.is_file(path) and self.is_test_module(tree, path)]

    def related_modules(self, tree: Tree, changed: Sequence[str]) -> list[str]:
        stems = {paths.name(path).partition(".")[0] for path in changed}
        named_alike = [path for path in tree.files if self.subject_of(path) in stems]
        return self.test_modules(tree, named_alike)[:_MAX_RELATED_MODULES]

    def tests_in_documents(self, before: Tree, after: Tree, changed: Sequence[str]) -> list[str]:
        return []

    def suggest(self, text: str, tree: Tree) -> str | None:
        close = difflib.get_close_matches(text, list(tree.files), n=1, cutoff=0.8)
        return close[0] if close else None

    def tests_logged_as(self, names: Sequence[str], tree: Tree, changed: Sequence[str]) -> dict[str, list[str]]:
        """Return, for each name, the id itself if it is one, or else the tests that a log may call so."""
        found = {name: [name] if tree.is_file(file_of(name)) else [] for name in names}
        for files in (changed, tree.files):
            unknown = [name for name, tests in found.items() if not tests]
            if not unknown:
                break
            by_logged_name = self._tests_by_logged_name(tree, self.test_modules(tree, files))
            for name in unknown:
                found[name] = list(by_logged_name.get(_with_plain_gaps(name), ()))
        return found

    def logged_names(self, test: TestId) -> list[str]:
        """Return what a log may call a test: its name, after any number of the groups around it."""
        names = test.name.split(SEPARATOR) if test.name else []
        return [" ".join(names[start:]) for start in range(len(names))]

    def is_new(self, test: str, before: Tree, after: Tree) -> bool:
        return any(selects(selector, test) for selector in self._changed_definitions(file_of(test), before, after))

    def changed_tests(self, module: str, before: Tree, after: Tree) -> list[str]:
        if before.files.get(module) == after.files.get(module):
            return []
        if not before.is_file(module):
            return [module]
        changed = self._changed_definitions(module, before, after)
        # If only a helper or a table differs, any test of the module may use it.
        return changed if changed and module not in changed else [module]

    def tests_written_in(self, module: str, tree: Tree, run: RunSettings) -> list[str]:
        return [test for test in self._definitions_in(tree, module) if TestId.parse(test).name]

    def working_directory(self, tree: Tree, modules: Sequence[str]) -> str:
        for folder in paths.ancestors(modules[0]) if modules else ():
            holds_all = all(paths.is_within(module, folder) for module in modules)
            if holds_all and any(tree.is_file(paths.join(folder, name)) for name in self.manifest_names):
                return folder
        return ""

    def product_named_as_tests(self, run: RunSettings, trees: Sequence[Tree], selectors: Sequence[str]) -> list[str]:
        return []

    def runner_files(self, run: RunSettings, tree: Tree) -> list[str]:
        return []

    def _tests_by_logged_name(self, tree: Tree, modules: Sequence[str]) -> Mapping[str, Collection[str]]:
        tests: dict[str, dict[str, None]] = defaultdict(dict)
        for module in modules:
            for test in (module, *self._definitions_in(tree, module)):
                for name in self.logged_names(TestId.parse(test)):
                    tests[_with_plain_gaps(name)][test] = None
        return tests

    def _changed_definitions(self, module: str, before: Tree, after: Tree) -> list[str]:
        old = self._definitions_in(before, module)
        return [test for test, code in self._definitions_in(after, module).items() if old.get(test) != code]

    def _definitions_in(self, tree: Tree, module: str) -> Mapping[str, Hashable]:
        if not tree.is_file(module):
            return {}
        return _remembered_definitions(self, module, tree.read(module))


def _with_plain_gaps(name: str) -> str:
    return _BETWEEN_NAMES.sub(" ", name).strip()


@lru_cache(maxsize=16)
def _remembered_definitions(discovery: LayeredDiscovery, module: str, source: bytes) -> Mapping[str, Hashable]:
    """Parse a module once, although each of its tests is asked about."""
    return discovery.definitions(module, source)
