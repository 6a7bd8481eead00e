"""Turn a failed test of a report into a failure with its phase and frame, from a Java stack trace if it has one."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from .junit_xml import Case

# Such as "at app//shop.Tax.rate(Tax.java:12)", in which a class loader or a module may come first.
_FRAME = re.compile(r"^[ \t]+at (?:[^\s(]*/)?([^\s(/]+)\.([^\s(./]+)\(([^:)\n]*)(?::(\d{1,9}))?\)", re.MULTILINE)
_CLASS_NAME = re.compile(r"[\w$.]+")
# What reflection throws for a name that does not exist.
_NO_SUCH_NAME = frozenset(
    f"java.lang.{name}"
    for name in ("ClassNotFoundException", "NoClassDefFoundError", "NoSuchMethodException", "NoSuchFieldException")
)
# These strike wherever the program happens to be, so their frames differ from run to run.
_WITH_NO_PLACE = ("StackOverflowError", "OutOfMemoryError", "TestTimedOutException", "concurrent.TimeoutException")
# The frames from which JUnit 5, 4 and 3 call a hook. JUnit 4 runs the test itself below the same ones.
_JUNIT4_CALL = r"invokeExplosively\(.*\n\s+at (?:\S*/)?org\.junit\.internal\.runners\.statements\."
_IN_SETUP = re.compile(rf"\.invokeBeforeEach\w*\(|{_JUNIT4_CALL}RunBefores\.|\.setUp\(.*\n.*TestCase\.runBare\(")
_IN_TEARDOWN = re.compile(rf"\.invoke\w*AfterEach\w*\(|{_JUNIT4_CALL}RunAfters\.|\.tearDown\(.*\n.*TestCase\.runBare\(")


class JavaSources:
    """The Java files of a side, in which the frames of a stack trace are looked up."""

    def __init__(self, product_files: Iterable[str], test_files: Collection[str]) -> None:
        self._test_files = frozenset(test_files)
        self._by_name: dict[str, list[str]] = {}
        for path in (*product_files, *test_files):
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def describe(self, case: Case) -> dict[str, Any]:
        """Return the arguments of `driver.failure` for a failed test, with its innermost frame in the tree."""
        # Old versions of surefire give the class with its message, or with a colon.
        class_name = _CLASS_NAME.match(case.exception)
        exception = class_name[0] if class_name else ""
        message = case.message or case.detail.strip().partition("\n")[0].removeprefix(exception).removeprefix(": ")
        trace = "" if exception.endswith(_WITH_NO_PLACE) else case.detail
        for frame in _FRAME.finditer(trace):
            file = self._file_of(frame[1], frame[3])
            if not file:
                continue
            shows_new_name = exception in _NO_SUCH_NAME and file in self._test_files
            return {
                "message": message,
                "exception": exception,
                "file": file,
                "line": int(frame[4]) if frame[4] else None,
                "function": frame[2],
                "new_name": message if shows_new_name else None,
            }
        return {"message": message, "exception": exception}

    def _file_of(self, class_name: str, file_name: str) -> str | None:
        package_folders = class_name.split(".")[:-1]
        ending = "/".join(["", *package_folders, file_name])
        return next((path for path in self._by_name.get(file_name, ()) if f"/{path}".endswith(ending)), None)


def phase_of(case: Case) -> str:
    """Return `setup` or `teardown` if a test failed in a hook that runs around each test, and otherwise `call`."""
    own_trace = re.split(r"\n\s*(?:Suppressed|Caused by): ", case.detail, maxsplit=1)[0]
    if _IN_SETUP.search(own_trace):
        return "setup"
    if _IN_TEARDOWN.search(own_trace):
        return "teardown"
    return "call"
