"""Read the constraints, overrides and exclusions that a project gives to the resolver of uv or PDM."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.requirements import Requirement

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.model import Notice, Origin, is_version, name_of
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import Table, items, read_toml, strings, table


@dataclass
class ToolConstraints:
    """What a project tells its own resolver, beyond its requirements."""

    constraints: list[tuple[str, Requirement]] = field(default_factory=list)  # each with its file
    overrides: list[Requirement] = field(default_factory=list)  # each replaces all else that is required of its package
    excluded: set[str] = field(default_factory=set)
    origins: list[Origin] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def read_tool_constraints(tree: Tree, folders: Sequence[str], target: TargetPython) -> ToolConstraints:
    """Return the settings in these folders, given nearest first. Of two overrides for a package, the outer holds."""
    found = ToolConstraints()
    for folder in folders:
        pyproject = ListReader(tree, paths.join(folder, "pyproject.toml"))
        uv_toml = ListReader(tree, paths.join(folder, "uv.toml"))
        tools = table(read_toml(tree, pyproject.file), "tool")
        _add_uv(found, pyproject, table(tools, "uv"), target)
        _add_uv(found, uv_toml, read_toml(tree, uv_toml.file), target)
        _add_pdm(found, pyproject, table(tools, "pdm", "resolution"), target)
        found.notices += pyproject.notices + uv_toml.notices
    return found


def _add_uv(found: ToolConstraints, reader: ListReader, uv: Table, target: TargetPython) -> None:
    """Add the constraints, exclusions and overrides in uv's settings."""

    def listed(key: str) -> tuple[Requirement, ...]:
        if not all(isinstance(entry, str) for entry in items(uv.get(key))):
            reader.note(key, "has a table for one package's dependencies, which exf does not apply")
        return reader.read_list(strings(uv.get(key)))

    constraints = target.select(listed("constraint-dependencies"))
    found.constraints += [(reader.file, each) for each in constraints]
    found.origins += [Origin(name_of(each), reader.file, address=each.url) for each in constraints if each.url]
    found.excluded.update(map(name_of, listed("exclude-dependencies")))
    _add_overrides(found, reader.file, listed("override-dependencies"), target)
    if uv.get("build-constraint-dependencies"):
        reader.note("build-constraint-dependencies", "is a setting that exf does not apply")


def _add_pdm(found: ToolConstraints, reader: ListReader, resolution: Table, target: TargetPython) -> None:
    """Add the overrides and exclusions in PDM's settings. An override is a version, an address or a specifier."""
    lines = []
    for name, value in table(resolution, "overrides").items():
        if is_version(value):
            lines.append(f"{name}=={value}")
        elif ":" in str(value):
            lines.append(f"{name} @ {value}")
        else:
            lines.append(f"{name}{value}")
    _add_overrides(found, reader.file, reader.read_list(lines), target)
    found.excluded.update(map(name_of, reader.read_list(strings(resolution.get("excludes")))))


def _add_overrides(found: ToolConstraints, file: str, listed: Sequence[Requirement], target: TargetPython) -> None:
    """Add overrides, in place of any earlier ones for the same packages."""
    names = set(map(name_of, listed))
    applying = target.select(listed)
    found.overrides = [each for each in found.overrides if name_of(each) not in names]
    found.overrides += [each for each in applying if not each.url]
    found.origins += [Origin(name_of(each), file, address=each.url) for each in applying if each.url]
    # An override whose marker does not hold removes the package, which is how projects drop a dependency.
    found.excluded |= names - set(map(name_of, applying))
