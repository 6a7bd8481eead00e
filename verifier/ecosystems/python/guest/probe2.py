"""The pytest plugin of the run kind `pytest/2`, for pytest 6 and later.

It reports what `Probe` does. It also loads test files leniently, says what a failure shows to be missing, and reports
the ways in which a test can go wrong without raising. The parts that do not need pytest have modules of their own.
"""

import contextlib
import inspect
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest
from _pytest.assertion import rewrite

from . import failures, uncaught
from .channel import Channel
from .lenient_imports import LenientImports
from .missing_names import Missing, MissingNames
from .probe import Probe
from .returns import ReturnWatch

# For each kind of uncaught exception: pytest's plugin for it, the warning that this gives, and how its message begins.
_PYTESTS_REPORTS = {
    uncaught.THREAD: ("threadexception", "PytestUnhandledThreadExceptionWarning", "Exception in thread "),
    uncaught.FINALIZER: ("unraisableexception", "PytestUnraisableExceptionWarning", "Exception ignored in"),
}
_NO_FAILURES = (pytest.skip.Exception, pytest.xfail.Exception)


class Probe2(Probe):
    """The plugin that gives the events from which a `RunRecord2` is made."""

    def __init__(self, channel: Channel, on_first_test: "Callable[[], None]") -> None:
        super().__init__(channel, on_first_test)
        self._names = MissingNames(channel)
        self._lenient = LenientImports(channel, self._names, self._report_missing_import)
        self._uncaught = uncaught.UncaughtWatch(channel, self._names.test_files, self._report_uncaught)
        self._lost_name: str | None = None  # one that cost the running test some of its preparation
        self._has_raised = False
        self._lenient.start()
        self._guard_rewritten_files()

    def _guard_rewritten_files(self) -> None:
        """Make the files lenient that pytest compiles itself, after it has rewritten their assertions."""
        original = rewrite.rewrite_asserts

        def rewrite_asserts(tree: Any, *arguments: Any, **named: Any) -> None:
            original(tree, *arguments, **named)
            # The path's position varies: pytest before 5, which can be the project under test, passes no source.
            given = inspect.signature(original).bind(tree, *arguments, **named).arguments
            self._lenient.guard(tree, str(given.get("module_path")))

        rewrite.rewrite_asserts = rewrite_asserts  # type: ignore[assignment]

    def pytest_configure(self, config: Any) -> None:
        if self._request["doctest_copies"]:
            from .pytest_doctests import doctest_plugin

            config.pluginmanager.register(doctest_plugin(self._request))

    def pytest_collection_finish(self, session: Any) -> None:
        super().pytest_collection_finish(session)
        self._lenient.stop()
        self._uncaught.discard_garbage()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        # From 8.4 on, pytest would raise what is finalized as it ends, with an exit status that no test explains.
        self._uncaught.end_run()

    def run_test(self, item: Any, following: Any) -> None:
        test = self._id(item)
        modules = {selector.partition("::")[0] for selector in self._request["select"]}
        fixtures = getattr(item, "fixturenames", ())
        self._lost_name = self._lenient.lost_by(test.partition("::")[0], getattr(item, "cls", None), fixtures, modules)
        self._has_raised = False
        self._uncaught.begin_test(test, [kind for kind in _PYTESTS_REPORTS if _is_ignored(kind, item.config)])
        super().run_test(item, following)
        self._seen = {}  # an exception keeps the test's variables alive
        self._uncaught.end_test(raised=self._has_raised)

    def watch(self, phase: str, *, announce: bool = True) -> "Generator[None, Any, None]":
        # An unannounced watch lies inside another of the same phase.
        with self._uncaught.watching() if announce else contextlib.ExitStack():
            yield from super().watch(phase, announce=announce)

    def watch_call(self, item: Any) -> "Generator[None, Any, None]":
        if not isinstance(item, pytest.Function):
            yield from super().watch_call(item)
            return
        returns = ReturnWatch(item.obj)
        with self._watching_unittest(item, returns), _attribute_set(item, "obj", returns.wrapped), returns.watching():
            yield from super().watch_call(item)
        if returns.returned_false:
            self.send("returned_false", id=self._test)
        if returns.never_awaited:
            self.send("never_awaited", id=self._test)

    @contextlib.contextmanager
    def _watching_unittest(self, item: Any, returns: ReturnWatch) -> "Iterator[None]":
        """See the exceptions and the result of the item's method meanwhile, if it belongs to a `TestCase`."""
        case = getattr(item, "_testcase", None) or getattr(item.obj, "__self__", None)
        unittest = sys.modules.get("unittest")
        if not unittest or not isinstance(case, unittest.TestCase):
            yield
            return
        from . import unittest_parts

        vars(case)[item.name] = returns.wrapped  # for a coroutine, pytest leaves it to unittest to find the method
        try:
            with unittest_parts.watching(case, self._see_unittest_failure):
                yield
        finally:
            vars(case).pop(item.name, None)

    def _see_unittest_failure(self, error: BaseException, in_subtest: bool) -> None:
        if isinstance(error, _NO_FAILURES):
            return
        if in_subtest:
            self._report_ceiling(error)
            self.send("subtest", id=self._test, raised=self._describe(error))
        else:
            self._see("call", error)

    def _report_phase(self, report: Any, error: "BaseException | None") -> None:
        """Report a failure of unittest's setUp or tearDown in that phase alone, though pytest has it in the call."""
        phase = failures.unittest_phase(error) if error is not None else "call"
        if error is None or phase == "call" or report.when != "call" or not report.failed or self._expects_failure:
            super()._report_phase(report, error)
            return
        self.send("phase", id=self._test, phase=phase, outcome="failed", raised=self._describe(error))
        if phase == "setup":
            self.send("phase", id=self._test, phase="call", outcome="skipped", note="its set-up failed")
        else:
            self.send("phase", id=self._test, phase="call", outcome="passed")

    def _describe(self, error: BaseException) -> "dict[str, object]":
        self._has_raised = True
        missing = self._names.behind(error)
        if self._lost_name and not missing:
            missing = Missing("name", self._lost_name)
        return {**super()._describe(error), "missing": missing._asdict() if missing else None}

    def _report_missing_import(self, file: str, name: str) -> None:
        self.send("missing_import", id=file, note=name)

    def _report_uncaught(self, test: str, error: BaseException) -> None:
        self.send("uncaught", id=test, raised=self._describe(error))


def _is_ignored(kind: str, config: Any) -> bool:
    """Return whether the project's configuration, or a mark of the test, has pytest ignore such an exception."""
    plugin, warning_name, opening = _PYTESTS_REPORTS[kind]
    if config.pluginmanager.is_blocked(plugin):
        return True
    warning = getattr(pytest, warning_name, pytest.PytestWarning)
    for action, message, category, module, _ in warnings.filters:
        is_for_one_module = getattr(module, "pattern", module)  # Python 3.6 compiles even an empty pattern
        if is_for_one_module or not issubclass(warning, category):
            continue
        if not message or not message.pattern:
            return action == "ignore"
        # The whole message is not known yet, so a filter counts if it is plainly about this kind of warning.
        is_about_it = category is warning or message.match(opening) or opening.strip() in message.pattern
        if action == "ignore" and is_about_it:
            return True
    return False


@contextlib.contextmanager
def _attribute_set(owner: object, name: str, value: object) -> "Iterator[None]":
    previous = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, previous)
