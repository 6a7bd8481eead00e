"""Find a Go project's tests by reading its files."""

import re
from collections.abc import Hashable, Mapping, Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.go.runs import TEST_DATA, TEST_ENDING, go_test_files, is_named_as_test
from verifier.ecosystems.go.syntax import SYNTAXES
from verifier.ecosystems.go.written_tests import tests_of_file, written_tests
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.layered.plan.discovery import LayeredDiscovery
from verifier.ecosystems.layered.syntax import meaning

_MAX_GUESSED_MODULES = 8
_HELPER_FOLDER = re.compile(r"test_?(util|helper|support|common|lib)s?")


class GoDiscovery(LayeredDiscovery):
    """Implements `planning.Discovery`."""

    rule = go_test_files()
    manifest_names = ("go.mod",)

    def is_test_module(self, tree: Tree, path: str) -> bool:
        *folders, name = path.split("/")
        is_ignored_by_go = name.startswith(("_", ".")) or TEST_DATA in folders or "vendor" in folders
        if not is_named_as_test(path) or is_ignored_by_go:
            return False
        tests = tests_of_file(tree.read(path))
        return bool(tests.functions or tests.methods)

    def definitions(self, path: str, source: bytes) -> Mapping[str, Hashable]:
        written = written_tests(path, source)
        found: dict[str, Hashable] = {test: meaning(node, SYNTAXES[0]) for test, node in written.items()}
        # The id of a suite's method has the function that starts the suite, which may be in another file.
        others = [method.node for method in tests_of_file(source).methods if method.node not in written.values()]
        if others:
            found[path] = tuple(meaning(node, SYNTAXES[0]) for node in others)
        return found

    def subject_of(self, module: str) -> str:
        return paths.name(module).removesuffix(TEST_ENDING)

    def related_modules(self, tree: Tree, changed: Sequence[str]) -> list[str]:
        """Return the test files that may use changed test files, or else those named for the changed sources."""
        is_test_file = self.test_file_rule(tree.files)
        of_data = [module for path in filter(is_test_file, changed) for module in self._users_of(path, tree)]
        named_alike = [path.removesuffix(".go") + TEST_ENDING for path in changed if path.endswith(".go")]
        related = of_data or self.test_modules(tree, named_alike)
        return list(dict.fromkeys(related))[:_MAX_GUESSED_MODULES]

    def tests_logged_as(self, names: Sequence[str], tree: Tree, changed: Sequence[str]) -> dict[str, list[str]]:
        """Return the ids for names as Go prints them, such as `TestParse/empty`."""
        functions = {name: name if "::" in name else name.partition("/")[0] for name in names}
        by_function = super().tests_logged_as(list(functions.values()), tree, changed)
        found = {}
        for name, function in functions.items():
            subtest = name.removeprefix(function).removeprefix("/")
            found[name] = [f"{test}[{subtest}]" if subtest else test for test in by_function[function]]
        return found

    def runner_files(self, run: RunSettings, tree: Tree) -> list[str]:
        """Return the folders of packages that are named as helpers for tests, and that only tests import."""
        sources = [path for path in tree.files if path.endswith(".go") and tree.is_file(path)]
        folders = {paths.parent(path) for path in sources if "vendor" not in path.split("/")}
        # A package with tests of its own can have a bug of its own.
        folders -= {paths.parent(path) for path in sources if is_named_as_test(path)}
        helpers = []
        for folder in sorted(each for each in folders if _HELPER_FOLDER.fullmatch(paths.name(each))):
            end_of_import = f'/{paths.name(folder)}"'.encode()
            product = (path for path in sources if not is_named_as_test(path) and not paths.is_within(path, folder))
            if not any(end_of_import in tree.read(path) for path in product):
                helpers.append(folder)
        return helpers

    def _users_of(self, data: str, tree: Tree) -> list[str]:
        """Return the test modules that may use a test file which has no tests.

        Those are all of its package if it is Go, as with Ginkgo's specifications or a table. Otherwise they are those
        of the nearest package above it that mention most closely where it lies.
        """
        for package in paths.folders_up_from(paths.parent(data)):
            modules = self.test_modules(tree, [path for path in tree.files if paths.parent(path) == package])
            if is_named_as_test(data):
                return modules
            for name in reversed(paths.relative(data, package).split("/")):
                users = [module for module in modules if name.encode() in tree.read(module)]
                if users:
                    return users
        return []
