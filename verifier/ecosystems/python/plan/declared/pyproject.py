"""Read pyproject.toml: the standard tables, and the groups and metadata of uv, pdm, rye and flit."""

import dataclasses
from collections.abc import Iterator

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Metadata, normal
from verifier.ecosystems.python.plan.declared.poetry import poetry_groups, poetry_metadata
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.source.config_files import Table, items, string, strings, table, tables


def pyproject_metadata(tree: Tree, folder: str, pyproject: Table) -> Metadata | None:
    """Return what a pyproject.toml says of its project, or None if it has only the settings of tools."""
    project = table(pyproject, "project")
    poetry = table(pyproject, "tool", "poetry")
    flit = table(pyproject, "tool", "flit", "metadata")
    if not (project or poetry or flit):
        return None
    reader = ListReader(tree, paths.join(folder, "pyproject.toml"))
    dynamic = table(pyproject, "tool", "setuptools", "dynamic")
    runtime = strings(project.get("dependencies") or flit.get("requires")) + _includes(dynamic.get("dependencies"))
    listed = table(project, "optional-dependencies") or table(flit, "requires-extra")
    extras = {name: strings(lines) for name, lines in listed.items()}
    extras |= {name: _includes(files) for name, files in table(dynamic, "optional-dependencies").items()}
    standard = Metadata(
        name=string(project.get("name") or flit.get("dist-name") or flit.get("module")),
        version=string(project.get("version")),
        python=string(project.get("requires-python") or flit.get("requires-python")),
        runtime=reader.read_list(runtime),
        extras={normal(name): reader.read_list(lines) for name, lines in extras.items()},
        packaged=bool(project.get("name") or poetry or flit) and not _opts_out_of_packaging(pyproject),
    )
    merged = standard.filled_from(poetry_metadata(poetry, reader))
    return dataclasses.replace(merged, notices=tuple(reader.notices))


def _opts_out_of_packaging(pyproject: Table) -> bool:
    """Return whether the project tells uv or PDM that it is an application, which is not built."""
    tools = table(pyproject, "tool")
    return table(tools, "uv").get("package") is False or table(tools, "pdm").get("distribution") is False


def pyproject_groups(reader: ListReader, pyproject: Table) -> list[DeclaredSet]:
    """Return the standard dependency groups and those of each tool. Several may share a name."""
    groups = {normal(name): entries for name, entries in table(pyproject, "dependency-groups").items()}
    listed = [(name, list(_group_lines(groups, name, set()))) for name in groups]
    listed.append(("dev", strings(table(pyproject, "tool", "uv").get("dev-dependencies"))))
    listed.append(("dev", strings(table(pyproject, "tool", "rye").get("dev-dependencies"))))
    listed += [(name, strings(lines)) for name, lines in table(pyproject, "tool", "pdm", "dev-dependencies").items()]
    found = [reader.read_set(lines, "group", normal(name)) for name, lines in listed if lines or name in groups]
    found = [_with_unknown_includes(reader, group, groups) for group in found]
    poetry = table(pyproject, "tool", "poetry")
    found += poetry_groups(poetry, reader)
    return [*found, *_included_by_poetry(poetry, found)]


def _with_unknown_includes(reader: ListReader, group: DeclaredSet, groups: Table) -> DeclaredSet:
    """Return the group with a notice for each `include-group` of its own that names no group."""
    own = ListReader(reader.tree, reader.file)
    for entry in tables(groups.get(group.name)):
        included = string(entry.get("include-group"))
        if not included or normal(included) not in groups:
            own.note(included or group.name, "is not a group that can be included")
    return dataclasses.replace(group, notices=(*group.notices, *own.notices))


def _included_by_poetry(poetry: Table, groups: list[DeclaredSet]) -> Iterator[DeclaredSet]:
    """Yield each group that another takes in by `include-groups`, under that other's name."""
    includes = {
        normal(name): [normal(included) for included in strings(table(group).get("include-groups"))]
        for name, group in table(poetry, "group").items()
    }
    for name in includes:
        reached = [name]
        for known in reached:  # the list grows during the loop
            reached += [included for included in includes.get(known, ()) if included not in reached]
        yield from (dataclasses.replace(group, name=name) for group in groups if group.name in reached[1:])


def _group_lines(groups: Table, name: str, seen: set[str]) -> Iterator[str]:
    """Yield the lines of a standard dependency group and of the groups that it includes.

    `packaging.dependency_groups` refuses a whole group for one bad entry. Here the rest of the group still counts.
    """
    seen.add(name)
    for entry in items(groups.get(name)):
        if isinstance(entry, str):
            yield entry
            continue
        included = string(table(entry).get("include-group"))
        if included and normal(included) not in seen:
            yield from _group_lines(groups, normal(included), seen)


def _includes(directive: object) -> list[str]:
    """Return an include line for each file that a `{file = ...}` directive of setuptools names."""
    return [f"-r {path}" for path in strings(table(directive).get("file"))]
