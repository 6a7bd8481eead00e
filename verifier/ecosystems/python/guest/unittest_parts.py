"""See the exceptions of a unittest test before any result object does.

unittest runs set-up, the method, each subtest, teardown and each clean-up inside `_Outcome.testPartExecutor`, which
catches what they raise. The code under test can replace a runner's `addFailure`, so the watch lies inside that.
"""

import contextlib
import unittest.case
from collections.abc import Callable, Iterator
from typing import Any

_case_module: Any = unittest.case
_NO_FAILURES = (unittest.SkipTest, _case_module._ShouldStop)


@contextlib.contextmanager
def watching(case: object, see: "Callable[[BaseException, bool], None]") -> "Iterator[None]":
    """Call `see` meanwhile with each exception of this test case, and with whether a subtest raised it."""
    original = _case_module._Outcome.testPartExecutor

    def executor(outcome: Any, test_case: Any, *args: object, **kwargs: object) -> Any:
        part = original(outcome, test_case, *args, **kwargs)
        is_subtest = isinstance(test_case, _case_module._SubTest)
        owner = test_case.test_case if is_subtest else test_case
        if owner is not case:  # a test may run other test cases, and expect them to fail
            return part

        def see_failure(error: BaseException) -> None:
            if not outcome.expecting_failure and not isinstance(error, _NO_FAILURES):
                see(error, is_subtest)

        return _WatchedPart(part, see_failure)

    _case_module._Outcome.testPartExecutor = executor
    try:
        yield
    finally:
        _case_module._Outcome.testPartExecutor = original


class _WatchedPart:
    """A context manager around unittest's own. It is a class, since a generator would add a frame to the traceback."""

    def __init__(self, part: Any, see: "Callable[[BaseException], None]") -> None:
        self._part = part
        self._see = see

    def __enter__(self) -> Any:
        return self._part.__enter__()

    def __exit__(self, kind: object, error: "BaseException | None", traceback: object) -> Any:
        if error is not None:
            self._see(error)
        return self._part.__exit__(kind, error, traceback)
