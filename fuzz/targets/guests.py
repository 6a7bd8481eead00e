"""Load the code that reads test runners inside a sandbox, and give it a driver that starts nothing."""

import atexit
import importlib
import io
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import verifier
from exhibit_format.model.records2 import RunRecord2
from fuzz.targets.reports import check_record
from verifier.ecosystems.events2 import read_report2
from verifier.ecosystems.interfaces import RunnerReport

_VERIFIER = Path(verifier.__file__).parent
_SHARED_FOLDERS = ("ecosystems/layered/guest", "sandbox/guest")


def guest_module(language: str, name: str) -> Any:
    """Import a module of a language's `guest/` folder, in one package with the shared modules, as a job does."""
    package_name = f"guest_{language}"
    if package_name not in sys.modules:
        package = sys.modules[package_name] = ModuleType(package_name)
        package.__path__ = [str(_VERIFIER / folder) for folder in (f"ecosystems/{language}/guest", *_SHARED_FOLDERS)]
    return importlib.import_module(f"{package_name}.{name}")


@cache
def work_folder() -> Path:
    """Return a folder with the few files that the seeds' stack traces name."""
    folder = Path(tempfile.mkdtemp(prefix="exf-fuzz-work-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name in ("src", "target"):
        (folder / name).mkdir()
    (folder / "src/lib.rs").write_text("")
    (folder / "package.json").write_text('{"dependencies": {"left": "1"}}')
    (folder / "a.test.js").write_text("const calc = require('./calc');\ncalc.add(1, 2);\n")
    return folder


class Exited(Exception):
    """The driver would have ended its process."""


class RecordingDriver(guest_module("layered", "driver").Driver):  # type: ignore[misc]
    """A driver that keeps its events in memory, and raises `Exited` in place of exiting."""

    def __init__(self, work: str, select: list[str], **request: object) -> None:
        self.request = {"select": select, "exact": False, **request}
        self.work = work
        self.has_failures = False
        self._selectors = frozenset(select)
        self._events = io.BytesIO()

    def exit(self, status: int) -> NoReturn:
        raise Exited

    def report(self) -> RunnerReport:
        """Return what the host makes of the events so far. Fail if that gives no valid record."""
        report = read_report2(self._events.getvalue(), "outcomes")
        check_record(report, RunRecord2)
        return report

    def has_ended(self) -> bool:
        """Return whether the driver has said that it dealt with every test."""
        return b'\n{"event": "end"' in b"\n" + self._events.getvalue()
