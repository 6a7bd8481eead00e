"""Run the steps of a side's build, and hand its files and its faults to the jobs that run the tests."""

import json
import os
import re
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest.compile_errors import CompileError, compile_errors
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from .compile_errors import CompileError, compile_errors
    from .driver import Driver, failure

EVERY_FILE = ""  # the key of a fault that keeps all tests from running
# The lines with which Maven ends every failure. They would push its cause out of the end of a log, which is shown.
MAVEN_ADVICE = re.compile(
    rb"\[ERROR\] (\s*$|-> \[Help|\[Help \d|To see the full stack|Re-run Maven|For more information|After correcting"
    rb"|  mvn <args>|(See|Please refer to) (dump files|/))"
)

_FILES = "files.tar"  # an archive keeps links, modes and empty folders, which a job's own files do not
_FAULTS = "faults.json"
_LOG = "build.log"
_MAX_LOG_BYTES = 100_000
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")

# Why test files could not be built, by file: the arguments `raised` and `new_name` of `Driver.not_loaded`.
Faults = dict[str, dict[str, Any]]


class Build:
    """One side's build. The request has `test_files`, which are the sources among the side's test files."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._given = set(_paths_below(driver.work))
        self._test_files = frozenset(driver.request["test_files"])
        self._log = b""
        self.faults: Faults = {}

    def step(self, argv: Sequence[str]) -> str | None:
        """Run one command. Return its output if it failed, and None if it succeeded."""
        done = self._driver.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode == 0:
            return None
        lines = _COLOUR.sub(b"", done.stdout).splitlines(keepends=True)
        output = b"".join(line for line in lines if not MAVEN_ADVICE.match(line))
        self._log += output[-_MAX_LOG_BYTES:]
        return output.decode(errors="replace") or f"{argv[0]} ended with the status {done.returncode}"

    def run_authors_steps(self) -> bool:
        """Run the commands of the run's `build`, and return whether all succeeded."""
        for argv in self._driver.request["build"]:
            output = self.step(argv)
            if output is not None:
                self.give_up(output)
                return False
        return True

    def faults_of_test_files(self, output: str) -> Faults:
        """Return the fault of each test file that did not compile, or none if anything else did not compile either."""
        errors_by_file: dict[str, list[CompileError]] = {}
        for error in compile_errors(output):
            file = self._test_file(error.file)
            if not file:
                return {}
            errors_by_file.setdefault(file, []).append(error)
        faults = {}
        for file, errors in errors_by_file.items():
            error = next((each for each in errors if each.missing_name), errors[0])
            raised = failure(error.message, exception="compile error", file=file, line=error.line)
            faults[file] = {"raised": raised, "new_name": error.missing_name}
        return faults

    def give_up(self, output: str) -> None:
        """Note that no test can run, since a step failed with this output."""
        faults = list(self.faults_of_test_files(output).values())
        errors = compile_errors(output)
        if faults:
            self.faults[EVERY_FILE] = next((fault for fault in faults if fault["new_name"]), faults[0])
            return
        if errors:
            error = next(each for each in errors if not self._test_file(each.file))
            file = self._driver.in_tree(error.file, os.getcwd())
            raised = failure(error.message, exception="compile error", file=file, line=error.line)
        else:
            raised = failure(_complaint_in(output), exception="build error")
        self.faults[EVERY_FILE] = {"raised": raised, "new_name": None}

    def hand_back(self, *, with_files: bool = True) -> None:
        """Write the new files, the faults, and the output of the steps that failed, to the job's outputs."""
        outputs = Path(self._driver.request["outputs"])
        (outputs / _FAULTS).write_text(json.dumps(self.faults))
        (outputs / _LOG).write_bytes(self._log)
        # Only the archive is needed, so the files themselves are removed before the job's new files are collected.
        new_paths = [path for path in _paths_below(self._driver.work) if path not in self._given]
        with tarfile.open(outputs / _FILES, "w") as archive:
            for path in new_paths if with_files else ():
                archive.add(path, os.path.relpath(path, self._driver.work), recursive=False)
        for path in new_paths:
            if os.path.isfile(path):
                os.unlink(path)

    def _test_file(self, spelled: str) -> str | None:
        """Return the test file that a compiler means. It may have run in any folder, so the path's end decides."""
        if os.path.isabs(spelled):
            path = self._driver.in_tree(spelled)
            return path if path in self._test_files else None
        ending = "/" + os.path.normpath(spelled).replace("../", "")
        return min((path for path in self._test_files if f"/{path}".endswith(ending)), default=None)


def restore_build(driver: Driver) -> Faults:
    """Put the files of the side's build in place, and return its faults.

    The request's `build_fault` says what the host found wrong with the build, if anything.
    """
    if driver.request["build_fault"]:
        raised = failure(driver.request["build_fault"], exception="build error")
        return {EVERY_FILE: {"raised": raised, "new_name": None}}
    folder = Path(driver.request["inputs"], "build")
    sys.stdout.buffer.write((folder / _LOG).read_bytes())
    sys.stdout.flush()
    now = int(time.time()) + 1  # later than the sources, so that make finds nothing to do
    with tarfile.open(folder / _FILES) as archive:
        archive.extraction_filter = lambda member, destination: member  # the sandbox confines it
        for member in archive:
            member.mtime = now
        archive.extractall(driver.work)
    (folder / _FILES).unlink()
    faults: Faults = json.loads((folder / _FAULTS).read_text())
    return faults


def report_unbuilt(driver: Driver, faults: Faults, files: Sequence[str]) -> list[str]:
    """Report those of the test files that were not built, and return the others."""
    built = []
    for file in files:
        fault = faults.get(file) or faults.get(EVERY_FILE)
        if fault:
            driver.not_loaded(file, fault["raised"], fault["new_name"])
        else:
            built.append(file)
    return built


def _complaint_in(output: str) -> str:
    """Return the first lines that speak of an error, or else the last lines."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    first = next((index for index, line in enumerate(lines) if "error" in line.lower()), max(len(lines) - 3, 0))
    return " ".join(lines[first : first + 3])


def _paths_below(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        for name in (*folders, *files):
            yield os.path.join(folder, name)
