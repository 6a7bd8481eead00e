"""Choose other Pythons that may show a bug: tests skip by version, and some fixes are made for one version."""

import re
import sys
from collections.abc import Sequence
from datetime import datetime

from exhibit_format.model.flip import FIXED
from exhibit_format.model.records import Failure
from verifier.ecosystems.planning import Feedback
from verifier.ecosystems.python.install.facts import OLDEST_MINOR
from verifier.ecosystems.python.install.python_releases import released_minors, was_in_use

_MAX_TRIES = 2
_MENTIONS_PYTHON = re.compile(r"\bc?python(?![a-z-])|\bpy\W?3|version_info|\b3\.\d+\+", re.IGNORECASE)
# "Python 3.12", "py312" and "version_info < (3, 12)".
_MINOR = re.compile(r"(?:(?<![\d.])3\.|\(3, ?|(?:\b|_)py(?:thon)?_?3_?)(\d{1,2})(?!\d)", re.IGNORECASE)
_BARE_VERSION = re.compile(r"\b(?:in|on|for|before|after|since|requires?|needs?|until|from)\W+3\.\d", re.IGNORECASE)
# The module that lacks something, in Python's own words for a failed import or lookup.
_LACKING_MODULE = re.compile(r"(?:No module named|cannot import name '\w+' from|module) '(\w+)[\w.]*'")
# No version of Python has these in a runtime.
_ABSENT_EVERYWHERE = re.compile(r"_.*|tkinter|turtle|idlelib|msvcrt|winreg|winsound|nt|nis")


def wanted_minors(feedback: Feedback, summary: str, current: int, date: datetime) -> list[int]:
    """Return the minor versions of Python 3 that the summary, the skips or the failures point to, likeliest first."""
    if feedback.rank.flips:
        return []
    wanted = []
    if feedback.likely_test_passes:
        wanted += [minor for minor in _minors_in(summary) if minor != current]
    wanted += minors_for_skips(feedback.likely_skips, current)
    on_fixed_side = feedback.failures_by_side.get(FIXED, ())
    relevant = [each for each in (*feedback.collection_failures, *feedback.failures) if each in on_fixed_side]
    wanted += minors_for_failures(relevant, current, date)
    return list(dict.fromkeys(wanted))


def minors_for_failures(failures: Sequence[Failure], current: int, date: datetime) -> list[int]:
    """Return the minor version to try if the fixed code needs syntax or a standard name that this Python lacks.

    That is the Python of the fix's day if it is older than this one, and otherwise the next.
    """
    if not any(map(_is_about_python, failures)):
        return []
    of_its_day = max((minor for minor in released_minors() if was_in_use(minor, date)), default=OLDEST_MINOR)
    wanted = of_its_day if of_its_day < current else current + 1
    return [wanted] if wanted in released_minors() else []


def _is_about_python(failure: Failure) -> bool:
    if failure.exception == "builtins.SyntaxError":
        return True
    if failure.exception not in ("builtins.ImportError", "builtins.ModuleNotFoundError", "builtins.AttributeError"):
        return False
    found = _LACKING_MODULE.match(failure.message)
    return found is not None and found[1] in sys.stdlib_module_names and not _ABSENT_EVERYWHERE.fullmatch(found[1])


def minors_for_skips(reasons: Sequence[str], current: int) -> list[int]:
    """Return the minor versions under which tests that were skipped for these reasons may run.

    A reason names a boundary, and the current Python is on the wrong side of it. The boundary itself may be on either.
    """
    found = []
    for reason in reasons:
        for boundary in _minors_in(reason):
            if boundary == current:
                found += [boundary - 1, boundary + 1]
            elif boundary > current:
                found += [boundary, boundary + 1]
            else:
                found += [boundary, boundary - 1]
    return [minor for minor in dict.fromkeys(found) if minor >= OLDEST_MINOR]


def worth_trying(wanted: Sequence[int], installed: Sequence[int], current: int) -> list[int]:
    """Return, for each wanted version, the nearest installed one that is at least as far from the current one."""
    found = []
    for minor in wanted:
        if minor > current:
            nearest = min((each for each in installed if each >= minor), default=None)
        else:
            nearest = max((each for each in installed if each <= minor), default=None)
        if nearest is not None and nearest not in found:
            found.append(nearest)
    return found[:_MAX_TRIES]


def _minors_in(text: str) -> list[int]:
    """Return the supported minor versions that a text names, if it seems to speak of Python."""
    if not (_MENTIONS_PYTHON.search(text) or _BARE_VERSION.search(text)):
        return []
    return [minor for minor in map(int, _MINOR.findall(text)) if minor >= OLDEST_MINOR]
