"""Translate Poetry's version constraints, such as `^1.2 || ~2.0`, into standard specifiers and markers."""

import itertools
import re
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

_CLAUSE = re.compile(r"(\^|~=|~|===?|!=|<=?|>=?|=)?\s*v?(\d[\w.*+!-]*)")
_OR = re.compile(r"\|\|?")


class _Clause(NamedTuple):
    operator: str
    version: str


class _Bound(NamedTuple):
    version: Version
    operator: str


class _Range(NamedTuple):
    """The versions that one alternative allows. None means no limit."""

    lower: _Bound | None
    upper: _Bound | None


def to_specifier(constraint: str) -> str:
    """Return a constraint as a standard specifier, or the empty string if it allows anything or cannot be read.

    A specifier has no "or", so alternatives become the one range that spans them.
    """
    alternatives = _OR.split(constraint)
    try:
        if len(alternatives) == 1:
            clauses = _clauses(constraint)
        else:
            clauses = _spanning_clauses([_range(alternative) for alternative in alternatives])
        return str(SpecifierSet(",".join(operator + version for operator, version in clauses)))
    except (InvalidSpecifier, InvalidVersion):
        return ""


def python_marker(constraint: str) -> str | None:
    """Return a marker that holds on the Pythons that a constraint allows, or None if it allows all."""
    alternatives = []
    for alternative in _OR.split(constraint):
        comparisons = []
        for operator, version in _clauses(alternative):
            variable = "python_full_version" if version.count(".") > 1 else "python_version"
            comparisons.append(f"{variable} {operator} '{version}'")
        if not comparisons:
            return None
        alternatives.append(" and ".join(comparisons))
    return " or ".join(alternatives)


def is_unreadable(constraint: str) -> bool:
    """Return whether a constraint has stray text, or clauses that make no valid specifier."""
    has_stray_text = bool(_CLAUSE.sub("", constraint).strip(" ,|*()"))
    is_one_range = bool(_clauses(constraint)) and not _OR.search(constraint)
    return has_stray_text or (is_one_range and not to_specifier(constraint))


def has_gaps(constraint: str) -> bool:
    """Return whether some version lies between the alternatives of a constraint."""
    try:
        ranges = [_range(alternative) for alternative in _OR.split(constraint)]
    except InvalidVersion:
        return True
    ranges.sort(key=lambda each: each.lower or _Bound(Version("0"), ""))
    for first, second in itertools.pairwise(ranges):
        if first.upper and second.lower and first.upper.version < second.lower.version:
            return True
    return False


def _clauses(constraint: str) -> list[_Clause]:
    """Return the clauses of a constraint, with standard operators only."""
    clauses = []
    for operator, version in _CLAUSE.findall(constraint):
        if operator in ("^", "~"):
            lowest = version.removesuffix(".*")
            clauses += [_Clause(">=", lowest), _Clause("<", _first_excluded(operator, lowest))]
        elif operator in ("", "="):
            clauses.append(_Clause("==", version))
        else:
            clauses.append(_Clause(operator, version))
    return clauses


def _first_excluded(operator: str, version: str) -> str:
    """Return the lowest version above a caret or tilde range.

    A caret fixes the first part that is not zero, and a tilde fixes the minor version.
    """
    numbers = re.split(r"[^\d.]", version)[0]
    release = [int(part) for part in numbers.split(".") if part]
    if operator == "~":
        return _next_release(release[:2])
    for position, part in enumerate(release):
        if part != 0:
            return _next_release(release[: position + 1])
    return _next_release(release)


def _next_release(prefix: list[int]) -> str:
    """Return the first version that does not start with these parts: `1.3` for `[1, 2]`."""
    *kept, last = prefix
    return ".".join(map(str, [*kept, last + 1]))


def _range(alternative: str) -> _Range:
    """Return the tightest bounds that the clauses of one alternative give."""
    lower_bounds = []
    upper_bounds = []
    for operator, text in _clauses(alternative):
        version = Version(text.removesuffix(".*"))
        release = list(version.release)
        if operator in (">=", ">", "==", "===", "~="):
            lower_bounds.append(_Bound(version, ">="))
        if operator in ("<", "<="):
            upper_bounds.append(_Bound(version, operator))
        elif operator == "~=":
            upper_bounds.append(_Bound(Version(_next_release(release[:-1] or release)), "<"))
        elif operator == "==" and text.endswith(".*"):
            upper_bounds.append(_Bound(Version(_next_release(release)), "<"))
        elif operator in ("==", "==="):
            upper_bounds.append(_Bound(version, "<="))
    return _Range(max(lower_bounds, default=None), min(upper_bounds, default=None))


def _spanning_clauses(ranges: list[_Range]) -> list[_Clause]:
    """Return clauses for the lowest and the highest bound. An end stays open if any range leaves it open."""
    lower_bounds = [each.lower for each in ranges if each.lower]
    upper_bounds = [each.upper for each in ranges if each.upper]
    bounds = []
    if len(lower_bounds) == len(ranges):
        bounds.append(min(lower_bounds))
    if len(upper_bounds) == len(ranges):
        bounds.append(max(upper_bounds))
    return [_Clause(bound.operator, str(bound.version)) for bound in bounds]
