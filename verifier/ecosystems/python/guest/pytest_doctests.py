"""Have pytest collect only the doctests of a run's `doctest_modules`, with the text that all sides share."""

import os
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.doctest import DoctestModule

from . import shared_doctests


def doctest_plugin(request: "dict[str, Any]") -> object:
    """Return the plugin. It needs no `--doctest-modules`, and takes no function of such a module for a test."""
    work = request["work"]
    copies = {os.path.join(work, file): os.path.join(work, copy) for file, copy in request["doctest_copies"].items()}

    class SharedDoctests(DoctestModule):
        def collect(self) -> Any:
            file = str(getattr(self, "path", None) or self.fspath)
            with shared_doctests.read_from(copies[file], file):
                return list(super().collect())

    # pytest 7 renamed the hook's argument.
    class Plugin:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_collect_file(self, file_path: Any, parent: Any) -> "Generator[None, Any, None]":
            outcome = yield
            if str(file_path) in copies:
                outcome.force_result([SharedDoctests.from_parent(parent, path=file_path)])

    class PluginForPytest6:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_collect_file(self, path: Any, parent: Any) -> "Generator[None, Any, None]":
            outcome = yield
            if str(path) in copies:
                outcome.force_result([SharedDoctests.from_parent(parent, fspath=path)])

    return PluginForPytest6() if pytest.__version__.startswith("6.") else Plugin()
