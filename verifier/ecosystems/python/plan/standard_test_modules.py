"""Add CPython's own modules for testing, such as `_testcapi` and `test.support`, for the tests that import them."""

import dataclasses
import re
from collections.abc import Iterable

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import Wheel
from exhibit_format.model.wheels import wheel_blob
from verifier.ecosystems.python.install.capture import CapturedRuntime
from verifier.ecosystems.python.install.cpython_test_wheels import EXTENSION_NAME, EXTENSIONS, SUPPORT
from verifier.ecosystems.python.plan.assembly import Solution
from verifier.support.cache import Cache

# Any mention counts, since such imports are often optional, or go through `importorskip`.
_NAMES_AN_EXTENSION = re.compile(rf"\b(?:{EXTENSION_NAME})\b".encode())
_IMPORTS_SUPPORT = re.compile(rb"(?<![\w.])test\.support\b|\bfrom test import [\w, (]*\bsupport\b")
_OWN_SUPPORT = ("/test/support.py", "/test/support/__init__.py")


class StandardTestModules:
    """Remembers which of these modules the tests need, and adds their wheels to a solution."""

    def __init__(self, runtime: CapturedRuntime, tree: Tree, cache: Cache) -> None:
        self._runtime = runtime
        self._tree = tree
        self._cache = cache
        self._wanted: set[str] = set()

    def add_mentioned(self, modules: Iterable[str]) -> None:
        """Select what the source of these files mentions."""
        for path in filter(self._tree.is_file, modules):
            source = self._tree.read(path)
            if _NAMES_AN_EXTENSION.search(source):
                self._wanted.add(EXTENSIONS)
            if _IMPORTS_SUPPORT.search(source):
                self._add_support()

    def add_missing(self, modules: Iterable[str]) -> None:
        """Select what a run could not import."""
        for module in modules:
            if re.fullmatch(EXTENSION_NAME, module):
                self._wanted.add(EXTENSIONS)
            elif module in ("test", "test.support"):
                self._add_support()

    def added_to(self, solution: Solution) -> Solution:
        """Return the solution with the selected wheels, as far as the interpreter's installation had them."""
        wheels = list(solution.resolved.wheels)
        blobs = dict(solution.resolved.blobs)
        for path in self._runtime.test_wheels:
            if path.name.partition("-")[0] in self._wanted:
                file = self._cache.keep_blob(wheel_blob(path))
                wheels.append(Wheel(filename=path.name, sha256=file.blob.sha256, built=True))
                blobs[file.blob.sha256] = file
        resolved = dataclasses.replace(solution.resolved, wheels=tuple(wheels), blobs=blobs)
        return dataclasses.replace(solution, resolved=resolved)

    def _add_support(self) -> None:
        is_the_projects_own = any(f"/{path}".endswith(_OWN_SUPPORT) for path in self._tree.files)
        if not is_the_projects_own:
            self._wanted |= {SUPPORT, EXTENSIONS}  # parts of `test.support` use the extensions
