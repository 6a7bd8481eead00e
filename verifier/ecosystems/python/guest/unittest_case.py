"""Watch one unittest test through its three phases.

The call is the test's method. All that comes before it is set-up, and all that comes after it is teardown. Exceptions
are seen where they are raised, and the result object is listened to only for what a framework reports by itself.
"""

import contextlib
import unittest
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from . import unittest_doctests, unittest_parts
from .channel import plain
from .entry import EntryWatch
from .missing_names import Missing
from .reporter import Reporter
from .returns import ReturnWatch

_MAX_NOTE_LENGTH = 400
_case_module: Any = unittest.case


class CaseWatch:
    """Sends the events of the test case `case`, whose id is `test`."""

    def __init__(self, reporter: Reporter, test: str, case: Any) -> None:
        self.test = test
        self.case = case
        self.has_failed = False
        self._reporter = reporter
        self._code = _code_of(getattr(case, case._testMethodName, None))
        self._phase = "setup"
        self._outcomes: dict[str, str] = {}  # by phase, the last one that was sent
        self._missing: Missing | None = None  # what to blame for a failure that itself shows nothing missing
        self._expects_failure = False
        self._entry = EntryWatch(None)
        self._raised_in_call: BaseException | None = None

    def begin(self, missing: "Missing | None") -> None:
        """Announce the set-up. `missing` is a name that has cost the test some of its preparation."""
        self._missing = missing
        self._reporter.ceilings.begin_test()
        self._send("setup", "unfinished")

    def run(self, call: "Callable[[Any], object]", result: Any) -> None:
        """Run the test by giving `result` to `call`."""
        name = self.case._testMethodName
        method = getattr(self.case, name)
        marked = (method, self.case)
        self._expects_failure = any(getattr(each, "__unittest_expecting_failure__", None) is True for each in marked)
        returns = ReturnWatch(method, around=self)
        with contextlib.ExitStack() as watches:
            watches.enter_context(_shadowed(self.case, name, returns.wrapped))
            watches.enter_context(returns.watching())
            watches.enter_context(unittest_parts.watching(self.case, self._see_part))
            watches.enter_context(unittest_doctests.watching(self.case, self._see_example_error))
            for report_name in ("addError", "addFailure", "addSkip", "addExpectedFailure", "addUnexpectedSuccess"):
                if hasattr(result, report_name):
                    watches.enter_context(_shadowed(result, report_name, self._listener(result, report_name)))
            call(result)
        self._raised_in_call = None  # an exception keeps the test's variables alive
        if returns.returned_false:
            self._reporter.send("returned_false", id=self.test)
        if returns.never_awaited:
            self._reporter.send("never_awaited", id=self.test)
            self._send_unless_settled("setup", "skipped", "it is a coroutine or a generator that nothing ran")

    def end(self) -> None:
        """Report the last phase, if nothing went wrong in it."""
        if self._phase == "teardown":
            self._send_unless_settled("teardown", "passed")
        elif self._phase == "setup":
            self._send_unless_settled("setup", "skipped", "its method was never called")

    def see(self, error: BaseException, phase: "str | None" = None) -> None:
        """Report an exception of a phase, which by default is the one that is running."""
        phase = phase or self._phase
        if isinstance(error, unittest.SkipTest):
            self._send(phase, "skipped", error)
            return
        self.has_failed = True
        self._outcomes[phase] = "failed"
        self._reporter.send_failure("phase", error, self._missing, id=self.test, phase=phase, outcome="failed")

    def __enter__(self) -> None:
        """Begin the call. `ReturnWatch` runs the method inside this object."""
        self._send_unless_settled("setup", "passed")
        self._phase = "call"
        self._send_unless_settled("call", "unfinished")
        self._entry = EntryWatch(self._code)

    def __exit__(self, kind: object, error: "BaseException | None", traceback: object) -> None:
        self._entry.stop()
        self._raised_in_call = error
        if self._expects_failure:
            self._send("call", "xfailed")
        elif error is not None and not isinstance(error, _case_module._ShouldStop):
            self.see(error)
        elif self._entry.waiting:
            self._send("call", "skipped", "its own function never ran")
        self._send_unless_settled("call", "passed")
        self._phase = "teardown"
        self._send_unless_settled("teardown", "unfinished")

    def _see_part(self, error: BaseException, in_subtest: bool) -> None:
        if error is self._raised_in_call:
            return
        if in_subtest and self._phase == "call":
            self.has_failed = True
            self._reporter.send_failure("subtest", error, self._missing, id=self.test)
        else:
            self.see(error)

    def _see_example_error(self, error: BaseException) -> None:
        """Note what a doctest's example lacks. The test itself fails with an AssertionError that has only text."""
        self._missing = self._missing or self._reporter.names.behind(error)

    def _listener(self, result: Any, report_name: str) -> "Callable[..., object]":
        original = getattr(result, report_name)

        def listen(case: Any, *arguments: Any, **named: Any) -> object:
            answer = original(case, *arguments, **named)
            detail = next(iter([*arguments, *named.values()]), "")
            if not isinstance(case, _case_module._SubTest):
                self._hear(report_name, detail)
            elif report_name == "addSkip":
                self._reporter.send("subtest", id=self.test)
            return answer

        return listen

    def _hear(self, report_name: str, detail: Any) -> None:
        """Take in what the result object is told, as by Django about its own set-up, or by another `run` method."""
        phase = "setup" if self._phase == "setup" else "call"
        if report_name == "addSkip":
            self._send(phase, "skipped", detail)
        elif report_name in ("addExpectedFailure", "addUnexpectedSuccess"):
            self._send(phase, "xfailed")
        elif not self.has_failed:
            error = detail[1] if isinstance(detail, tuple) else None
            self.see(error if isinstance(error, BaseException) else AssertionError(plain(detail, _MAX_NOTE_LENGTH)))

    def _send_unless_settled(self, phase: str, outcome: str, note: object = "") -> None:
        if self._outcomes.get(phase, "unfinished") == "unfinished":
            self._send(phase, outcome, note)

    def _send(self, phase: str, outcome: str, note: object = "") -> None:
        self._outcomes[phase] = outcome
        self._reporter.send("phase", id=self.test, phase=phase, outcome=outcome, note=plain(note, _MAX_NOTE_LENGTH))


def _code_of(method: Any) -> "CodeType | None":
    function = getattr(method, "__func__", method)
    return function.__code__ if type(function) is FunctionType else None


@contextlib.contextmanager
def _shadowed(owner: object, name: str, value: object) -> "Iterator[None]":
    """Give an object an attribute of its own for a while, in front of its class's."""
    own = vars(owner)
    had_own = name in own
    previous = own.get(name)
    own[name] = value
    try:
        yield
    finally:
        if had_own:
            own[name] = previous
        else:
            own.pop(name, None)
