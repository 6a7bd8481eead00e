"""Find which files each change touches, and whether it changes both the tests and the product in some language."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, Entry, Tree
from exhibit_format.rules.kinds import RUN_KINDS
from exhibit_format.rules.test_file_rules import InlineTests
from verifier.batch.mining.history import Commit
from verifier.ecosystems.languages import KnownLanguage
from verifier.ecosystems.registry import LANGUAGES, SOURCE_SUFFIXES
from verifier.source.git import Repository, split_paths

# Code that comes with a project, and that its tests are not about.
_NOT_PRODUCT = re.compile(r"(docs?|examples?|benchmarks?|benches)/|(setup|noxfile)\.py$")


class ChangedFile(NamedTuple):
    """A path with its entry before and after a change. An absent file has the mode 0."""

    path: str
    before: Entry
    after: Entry


class Touched(NamedTuple):
    """Whether a change touches the product's source and the tests, in one language."""

    product: bool
    tests: bool


def read_changed_files(repository: Repository, commits: Sequence[Commit]) -> dict[str, tuple[ChangedFile, ...]]:
    """Return the files in which each commit differs from its first parent. One git process reads the trees of all."""
    pairs = "".join(f"{commit.oid} {commit.parents[0]}\n" for commit in commits)
    listing = repository.output("diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames", stdin=pairs.encode())
    changed: dict[str, list[ChangedFile]] = {}
    items = iter(split_paths(listing))
    for item in items:
        if not item.startswith(b":"):
            files = changed.setdefault(item.decode(), [])
            continue
        old_mode, new_mode, old_oid, new_oid, _status = item[1:].decode().split()
        before = Entry(int(old_mode, 8), old_oid)
        after = Entry(int(new_mode, 8), new_oid)
        files.append(ChangedFile(paths.to_text(next(items)), before, after))
    return {oid: tuple(files) for oid, files in changed.items()}


class LanguageFiles:
    """Tells one language's tests from its product in one repository, by the test-file rules of its runners.

    `known_paths` stands for the tree of every commit, so that no commit's whole tree has to be read.
    """

    def __init__(self, language: KnownLanguage, repository: Repository, known_paths: Collection[str]) -> None:
        self.language = language
        self._repository = repository
        self._sources = set(language.sources_among(known_paths, known_paths))
        rules = [kind.test_file_rule for kind in RUN_KINDS.values() if kind.ecosystem == language.name]
        self._test_files = {rule.derive(known_paths, (), None, (), ()) for rule in rules}
        self._inline_tests = next((rule.inline_tests for rule in rules if rule.inline_tests), None)

    def touched_by(self, files: Sequence[ChangedFile]) -> Touched | None:
        """Return what a change touches, or None if that depends on a file which the repository lacks."""
        product = [file for file in files if self._is_product(file.path)]
        has_tests = any(file.after.mode and self._holds_tests(file.path) for file in files)
        if has_tests or not product or not self._inline_tests:
            return Touched(bool(product), has_tests)
        try:
            return self._touched_within(product, self._inline_tests)
        except UsageError:
            return None

    def _is_test_file(self, path: str) -> bool:
        return any(is_test_file(path) for is_test_file in self._test_files)

    def _is_product(self, path: str) -> bool:
        return path in self._sources and not self._is_test_file(path) and not _NOT_PRODUCT.match(path)

    def _holds_tests(self, path: str) -> bool:
        """Return whether a path is a test's source or its data. Build files and other languages' code are neither."""
        is_other_code = path.endswith(SOURCE_SUFFIXES) and not path.endswith(self.language.endings)
        is_build_file = paths.name(path) in self.language.manifests
        return self._is_test_file(path) and not is_other_code and not is_build_file

    def _touched_within(self, sources: Sequence[ChangedFile], inline_tests: InlineTests) -> Touched:
        """Return what a change touches in source files that hold their own tests."""
        objects = ObjectStore(self._repository.hash_format)
        before = Tree(objects, {file.path: file.before for file in sources if file.before.mode in (FILE, EXECUTABLE)})
        after = Tree(objects, {file.path: file.after for file in sources if file.after.mode in (FILE, EXECUTABLE)})
        entries = [*before.files.values(), *after.files.values()]
        self._repository.copy_blobs([entry.oid for entry in entries], objects)
        changes_product = False
        changes_tests = False
        for file in sources:
            if not after.is_file(file.path) or b"test" not in after.read(file.path):
                changes_product = True
                continue
            with_new_tests = inline_tests.with_tests_of(after, after, file.path)
            if with_new_tests != inline_tests.with_tests_of(after, before, file.path):
                changes_tests = True
            if with_new_tests != inline_tests.with_tests_of(before, after, file.path):
                changes_product = True
        return Touched(changes_product, changes_tests)


def languages_of(repository: Repository, head: str, changed_paths: Collection[str]) -> list[LanguageFiles]:
    """Return the languages that any of the changed paths is in, in the registry's order."""
    listing = repository.output("ls-tree", "-r", "-z", "--name-only", "--full-tree", head)
    known_paths = {*map(paths.to_text, split_paths(listing)), *changed_paths}
    present = [language for language in LANGUAGES if any(path.endswith(language.endings) for path in changed_paths)]
    return [LanguageFiles(language, repository, known_paths) for language in present]
