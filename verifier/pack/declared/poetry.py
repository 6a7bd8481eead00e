"""Poetry's own tables, and its way of writing versions."""

import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from verifier.pack.declared.model import DeclaredSet, Metadata, in_tree, name_of, normal, only_if, parse
from verifier.pack.declared.reading import Table, items, locate, string, strings, table

_CLAUSE = re.compile(r"(\^|~=|~|===?|!=|<=?|>=?|=)?\s*v?(\d[\w.*+!-]*)")


def poetry_metadata(poetry: Table, folder: str) -> Metadata:
    listed = table(poetry, "dependencies")
    optional = list(dependencies(listed, folder, optional=True))
    extras = {}
    for extra, names in table(poetry, "extras").items():
        wanted = {name_of(each) for each in map(parse, strings(names)) if each}
        extras[normal(extra)] = tuple(requirement for name, requirement in optional if name in wanted)
    return Metadata(
        name=string(poetry.get("name")),
        version=string(poetry.get("version")),
        python=to_specifier(string(listed.get("python")) or "") or None,
        runtime=tuple(requirement for _, requirement in dependencies(listed, folder, optional=False)),
        extras=extras,
        packaged=poetry.get("package-mode") is not False,
    )


def poetry_groups(poetry: Table, folder: str) -> Iterator[DeclaredSet]:
    groups = [(name, table(group, "dependencies")) for name, group in table(poetry, "group").items()]
    for name, listed in [*groups, ("dev", table(poetry, "dev-dependencies"))]:
        if listed:
            yield DeclaredSet("group", normal(name), tuple(each for _, each in dependencies(listed, folder)))


def dependencies(listed: Table, folder: str, optional: bool | None = None) -> Iterator[tuple[str, Requirement]]:
    """By name. A Pipfile's tables have the same shape."""
    for name, value in listed.items():
        for choice in items(value) if name.lower() != "python" else ():
            details = table(choice) or {"version": choice}
            if optional in (None, bool(details.get("optional"))) and (found := _requirement(name, details, folder)):
                found = only_if(found, string(details.get("markers")))
                found = only_if(found, python_marker(string(details.get("python")) or ""))
                platform = string(details.get("platform"))
                yield normal(name), only_if(found, platform and f"sys_platform == {platform!r}")


def to_specifier(constraint: str) -> str:
    """PEP 440 has no "or", so alternatives become the range that spans them."""
    choices = [_clauses(choice) for choice in re.split(r"\|\|?", constraint)]
    clauses = choices[0]
    if len(choices) > 1:
        clauses = [(">=", version.removesuffix(".*")) for sign, version in clauses if sign in (">=", ">", "==", "~=")]
        clauses += [(sign, version) for sign, version in choices[-1] if sign in ("<", "<=")]
    try:
        return str(SpecifierSet(",".join(sign + version for sign, version in clauses)))
    except InvalidSpecifier:
        return ""


def python_marker(constraint: str) -> str | None:
    choices = [
        " and ".join(
            f"{'python_full_version' if version.count('.') > 1 else 'python_version'} {sign} '{version}'"
            for sign, version in _clauses(choice)
        )
        for choice in re.split(r"\|\|?", constraint)
    ]
    return " or ".join(choices) if all(choices) else None


def _requirement(name: str, details: Table, folder: str) -> Requirement | None:
    extras = strings(details.get("extras"))
    if relative := string(details.get("path")):
        path = locate(folder, relative)
        if path is not None and not path.endswith((".whl", ".tar.gz", ".zip")):
            return in_tree(path, extras)
    named = f"{name}[{','.join(extras)}]"
    if repository := string(details.get("git")):
        return parse(f"{named} @ git+{repository}")
    if url := string(details.get("url")):
        return parse(f"{named} @ {url}")
    return parse(named + to_specifier(string(details.get("version")) or ""))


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
