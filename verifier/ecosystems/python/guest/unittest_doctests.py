"""Doctests as unittest runs them. The module `doctest` is slow to import, so only a run that has some pays for it."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .channel import Channel


def doctest_of(case: object) -> Any:
    """Return the `DocTest` that a test case runs, or None if it is another kind of test."""
    doctest = sys.modules.get("doctest")
    if doctest and isinstance(case, getattr(doctest, "DocTestCase", ())):
        return vars(case)["_dt_test"]
    return None


def use_shared_copies(channel: Channel) -> None:
    """Make doctest's finder read each of the run's `doctest_modules` from the copy that all sides share."""
    request = channel.request
    if not request["doctest_copies"]:
        return
    import doctest

    from . import shared_doctests

    finder_class: Any = doctest.DocTestFinder
    original = finder_class.find

    def find(
        finder: Any, obj: Any, name: Any = None, module: Any = None, globs: Any = None, extraglobs: Any = None
    ) -> Any:
        filename = str(getattr(obj, "__file__", ""))
        copy = request["doctest_copies"].get(channel.in_tree(filename))
        if not copy:
            return original(finder, obj, name, module, globs, extraglobs)
        with shared_doctests.read_from(f"{request['work']}/{copy}", filename):
            found = finder_class.find(finder, obj, name)
        for test in found:
            test.globs.update(globs or {})
            test.globs.update(extraglobs or {})
        return found

    finder_class.find = find


@contextlib.contextmanager
def watching(case: object, see: "Callable[[BaseException], None]") -> "Iterator[None]":
    """Call `see` meanwhile with each exception that an example raises unexpectedly, if the case is a doctest."""
    if doctest_of(case) is None:
        yield
        return
    runner_class = sys.modules["doctest"].DocTestRunner
    original = runner_class.report_unexpected_exception

    def report(runner: Any, out: Any, test: Any, example: Any, exc_info: Any) -> Any:
        see(exc_info[1])
        return original(runner, out, test, example, exc_info)

    runner_class.report_unexpected_exception = report
    try:
        yield
    finally:
        runner_class.report_unexpected_exception = original
