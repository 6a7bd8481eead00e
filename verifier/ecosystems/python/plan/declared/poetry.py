"""Poetry's own tables, its way of writing versions, and the Pipfile, whose tables have the same shape."""

import itertools
import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from verifier.ecosystems.python.markers import marker_environment
from verifier.ecosystems.python.plan.declared.addresses import address_of
from verifier.ecosystems.python.plan.declared.model import (
    DeclaredSet,
    Metadata,
    folder_of,
    in_tree,
    is_marker,
    name_of,
    normal,
    only_if,
    parse,
)
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.source.config_files import Table, items, string, strings, table

_CLAUSE = re.compile(r"(\^|~=|~|===?|!=|<=?|>=?|=)?\s*v?(\d[\w.*+!-]*)")
_OR = re.compile(r"\|\|?")
_MARKER_KEYS = tuple(marker_environment("", ""))  # a Pipfile may write `sys_platform = "== 'win32'"`
_PIPFILE_SETTINGS = ("build-system", "pipenv", "requires", "scripts", "source")
_PIPFILE_GROUPS = {"packages": "main", "dev-packages": "dev"}


def poetry_metadata(poetry: Table, reader: ListReader) -> Metadata:
    """Return what `[tool.poetry]` says of the project."""
    listed = table(poetry, "dependencies")
    optional = list(_dependencies(listed, reader, optional=True))
    extras = {}
    for extra, names in table(poetry, "extras").items():
        wanted = {name_of(each) for each in map(parse, strings(names)) if each}
        extras[normal(extra)] = tuple(requirement for name, requirement in optional if name in wanted)
    return Metadata(
        name=string(poetry.get("name")),
        version=string(poetry.get("version")),
        python=to_specifier(string(listed.get("python")) or "") or None,
        runtime=tuple(requirement for _, requirement in _dependencies(listed, reader, optional=False)),
        extras=extras,
        packaged=poetry.get("package-mode") is not False,
    )


def poetry_groups(poetry: Table, reader: ListReader) -> Iterator[DeclaredSet]:
    """Yield each of Poetry's groups with its own entries only."""
    groups = [(name, table(group, "dependencies")) for name, group in table(poetry, "group").items()]
    for name, listed in [*groups, ("dev", table(poetry, "dev-dependencies"))]:
        if listed:
            yield _group(name, listed, reader)


def pipfile_categories(pipfile: Table) -> dict[str, Table]:
    """Return the tables of packages in a Pipfile, by the name of their group."""
    names = [name for name in pipfile if name not in _PIPFILE_SETTINGS and table(pipfile, name)]
    return {_PIPFILE_GROUPS.get(name, name): table(pipfile, name) for name in names}


def pipfile_groups(pipfile: Table, reader: ListReader) -> Iterator[DeclaredSet]:
    """Yield each category of a Pipfile as a group."""
    for name, listed in pipfile_categories(pipfile).items():
        yield _group(name, listed, reader)


def entries(listed: Table) -> Iterator[tuple[str, Table]]:
    """Yield each entry of a table of dependencies as a name and a table. A name may have several."""
    for name, value in listed.items():
        if name.lower() != "python":
            for choice in items(value):
                yield name, table(choice) or {"version": choice}


def conditions(details: Table) -> list[str]:
    """Return the markers that all have to hold for an entry to apply."""
    found = [string(details.get("markers")), python_marker(string(details.get("python")) or "")]
    if platform := string(details.get("platform")):
        found.append(f"sys_platform == {platform!r}")
    found += [f"{key} {details[key]}" for key in _MARKER_KEYS if key in details]
    return [condition for condition in found if condition]


def to_specifier(constraint: str) -> str:
    """Return a constraint in PEP 440. That has no "or", so alternatives become the range that spans them."""
    choices = _OR.split(constraint)
    try:
        clauses = _clauses(constraint) if len(choices) == 1 else _span([_bounds(choice) for choice in choices])
        return str(SpecifierSet(",".join(sign + version for sign, version in clauses)))
    except (InvalidSpecifier, InvalidVersion):
        return ""


def python_marker(constraint: str) -> str | None:
    choices = [
        " and ".join(
            f"{'python_full_version' if version.count('.') > 1 else 'python_version'} {sign} '{version}'"
            for sign, version in _clauses(choice)
        )
        for choice in _OR.split(constraint)
    ]
    return " or ".join(choices) if all(choices) else None


