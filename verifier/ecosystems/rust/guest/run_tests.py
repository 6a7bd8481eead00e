"""Run the wanted tests of the test programs that were built for a side, each test in a process of its own.

A result is what Rust's test harness writes to the file of `--logfile`, together with the exit status. What a test
prints only ever describes a failure.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from . import cargo

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from .driver import Driver, failure

# One of the request's `targets`. `jobs.py` gives the fields.
Target = dict[str, Any]

_STATUS_OF_FAILED_TESTS = 101
_MAX_OUTPUT_BYTES = 1 << 20
_PANIC = re.compile(
    r"^thread '(?P<thread>[^\n]*?)'(?: \(\d+\))? panicked at (?P<file>[^\n]+):(?P<line>\d{1,9}):\d+:\n"
    r"(?P<message>.*?)(?=^note: run with|^stack backtrace:|^\n|\Z)",
    re.MULTILINE | re.DOTALL,
)
_RETURNED_ERROR = re.compile(r"^Error: (.*)", re.MULTILINE)


class Test(NamedTuple):
    """A test's id, the name that its program has for it, and that program's target."""

    id: str
    name: str
    target: Target


def main(driver: Driver) -> None:
    cargo.configure(driver)
    for built in Path(driver.request["inputs"]).glob("built/*"):
        shutil.copytree(built, cargo.target_folder(driver), copy_function=os.replace, dirs_exist_ok=True)
    tests = []
    for target in driver.request["targets"]:
        print(target["log"], end="", file=sys.stderr, flush=True)
        tests += _load(driver, target)
    driver.send("collected", ids=[test.id for test in tests])
    for test in tests:
        if driver.is_wanted(test.id):
            _run(driver, test)
    driver.end()


def _load(driver: Driver, target: Target) -> list[Test]:
    """Report how a target was built, and return the tests in its wanted files."""
    if target["failure"]:
        for file in target["files"]:
            driver.not_loaded(file, failure(**target["failure"]), target["new_name"])
        return []
    for file, name in target["missing_names"]:
        driver.has_failures = True
        driver.send("missing_import", id=file, note=name)
    status, output = _start(driver, target, "--list", "--format", "terse")
    if status != 0:
        print(output, flush=True)
        for file in target["files"]:
            driver.not_loaded(file, failure(f"the test program exited with {status} when asked for its tests"))
        return []
    names = [line.removesuffix(": test") for line in output.splitlines() if line.endswith(": test")]
    tests = []
    for name in dict.fromkeys(names):
        file, name_in_file = _place_of(name, target["modules"])
        if file in target["files"]:
            tests.append(Test(f"{file}::{name_in_file}", name, target))
    return tests


def _place_of(name: str, modules: dict[str, str]) -> tuple[str, str]:
    """Return the file of the innermost module around a test that has one, and the test's name within that file."""
    names = [each.removeprefix("r#") for each in name.split("::")]
    for length in range(len(names) - 1, 0, -1):
        module = "::".join(names[:length])
        if module in modules:
            return modules[module], "::".join(names[length:])
    return modules.get("", ""), "::".join(names)


def _run(driver: Driver, test: Test) -> None:
    """Run one test. If it ends its process, the run ends too, with that test unfinished."""
    driver.started(test.id)
    with tempfile.TemporaryDirectory(dir=cargo.target_folder(driver)) as folder:
        log = Path(folder, "result")
        status, output = _start(driver, test.target, "--exact", "--logfile", str(log), test.name)
        line = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    result = line.removesuffix(f" {test.name}\n")
    outcome, _, detail = result.partition(": ")
    new_name = test.target["name_by_status"].get(str(status))

    if (status, result) == (0, "ok") and line != result:
        print(f"test {test.id} ... ok", flush=True)
        driver.finished(test.id, "passed")
    elif (status, outcome) == (0, "ignored"):
        print(f"test {test.id} ... ignored", flush=True)
        driver.finished(test.id, "skipped", note=detail or "it is marked #[ignore]")
    elif (status, outcome) == (_STATUS_OF_FAILED_TESTS, "failed"):
        print(output, flush=True)
        driver.finished(test.id, "failed", _failure_of(driver, test, output, detail))
    elif new_name and not line:
        message = f"it does not compile without {new_name}"
        print(f"test {test.id} ... FAILED: {message}", flush=True)
        driver.finished(test.id, "failed", failure(message, exception="CompileError", new_name=new_name))
    else:
        print(output, flush=True)
        driver.exit(status)


def _start(driver: Driver, target: Target, *arguments: str) -> tuple[int, str]:
    """Run a test program as cargo would, and return its exit status and the end of its output."""
    with tempfile.TemporaryFile() as output:  # a pipe would stay open for as long as any child of the test lives
        status = driver.run(
            [target["program"], *arguments],
            cwd=os.path.join(driver.work, target["package"]),
            env={**os.environ, **target["variables"]},
            stdout=output,
            stderr=subprocess.STDOUT,
        ).returncode
        if "--list" not in arguments:
            output.seek(max(0, output.tell() - _MAX_OUTPUT_BYTES))
        else:
            output.seek(0)
        text = output.read().decode(errors="replace")
    return status, text.replace("warning: `--logfile` is deprecated\n", "")


def _failure_of(driver: Driver, test: Test, output: str, detail: str) -> dict[str, object]:
    """Describe a failure from the harness's own `detail`, or else from the panic or the error that was printed."""
    if detail.startswith("test did not panic"):
        return failure(detail, exception="NoPanic")
    panics = list(_PANIC.finditer(output))
    own_panics = [panic for panic in panics if panic["thread"] in (test.name, "main")]
    returned = _RETURNED_ERROR.findall(output)
    if returned and not own_panics:
        return failure(returned[-1], exception="Err")
    if not panics:
        return failure(detail, exception="panic")
    panic = (own_panics or panics)[-1]
    file = driver.in_tree(panic["file"], test.target["workspace"])
    if file and not os.path.isfile(os.path.join(driver.work, file)):  # the standard library names its files like this
        file = None
    line = int(panic["line"]) if file else None
    return failure(detail or panic["message"].strip(), exception="panic", file=file, line=line)
