"""The tests that a row's FAIL_TO_PASS and PASS_TO_PASS stand for. Their names were read from a runner's log."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Tree
from exhibit_format.limits import KIB
from exhibit_format.model.test_ids import TestId, file_of, is_whole_file, without_parameters
from exhibit_format.rules.python.test_files import looks_like_test_module
from verifier.batch.unittest_names import UnittestNames
from verifier.support.wording import some_of

_MAX_SELECTOR_BYTES = 32 * KIB  # of a statement's 240, which also has to hold the named tests and the blobs


class RowTests:
    """Finds tests in the fixed state of a row.

    `changed` are the files of its `test_patch`, and `is_new` says whether that patch brought or changed a test.
    """

    def __init__(self, tree: Tree, changed: Sequence[str], is_new: Callable[[str], bool] = lambda test: False) -> None:
        self._tree = tree
        self._changed = [path for path in changed if path.endswith(".py") and tree.is_file(path)]
        self._is_new = is_new
        self._unittest_names = UnittestNames(tree, self._changed)

    def fail_to_pass(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the ids of these tests. A name that matches none is refused, or half a fix would resolve the row."""
        matches = self._matches_of(names)
        sure_classes = {_class_of(tests[0]) for tests in matches.values() if len(tests) == 1}
        found = {name: self._likeliest_to_fail(name, tests, sure_classes) for name, tests in matches.items()}
        unknown = [name for name, tests in found.items() if not tests]
        if unknown:
            hint = f"list pytest node ids, such as {TestId('tests/test_shop.py', 'test_stock')}"
            raise UsageError("missing-test", f"FAIL_TO_PASS names no test that is there: {some_of(unknown)}", hint)
        return tuple(dict.fromkeys(test for tests in found.values() for test in tests))

    def pass_to_pass(self, names: Sequence[str], named_files: Collection[str]) -> tuple[list[str], list[str]]:
        """Return few selectors that cover these tests, and the names that match none."""
        tests = []
        unknown = []
        for name, found in self._matches_of(names).items():
            matches = [test for test in found if self._tree.is_file(file_of(test))]
            tests += matches
            if not matches:
                unknown.append(name)
        # The other tests of a named file are its neighbours in any case.
        return _compact([file_of(test) if file_of(test) in named_files else test for test in tests]), unknown

    def _likeliest_to_fail(self, name: str, tests: list[str], sure_classes: Collection[str]) -> list[str]:
        """Narrow down the tests that share a name or a docstring: to the new ones, or else to classes with failures."""
        new_tests = list(filter(self._is_new, tests))
        if name.isidentifier():
            return new_tests or tests
        return new_tests or [test for test in tests if _class_of(test) in sure_classes] or tests

    def _matches_of(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return the ids that each name stands for."""
        logged = {name: self._unittest_names.with_logged_name(name) for name in names}
        # A docstring does not say where its test is, but the log's other names tell which modules ran.
        modules_that_ran = [file_of(test) for test in logged.values() if test]
        likely_modules = list(dict.fromkeys([*self._changed, *modules_that_ran]))
        return {name: [test] if test else self._matches(name, likely_modules) for name, test in logged.items()}

    def _matches(self, name: str, likely_modules: Sequence[str]) -> list[str]:
        """Return the ids for pytest's name (perhaps cut off at a space), a function's, or a docstring's first line."""
        as_id = name if name.endswith("]") else without_parameters(name)
        if file_of(name) in self._tree.files:
            return [as_id]
        found = list(self._functions_named(name)) or self._with_summary(name, likely_modules)
        if not found and (not is_whole_file(name) or name.endswith(".py") or self._is_folder(name)):
            return [as_id]
        return found

    def _functions_named(self, name: str) -> Iterator[str]:
        if not name.isidentifier():
            return
        definition = re.compile(rb"^(?:async )?def %s\(" % name.encode(), re.MULTILINE)
        for path in self._changed:
            if definition.search(self._tree.read(path)):
                yield str(TestId(path, name))

    def _with_summary(self, summary: str, likely_modules: Sequence[str]) -> list[str]:
        """Return the tests whose docstring starts with this line, which unittest logs in place of their name."""
        if not summary:
            return []
        found = self._unittest_names.with_summary(summary, likely_modules)
        if found:
            return found
        wanted = summary.encode(errors="replace")
        modules = [path for path in self._tree.files if looks_like_test_module(path) and self._tree.is_file(path)]
        return self._unittest_names.with_summary(summary, [path for path in modules if wanted in self._tree.read(path)])

    def _is_folder(self, name: str) -> bool:
        prefix = name.rstrip("/") + "/"
        return any(path.startswith(prefix) for path in self._tree.files)


def _class_of(test: str) -> str:
    return test.rpartition("::")[0]


def _compact(tests: Sequence[str]) -> list[str]:
    """Return selectors of the tests' functions. If those take too much room, of their classes, or else files."""
    ids = [TestId.parse(test) for test in tests]
    selectors = []
    for depth in (None, 1, 0):
        selectors = list(dict.fromkeys(str(TestId.of(test.file, *test.names[:depth])) for test in ids))
        if len(ascii(selectors)) <= _MAX_SELECTOR_BYTES:
            break
    return selectors
