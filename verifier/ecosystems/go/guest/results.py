"""Collect what the tests of a binary do, over all its processes, and report each function when it has ended."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple  # importing `dataclasses` would slow every run

from .failures import FAILURE, Failure, leading_failure

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, failure, plain
else:
    from .driver import Driver, failure, plain

_MAX_UNNAMED_SUBTESTS = 5000  # so that a record stays small. Their functions still fail for them


class TestFunction(NamedTuple):
    """A top-level function of a test file. `suite_methods` has the file of each method that it runs as a subtest."""

    file: str
    name: str
    suite_methods: Mapping[str, str]

    def known_ids(self) -> list[str]:
        """Return the ids of the function and of its suite's methods. Other subtests show only when they run."""
        return [self.id_of(self.name), *(self.id_of(f"{self.name}/{method}") for method in self.suite_methods)]

    def id_of(self, test: str) -> str:
        """Return the id of the function or of one of its subtests, given Go's name for it."""
        _, slash, subtest = test.partition("/")
        method, method_slash, below_method = subtest.partition("/")
        if method in self.suite_methods:
            start = f"{self.suite_methods[method]}::{self.name}::{method}"
            return f"{start}[{below_method}]" if method_slash else start
        start = f"{self.file}::{self.name}"
        return f"{start}[{subtest}]" if slash else start


class _Test:
    def __init__(self, parent: str) -> None:
        self.parent = parent
        self.outcome: str | None = None
        self.note = ""
        self.failures: list[Failure] = []  # its own and those of its subtests
        self.skipped_subtests = 0


class Results:
    """The results by Go's name for each test. Nothing undoes a failure."""

    def __init__(self, driver: Driver, functions: Mapping[str, TestFunction]) -> None:
        self._driver = driver
        self._functions = functions
        self._tests: dict[str, dict[str, _Test]] = {name: {} for name in functions}  # by function, and then by name
        self._selectors = frozenset(driver.request["select"])
        self._unnamed_subtests = 0
        self.reported: set[str] = set()  # the functions that have ended

    @property
    def has_started(self) -> bool:
        return any(self._tests.values())

    def knows(self, name: str) -> bool:
        return function_of(name) in self._functions

    def start(self, name: str, parent: str) -> None:
        tests = self._tests[function_of(name)]
        if name in tests:
            return
        if len(parent) >= len(name):  # a walk up through such parents might never end
            raise ValueError("a test's name does not extend that of its parent")
        tests[name] = _Test(parent)
        test_id = self._id_of(name)
        # A hang is put down to the last test that was started, so other subtests are told only when they have ended.
        if test_id in self._selectors or (not parent and self._driver.is_wanted(test_id)):
            self._driver.started(test_id)

    def fail(self, name: str, raised: Failure) -> None:
        for test in self._with_parents(name):
            test.failures[:] = [leading_failure([*test.failures, raised])]

    def finish(self, name: str, outcome: str, note: str = "") -> None:
        if outcome not in ("passed", "failed", "skipped"):
            raise ValueError("the outcome is not one of the probe's")
        test, *parents = self._with_parents(name)
        if outcome == "failed" and not test.failures:
            self.fail(name, failure(note, exception=FAILURE))
        if outcome == "skipped" and test.outcome is None:
            for parent in parents:
                parent.skipped_subtests += 1
        test.outcome = outcome
        test.note = note.strip()
        if not parents:
            self.report(name)

    def report(self, function: str) -> None:
        """Send the results of a function and of those of its subtests that have any."""
        self.reported.add(function)
        for name, test in self._tests[function].items():
            test_id = self._id_of(name)
            if not (test.failures or test.outcome) or not self._driver.is_wanted(test_id):
                continue
            if test.parent and test_id not in self._selectors:
                self._unnamed_subtests += 1
                if self._unnamed_subtests > _MAX_UNNAMED_SUBTESTS:
                    continue
            for _ in range(min(test.skipped_subtests, _MAX_UNNAMED_SUBTESTS)):
                self._driver.send("subtest", id=test_id, outcome="skipped")
            test.skipped_subtests = 0
            if test.failures:
                self._driver.finished(test_id, "failed", test.failures[0])
            elif test.outcome == "skipped":
                self._driver.finished(test_id, "skipped", note=test.note)
            else:
                self._driver.finished(test_id, "passed")

    def _id_of(self, name: str) -> str:
        return plain(self._functions[function_of(name)].id_of(name))

    def _with_parents(self, name: str) -> list[_Test]:
        tests = self._tests[function_of(name)]
        found = []
        while name in tests:
            found.append(tests[name])
            name = tests[name].parent
        return found


def function_of(name: str) -> str:
    """Return the top-level function in Go's name for a test."""
    return name.partition("/")[0]
