"""Which other Python may show a bug that the chosen one does not: tests skip by version, and fixes are made for one."""

import re
from collections.abc import Sequence

from exhibit_format.model.flip import BUGGY
from verifier.ecosystems.python.install.facts import OLDEST_MINOR
from verifier.pack.candidate_runs import CandidateRuns, Choice
from verifier.pack.proposal import Proposal

_MOST_TRIES = 2
_OF_PYTHON = re.compile(r"\bc?python(?![a-z-])|\bpy\W?3|version_info|\b3\.\d+\+", re.IGNORECASE)
# "Python 3.12", "py312" and "version_info < (3, 12)".
_MINOR = re.compile(r"(?:(?<![\d.])3\.|\(3, ?|(?:\b|_)py(?:thon)?_?3_?)(\d{1,2})(?!\d)", re.IGNORECASE)
_BARE_VERSION = re.compile(r"\b(?:in|on|for|before|after|since|requires?|needs?|until|from)\W+3\.\d", re.IGNORECASE)


def wanted_minors(candidates: CandidateRuns, choice: Choice, proposal: Proposal, current: int) -> list[int]:
    """Minor versions of Python 3, likeliest first."""
    if choice.flips:
        return []
    tests = candidates.likely_meant(choice, proposal.is_new)
    passes = any(candidates.result(BUGGY, test).kind == "passed" for test in tests)
    of_the_fix = [minor for minor in minors_in(proposal.claim.text.partition("\n")[0]) if passes and minor != current]
    return list(dict.fromkeys([*of_the_fix, *minors_for_skips(candidates.skips(tests), current)]))


def minors_for_skips(reasons: Sequence[str], current: int) -> list[int]:
    """A reason names a boundary, and this Python is on the wrong side of it. The boundary itself may be on either."""
    found = []
    for minor in (minor for reason in reasons for minor in minors_in(reason)):
        if minor == current:
            found += [minor - 1, minor + 1]
        else:
            found += [minor, minor + 1 if minor > current else minor - 1]
    return [minor for minor in dict.fromkeys(found) if minor >= OLDEST_MINOR]


def minors_in(text: str) -> list[int]:
    if not (_OF_PYTHON.search(text) or _BARE_VERSION.search(text)):
        return []
    return [minor for minor in map(int, _MINOR.findall(text)) if minor >= OLDEST_MINOR]


def worth_trying(wanted: Sequence[int], installed: Sequence[int], current: int) -> list[int]:
    """For each that is wanted, the nearest installed one that lies as far or further in its direction."""
    found = []
    for minor in wanted:
        beyond = [each for each in installed if (each >= minor if minor > current else each <= minor)]
        found += sorted(beyond, reverse=minor < current)[:1]
    return list(dict.fromkeys(found))[:_MOST_TRIES]
