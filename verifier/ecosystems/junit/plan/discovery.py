"""Find the test files of a Maven project or of a command, and the tests in them that a fix changed."""

import re
from collections.abc import Hashable, Mapping, Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import TestId, file_of
from exhibit_format.rules.junit.test_files import COMMAND_TEST_FILES, MAVEN_TEST_FILES, POM, is_build_file
from verifier.ecosystems.junit.written_tests import JAVA, modifiers_of, top_class, written_tests
from verifier.ecosystems.layered.plan.discovery import LayeredDiscovery
from verifier.ecosystems.layered.syntax import field_text, meaning, text_of

_TEST_WORDS = re.compile(r"^[Tt]ests?_?|_?(TestCase|[Tt]ests?)$")
_IN_JAVA_TEST_FOLDER = re.compile(r"(?!(.*/)?src/(main|it|test/resources)/)(.*/)?tests?/.*\.java")
_MAX_SUBCLASSES = 4


class MavenDiscovery(LayeredDiscovery):
    """A test module is a Java file in a test folder whose class has tests, or inherits some, and is not abstract."""

    rule = MAVEN_TEST_FILES
    manifest_names = (POM,)

    def is_test_module(self, tree: Tree, path: str) -> bool:
        if not _IN_JAVA_TEST_FOLDER.fullmatch(path):
            return False
        source = tree.read(path)
        declaration = top_class(source, _stem(path))
        if declaration is None or "abstract" in map(text_of, modifiers_of(declaration)):
            return False
        may_inherit_tests = self.has_test_name(path) and bool(field_text(declaration, "superclass"))
        return may_inherit_tests or bool(written_tests(path, source))

    def definitions(self, path: str, source: bytes) -> Mapping[str, Hashable]:
        return {test: meaning(method, JAVA) for test, method in written_tests(path, source).items()}

    def subject_of(self, module: str) -> str:
        return _TEST_WORDS.sub("", _stem(module))

    def related_modules(self, tree: Tree, changed: Sequence[str]) -> list[str]:
        """Return the subclasses of a changed abstract test class, or else the modules named for the changed files."""
        bases = [_stem(path) for path in changed if _IN_JAVA_TEST_FOLDER.fullmatch(path)]
        subclasses = []
        if bases:
            extends_base = re.compile(rf"\bextends\s+({'|'.join(map(re.escape, bases))})\b".encode())
            sources = [path for path in tree.files if _IN_JAVA_TEST_FOLDER.fullmatch(path) and tree.is_file(path)]
            subclasses = self.test_modules(tree, [path for path in sources if extends_base.search(tree.read(path))])
        return subclasses[:_MAX_SUBCLASSES] or super().related_modules(tree, changed)

    def tests_logged_as(self, names: Sequence[str], tree: Tree, changed: Sequence[str]) -> dict[str, list[str]]:
        """Return the tests for names such as `shop.TaxTest#rate` and `shop.TaxTest.rate` too."""
        as_in_ids = {}
        for name in names:
            found = re.fullmatch(r"(?:[a-z_][\w]*\.)*([A-Z][\w$]*)(?:#|\.|::)(\w+)(?:\(.*\))?", name)
            is_java_name = found and not tree.is_file(file_of(name))
            as_in_ids[name] = f"{found[1].replace('$', '.')}::{found[2]}" if found and is_java_name else name
        tests = super().tests_logged_as(list(as_in_ids.values()), tree, changed)
        return {name: tests[spelled] for name, spelled in as_in_ids.items()}

    def logged_names(self, test: TestId) -> list[str]:
        """Return a file's class, after any part of its package, too. Maven's summary names only classes."""
        if test.name:
            return super().logged_names(test)
        parts = test.file.removesuffix(".java").split("/")
        return [".".join(parts[start:]) for start in range(len(parts))]


class CommandDiscovery(LayeredDiscovery):
    """Only the command knows its tests. Any file of code in a test folder can be the one that their ids begin with."""

    rule = COMMAND_TEST_FILES
    manifest_names = ()

    def is_test_module(self, tree: Tree, path: str) -> bool:
        is_in_test_folder = self.rule.derive([path], (), None, (), ())(path) and not is_build_file(path)
        return is_in_test_folder and path.endswith(self.rule.code_endings) and not path.endswith((".h", ".hpp"))

    def definitions(self, path: str, source: bytes) -> Mapping[str, Hashable]:
        return {path: source}

    def subject_of(self, module: str) -> str:
        return _TEST_WORDS.sub("", _stem(module))


def _stem(path: str) -> str:
    return paths.name(path).partition(".")[0]
