"""The constraints, overrides and exclusions that a project gives to the resolver of uv or PDM."""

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
class Limits:
    """Each constraint comes with its file. An override replaces whatever else is required of its package."""

    constraints: list[tuple[str, Requirement]] = field(default_factory=list)
    overrides: list[Requirement] = field(default_factory=list)
    excluded: set[str] = field(default_factory=set)
    origins: list[Origin] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def read_limits(tree: Tree, folders: Sequence[str], target: TargetPython) -> Limits:
    """Return the limits in these folders, nearest first. Of two overrides for a package, the outer one holds."""
    limits = Limits()
    for folder in folders:
        pyproject = ListReader(tree, paths.join(folder, "pyproject.toml"))
        uv_toml = ListReader(tree, paths.join(folder, "uv.toml"))
        tools = table(read_toml(tree, pyproject.file), "tool")
        _add_uv(limits, pyproject, table(tools, "uv"), target)
        _add_uv(limits, uv_toml, read_toml(tree, uv_toml.file), target)
        _add_pdm(limits, pyproject, table(tools, "pdm", "resolution"), target)
        limits.notices += pyproject.notices + uv_toml.notices
    return limits


def _add_uv(limits: Limits, reader: ListReader, uv: Table, target: TargetPython) -> None:
    def listed(key: str) -> tuple[Requirement, ...]:
        if not all(isinstance(entry, str) for entry in items(uv.get(key))):
            reader.note(key, "has a table for one package's dependencies, which exf does not apply")
        return reader.read_list(strings(uv.get(key)))

    constraints = target.select(listed("constraint-dependencies"))
    limits.constraints += [(reader.file, each) for each in constraints]
    limits.origins += [Origin(name_of(each), reader.file, address=each.url) for each in constraints if each.url]
    limits.excluded.update(map(name_of, listed("exclude-dependencies")))
    _add_overrides(limits, reader.file, listed("override-dependencies"), target)
    if uv.get("build-constraint-dependencies"):
        reader.note("build-constraint-dependencies", "is a setting that exf does not apply")


def _add_pdm(limits: Limits, reader: ListReader, resolution: Table, target: TargetPython) -> None:
    lines = []
    for name, value in table(resolution, "overrides").items():
        if is_version(value):
            lines.append(f"{name}=={value}")
        elif ":" in str(value):
            lines.append(f"{name} @ {value}")
        else:
            lines.append(f"{name}{value}")
    _add_overrides(limits, reader.file, reader.read_list(lines), target)
    limits.excluded.update(map(name_of, reader.read_list(strings(resolution.get("excludes")))))


def _add_overrides(limits: Limits, file: str, listed: Sequence[Requirement], target: TargetPython) -> None:
    names = set(map(name_of, listed))
    applying = target.select(listed)
    limits.overrides = [each for each in limits.overrides if name_of(each) not in names]
    limits.overrides += [each for each in applying if not each.url]
    limits.origins += [Origin(name_of(each), file, address=each.url) for each in applying if each.url]
    # An override whose marker does not hold removes the package, which is how projects drop a dependency.
    limits.excluded |= names - set(map(name_of, applying))
