"""Requirements as the planner sees them, whichever file they came from."""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, unquote

from packaging.markers import InvalidMarker, Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from exhibit_format.environment import Wheel
from verifier.markers import marker_environment

_IN_TREE = "tree://root/"

SetKind = Literal["extra", "group", "file", "environment"]


@dataclass(frozen=True)
class DeclaredSet:
    """Requirements that are installed together. `constraints` limit versions, and install nothing."""

    kind: SetKind
    name: str
    requirements: tuple[Requirement, ...]
    constraints: tuple[Requirement, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """What a project says of itself. An application lists dependencies too, but is not `packaged`."""

    name: str | None = None
    version: str | None = None
    python: str | None = None
    runtime: tuple[Requirement, ...] = ()
    extras: Mapping[str, tuple[Requirement, ...]] = field(default_factory=dict)
    packaged: bool = True

    def over(self, other: "Metadata") -> "Metadata":
        return Metadata(
            name=self.name or other.name,
            version=self.version or other.version,
            python=self.python or other.python,
            runtime=self.runtime or other.runtime,
            extras={**other.extras, **self.extras},
            packaged=self.packaged and other.packaged,
        )


@dataclass(frozen=True)
class Target:
    """The Python that the tests will run on, which need not be the one that runs exf."""

    version: str
    machine: str = "x86_64"

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])

    def admits(self, marker: Marker | None, extra: str = "") -> bool:
        environment = marker_environment(self.version.removesuffix("+"), self.machine) | {"extra": extra}
        try:
            return marker is None or marker.evaluate(environment)
        except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion, KeyError):
            return True

    def select(self, requirements: Iterable[Requirement], extra: str = "") -> list[Requirement]:
        """Those that apply here, without their markers."""
        return [with_marker(each, None) for each in requirements if self.admits(each.marker, extra)]


def parse(text: str) -> Requirement | None:
    try:
        return Requirement(text.strip())
    except InvalidRequirement:
        return None


def parse_marker(text: str | None) -> Marker | None:
    try:
        return Marker(text) if text else None
    except InvalidMarker:
        return None


def normal(name: str) -> str:
    return canonicalize_name(name)


def name_of(requirement: Requirement) -> str:
    return normal(requirement.name)


def distribution_of(wheel: Wheel) -> str:
    return normal(wheel.filename.partition("-")[0])


def with_marker(requirement: Requirement, marker: Marker | None) -> Requirement:
    changed = copy.copy(requirement)
    changed.marker = marker
    return changed


def with_specifier(requirement: Requirement, specifier: SpecifierSet) -> Requirement:
    changed = copy.copy(requirement)
    changed.specifier = specifier
    return changed


def only_if(requirement: Requirement, condition: str | None) -> Requirement:
    if condition and requirement.marker:
        condition = f"({requirement.marker}) and ({condition})"
    return with_marker(requirement, parse_marker(condition) or requirement.marker)


def in_tree(folder: str, extras: Iterable[str] = ()) -> Requirement:
    """A requirement for the project in a folder of the same repository, whose name is not known yet."""
    requirement = Requirement(f"project @ {_IN_TREE}{quote(folder)}")
    requirement.extras = {normal(extra.strip()) for extra in extras if extra.strip()}
    return requirement


def folder_of(requirement: Requirement) -> str | None:
    url = requirement.url or ""
    return unquote(url.removeprefix(_IN_TREE)) if url.startswith(_IN_TREE) else None


def pinned_version(requirement: Requirement) -> str | None:
    exact = (each.version for each in requirement.specifier if each.operator in ("==", "==="))
    return next((version for version in exact if "*" not in version), None)


def is_version(text: object) -> bool:
    try:
        return isinstance(text, str) and bool(Version(text))
    except InvalidVersion:
        return False


def satisfiable(specifier: SpecifierSet) -> bool:
    """Whether any version could match. If one can, one at or just above a bound can."""
    bounds = [each.version.removesuffix(".*") for each in specifier]
    above = [f"{found[0]}.0.0.0.1" for bound in bounds if (found := re.match(r"[\d!.]*\d", bound))]
    candidates = filter(is_version, ["0", *bounds, *above])
    return any(specifier.contains(version, prereleases=True) for version in candidates)
