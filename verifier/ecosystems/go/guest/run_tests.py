"""The driver that runs the wanted tests, from the binaries that `build` made.

The request's `packages` has, for each package, its `folder` in the tree, the name of its `build` among the inputs, and
its test `functions`.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .go_command import prepare_go
from .results import TestFunction
from .sessions import NotStarted, Sessions

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, plain
else:
    from .driver import Driver, plain


def main(driver: Driver) -> None:
    prepare_go(driver)  # tests may run `go` themselves
    for package in driver.request["packages"]:
        _run_package(driver, package)
    driver.end()


def _run_package(driver: Driver, package: Mapping[str, Any]) -> None:
    outputs = Path(driver.request["inputs"], package["build"])
    build = json.loads((outputs / "build.json").read_text())
    print(build["log"], end="", file=sys.stderr, flush=True)
    files = _files_that_were_built(driver, package["files"], build)
    if not files:
        return
    for path, name in build["missing"].items():
        driver.has_failures = True
        driver.send("missing_import", id=path, note=name)
    # The driver keeps the time, and without a timer of its own Go can tell a deadlock at once.
    argv = [str(outputs / "test"), "-test.paniconexit0", "-test.timeout=0", *driver.request["test_flags"]]
    functions = _compiled_functions(package["functions"], build)
    ids = [test_id for function in functions for test_id in function.known_ids()]
    driver.send("collected", ids=[plain(test_id) for test_id in ids if test_id.partition("::")[0] in files])
    for occurrence, wanted in _wanted_functions(driver, functions, build).items():
        try:
            Sessions(driver, argv, Path(driver.work, package["folder"]), wanted, occurrence).run()
        except NotStarted as error:
            for file in files:
                if error.raised:
                    driver.not_loaded(file, error.raised, error.missing_name)
                else:
                    driver.send("collection", id=file, outcome="skipped", note="the binary exited before any test ran")
            return


def _files_that_were_built(driver: Driver, files: list[str], build: Mapping[str, Any]) -> list[str]:
    """Return those of the wanted files that are in the binary, and report why each other one is not."""
    built = []
    for file in files:
        if file in build["excluded_files"]:
            driver.send("collection", id=file, outcome="skipped", note="its build constraints exclude it")
        elif build["error"]:
            driver.not_loaded(file, build["error"], build["name_behind_error"])
        elif file in (*build["internal_files"], *build["external_files"]):
            built.append(file)
    return built


def _compiled_functions(described: list[dict[str, Any]], build: Mapping[str, Any]) -> list[TestFunction]:
    compiled = {*build["internal_files"], *build["external_files"]}
    functions = []
    for each in described:
        methods = {method: file for method, file in each["suite_methods"] if file in compiled}
        if each["file"] in compiled:
            functions.append(TestFunction(each["file"], each["name"], methods))
    return functions


def _wanted_functions(
    driver: Driver, functions: list[TestFunction], build: Mapping[str, Any]
) -> dict[int, list[TestFunction]]:
    """Return the functions to run, by how many functions of that name the binary has up to each."""
    internal_names = {function.name for function in functions if function.file in build["internal_files"]}
    wanted: dict[int, list[TestFunction]] = {}
    for function in functions:
        if _holds_a_wanted_test(driver, function):
            is_second = function.file in build["external_files"] and function.name in internal_names
            wanted.setdefault(2 if is_second else 1, []).append(function)
    return wanted


def _holds_a_wanted_test(driver: Driver, function: TestFunction) -> bool:
    """Return whether the function or a subtest is wanted. It runs whole, since subtests may rely on earlier ones."""
    for test_id in function.known_ids():
        if driver.is_wanted(test_id) or any(each.startswith(f"{test_id}[") for each in driver.request["select"]):
            return True
    return False
