"""Run test functions in as many processes as it takes, since a panic ends the process and all the tests in it."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .failures import FAILURE, PANIC, Failure, fatal_failure, missing_name_failure, reported_failure
from .missing_names import missing_name_file
from .process import message_on, run_test_binary
from .results import Results, TestFunction, function_of

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from .driver import Driver, failure

_MAX_RESTARTS_OF_A_FUNCTION = 30  # each is for one more subtest that panics
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 0.5


class NotStarted(Exception):
    """The binary ended before its first test. `raised` is None if it did so with the status 0."""

    def __init__(self, raised: Failure | None, missing_name: str | None) -> None:
        self.raised = raised
        self.missing_name = missing_name


class _Session:
    """What the probe says about one process."""

    def __init__(self, driver: Driver, results: Results) -> None:
        self._driver = driver
        self._results = results
        self._last_sign_of_life = time.monotonic()
        self.is_readable = True
        self.has_begun = False
        self.has_ended = False
        self.has_failures = False
        self.present: list[str] = []  # the wanted functions that the binary has
        self.parents: dict[str, str] = {}
        self.running: dict[str, None] = {}  # in the order in which they started or went on
        self.panicked: list[str] = []
        self.missing_name: str | None = None

    def take(self, line: bytes) -> None:
        """Act on one line from the probe. The tests can write there too, so it may be anything."""
        try:
            self._take_message(*message_on(line))
        except (ValueError, LookupError):
            self.is_readable = False

    def _take_message(self, kind: str, fields: list[str]) -> None:
        if kind == "begin":
            self.has_begun, self.has_ended = True, False
            self.present += fields
        elif kind == "end":
            self.has_ended = True
        elif kind == "missing":
            self.missing_name = fields[0]
        elif self._results.knows(fields[0]):
            self._take_about_test(kind, fields[0], fields[1:])
        # Each event starts the time limit again, and subtests are reported only when their function ends.
        if time.monotonic() - self._last_sign_of_life > _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._last_sign_of_life = time.monotonic()
            self._driver.send("progress")

    def suspects(self) -> list[str]:
        """Return the running tests that were not waiting for a subtest."""
        waiting = {self.parents[name] for name in self.running}
        return [name for name in self.running if name not in waiting]

    def _take_about_test(self, kind: str, name: str, fields: list[str]) -> None:
        if kind == "start":
            self.parents[name] = fields[0]
            self.running[name] = None
            self._results.start(name, fields[0])
        elif kind == "pause":
            self.running.pop(name, None)
        elif kind == "resume":
            if name not in self.parents:
                raise ValueError("a test goes on that never started")
            self.running[name] = None
        elif kind == "finish":
            self.running.pop(name, None)
            self.has_failures = self.has_failures or fields[0] == "failed"
            self._results.finish(name, fields[0], fields[1])
        elif kind in ("fail", "panic"):
            exception = PANIC if kind == "panic" else FAILURE
            self._results.fail(name, reported_failure(self._driver, exception, fields[0], fields[1:]))
            # Nothing says which test's child left this note, so it counts for every later failure.
            if missing_name_file().exists():
                self._results.fail(name, missing_name_failure(missing_name_file().read_text()))
            # Go panics when a goroutine fails a test that has ended.
            if kind == "panic" or name not in self.running:
                self.panicked.append(name)


class Sessions:
    """Runs some functions with different names. `occurrence` is 2 for those that share one with an internal test."""

    def __init__(
        self, driver: Driver, argv: Sequence[str], folder: Path, functions: Sequence[TestFunction], occurrence: int
    ) -> None:
        self._driver = driver
        self._argv = argv
        self._folder = folder
        self._functions = {function.name: function for function in functions}
        self._occurrence = occurrence
        self._results = Results(driver, self._functions)
        self._left_out: list[str] = []  # the subtests that ended a process
        self._restarts: Counter[str] = Counter()

    def run(self) -> None:
        """Run and report every function. If a process ends for no known reason, exit with the run unfinished."""
        waiting = list(self._functions)
        unexplained_status = None  # of a process that died while several tests ran
        while waiting:
            session = _Session(self._driver, self._results)
            status, output = self._run_process(waiting, session, one_at_a_time=unexplained_status is not None)
            if not session.is_readable:
                print("exf: the probe in the test binary sent a line that cannot be read", file=sys.stderr)
                self._driver.exit(status)
            cause = self._cause_of_death(session, status, output)
            if not session.has_begun and not self._results.has_started:
                if status and not cause:
                    cause = failure(f"the test binary exited with status {status} before it ran a test")
                raise NotStarted(cause, session.missing_name)
            if session.has_ended:
                fitting_statuses = (0, 1) if session.has_failures else (0,)
                if unexplained_status is not None or status not in fitting_statuses:
                    self._driver.exit(unexplained_status or status)
                return
            culprits = session.panicked
            if not culprits:
                suspects = session.suspects()
                if not cause or not suspects:
                    self._driver.exit(status)
                if len(suspects) > 1 and unexplained_status is None:
                    unexplained_status = status
                    waiting = self._still_waiting(session)
                    continue
                culprits = suspects[-1:]
                self._results.fail(culprits[0], cause)
            unexplained_status = None
            for culprit in culprits:
                self._go_on_without(culprit)
            waiting = self._still_waiting(session)

    def _run_process(self, names: Sequence[str], session: _Session, *, one_at_a_time: bool) -> tuple[int, str]:
        instructions = [f"run {name} {self._occurrence}" for name in names]
        instructions += [f"leave-out {name}" for name in self._left_out]
        argv = [*self._argv, "-test.parallel=1"] if one_at_a_time else self._argv
        missing_name_file().unlink(missing_ok=True)
        return run_test_binary(argv, self._folder, instructions, session.take)

    def _cause_of_death(self, session: _Session, status: int, output: str) -> Failure | None:
        if session.missing_name:
            return missing_name_failure(session.missing_name)
        return fatal_failure(self._driver, status, output)

    def _go_on_without(self, culprit: str) -> None:
        """Leave out the subtest that ended a process, or else be done with its function."""
        function = function_of(culprit)
        self._restarts[function] += 1
        is_over = function in self._results.reported or self._restarts[function] > _MAX_RESTARTS_OF_A_FUNCTION
        if culprit == function or is_over:
            self._results.report(function)
        else:
            self._left_out.append(culprit)

    def _still_waiting(self, session: _Session) -> list[str]:
        return [name for name in session.present if name not in self._results.reported]
