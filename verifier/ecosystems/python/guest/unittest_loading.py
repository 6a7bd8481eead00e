"""Follow what unittest's loader finds: give each test its id, tell the wanted ones, and report what failed to load."""

import importlib
import os
import sys
import unittest
from collections.abc import Iterator
from typing import Any

from . import unittest_doctests
from .channel import Channel, plain, selects
from .failures import frames_of
from .reporter import Reporter

_MAX_ID_LENGTH = 10_000
_MAX_IDS = 2000
_MAX_NOTE_LENGTH = 400
_ORIGIN = "_exf_origin"  # an attribute of a test case: the name of the module from which it was loaded
_loader_module: Any = unittest.loader


class Loading:
    """Hooks into the loader as it is made. While `is_active` is False, what is loaded is a running test's own."""

    def __init__(self, reporter: Reporter) -> None:
        self.is_active = True
        self._reporter = reporter
        self._channel = reporter.channel
        self._request = reporter.channel.request
        self._selectors = frozenset(self._request["select"])
        self._wanted_files = {selector.partition("::")[0] for selector in self._selectors}
        self._loaded_files: set[str] = set()
        self._origins: dict[str, list[str]] = {}  # by id without a number, the origin of each test that has it
        self._wanted: list[str] = []
        self._others: list[str] = []
        self._failures: list[tuple[str, BaseException]] = []  # each with the name that could not be loaded
        self._missing_imports: list[tuple[str, str]] = []
        self._hook_loader()
        unittest_doctests.use_shared_copies(self._channel)

    def id_if_wanted(self, case: Any) -> "str | None":
        """Take note of a member of the entry point's suite, and return its id if it is to run."""
        if type(case).__module__ == _loader_module.__name__:
            self._failures.append((case._testMethodName, _reason_for_stand_in(case)))
            return None
        origin = file_of_module(getattr(case, _ORIGIN, ""), self._channel) or ""
        test = self._numbered(self._id_of(case), origin)
        if not test:
            return None
        if self._request["exact"]:
            is_wanted = test in self._selectors
        else:
            is_wanted = origin in self._selectors or any(selects(selector, test) for selector in self._selectors)
        (self._wanted if is_wanted else self._others).append(test)
        return test if is_wanted else None

    def with_missing_doctests(self, suite: Any) -> Any:
        """Return the suite, and with it the doctests of each wanted doctest module of which it has none."""
        modules = dict(self._request["doctest_names"])
        if not modules:
            return suite
        import doctest

        for case in _cases_in(suite):
            modules.pop(self._id_of(case).partition("::")[0], None)
        added = [doctest.DocTestSuite(importlib.import_module(name)) for name in modules.values()]
        return unittest.TestSuite([suite, *added]) if added else suite

    def files_apart_from_bases_of(self, case: object) -> "set[str]":
        """Return the files that were loaded for their own tests, and that give this test none of its classes."""
        bases = {file_of_module(each.__module__, self._channel) for each in type(case).__mro__}
        return {file for file in self._loaded_files if file not in bases}

    def note_missing_import(self, file: str, name: str) -> None:
        self._missing_imports.append((file, name))

    def report(self) -> None:
        """Report the tests that were found, and what kept a wanted file from loading."""
        self.report_missing_imports()
        for name, error in self._failures:
            for file in sorted(self._wanted_files - self._loaded_files):
                if _may_lead_to(name, file):
                    self._report_failure(file, error)
            if self._is_raised_by_load_tests(error):
                self.report_error(error)
        self._failures = []
        # An entry point may load every test of the project, and those of other files are no neighbours.
        others = [test for test in self._others if test.partition("::")[0] in self._wanted_files]
        self._reporter.send("collected", ids=[*self._wanted, *others][:_MAX_IDS])

    def report_missing_imports(self) -> None:
        """Report the names that test files lack, unless the entry point loaded the file only for unwanted tests."""
        for file, name in self._missing_imports:
            if file in self._wanted_files or file not in self._loaded_files:
                self._reporter.send("missing_import", id=file, note=name)
        self._missing_imports = []

    def report_error(self, error: BaseException) -> None:
        """Report an exception as a failure to load: of the wanted file that it came through, or else of the runner."""
        files = (self._channel.in_tree(frame.f_code.co_filename) for frame in frames_of(error))
        self._report_failure(next((file for file in files if file and file in self._wanted_files), ""), error)

    def _report_failure(self, file: str, error: BaseException) -> None:
        if isinstance(error, unittest.SkipTest):
            self._reporter.send("collection", id=file, outcome="skipped", note=plain(error, _MAX_NOTE_LENGTH))
        else:
            self._reporter.send_failure("collection", error, id=file, outcome="failed")

    def _is_raised_by_load_tests(self, error: BaseException) -> bool:
        codes = [frame.f_code for frame in frames_of(error) if frame.f_code.co_name == "load_tests"]
        return bool(codes) and self._channel.in_tree(codes[0].co_filename) in self._wanted_files

    def _hook_loader(self) -> None:
        loader_class = _loader_module.TestLoader
        from_module = loader_class.loadTestsFromModule
        from_name = loader_class.loadTestsFromName
        make_stand_in = _loader_module._FailedTest.__init__

        def load_module(loader: Any, module: Any, *arguments: Any, **named: Any) -> Any:
            suite = from_module(loader, module, *arguments, **named)
            file = file_of_module(getattr(module, "__name__", ""), self._channel)
            if self.is_active and file:
                self._loaded_files.add(file)
                for case in _cases_in(suite):
                    vars(case).setdefault(_ORIGIN, module.__name__)
            return suite

        def load_name(loader: Any, name: str, *arguments: Any, **named: Any) -> Any:
            try:
                return from_name(loader, name, *arguments, **named)
            except Exception as error:
                if not self.is_active:
                    raise
                # unittest does this only for an ImportError. Any other would keep the other modules from running.
                return loader.suiteClass([_loader_module._FailedTest(name, error)])

        def keep_cause(stand_in: Any, *arguments: Any, **named: Any) -> None:
            make_stand_in(stand_in, *arguments, **named)
            if self.is_active:  # unittest keeps only the text of a failed import
                stand_in._exception = sys.exc_info()[1] or stand_in._exception

        loader_class.loadTestsFromModule = load_module
        loader_class.loadTestsFromName = load_name
        _loader_module._FailedTest.__init__ = keep_cause

    def _id_of(self, case: Any) -> str:
        """Return a test's id without a number, or an empty string if it belongs to no file of the tree."""
        doctest = unittest_doctests.doctest_of(case)
        if doctest is not None:
            file = self._channel.in_tree(os.path.abspath(doctest.filename or "/"))
            return f"{file}::{doctest.name}" if file else ""
        if not isinstance(case, unittest.TestCase):
            return ""
        test_class = type(case)
        origin = getattr(case, _ORIGIN, "")
        # A class that a function made is named by the module that keeps it.
        for module in (test_class.__module__, origin):
            file = file_of_module(module, self._channel)
            name = _name_in(module, test_class) if file else None
            if name:
                return f"{file}::{name}::{case._testMethodName}"
        file = file_of_module(origin or test_class.__module__, self._channel)
        return f"{file}::{test_class.__name__}::{case._testMethodName}" if file else ""

    def _numbered(self, test: str, origin: str) -> "str | None":
        """Return the id, with `[2]` and so on if it repeats. Return None if another module has loaded that test."""
        if not test:
            return None
        origins = self._origins.setdefault(test, [])
        if origins and origins[0] != origin:
            return None
        origins.append(origin)
        return plain(test if len(origins) == 1 else f"{test}[{len(origins)}]", _MAX_ID_LENGTH)


