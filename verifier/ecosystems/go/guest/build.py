"""The driver that builds one package's test binary on one side.

It writes `build.json` to the outputs, and `test` if the build succeeded. The request's `test_files` describes each test
file of the package, by its path in the tree.
"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .go_command import COMPILER_FLAG, build_flags, run_go
from .missing_names import CompileError, LenientTestFile, compile_errors
from .packages import listed_packages
from .side import package_folder, prepare_side

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from .driver import Driver, failure

_MAX_ATTEMPTS = 20
_MAX_LOG_CHARACTERS = 100_000


def main(driver: Driver) -> None:
    prepare_side(driver)
    folder = str(package_folder(driver))
    listed = run_go(driver, ["list", "-e", "-find", "-json", *driver.request["build_flags"], "."], folder)
    own = next(listed_packages(listed.stdout), {})
    build = _Build(driver, own.get("Module", {}).get("Path", ""))
    build.perform()

    def in_tree(field: str) -> list[str | None]:
        return [driver.in_tree(name, folder) for name in own.get(field, ())]

    result = {
        "error": build.error,
        "name_behind_error": build.name_behind_error,
        "log": build.log[:_MAX_LOG_CHARACTERS],
        "missing": {path: file.missing[0] for path, file in build.files.items() if file.missing},
        "internal_files": in_tree("TestGoFiles"),
        "external_files": in_tree("XTestGoFiles"),
        "excluded_files": in_tree("IgnoredGoFiles"),
    }
    Path(driver.request["outputs"], "build.json").write_text(json.dumps(result))


class _Build:
    """Builds the binary, and tries again for as long as the test files can be made to do without missing names."""

    def __init__(self, driver: Driver, module_path: str) -> None:
        self._driver = driver
        self._folder = package_folder(driver)
        removed: dict[str, str] = {}
        self.files = {
            path: LenientTestFile(Path(driver.work, path), description, module_path, removed)
            for path, description in driver.request["test_files"].items()
        }
        self.error: dict[str, object] | None = None
        self.name_behind_error: str | None = None
        self.log = ""

    def perform(self) -> None:
        binary = Path(self._driver.request["outputs"], "test")
        every_error = f"-gcflags=-e {COMPILER_FLAG}"
        flags = ["-vet=off", every_error, "-ldflags=-s -w", *build_flags(self._driver)]
        for _ in range(_MAX_ATTEMPTS):
            done = run_go(self._driver, ["test", "-c", "-o", str(binary), *flags, "."], self._folder)
            output = done.stderr.decode(errors="replace")
            self.log = self.log or output
            self.error = self.name_behind_error = None
            if done.returncode == 0:
                return
            if done.returncode < 0 or "signal: killed" in output:
                print(output, file=sys.stderr)
                self._driver.exit(1)
            if not self._work_around(output):
                return

    def _work_around(self, output: str) -> bool:
        """Note why the build failed, edit the test files, and return whether to try again."""
        errors = compile_errors(output)
        if not errors:
            lines = [line for line in output.splitlines() if not line.startswith(("#", "FAIL"))]
            self.error = failure("\n".join(lines), exception="build error")
            return False
        left = []
        for error in errors:
            file = self.files.get(self._path_of(error) or "")
            if not file or not file.work_around(error):
                left.append((error, file))
        # One missing name can cause further errors, which go when the code around them does.
        lasting = [error for error, file in left if not (file and file.is_disabled(error.line))]
        first = (lasting or errors)[0]
        self.error = self._described(first)
        first_file = self.files.get(self._path_of(first) or "")
        self.name_behind_error = first_file.missing_name(first.text) if first_file else None
        changed = [file.write() for file in self.files.values()]
        return any(changed)

    def _path_of(self, error: CompileError) -> str | None:
        return self._driver.in_tree(error.file, str(self._folder))

    def _described(self, error: CompileError) -> dict[str, object]:
        path = self._path_of(error)
        if path is None:
            return failure(f"{error.file}:{error.line}: {error.text}", exception="compile error")
        return failure(error.text, exception="compile error", file=path, line=error.line)
