"""Choose the warnings that may stay warnings in a project that makes them errors, under `pytest/2`.

Newer dependencies and Pythons bring warnings that the project never saw. One that the fix causes stays an error.
"""

import re
from collections.abc import Mapping, Sequence

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure
from exhibit_format.rules.flip1.results import matches
from exhibit_format.rules.sides import Sides

# A filter cannot hold a colon, and addresses and temporary names differ from run to run.
_STEADY_OPENING = re.compile(r"(?:(?![:0-9]|tmp)[ -~]){0,120}")
_WARN_CALL = re.compile(rb"warn\w*\(")
_LEAKS = ("ResourceWarning", "PytestUnraisableExceptionWarning", "PytestUnhandledThreadExceptionWarning")


class SeenWarnings:
    """The warnings that were errors in one plan's runs, sorted into those that the fix causes and the others."""

    def __init__(self, failures: Mapping[str, Sequence[Failure]], sides: Sides) -> None:
        """`failures` holds all that each side's runs raised."""
        self._sides = sides
        on_buggy = [failure for failure in failures.get(BUGGY, ()) if matches(failure, "Warning")]
        on_fixed = [failure for failure in failures.get(FIXED, ()) if matches(failure, "Warning")]
        known = set(map(_identity, on_buggy))
        self.caused_by_fix = [each for each in on_fixed if _identity(each) not in known and self._is_the_fixes(each)]
        self.excusable = [each for each in on_fixed if each not in self.caused_by_fix]
        # A leak that only the buggy side has may be the bug.
        self.excusable += [each for each in on_buggy if not is_leak(each) or FIXED not in failures]

    def filters(self) -> list[str]:
        """Return values for `-W` that let the excusable warnings pass, and none that the fix causes."""
        openings = sorted({_opening(warning) for warning in self.excusable} - {""})
        forbidden = [warning.message.lower() for warning in self.caused_by_fix]
        safe = [opening for opening in openings if not any(each.startswith(opening.lower()) for each in forbidden)]
        return [f"default:{opening}" for opening in safe]

    def _is_the_fixes(self, warning: Failure) -> bool:
        """Return whether a warning comes from a line that the fix wrote, or from the product's own call of `warn`."""
        if warning.file is None or self._sides.is_test_file(warning.file):
            return matches(warning, "ResourceWarning")  # it shows where an object was dropped, and not who made it
        fixed, buggy = self._sides.trees[FIXED], self._sides.trees[BUGGY]
        if not fixed.is_file(warning.file):
            return False
        lines = fixed.read(warning.file).splitlines()
        number = warning.line or 0
        line = lines[number - 1].strip() if 0 < number <= len(lines) else b""
        if _WARN_CALL.search(line):
            return True
        if warning.file not in self._sides.changed:
            return False
        old_lines = buggy.read(warning.file).splitlines() if buggy.is_file(warning.file) else []
        return matches(warning, "ResourceWarning") or line not in map(bytes.strip, old_lines)


def is_leak(warning: Failure) -> bool:
    """Return whether a warning stands for an unclosed resource or an uncaught exception, and not for age."""
    return any(matches(warning, name) for name in _LEAKS)


def _opening(warning: Failure) -> str:
    found = _STEADY_OPENING.match(warning.message)
    return found[0].strip() if found else ""


def _identity(warning: Failure) -> tuple[str, str, str | None]:
    """Return what a warning has in common with the same one on the other side, where lines may have moved."""
    # A failure keeps objects alive for longer, so the sides may drop the same one in different places.
    file = None if matches(warning, "ResourceWarning") else warning.file
    return warning.exception, _opening(warning), file
