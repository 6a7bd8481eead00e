"""What a solver is asked for, and how conflicts within that are settled before any index is asked."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from verifier.ecosystems.python.plan.declared.model import name_of, parse_all, satisfiable, with_specifier
from verifier.ecosystems.python.plan.versions.pins import Pin

ANY_VERSION = SpecifierSet()

_REMOTE_SCHEMES = ("https://", "git+", "hg+", "svn+", "bzr+")
_ARCHIVE_SUFFIXES = (".whl", ".zip", ".tgz", ".tar", ".gz", ".bz2", ".xz")


@dataclass
class Requirements:
    """Everything that bears on the choice of wheels."""

    typed: Sequence[str] = ()  # given by the author with --with; these win over everything else
    required: list[Requirement] = field(default_factory=list)  # never left out
    optional: list[Requirement] = field(default_factory=list)  # left out if they cannot be installed
    pins: dict[str, Pin] = field(default_factory=dict)  # dropped if they cannot be met
    leave_out: Collection[str] = ()
    overrides: Sequence[Requirement] = ()  # each replaces whatever else is required of its package


def reconcile(requirements: Requirements) -> tuple[Requirements, list[str]]:
    """Return the requirements without the conflicts that show on their face, and warnings of what was dropped.

    The stronger demand wins: first what was typed, then overrides, required and optional requirements, and pins.
    """
    reconciler = _Reconciler(requirements.typed)
    overrides = [reconciler.accept_override(override) for override in requirements.overrides]
    required = reconciler.accept_requirements(requirements.required)
    optional = reconciler.accept_requirements(requirements.optional)
    pins = reconciler.accept_pins(requirements.pins)
    reconciled = dataclasses.replace(requirements, required=required, optional=optional, pins=pins, overrides=overrides)
    return reconciled, reconciler.warnings


class _Reconciler:
    """Takes demands from the strongest to the weakest, and weakens each one that contradicts those before it."""

    def __init__(self, typed: Sequence[str]) -> None:
        self.warnings: list[str] = []
        self._typed = {name_of(each): each.specifier for each in parse_all(typed)}
        self._allowed = dict(self._typed)  # by package, the versions that all accepted demands allow
        self._overridden: set[str] = set()

    def accept_override(self, override: Requirement) -> Requirement:
        """Return the override, with the author's versions in place of its own if any were typed."""
        name = name_of(override)
        specifier = self._typed.get(name) or override.specifier
        self._allowed[name] = self._allowed.get(name, ANY_VERSION) & specifier
        self._overridden.add(name)
        return with_specifier(override, specifier)

    def accept_requirements(self, requirements: Iterable[Requirement]) -> list[Requirement]:
        """Return the requirements that may be fetched, each without its versions if those conflict."""
        accepted = []
        for requirement in requirements:
            if _may_be_fetched(requirement):
                accepted.append(self._accept_versions(requirement))
            else:
                self.warnings.append(
                    f"left out {requirement.name}, which is required from a file or over plain HTTP; --with can add it"
                )
        return accepted

    def accept_pins(self, pins: dict[str, Pin]) -> dict[str, Pin]:
        """Return the pins that the accepted requirements allow."""
        accepted = {}
        for name, pin in pins.items():
            allowed = self._allowed.get(name, ANY_VERSION)
            if satisfiable(allowed & pin.specifier):
                accepted[name] = pin
                continue
            author_overruled_it = name in self._typed and not satisfiable(self._typed[name] & pin.specifier)
            if name in self._allowed and not author_overruled_it:
                self.warnings.append(
                    f"{pin.source} is stale: it has {name}{pin.specifier}, but {name}{allowed} is needed"
                )
        return accepted

    def _accept_versions(self, requirement: Requirement) -> Requirement:
        name = name_of(requirement)
        if name in self._overridden:
            return with_specifier(requirement, ANY_VERSION)
        allowed = self._allowed.get(name, ANY_VERSION)
        overlap = allowed & requirement.specifier
        if not satisfiable(overlap):
            self.warnings.append(f"ignored {name}{requirement.specifier}, because it conflicts with {name}{allowed}")
            return with_specifier(requirement, ANY_VERSION)
        self._allowed[name] = overlap
        return requirement


def _may_be_fetched(requirement: Requirement) -> bool:
    """Return whether a requirement is for an index or a remote address.

    A repository must not be able to draw a file of the host into an exhibit. A bare file name parses as a name.
    """
    is_remote = not requirement.url or requirement.url.startswith(_REMOTE_SCHEMES)
    return is_remote and not requirement.name.endswith(_ARCHIVE_SUFFIXES)