def members_of(suite: Any) -> "list[Any] | None":
    """Return the tests and suites directly within a suite, or None if it is a test."""
    if not hasattr(type(suite), "__iter__"):
        return None
    # Django's parallel suite has its members in `subsuites`. A suite puts None in place of a test that it has run.
    return [member for member in getattr(suite, "subsuites", suite) if member is not None]


def file_of_module(name: str, channel: Channel) -> "str | None":
    """Return the path in the tree of a loaded module, or None if it has none."""
    filename = getattr(sys.modules.get(name), "__file__", None)
    return channel.in_tree(os.path.abspath(filename)) if isinstance(filename, str) else None


def _cases_in(suite: Any) -> "Iterator[unittest.TestCase]":
    if isinstance(suite, unittest.TestCase):
        yield suite
    for member in members_of(suite) or ():
        yield from _cases_in(member)


def _name_in(module: str, test_class: type) -> "str | None":
    """Return the name under which a loaded module has a class, or None if it does not."""
    members: dict[str, object] = vars(sys.modules[module])
    if members.get(test_class.__name__) is test_class:
        return test_class.__name__
    return min((name for name, value in members.items() if value is test_class), default=None)


def _reason_for_stand_in(case: Any) -> BaseException:
    """Return why the loader made a test in place of a module, which either failed or skipped itself."""
    if isinstance(case, _loader_module._FailedTest):
        error: BaseException = case._exception
        return error
    return unittest.SkipTest(getattr(getattr(case, case._testMethodName), "__unittest_skip_why__", ""))


def _may_lead_to(name: str, file: str) -> bool:
    """Return whether a dotted name, or the end of one, is that of the file or of a package above it."""
    return f"/{name.replace('.', '/')}/" in f"/{os.path.splitext(file)[0]}/"
