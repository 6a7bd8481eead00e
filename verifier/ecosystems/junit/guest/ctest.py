"""Run CTest so that a pass means more than an exit status of 0 (spec §27.5)."""

import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest.junit_xml import Case, name_in_id
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver
    from .junit_xml import Case, name_in_id

GUARD = "/opt/main-guard/guard.so"
NOT_STARTED_BY_EXF = "CTest gives only an exit status, which exf can back up only if the command begins with ctest"

_NOT_RETURNED = "its exit status was 0, but its main function was not seen to return 0"


def is_ctest(command: Sequence[str]) -> bool:
    """Return whether a command starts CTest itself."""
    return os.path.basename(command[0]) == "ctest"


def looks_like_ctest(case: Case) -> bool:
    """Return whether a `testcase` is written as CTest writes those that pass."""
    return case.status == "run" and case.classname == case.name


def could_not_start(case: Case) -> bool:
    """Return whether CTest counts a test as failed but reports it as skipped, as when its program is missing."""
    return case.status == "notrun" and not case.message.startswith("SKIP_")


def main(driver: Driver) -> None:
    """Compile the guard, as a driver that runs once for each toolchain."""
    source = f"{driver.request['guest']}/main_guard.c"
    target = f"{driver.request['outputs']}/{os.path.basename(GUARD)}"
    driver.exit(driver.run(["cc", "-std=gnu99", "-shared", "-fPIC", "-o", target, source, "-ldl"]).returncode)


class CTest:
    """One run of CTest on the wanted tests."""

    def __init__(self, driver: Driver, command: Sequence[str]) -> None:
        self._driver = driver
        self._command = list(command)
        self._log = Path(driver.request["guest"]).parent / "returned"
        self._arguments = self._list_tests()
        self._returned: Counter[tuple[str, ...]] = Counter()

    def run(self) -> int:
        """Run the wanted tests, and return CTest's exit status."""
        file = self._driver.request["file"]
        wanted = [name for name in self._arguments if self._driver.is_wanted(f"{file}::{name_in_id(name)}")]
        selection = []
        if len(wanted) < len(self._arguments):
            escaped = [re.sub(r"([][^$.|?*+()\\])", r"\\\1", name) for name in wanted]
            selection = ["--tests-regex", f"^({'|'.join(escaped)})$" if wanted else "^$"]
        self._log.touch()
        # AddressSanitizer wants to be the first library, unless it is told otherwise.
        sanitizer_options = f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}"
        variables = {"LD_PRELOAD": GUARD, "EXF_MAIN_LOG": str(self._log), "ASAN_OPTIONS": sanitizer_options}
        argv = [*self._command, *selection, "--output-on-failure"]
        with subprocess.Popen(argv, stdin=subprocess.DEVNULL, env={**os.environ, **variables}) as process:
            status = process.wait()
        for line in self._log.read_text(errors="replace").splitlines():
            found = re.fullmatch(rf"{process.pid} ((?:[0-9a-f]{{2}})+)", line)
            if found:
                self._returned[tuple(os.fsdecode(bytes.fromhex(found[1])).split("\0")[:-1])] += 1
        return status

    def doubt_passes(self, cases: Sequence[Case]) -> None:
        """Turn each pass into a skip unless the test's own process returned 0 from its main function."""
        passed = [case for case in cases if case.outcome == "passed"]
        needed = Counter(self._arguments.get(case.name, ()) for case in passed)
        for case in passed:
            arguments = self._arguments.get(case.name, ())
            # Tests with the same arguments cannot be told apart, so all of them must have returned.
            if self._returned[arguments] < needed[arguments] and not self._is_script_among_neighbours(arguments):
                case.outcome = "skipped"
                case.message = _NOT_RETURNED

    def _is_script_among_neighbours(self, arguments: Sequence[str]) -> bool:
        """Return whether a test starts a program of the system, and runs only with the rest of the suite.

        Such a test can never be named in a claim. As a neighbour, its pass on the buggy side can only refuse a fix.
        """
        return not self._driver.request["exact"] and bool(arguments) and not self._driver.in_tree(arguments[0])

    def _list_tests(self) -> dict[str, tuple[str, ...]]:
        """Return the program and the arguments of each test, by its name."""
        listing = self._driver.run([*self._command, "--show-only=json-v1"], stdout=subprocess.PIPE)
        text = listing.stdout.decode(errors="replace")
        try:
            tests = json.loads(text[text.index("{") :])["tests"]
        except (ValueError, KeyError):
            print(text, flush=True)
            self._driver.exit(listing.returncode or 1)
        return {test["name"]: tuple(test.get("command", ())) for test in tests}
