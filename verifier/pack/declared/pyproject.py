"""pyproject.toml: the standard tables, and those of uv, pdm, hatch and flit."""

from collections.abc import Iterable, Iterator

from packaging.requirements import Requirement

from exhibit_format import paths
from exhibit_format.trees import Tree
from verifier.pack.declared.model import DeclaredSet, Metadata, Target, in_tree, normal
from verifier.pack.declared.poetry import poetry_groups, poetry_metadata
from verifier.pack.declared.reading import Table, items, locate, read_toml, string, strings, table, tables
from verifier.pack.declared.requirement_files import parse_list, parse_requirements


def pyproject_metadata(tree: Tree, folder: str, pyproject: Table) -> Metadata | None:
    """None if the file has only the settings of tools."""
    project, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    flit = table(pyproject, "tool", "flit", "metadata")
    if not (project or poetry or flit):
        return None
    dynamic = table(pyproject, "tool", "setuptools", "dynamic")
    runtime = strings(project.get("dependencies") or flit.get("requires")) + _includes(dynamic.get("dependencies"))
    listed = table(project, "optional-dependencies") or table(flit, "requires-extra")
    extras = {name: strings(lines) for name, lines in listed.items()}
    extras |= {name: _includes(files) for name, files in table(dynamic, "optional-dependencies").items()}
    return Metadata(
        name=string(project.get("name") or flit.get("dist-name") or flit.get("module")),
        version=string(project.get("version")),
        python=string(project.get("requires-python") or flit.get("requires-python")),
        runtime=parse_list(tree, folder, runtime),
        extras={normal(name): parse_list(tree, folder, lines) for name, lines in extras.items()},
        packaged=bool(project.get("name") or poetry or flit)
        and table(pyproject, "tool", "uv").get("package") is not False
        and table(pyproject, "tool", "pdm").get("distribution") is not False,
    ).over(poetry_metadata(poetry, folder))


def pyproject_sets(tree: Tree, folder: str, pyproject: Table) -> Iterator[DeclaredSet]:
    groups = {normal(name): entries for name, entries in table(pyproject, "dependency-groups").items()}
    listed = [(name, list(_group_lines(groups, name, set()))) for name in groups]
    listed.append(("dev", strings(table(pyproject, "tool", "uv").get("dev-dependencies"))))
    listed.append(("dev", strings(table(pyproject, "tool", "rye").get("dev-dependencies"))))
    listed += [(name, strings(lines)) for name, lines in table(pyproject, "tool", "pdm", "dev-dependencies").items()]
    for name, lines in listed:
        if lines or name in groups:
            yield parse_requirements(tree, folder, lines, "group", normal(name))
    yield from poetry_groups(table(pyproject, "tool", "poetry"), folder)
    yield from hatch_sets(tree, folder, table(pyproject, "tool", "hatch"))


def hatch_sets(tree: Tree, folder: str, hatch: Table) -> Iterator[DeclaredSet]:
    for name in table(hatch, "envs"):
        environment = table(hatch, "envs", name)
        lines = strings(environment.get("dependencies")) + strings(environment.get("extra-dependencies"))
        requirements = (*parse_list(tree, folder, lines), in_tree(folder, strings(environment.get("features"))))
        yield DeclaredSet("environment", "hatch dev" if name == "default" else f"hatch {name}", requirements)


def uv_path_sources(folder: str, pyproject: Table) -> dict[str, str]:
    """The folder of each dependency that uv takes from a path."""
    found = {}
    for name, sources in table(pyproject, "tool", "uv", "sources").items():
        for source in tables(sources):
            relative = string(source.get("path"))
            if relative and (path := locate(folder, relative)) is not None:
                found[normal(name)] = path
    return found


def uv_constraints(tree: Tree, folders: Iterable[str], target: Target) -> Iterator[tuple[str, Requirement]]:
    """Each with the file that has it."""
    for folder in folders:
        path = paths.join(folder, "pyproject.toml")
        lines = strings(table(read_toml(tree, path), "tool", "uv").get("constraint-dependencies"))
        yield from ((path, each) for each in target.select(parse_list(tree, folder, lines)))


def _group_lines(groups: Table, name: str, seen: set[str]) -> Iterator[str]:
    seen.add(name)
    for entry in items(groups.get(name)):
        if isinstance(entry, str):
            yield entry
        elif (included := string(table(entry).get("include-group"))) and normal(included) not in seen:
            yield from _group_lines(groups, normal(included), seen)


def _includes(directive: object) -> list[str]:
    return [f"-r {path}" for path in strings(table(directive).get("file"))]
