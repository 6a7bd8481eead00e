"""Turn a probe's notes about one test module into exf's events.

A probe only says what it sees. That a test passed is decided here, for every runner alike: its function was called,
its runner says that it passed, and nothing failed in it.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, failure, plain
else:
    from .driver import Driver, failure, plain

from .failures import Failures, Thrown

_END_OF_OUTPUT_CHARACTERS = 1500


@dataclass
class _Test:
    """What has been said about one test."""

    was_called: bool = False
    has_ended: bool = False
    has_failed_subtest: bool = False
    lacks_package: bool = False  # a subtest did, and so the test fails too
    failed_phases: set[str] = field(default_factory=set)
    phases: dict[str, str] = field(default_factory=dict)  # the outcome that was last sent for each


class ModuleResults:
    """Takes the notes of one process. Each kind of note has a method, whose parameters are the note's fields."""

    def __init__(self, driver: Driver, module: str) -> None:
        self._driver = driver
        self._module = module
        self._failures = Failures(driver)
        self._tests: dict[str, _Test] = {}
        self._collected: dict[str, None] = {}
        self._last_begun: str | None = None
        self._is_done = False
        self._is_loaded = True
        self._is_readable = True
        self._has_fault = False
        self._handlers: dict[str, Any] = {
            "set-up": self._set_up,
            "collected": self._on_collected,
            "start": self._start,
            "call": self._call,
            "error": self._error,
            "subtest": self._subtest,
            "result": self._result,
            "uncaught": self._uncaught,
            "not-loaded": self._not_loaded,
            "done": self._done,
        }

    def take(self, line: bytes) -> None:
        """Act on one line from the probe."""
        try:
            fields = json.loads(line)
            _check_ids(fields)
            self._handlers[fields.pop("note")](**fields)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            self._is_readable = False

    def not_started(self, reason: str) -> None:
        """Say that the module could not be run, for a reason that is no exception."""
        self._is_loaded = False
        self._driver.not_loaded(self._module, failure(reason, exception="Error"))

    def conclude(self, status: int, output: str) -> bool:
        """Report what is left now that the process has ended, and return whether the runner finished."""
        end_of_output = output.strip()[-_END_OF_OUTPUT_CHARACTERS:]
        if not self._is_readable:
            return False
        if not self._is_loaded:
            self._end_begun_tests()
            return True
        if not self._is_done:
            if self._tests or status <= 0:
                return False
            self.not_started(end_of_output)
            return True
        if status < 0:
            return False
        if status > 0 and not self._has_fault:
            self.not_started(f"the runner ended with status {status}, although no test failed: {end_of_output}")
        for test in self._collected:
            if self._driver.is_wanted(test) and test not in self._tests:
                self._result(test, "skipped", "the runner left it out, as it does when another test has .only")
        for test, state in self._tests.items():
            if state.failed_phases:
                self._result(test, "failed")
        return True

    def _set_up(self, files: Sequence[str]) -> None:
        for path in map(self._driver.in_tree, files):
            if path in self._driver.request["differing"]:
                advice = f"add --test-file {path}, or --test-file '!{path}' if it is the product"
                self.not_started(f"{path} sets the runner up, and the fix changes it: {advice}")

    def _on_collected(self, ids: Sequence[str]) -> None:
        new = [test for test in ids if test not in self._collected]
        self._collected.update(dict.fromkeys(new))
        self._driver.send("collected", ids=new)

    def _start(self, id: str) -> None:
        self._last_begun = id
        if id not in self._tests:
            self._phase(id, "setup", "unfinished")

    def _call(self, id: str) -> None:
        self._last_begun = id
        state = self._state(id)
        if not state.was_called and not state.has_ended:
            state.was_called = True
            self._phase(id, "setup", "passed")
            self._phase(id, "call", "unfinished")

    def _error(self, ids: Sequence[str], error: Thrown, phase: str | None = None) -> None:
        """Record a failure. Besides a phase's name, `phase` may be `hook`, or `unless-known` for a repetition."""
        raised = self._failures.read(error)
        if self._failures.shows_a_lacking_package(error):
            phase = "setup"
        for test in ids:
            state = self._state(test)
            if state.lacks_package or (phase == "unless-known" and state.failed_phases):
                continue
            if phase in ("setup", "call", "teardown"):
                self._fail(test, phase, raised)
            elif not state.was_called:
                self._fail(test, "setup", raised)
            else:
                self._fail(test, "teardown" if phase == "hook" else "call", raised)

    def _subtest(self, id: str, error: Thrown | None = None) -> None:
        """Record a subtest that failed, or with no error, one that was skipped."""
        if error and self._failures.shows_a_lacking_package(error):
            self._error([id], error)
            self._state(id).lacks_package = True
            return
        if error:
            self._state(id).has_failed_subtest = True
            self._note_failure()
        self._driver.send("subtest", id=id, raised=error and self._failures.read(error))

    def _result(self, id: str, outcome: str, reason: str = "") -> None:
        state = self._state(id)
        if state.has_ended:
            return
        state.has_ended = True
        if outcome == "failed" and not state.failed_phases and not state.has_failed_subtest:
            self._fail(id, "call", failure("the runner says that it failed", exception="Error"))
        if outcome == "xfailed":
            self._has_fault = True  # the runner may count it as a failure
        if outcome in ("skipped", "xfailed"):
            call = outcome
        elif not state.was_called or "setup" in state.failed_phases:
            call = "skipped"
        else:
            call = "passed"
        self._phase(id, "setup", "passed")
        self._phase(id, "call", call, note=plain(reason))
        self._phase(id, "teardown", "passed")

    def _uncaught(self, error: Thrown, id: str | None = None) -> None:
        test = id or self._last_begun
        if test is None:
            self._not_loaded(error)
            return
        if self._failures.shows_a_lacking_package(error):
            self._error([test], error)
            return
        self._note_failure()
        self._driver.send("uncaught", id=test, raised=self._failures.read(error))

    def _not_loaded(self, error: Thrown) -> None:
        if not self._is_loaded:
            return
        self._is_loaded = False
        raised = self._failures.read(error)
        missing = raised["missing"]
        is_new_name = missing is not None and missing["kind"] == "name"
        self._driver.not_loaded(self._module, raised, missing["name"] if is_new_name else None)

    def _done(self) -> None:
        self._is_done = True

    def _end_begun_tests(self) -> None:
        for test in self._tests:
            self._result(test, "skipped", "its file could not be loaded")

    def _state(self, test: str) -> _Test:
        return self._tests.setdefault(test, _Test())

    def _fail(self, test: str, phase: str, raised: Mapping[str, object]) -> None:
        self._note_failure()
        self._phase(test, phase, "failed", raised=raised)
        self._state(test).failed_phases.add(phase)

    def _note_failure(self) -> None:
        self._has_fault = True
        self._driver.has_failures = True

    def _phase(self, test: str, phase: str, outcome: str, **fields: object) -> None:
        """Send a phase's outcome, unless it is known already or the phase has failed."""
        state = self._state(test)
        if state.phases.get(phase) not in (outcome, "failed"):
            state.phases[phase] = outcome
            self._driver.send("phase", id=test, phase=phase, outcome=outcome, **fields)


def _check_ids(fields: Mapping[str, Any]) -> None:
    """Raise TypeError unless a note names its tests by text. Ids are used again once the process has ended."""
    ids = list(fields.get("ids", ()))
    if fields.get("id") is not None:
        ids.append(fields["id"])
    if not all(isinstance(test, str) for test in ids):
        raise TypeError("a test's id is not text")
