"""The pytest plugin that reports what happened, for pytest 6 and later.

It reports pytest's word on each phase, and beside it the exception that it saw for itself, so that a hook which
rewrites outcomes shows up as a contradiction.
"""

from collections.abc import Callable, Generator
from os import getpid
from types import CodeType
from typing import Any

import pytest
from _pytest.runner import pytest_runtest_protocol as run_once

from . import failures
from .ceilings import CeilingWatch
from .channel import Channel, plain, selects
from .entry import EntryWatch, code_of

_MAX_NOTE_LENGTH = 400
_MAX_ID_LENGTH = 10_000
_MAX_IDS = 2000

# Options by which a project's configuration would run tests elsewhere, in another order, twice or not to the end.
_NEUTRAL_OPTIONS: "dict[str, object]" = {
    **dict.fromkeys(("numprocesses", "maxfail", "reruns", "retries"), 0),
    **dict.fromkeys(("usepdb", "trace", "lf", "failedfirst", "stepwise", "looponfail", "distload"), False),
    **dict.fromkeys(("randomly_reorganize", "random_order_enabled"), False),
    "dist": "no",
    "tx": [],
    "cov_source": [],
    "random_order_bucket": "none",
    "pastebin": None,
}


class Probe:
    """The plugin that selects the tests, runs each once, and sends an event for every phase."""

    def __init__(self, channel: Channel, on_first_test: "Callable[[], None]") -> None:
        self._channel = channel
        self._request = channel.request
        self._on_first_test = on_first_test
        self._pid = getpid()
        self._test = ""
        self._seen: dict[str, BaseException] = {}  # by phase, the first exception that the probe saw
        self._reported: BaseException | None = None  # the one behind pytest's next report
        self._codes: dict[str, CodeType | None] = {}
        self._never_began = self._expects_failure = False
        self._collection_error: BaseException | None = None
        self._ceilings = CeilingWatch(self._request["work"], self._request.get("most_processes"))

    def send(self, event: str, **fields: object) -> None:
        if self._request["trace"]:
            self._channel.send("tick")  # restarts the clock, and is too short to get mixed with a child's lines
        elif getpid() == self._pid:  # a forked copy of pytest has no say
            self._channel.send(event, **fields)

    def _describe(self, error: BaseException) -> "dict[str, object]":
        return failures.describe(error, self._channel)

    def failed_to_load(self, name: str, error: BaseException) -> None:
        self._report_ceiling(error)
        self.send("collection", id=name, outcome="failed", raised=self._describe(error))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> "Generator[None, Any, None]":
        self._neutralise(early_config.known_args_namespace)
        outcome = yield
        if outcome.excinfo:
            conftest = self._channel.in_tree(str(getattr(outcome.excinfo[1], "path", "")))
            self.failed_to_load(conftest or "", outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> "Generator[None, Any, None]":
        self._neutralise(config.option)
        # Paths in `addopts` would be collected as well, and could fail for reasons of their own.
        config.args = [f"{self._request['work']}/{path}" for path in self._request["files"]]
        yield

    def pytest_internalerror(self, excinfo: Any) -> None:
        if not self._test:  # a plugin failed as it was configured, or a module exited as it was imported
            self.failed_to_load("", excinfo.value)

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            self._collection_error = call.excinfo.value

    def pytest_collectreport(self, report: Any) -> None:
        error, self._collection_error = self._collection_error, None
        name = plain(report.nodeid, _MAX_ID_LENGTH)
        if report.failed and error is not None:
            self.failed_to_load(name, error)
        elif not report.passed:
            self.send("collection", id=name, outcome=report.outcome, note=_note(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: "list[Any]") -> "Generator[None, Any, None]":
        wanted = self._wanted(items)
        self._codes = {test: code_of(item) for test, item in wanted.items()}
        wanted_first = dict.fromkeys([*wanted, *map(self._id, items)])
        self.send("collected", ids=list(wanted_first)[:_MAX_IDS])
        yield
        items[:] = self._wanted(items).values()

    def pytest_collection_finish(self, session: Any) -> None:
        # Registered last, these hooks lie inside those of every conftest and plugin.
        session.config.pluginmanager.register(_Innermost(self))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> "Generator[None, Any, None]":
        yield
        self._reported = call.excinfo.value if call.excinfo else None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        error, self._reported = self._reported, None
        if report.failed and error is not None:
            self._report_ceiling(error, "\n".join(text for _, text in report.sections))
        if type(report).__name__.lower() == "subtestreport":
            self._report_subtest(report, error)
        else:
            if error is None:  # an exception may be falsy
                error = self._seen.get(report.when)
            self._report_phase(report, error)

    def _report_subtest(self, report: Any, error: "BaseException | None") -> None:
        if report.skipped:
            self.send("subtest", id=self._test)
        elif error is not None:
            self._report_ceiling(error)
            raised = self._describe(error)
            self.send("subtest", id=self._test, raised=raised)
            phase = failures.unittest_phase(error)
            if phase != "call":
                self.send("phase", id=self._test, phase=phase, outcome="failed", raised=raised)

    def _report_phase(self, report: Any, error: "BaseException | None") -> None:
        outcome = _outcome(report)
        note = _note(report)
        raised = None
        phases = {report.when}
        if report.when == "call" and self._expects_failure:
            outcome = "xfailed"
        if error is not None and outcome in ("passed", "failed"):
            raised = self._describe(error)
            if report.when == "call":
                phases.add(failures.unittest_phase(error))
        elif (report.when, outcome) == ("call", "passed") and self._never_began:
            outcome, note = "skipped", "pytest reported a pass, but its function never ran"
        for phase in phases:
            self.send("phase", id=self._test, phase=phase, outcome=outcome, raised=raised, note=note)

    def run_test(self, item: Any, following: Any) -> None:
        if not self._test:
            self._on_first_test()
        self._test = self._id(item)
        self._seen = {}
        self._ceilings.begin_test()
        run_once(item, following)

    def watch(self, phase: str, *, announce: bool = True) -> "Generator[None, Any, None]":
        """Wrap one phase and note its exception. Announcing it first shows where a run that dies had got to."""
        if announce:
            self.send("phase", id=self._test, phase=phase, outcome="unfinished")
        outcome = yield
        if outcome.excinfo:
            self._see(phase, outcome.excinfo[1])

    def _see(self, phase: str, error: BaseException) -> None:
        self._seen.setdefault(phase, error)
        self._report_ceiling(error)  # at once: pytest itself may not survive a full disk

    def _report_ceiling(self, error: BaseException, output: str = "") -> None:
        ceiling = self._ceilings.ceiling_behind(error, output)
        if ceiling:
            self.send("ceiling", ceiling=ceiling)

    def watch_call(self, item: Any) -> "Generator[None, Any, None]":
        """Wrap the call phase, and note whether the test's own function began."""
        marked = (getattr(item, name, None) for name in ("obj", "cls") if isinstance(item, pytest.Function))
        self._expects_failure = any(getattr(each, "__unittest_expecting_failure__", None) is True for each in marked)
        entry = EntryWatch(self._codes.get(self._test))
        yield from self.watch("call")
        entry.stop()
        self._never_began = entry.waiting
        for caught in getattr(item, "_excinfo", None) or ():  # unittest raises nothing: it hands its errors to pytest
            self._see("call", caught.value)

    def _wanted(self, items: "list[Any]") -> "dict[str, Any]":
        """Return the requested tests among `items`, by id."""
        by_id = {self._id(item): item for item in items}
        select = self._request["select"]
        if self._request["exact"]:
            return {test: by_id[test] for test in select if test in by_id}
        return {test: item for test, item in by_id.items() if any(selects(each, test) for each in select)}

    def _id(self, item: Any) -> str:
        """Return a test's id, with its path taken from the top of the tree and not from pytest's root."""
        path = self._channel.in_tree(str(getattr(item, "path", None) or item.fspath))
        own_path, separator, name = item.nodeid.partition("::")
        return plain(f"{path or own_path}{separator}{name}", _MAX_ID_LENGTH)

    def _neutralise(self, options: Any) -> None:
        """Switch off the options in `_NEUTRAL_OPTIONS`, and fix the seed."""
        for name, value in {**_NEUTRAL_OPTIONS, "randomly_seed": self._request["seed"]}.items():
            if hasattr(options, name):
                setattr(options, name, value)
        if hasattr(options, "timeout_method"):
            options.timeout = 0  # pytest-timeout's limit on all tests would turn a slow machine into a failure


class _Innermost:
    """The probe's hooks that must lie inside those of every conftest and plugin."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """Run the test once, ahead of plugins that would run it again until it passes."""
        self._probe.run_test(item, nextitem)
        return True

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> "Generator[None, Any, None]":
        yield from self._probe.watch("setup")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> "Generator[None, Any, None]":
        yield from self._probe.watch_call(item)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self) -> "Generator[None, Any, None]":
        yield from self._probe.watch("call", announce=False)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> "Generator[None, Any, None]":
        yield from self._probe.watch("teardown")


def _outcome(report: Any) -> str:
    """Return a report's outcome. A test that is expected to fail is `xfailed` either way, as it proves nothing."""
    if hasattr(report, "wasxfail") or (isinstance(report.longrepr, str) and report.longrepr.startswith("[XPASS")):
        return "xfailed"
    return str(report.outcome) if report.outcome in ("passed", "skipped") else "failed"


def _note(report: Any) -> str:
    """Return the reason given for a skip or an expected failure."""
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else getattr(report, "wasxfail", "")
    return plain(reason, _MAX_NOTE_LENGTH).replace("Skipped: ", "", 1)
