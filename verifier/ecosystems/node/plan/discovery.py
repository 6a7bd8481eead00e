"""Find a project's JavaScript and TypeScript tests by reading its files."""

import re
from collections.abc import Hashable, Mapping, Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import TestId, file_of
from exhibit_format.rules.node.runs import NodeRun
from exhibit_format.rules.node.test_files import (
    SOURCE_ENDINGS,
    SUPPORT_FOLDERS,
    TEST_FOLDERS,
    is_named_as_test,
    node_test_files,
)
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.layered.plan.discovery import LayeredDiscovery
from verifier.ecosystems.layered.syntax import meaning, syntax_for
from verifier.ecosystems.node.manifests import MANIFEST
from verifier.ecosystems.node.plan.runner_files import set_up_files
from verifier.ecosystems.node.syntax import SYNTAXES
from verifier.ecosystems.node.written_tests import outline, spelled, written_tests

DECLARES_A_TEST = re.compile(
    rb"(?<![\w.$])(it|specify|test)(\.\w+)*\s*[(`]|\b(t|tap|Deno|QUnit)\.test\(|\btape\("
    rb"|^(describe|context|suite)(\.\w+)*\s*[(`]",  # a group within a function may be a helper's
    re.MULTILINE,
)
_TESTS_OF_TYPES = re.compile(r"\.(d|test-d|spec-d|tst|bench)\.[cm]?[jt]sx?$")
_MARKED_AS_TEST = re.compile(r"\.(test|spec)\.\w+$")
_MAX_RELATED_MODULES = 8
_PROJECT_OR_TIME = re.compile(r"^\|[^|]+\| | \(?\d+(\.\d+)? ?m?s\)?$")  # around a name in a log
_REPEAT = re.compile(r" #\d+$")  # in the id of a test whose name is taken
_TEST_WORD = re.compile(r"^test-|[-_](test|spec)$")


class NodeDiscovery(LayeredDiscovery):
    """Implements `planning.Discovery` for the four runners, which declare their tests in the same way."""

    rule = node_test_files("JavaScript")
    manifest_names = (MANIFEST,)

    def is_test_module(self, tree: Tree, path: str) -> bool:
        folders = set(path.split("/")[:-1])
        if not path.endswith(SOURCE_ENDINGS) or _TESTS_OF_TYPES.search(path):
            return False
        if folders.intersection((*SUPPORT_FOLDERS, "node_modules")):
            return False
        if _MARKED_AS_TEST.search(path):
            return True
        is_among_tests = is_named_as_test(path) or folders.intersection(TEST_FOLDERS)
        return bool(is_among_tests and DECLARES_A_TEST.search(tree.read(path)))

    def definitions(self, path: str, source: bytes) -> Mapping[str, Hashable]:
        syntax = syntax_for(path, SYNTAXES)
        if syntax is None:
            return {}
        found = outline(path, source)
        named = {*found.tests.values(), *found.groups}
        code: dict[str, Hashable] = {test: meaning(node, syntax) for test, node in found.tests.items()}
        for selector, bodies in found.computed.items():
            code[selector] = tuple(
                meaning(body, syntax, leave_out=named.__contains__, with_structure=False) for body in bodies
            )
        return code

    def tests_written_in(self, module: str, tree: Tree, run: RunSettings) -> list[str]:
        return list(written_tests(module, tree.read(module))) if tree.is_file(module) else []

    def tests_logged_as(self, names: Sequence[str], tree: Tree, changed: Sequence[str]) -> dict[str, list[str]]:
        """Return the tests for names such as `rounds`, `tax rounds` and `test/tax.js > tax > rounds 3ms` too."""
        as_in_ids = {name: name if tree.is_file(file_of(name)) else spelled(name) for name in names}
        # What looks like a time may be part of the name, so the whole name is tried first.
        shortened = {name: _PROJECT_OR_TIME.sub("", whole) for name, whole in as_in_ids.items()}
        tests = super().tests_logged_as([*as_in_ids.values(), *shortened.values()], tree, changed)
        return {name: tests[as_in_ids[name]] or tests[shortened[name]] for name in names}

    def logged_names(self, test: TestId) -> list[str]:
        """Return the test's names after its file's path, from any folder above it, too."""
        names = super().logged_names(test) + super().logged_names(TestId(test.file, _REPEAT.sub("", test.name)))
        folders = test.file.split("/")
        files = ["/".join(folders[start:]) for start in range(len(folders))]
        return [*names, *(f"{file} {name}" for file in files for name in names or [""])]

    def subject_of(self, module: str) -> str:
        return _TEST_WORD.sub("", paths.name(module).partition(".")[0])

    def related_modules(self, tree: Tree, changed: Sequence[str]) -> list[str]:
        """Return the modules that are named for the changed files, and those that import a changed helper.

        An `index` file goes by the name of its folder.
        """
        folders = [paths.parent(path) for path in changed if paths.name(path).startswith("index.")]
        named = super().related_modules(tree, [*changed, *filter(None, folders)])
        return list(dict.fromkeys([*named, *self._importers_of_helpers(tree, changed)]))[:_MAX_RELATED_MODULES]

    def working_directory(self, tree: Tree, modules: Sequence[str]) -> str:
        """Return the nearest package's folder. A `package.json` among the tests only sets their kind of module."""
        folder = super().working_directory(tree, modules)
        while paths.name(folder) in TEST_FOLDERS and b'"scripts"' not in tree.read(paths.join(folder, MANIFEST)):
            folder = super().working_directory(tree, [folder])
        return folder

    def _importers_of_helpers(self, tree: Tree, changed: Sequence[str]) -> list[str]:
        """Return the test modules that name one of the changed test files by a relative path."""
        is_test_file = self.test_file_rule(tree.files)
        stems = [
            re.escape(paths.to_bytes(paths.name(path).partition(".")[0])) for path in changed if is_test_file(path)
        ]
        if not any(stems):
            return []
        mention = re.compile(rb"""["']\.[^"'\n]*/(%s)(\.\w+)*["']""" % b"|".join(filter(None, stems)))
        modules = self.test_modules(tree, list(filter(is_test_file, tree.files)))
        return [module for module in modules if mention.search(tree.read(module))]

    def runner_files(self, run: RunSettings, tree: Tree) -> list[str]:
        assert isinstance(run, NodeRun)
        is_test_file = self.test_file_rule(tree.files)
        return [path for path in set_up_files(run, tree) if not is_test_file(path)]
