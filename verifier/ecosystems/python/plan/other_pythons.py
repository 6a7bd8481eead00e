"""Choose other Pythons that may show a bug: tests skip by version, and some fixes are made for one version."""

import re
from collections.abc import Sequence

from verifier.ecosystems.planning import Feedback
from verifier.ecosystems.python.install.facts import OLDEST_MINOR

_MAX_TRIES = 2
_MENTIONS_PYTHON = re.compile(r"\bc?python(?![a-z-])|\bpy\W?3|version_info|\b3\.\d+\+", re.IGNORECASE)
# "Python 3.12", "py312" and "version_info < (3, 12)".
_MINOR = re.compile(r"(?:(?<![\d.])3\.|\(3, ?|(?:\b|_)py(?:thon)?_?3_?)(\d{1,2})(?!\d)", re.IGNORECASE)
_BARE_VERSION = re.compile(r"\b(?:in|on|for|before|after|since|requires?|needs?|until|from)\W+3\.\d", re.IGNORECASE)


def wanted_minors(feedback: Feedback, summary: str, current: int) -> list[int]:
    """Return the minor versions of Python 3 that the claim's summary or the skips point to, likeliest first."""
    if feedback.rank.flips:
        return []
    wanted = []
    if feedback.likely_test_passes:
        wanted += [minor for minor in _minors_in(summary) if minor != current]
    wanted += minors_for_skips(feedback.likely_skips, current)
    return list(dict.fromkeys(wanted))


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
