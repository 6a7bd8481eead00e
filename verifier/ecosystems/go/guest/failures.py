"""Describe how a Go test failed, from the probe's frames or from the traceback of a process that died."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from .driver import Driver, failure

Failure = dict[str, Any]

FAILURE = "failure"  # as by t.Error or t.Fatal
PANIC = "panic"  # a fatal error of the runtime too, such as a stack overflow

_DEATH = re.compile(r"(?m)^(?:panic|fatal error): (.*)$")
_FRAME = re.compile(r"(?m)^(?:created by )?(\S+?)(?:\([^()\n]*\))?(?: in goroutine \d+)?\n\t(.+):(\d{1,9})")
_TESTIFY_TRACE = re.compile(r"\A\s*Error Trace:.*?\bError:", re.DOTALL)
_LACK_OF_RESOURCES = re.compile(r"out of memory|cannot allocate memory|newosproc|thread exhaustion")


def reported_failure(driver: Driver, exception: str, message: str, fields: Sequence[str]) -> Failure:
    """Return a failure that the probe sent. `fields` are the file, the line and the function of each frame."""
    frames = zip(fields[0::3], fields[1::3], fields[2::3], strict=False)
    # Views show a message's first line, and Go's messages often start with a heading alone.
    in_one_line = " ".join(_TESTIFY_TRACE.sub("", message).split())
    return _at_first_frame_in_tree(driver, exception, in_one_line, frames)


def fatal_failure(driver: Driver, status: int, output: str) -> Failure | None:
    """Return the panic or fatal error with which Go's runtime ended a process, or None if it ended otherwise."""
    deaths = list(_DEATH.finditer(output))
    if status != 2 or not deaths or _LACK_OF_RESOURCES.search(deaths[-1][1]):
        return None
    frames = ((file, line, function) for function, file, line in _FRAME.findall(output, deaths[-1].end()))
    described = _at_first_frame_in_tree(driver, PANIC, deaths[-1][1], frames)
    if deaths[-1][1] == "stack overflow":
        # Which of the recursing functions met the limit is chance.
        return {**described, "file": None, "line": None, "function": None}
    return described


def missing_name_failure(name: str) -> Failure:
    return failure(f"it does not compile without {name}", exception="compile error", new_name=name)


def leading_failure(failures: Sequence[Failure]) -> Failure:
    """Return the failure that stands for a test. The choice must not depend on their order, which a map can shuffle."""

    def rank(each: Failure) -> tuple[object, ...]:
        is_located = each["file"] is not None
        return not each["missing"], each["exception"] != PANIC, not is_located, each["file"] or "", each["line"] or 0

    return min(failures, key=rank)


def _at_first_frame_in_tree(
    driver: Driver, exception: str, message: str, frames: Iterable[tuple[str, str, str]]
) -> Failure:
    for file, line, function in frames:
        path = driver.in_tree(file) if file.startswith("/") else None
        if path and "vendor" not in path.split("/"):
            name = function.rpartition("/")[2].partition(".")[2]
            return failure(message.strip(), exception=exception, file=path, line=int(line), function=name)
    return failure(message.strip(), exception=exception)