def _group(name: str, listed: Table, reader: ListReader) -> DeclaredSet:
    own = ListReader(reader.tree, reader.file)
    requirements = tuple(each for _, each in _dependencies(listed, own))
    return DeclaredSet("group", normal(name), requirements, notices=tuple(own.notices))


def _dependencies(listed: Table, reader: ListReader, optional: bool | None = None) -> Iterator[tuple[str, Requirement]]:
    for name, details in entries(listed):
        if optional not in (None, bool(details.get("optional"))):
            continue
        requirement = _requirement(name, details, reader)
        if requirement is None:
            reader.note(name, "is not a requirement")
        elif not all(map(is_marker, conditions(details))):
            reader.note(name, "has a marker that cannot be evaluated")
        else:
            for condition in conditions(details):
                requirement = only_if(requirement, condition)
            yield normal(name), requirement


def _requirement(name: str, details: Table, reader: ListReader) -> Requirement | None:
    extras = strings(details.get("extras"))
    named = f"{name}[{','.join(extras)}]"
    if address := address_of(details, reader.tree, reader.folder):
        requirement = parse(f"{named} @ {address}")
        folder = folder_of(requirement) if requirement else None
        return requirement if folder is None else in_tree(folder, extras)
    constraint = string(details.get("version")) or "*"
    specifier = to_specifier(constraint)
    has_stray_text = _CLAUSE.sub("", constraint).strip(" ,|*()")
    is_invalid = not specifier and _clauses(constraint) and not _OR.search(constraint)
    if has_stray_text or is_invalid:
        reader.note(name, f"has the version {constraint!r}, which cannot be read")
    elif _has_gaps(constraint):
        reader.note(
            name,
            f"has the alternatives {constraint!r}, and exf also allows the versions between them",
            is_dropped=False,
        )
    return parse(named + specifier)


_Bound = tuple[Version, str] | None  # a version and its sign, or None for no limit


def _bounds(choice: str) -> tuple[_Bound, _Bound]:
    """Return the lower and the upper bound of one alternative."""
    lower: list[tuple[Version, str]] = []
    upper: list[tuple[Version, str]] = []
    for sign, text in _clauses(choice):
        version = Version(text.removesuffix(".*"))
        if sign in (">=", ">", "==", "===", "~="):
            lower.append((version, ">="))
        if sign in ("<", "<="):
            upper.append((version, sign))
        elif sign == "~=" or (sign == "==" and text.endswith(".*")):
            *held, last = (version.release[:-1] if sign == "~=" else version.release) or version.release
            upper.append((Version(".".join(map(str, [*held, last + 1]))), "<"))
        elif sign in ("==", "==="):
            upper.append((version, "<="))
    return max(lower, default=None), min(upper, default=None)


def _span(ranges: list[tuple[_Bound, _Bound]]) -> list[tuple[str, str]]:
    """Return the clauses for the lowest and the highest bound of all the ranges."""
    lowers = [lower for lower, _ in ranges if lower]
    uppers = [upper for _, upper in ranges if upper]
    bounds = []
    if len(lowers) == len(ranges):
        bounds.append(min(lowers))
    if len(uppers) == len(ranges):
        bounds.append(max(uppers))
    return [(sign, str(version)) for version, sign in bounds]


def _has_gaps(constraint: str) -> bool:
    """Return whether some version lies between the alternatives of a constraint."""
    try:
        ranges = sorted(map(_bounds, _OR.split(constraint)), key=lambda bounds: bounds[0] or (Version("0"), ""))
    except InvalidVersion:
        return True
    return any(upper and lower and upper[0] < lower[0] for (_, upper), (lower, _) in itertools.pairwise(ranges))


def _clauses(constraint: str) -> list[tuple[str, str]]:
    clauses = []
    for sign, version in _CLAUSE.findall(constraint):
        if sign in ("^", "~"):
            version = version.removesuffix(".*")
            clauses += [(">=", version), ("<", _ceiling(sign, version))]
        else:
            clauses.append(("==" if sign in ("", "=") else sign, version))
    return clauses


def _ceiling(sign: str, version: str) -> str:
    """A caret holds the first part that is not zero, and a tilde the minor version."""
    release = [int(part) for part in re.split(r"[^\d.]", version)[0].split(".") if part]
    last = len(release) - 1
    held = min(1, last) if sign == "~" else next((place for place, part in enumerate(release) if part), last)
    return ".".join(map(str, [*release[:held], release[held] + 1]))
