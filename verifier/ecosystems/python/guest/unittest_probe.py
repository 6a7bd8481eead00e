"""The probe of the run kind `unittest`. It takes over where an entry point starts to run a suite.

By then the project has configured itself and loaded its tests. The probe takes all but the wanted tests out of the
suite, and watches those that are left. Suites that a test runs for itself are left alone.
"""

import contextlib
import sys
import unittest
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from . import tracer
from .channel import Channel
from .lenient_imports import LenientImports
from .missing_names import Missing
from .reporter import Reporter
from .uncaught import UncaughtWatch
from .unittest_case import CaseWatch
from .unittest_loading import Loading, file_of_module, members_of

_PARALLEL_SUITES = ("Parallel", "Concurrent")  # words in the names of suites that hand their tests to workers


class NoSuiteRan(Exception):
    """The entry point ended without running a suite where the probe could see it."""


class RunnerDiffers(Exception):
    """The sides would not be tested in the same way."""


class UnittestProbe:
    """Hooks into unittest as it is made. Call `finish` once the entry point has ended."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._reporter = Reporter(channel)
        self._loading = Loading(self._reporter)
        self._lenient = LenientImports(channel, self._reporter.names, self._loading.note_missing_import)
        self._uncaught = UncaughtWatch(channel, self._reporter.names.test_files, self._report_uncaught)
        self._fixture_watch = contextlib.ExitStack()  # for uncaught exceptions, before and after a test runs
        self._has_run_a_suite = False
        self._result: Any = None  # that of the running suite
        self._current: CaseWatch | None = None
        self._last_called: CaseWatch | None = None
        self._failed_fixtures: dict[object, BaseException] = {}  # by class, or by the name of a module
        self._lenient.start()
        self._hook_suites()
        self._hook_fixtures()

    def finish(self, ending: "BaseException | None") -> int:
        """Report the end of the run and return its status. `ending` is what the entry point raised, if anything."""
        self._loading.report_missing_imports()
        if self._result is not None:
            return 1  # the suite was interrupted, so the run gets no end marker
        if not self._has_run_a_suite:
            self._loading.report_error(ending or NoSuiteRan("the entry point ran no unittest suite in its own process"))
        elif ending is not None and not isinstance(ending, SystemExit):
            self._loading.report_error(ending)
        self._uncaught.end_run()
        status = int(self._reporter.has_failures)
        self._reporter.send("end", status=status)
        return status

    def _hook_suites(self) -> None:
        def hooked(original: "Callable[..., Any]") -> "Callable[..., Any]":
            def run(suite: Any, result: Any, *arguments: Any, **named: Any) -> Any:
                if self._result is not None:
                    return original(suite, result, *arguments, **named)
                selected = self._begin_suite(suite, result)
                if selected is suite:
                    original(suite, result, *arguments, **named)
                else:
                    selected(result)
                self._end_suite()
                return result

            return run

        # A runner calls a suite, which comes before the `run` of a parallel one. A script may call `run` itself.
        for owner, name in ((unittest.BaseTestSuite, "__call__"), (unittest.TestSuite, "run")):
            setattr(owner, name, hooked(getattr(owner, name)))

    def _hook_fixtures(self) -> None:
        """See the set-up and teardown of classes and modules, which a suite runs between its tests."""
        suite_class: Any = unittest.TestSuite
        handle_module = suite_class._handleModuleFixture
        add_exception = suite_class._addClassOrModuleLevelException

        def begin_fixtures(suite: Any, test: Any, result: Any) -> None:
            if type(test) is _WatchedTest:
                self._begin_test(test.exf_watch)
            handle_module(suite, test, result)

        def see_exception(suite: Any, result: Any, error: BaseException, name: str, *rest: Any, **named: Any) -> None:
            if result is self._result:
                self._see_fixture_error(name, error)
            add_exception(suite, result, error, name, *rest, **named)

        suite_class._handleModuleFixture = begin_fixtures
        suite_class._addClassOrModuleLevelException = see_exception

    def _begin_suite(self, suite: Any, result: Any) -> Any:
        """Return the suite to run in place of the entry point's, which may be that suite with fewer tests."""
        self._refuse_changed_runner(result)
        if not self._has_run_a_suite:
            suite = self._loading.with_missing_doctests(suite)
        self._has_run_a_suite = True
        selected = self._selected(suite)
        self._loading.report()
        self._lenient.stop()
        self._loading.is_active = False
        self._uncaught.discard_garbage()
        result.failfast = False
        self._result = result
        tracer.resume()
        return selected

    def _end_suite(self) -> None:
        self._end_test()
        tracer.pause()
        self._result = None
        # The entry point may load and run another suite.
        self._loading.is_active = True
        self._lenient.resume()

    def _selected(self, suite: Any) -> Any:
        """Return the suite with only its wanted tests. It keeps its class, whose `run` may prepare something."""
        kept = []
        for member in members_of(suite) or ():
            if members_of(member) is not None:
                kept.append(self._selected(member))
                continue
            test = self._loading.id_if_wanted(member)
            if test:
                kept.append(_WatchedTest(CaseWatch(self._reporter, test, member), self._run_test))
        is_parallel = any(word in each.__name__ for each in type(suite).__mro__ for word in _PARALLEL_SUITES)
        if is_parallel or type(suite).__iter__ is not unittest.TestSuite.__iter__:
            return unittest.TestSuite(kept)
        suite._tests = kept
        return suite

    def _begin_test(self, watch: CaseWatch) -> None:
        if watch is self._current:
            return
        self._end_test()
        self._current = watch
        lost_name = self._lenient.lost_by(
            watch.test.partition("::")[0], type(watch.case), (), self._loading.files_apart_from_bases_of(watch.case)
        )
        watch.begin(Missing("name", lost_name) if lost_name else None)
        self._uncaught.begin_test(watch.test, ())
        self._fixture_watch.enter_context(self._uncaught.watching())

    def _run_test(self, watch: CaseWatch, call: "Callable[[Any], object]", result: Any) -> None:
        self._begin_test(watch)
        self._last_called = watch
        # Each part has a watch of its own, since the part before may have installed the test's own hooks.
        self._fixture_watch.close()
        with self._uncaught.watching():
            watch.run(call, result)
        self._fixture_watch.enter_context(self._uncaught.watching())

    def _end_test(self) -> None:
        """End the current test. That waits for the next one, since the teardown of its class belongs to it."""
        watch, self._current = self._current, None
        if watch is None:
            return
        if watch is not self._last_called:
            test_class = type(watch.case)
            for owner in (test_class.__module__, test_class):
                if owner in self._failed_fixtures:
                    watch.see(self._failed_fixtures[owner])
        self._fixture_watch.close()
        self._uncaught.end_test(raised=watch.has_failed)
        watch.end()

    def _see_fixture_error(self, name: str, error: BaseException) -> None:
        """Note the exception of a fixture. unittest names it as in `setUpClass (shop.tests.Stock)`."""
        if name.startswith("setUp") and self._current:
            test_class = type(self._current.case)
            owner = test_class if name.startswith("setUpClass") else test_class.__module__
            self._failed_fixtures.setdefault(owner, error)
        elif self._last_called:
            self._last_called.see(error, "teardown")

    def _report_uncaught(self, test: str, error: BaseException) -> None:
        self._reporter.send_failure("uncaught", error, id=test)

    def _refuse_changed_runner(self, result: Any) -> None:
        """Raise RunnerDiffers if a file that differs between the sides defines the runner or its result."""
        for runner in (result, *_runners_on_stack()):
            for each in type(runner).__mro__:
                path = file_of_module(each.__module__, self._channel)
                # Where Django is the product, its runner is part of what is tested.
                if path in self._channel.request["changed_files"] and not each.__module__.startswith("django."):
                    raise RunnerDiffers(f"the change includes {path}, which runs the tests: count it as a test file")


class _WatchedTest:
    """Stands for a test case in a suite. It gives the case's class as its own, whose fixtures the suite runs."""

    def __init__(self, watch: CaseWatch, run_test: "Callable[[CaseWatch, Callable[[Any], object], Any], None]") -> None:
        self.exf_watch = watch
        self._run_test = run_test

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.exf_watch.case)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.exf_watch.case, name)

    def __call__(self, result: Any) -> None:
        self._run_test(self.exf_watch, self.exf_watch.case, result)

    def run(self, result: Any) -> None:
        self._run_test(self.exf_watch, self.exf_watch.case.run, result)


def _runners_on_stack() -> "Iterator[object]":
    """Yield unittest's and Django's runners whose methods led here, with those of their subclasses."""
    frame: FrameType | None = sys._getframe()
    while frame:
        owner = frame.f_locals.get("self")
        if issubclass(type(owner), unittest.TextTestRunner) or hasattr(type(owner), "run_tests"):
            yield owner
        frame = frame.f_back
