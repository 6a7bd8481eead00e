"""Records and helpers for declared requirements, whichever file they came from."""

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

from exhibit_format.model.environment import Wheel
from verifier.ecosystems.python.markers import marker_environment
from verifier.support.credentials import redact

_IN_TREE = "tree://root/"

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_SELECTOR = r"(?:extras?|dependency_groups)"
_OPERATOR = r"(?:[=!]=|(?:not\s+)?in)"
# Other quoted text is matched too, so that the search never starts inside it.
_SELECTING_CLAUSE = re.compile(
    rf"(?P<clause>\b{_SELECTOR}\s*{_OPERATOR}\s*{_QUOTED}|{_QUOTED}\s*{_OPERATOR}\s*{_SELECTOR}\b)|{_QUOTED}"
)
_MAX_ENTRY_SHOWN = 100

EVERY_NAME = "*"

SetKind = Literal["extra", "group", "file", "environment"]


@dataclass(frozen=True)
class Notice:
    """An entry that exf cannot read or does not honour. `problem` continues a sentence that starts with the entry."""

    file: str
    line: int | None
    text: str
    problem: str
    is_dropped: bool = True  # False if the requirement still counts, and only a detail is not applied

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        entry = f"{redact(self.text)[:_MAX_ENTRY_SHOWN]!r} " if self.text else ""
        return f"{place}: {entry}{self.problem}"


@dataclass(frozen=True)
class Origin:
    """Where `file` says that a package comes from: an address, or else an index, for which `name` may be a pattern.

    An origin that holds only with some extra, group or environment is not certain.
    """

    name: str
    file: str
    address: str | None = None
    index: str | None = None
    is_certain: bool = True

    @property
    def folder(self) -> str | None:
        """The folder of the tree that the address means, if it means one."""
        return _folder_at(self.address or "")

    @property
    def place(self) -> str:
        """The address or the index, fit to be shown."""
        if self.folder is not None:
            return f"the folder {self.folder or '.'}"
        return redact(self.address or self.index or "")


@dataclass(frozen=True)
class DeclaredSet:
    """Requirements that are installed together. `constraints` limit versions, and install nothing.

    An implied set is a tool's default, which the project did not write. It is never installed whole.
    """

    kind: SetKind
    name: str
    requirements: tuple[Requirement, ...]
    constraints: tuple[Requirement, ...] = ()
    notices: tuple[Notice, ...] = ()
    indexes: tuple[Origin, ...] = ()
    is_implied: bool = False

    @property
    def label(self) -> str:
        """What messages call the set. The name of an extra or a group could read as an ordinary word."""
        return self.name if self.kind == "file" else f"the {self.kind} {self.name!r}"


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """What a project says of itself. An application lists dependencies too, but is not `packaged`."""

    name: str | None = None
    version: str | None = None
    python: str | None = None
    runtime: tuple[Requirement, ...] = ()
    extras: Mapping[str, tuple[Requirement, ...]] = field(default_factory=dict)
    packaged: bool = True
    notices: tuple[Notice, ...] = ()

    def filled_from(self, other: "Metadata") -> "Metadata":
        """Return this metadata, with its gaps filled from `other`."""
        return Metadata(
            name=self.name or other.name,
            version=self.version or other.version,
            python=self.python or other.python,
            runtime=self.runtime or other.runtime,
            extras={**other.extras, **self.extras},
            packaged=self.packaged and other.packaged,
            notices=self.notices + other.notices,
        )


def parse(text: str) -> Requirement | None:
    """Return the requirement that a text spells, or None if it is not one."""
    try:
        return Requirement(text.strip())
    except InvalidRequirement:
        return None


def parse_all(texts: Iterable[str]) -> list[Requirement]:
    """Return the texts that are valid requirements, parsed."""
    parsed = [parse(text) for text in texts]
    return [requirement for requirement in parsed if requirement]


def names_in(texts: Iterable[str]) -> set[str]:
    """Return the normalised names of the texts that are valid requirements."""
    return {name_of(requirement) for requirement in parse_all(texts)}


def requirements_of_groups(groups: Iterable[DeclaredSet], names: Iterable[str]) -> list[Requirement]:
    """Return the requirements of the groups that have one of these names."""
    wanted = {normal(name) for name in names}
    requirements: list[Requirement] = []
    for group in groups:
        if group.name in wanted:
            requirements += group.requirements
    return requirements


def parse_marker(text: str | None) -> Marker | None:
    """Return the marker that a text spells, or None if it is empty or not one."""
    try:
        return Marker(text) if text else None
    except InvalidMarker:
        return None


def is_marker(text: str) -> bool:
    """Return whether a text is a marker that can be evaluated."""
    try:
        Marker(without_extra_clauses(text)).evaluate(marker_environment("3.0.0", "x86_64"))
    except (InvalidMarker, UndefinedComparison, UndefinedEnvironmentName, InvalidVersion, KeyError):
        return False
    return True


def without_extra_clauses(marker: str) -> str:
    """Return the marker with a clause that always holds in place of each one about extras or groups."""
    return _SELECTING_CLAUSE.sub(lambda found: " os_name != '' " if found["clause"] else found[0], marker)


def normal(name: str) -> str:
    """Return the normalised form of the name of a distribution, an extra or a group."""
    return canonicalize_name(name)


def name_of(requirement: Requirement) -> str:
    """Return the normalised name of a requirement's distribution."""
    return normal(requirement.name)


def distribution_of(wheel: Wheel) -> str:
    """Return the normalised name of a wheel's distribution."""
    return normal(wheel.filename.partition("-")[0])


def with_marker(requirement: Requirement, marker: Marker | None) -> Requirement:
    """Return a copy of the requirement with another marker."""
    changed = copy.copy(requirement)
    changed.marker = marker
    return changed


def with_specifier(requirement: Requirement, specifier: SpecifierSet) -> Requirement:
    """Return a copy of the requirement with other versions."""
    changed = copy.copy(requirement)
    changed.specifier = specifier
    return changed


def only_if(requirement: Requirement, condition: str | None) -> Requirement:
    """Return the requirement with a further condition in its marker. An invalid condition is ignored."""
    if condition and requirement.marker:
        condition = f"({requirement.marker}) and ({condition})"
    return with_marker(requirement, parse_marker(condition) or requirement.marker)


def in_tree(folder: str, extras: Iterable[str] = ()) -> Requirement:
    """Return a requirement for the project in a folder of the same repository, whose name is not known yet."""
    requirement = Requirement(f"project @ {_IN_TREE}{quote(folder)}")
    requirement.extras = {normal(extra.strip()) for extra in extras if extra.strip()}
    return requirement


def folder_of(requirement: Requirement) -> str | None:
    """Return the folder of a requirement that `in_tree` made, or None for any other."""
    return _folder_at(requirement.url or "")


def _folder_at(url: str) -> str | None:
    return unquote(url.removeprefix(_IN_TREE)) if url.startswith(_IN_TREE) else None


def pinned_version(requirement: Requirement) -> str | None:
    """Return the one version that a requirement allows, or None if it allows several."""
    exact = (each.version for each in requirement.specifier if each.operator in ("==", "==="))
    return next((version for version in exact if "*" not in version), None)


def is_version(text: object) -> bool:
    """Return whether a value is a text that spells a valid version."""
    try:
        return isinstance(text, str) and bool(Version(text))
    except InvalidVersion:
        return False


def satisfiable(specifier: SpecifierSet) -> bool:
    """Return whether any version could match, counting pre-releases."""
    return not SpecifierSet(str(specifier), prereleases=True).is_unsatisfiable()
