"""The tests that a row's FAIL_TO_PASS and PASS_TO_PASS stand for. Their names were read from a runner's log."""

from collections.abc import Callable, Collection, Sequence

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Tree
from exhibit_format.limits import KIB
from exhibit_format.model.test_ids import TestId, file_of, is_whole_file
from verifier.ecosystems.planning import Discovery
from verifier.support.wording import some_of

_MAX_SELECTOR_BYTES = 32 * KIB  # of a statement's 240, which also has to hold the named tests and the blobs


class RowTests:
    """Finds tests in the fixed state of a row.

    `changed` are the files of its `test_patch`, and `is_new` says whether that patch brought or changed a test.
    """

    def __init__(
        self,
        discovery: Discovery,
        tree: Tree,
        changed: Sequence[str],
        is_new: Callable[[str], bool] = lambda test: False,
    ) -> None:
        self._discovery = discovery
        self._tree = tree
        self._changed = changed
        self._is_new = is_new

    def fail_to_pass(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the ids of these tests. A name that matches none is refused, or half a fix would resolve the row."""
        matches = self._discovery.tests_logged_as(names, self._tree, self._changed)
        sure_classes = {_class_of(tests[0]) for tests in matches.values() if len(tests) == 1}
        found = {name: self._likeliest_to_fail(name, tests, sure_classes) for name, tests in matches.items()}
        unknown = [name for name, tests in found.items() if not tests]
        if unknown:
            example = TestId("tests/test_shop.py", "test_stock")
            hint = f"list the tests by their ids, such as {example}, or list none to have them found in test_patch"
            raise UsageError("missing-test", f"FAIL_TO_PASS names no test that is there: {some_of(unknown)}", hint)
        named = dict.fromkeys(test for tests in found.values() for test in tests)
        # Some logs report a file beside its tests. It fails because they do.
        files_with_tests = {file_of(test) for test in named if not is_whole_file(test)}
        return tuple(test for test in named if test not in files_with_tests)

    def pass_to_pass(self, names: Sequence[str], named_files: Collection[str]) -> tuple[list[str], list[str]]:
        """Return few selectors that cover these tests, and the names that match none."""
        tests = []
        unknown = []
        for name, found in self._discovery.tests_logged_as(names, self._tree, self._changed).items():
            matches = [test for test in found if self._tree.is_file(file_of(test))]
            tests += matches
            if not matches:
                unknown.append(name)
        # The other tests of a named file are its neighbours in any case.
        return _compact([file_of(test) if file_of(test) in named_files else test for test in tests]), unknown

    def _likeliest_to_fail(self, name: str, tests: list[str], sure_classes: Collection[str]) -> list[str]:
        """Narrow down the tests that share a name or a docstring: to the new ones, or else to classes with failures."""
        new_tests = list(filter(self._is_new, tests))
        if new_tests:
            return new_tests
        if name.isidentifier():
            return tests
        in_sure_classes = [test for test in tests if _class_of(test) in sure_classes]
        return in_sure_classes or tests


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
