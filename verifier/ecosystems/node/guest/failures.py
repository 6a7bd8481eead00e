"""Turn what a probe says of an exception into a failure: its class, its message, its place, and what it lacks."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict
from urllib.parse import unquote

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, failure, plain
else:
    from .driver import Driver, failure, plain

from .missing_names import missing_export, missing_module, missing_value

_FRAME = re.compile(r"^\s*at (?:async )?(?:(?P<function>.*?) \()?(?P<file>.+?):(?P<line>\d{1,9}):\d+\)?$", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAX_CLASSES = 10


class Thrown(TypedDict):
    """An exception as `describe` in `probe.cjs` gives it."""

    classes: list[str]
    message: str
    stack: str


class _Frame(NamedTuple):
    file: str
    line: int
    function: str | None


class Failures:
    """Reads the exceptions of one job."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._test_files = frozenset(driver.request["test_files"])
        self._changed_names = frozenset(driver.request["changed_names"])

    def read(self, error: Thrown) -> dict[str, Any]:
        """Return the failure for an event."""
        message = _COLOUR.sub("", error["message"])
        exception, *bases = error["classes"][:_MAX_CLASSES]
        frame = next(self._frames_in_tree(error["stack"]), None)
        raised = failure(message, exception=exception, **(frame._asdict() if frame else {}))
        return {**raised, "bases": list(map(plain, bases)), "missing": self._missing(message, frame)}

    def shows_a_lacking_package(self, error: Thrown) -> bool:
        """Return whether a package was not found that an installation would have had.

        An exhibit leaves out the packages that its tests did not seem to need, so such a failure is never the bug.
        """
        module = missing_module(error["message"])
        if module is None:
            return False
        if "/node_modules/" in f"{module.name} {module.importer}":
            return True
        package = "/".join(module.name.split("/")[: 2 if module.name.startswith("@") else 1])
        importer = self._project_file(module.importer or "") or ""
        folders = (os.getcwd(), os.path.dirname(os.path.join(self._driver.work, importer)))
        return any(package in _declared_packages(folder, self._driver.work) for folder in folders)

    def _frames_in_tree(self, stack: str) -> Iterator[_Frame]:
        for match in _FRAME.finditer(_COLOUR.sub("", stack)):
            path = self._project_file(match["file"])
            if path:
                yield _Frame(path, int(match["line"]), match["function"] and plain(match["function"]))

    def _project_file(self, name: str) -> str | None:
        """Return the path in the tree of a file that Node.js names, unless it is a dependency's or no file at all."""
        if name.startswith("file://"):
            name = unquote(name.removeprefix("file://").partition("?")[0])
        path = self._driver.in_tree(os.path.abspath(name))
        if path is None or "node_modules" in path.split("/") or not os.path.isfile(name):
            return None
        return path

    def _is_test_code(self, path: str | None) -> bool:
        """Return whether a file is a test file, or was compiled from one."""
        compiled = self._driver.request["compiled"]
        if path and compiled and path.startswith(f"{compiled['output']}/"):
            stem = os.path.splitext(os.path.join(compiled["source"], os.path.relpath(path, compiled["output"])))[0]
            return any(f"{stem}{ending}" in self._test_files for ending in (".ts", ".mts", ".cts", ".tsx"))
        return path in self._test_files

    def _missing(self, message: str, frame: _Frame | None) -> dict[str, str] | None:
        """Return the name that test code asked of the product in vain, or else the module that was not found."""
        place = frame.file if frame else None
        module = missing_module(message)
        if module:
            importer = self._project_file(module.importer) if module.importer else None
            is_asked_by_test = self._is_test_code(importer or place) if importer or place else not module.importer
            is_of_product = module.is_path and "node_modules" not in module.name.split("/")
            return {"kind": "name" if is_asked_by_test and is_of_product else "module", "name": plain(module.name)}
        name = missing_export(message) if place is None or self._is_test_code(place) else None
        if frame and self._is_test_code(place):
            with open(os.path.join(self._driver.work, frame.file), encoding="utf-8", errors="replace") as file:
                name = name or missing_value(message, file.read(), frame.line, self._changed_names)
        return {"kind": "name", "name": plain(name)} if name else None


def _declared_packages(folder: str, top: str) -> set[str]:
    """Return the packages that any `package.json` lists, from a folder up to the top of the tree."""
    names: set[str] = set()
    while f"{folder}/".startswith(f"{top}/"):
        with contextlib.suppress(OSError, ValueError), open(f"{folder}/package.json", encoding="utf-8-sig") as file:
            manifest = json.load(file)
            names.update(manifest.get("dependencies") or (), manifest.get("devDependencies") or ())
        folder = os.path.dirname(folder)
    return names
