"""Read Poetry's own tables, and the Pipfile, whose tables have the same shape."""

from collections.abc import Iterator

from packaging.requirements import Requirement

from verifier.ecosystems.python.markers import marker_environment
from verifier.ecosystems.python.plan.declared.addresses import address_of
from verifier.ecosystems.python.plan.declared.model import (
    DeclaredSet,
    Metadata,
    folder_of,
    in_tree,
    is_marker,
    names_in,
    normal,
    only_if,
    parse,
)
from verifier.ecosystems.python.plan.declared.poetry_versions import (
    has_gaps,
    is_unreadable,
    python_marker,
    to_specifier,
)
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.source.config_files import Table, items, string, strings, table

_MARKER_KEYS = tuple(marker_environment("", ""))  # a Pipfile may write `sys_platform = "== 'win32'"`
_PIPFILE_SETTINGS = ("build-system", "pipenv", "requires", "scripts", "source")
_PIPFILE_GROUPS = {"packages": "main", "dev-packages": "dev"}


def poetry_metadata(poetry: Table, reader: ListReader) -> Metadata:
    """Return what `[tool.poetry]` says of the project."""
    listed = table(poetry, "dependencies")
    optional = list(_dependencies(listed, reader, optional=True))
    extras = {}
    for extra, names in table(poetry, "extras").items():
        wanted = names_in(strings(names))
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
    platform = string(details.get("platform"))
    if platform:
        found.append(f"sys_platform == {platform!r}")
    found += [f"{key} {details[key]}" for key in _MARKER_KEYS if key in details]
    return [condition for condition in found if condition]


def _group(name: str, listed: Table, reader: ListReader) -> DeclaredSet:
    """Return a table of dependencies as a group, with the notices of its own entries only."""
    own = ListReader(reader.tree, reader.file)
    requirements = tuple(each for _, each in _dependencies(listed, own))
    return DeclaredSet("group", normal(name), requirements, notices=tuple(own.notices))


def _dependencies(listed: Table, reader: ListReader, optional: bool | None = None) -> Iterator[tuple[str, Requirement]]:
    """Yield each usable entry's normalised name and requirement. `optional` picks one kind, and None means both."""
    for name, details in entries(listed):
        if optional is not None and optional != bool(details.get("optional")):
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
    """Return an entry as a standard requirement without markers, or None if it cannot be written as one."""
    extras = strings(details.get("extras"))
    name_and_extras = f"{name}[{','.join(extras)}]"
    address = address_of(details, reader.tree, reader.folder)
    if address:
        requirement = parse(f"{name_and_extras} @ {address}")
        folder = folder_of(requirement) if requirement else None
        return requirement if folder is None else in_tree(folder, extras)
    constraint = string(details.get("version")) or "*"
    if is_unreadable(constraint):
        reader.note(name, f"has the version {constraint!r}, which cannot be read")
    elif has_gaps(constraint):
        problem = f"has the alternatives {constraint!r}, and exf also allows the versions between them"
        reader.note(name, problem, is_dropped=False)
    return parse(name_and_extras + to_specifier(constraint))
