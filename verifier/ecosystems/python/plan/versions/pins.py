"""Gather the version pins of locks and requirement lists, and warn of those that the wheels do not meet.

Pins are kept apart from the requirements that carry them, because a pin can be dropped where a requirement cannot.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from exhibit_format.model.environment import Wheel
from verifier.ecosystems.python.plan.declared.locks import Lock
from verifier.ecosystems.python.plan.declared.model import (
    DeclaredSet,
    distribution_of,
    name_of,
    normal,
    pinned_version,
    satisfiable,
    with_specifier,
)
from verifier.support.wording import abridged

_PYTEST_AND_ITS_DEPENDENCIES = re.compile(
    r"pytest(-.*)?|pluggy|iniconfig|packaging|pygments|coverage|tomli|exceptiongroup"
)


class Pin(NamedTuple):
    """The versions that a package is held to, and the file or set that says so."""

    specifier: SpecifierSet
    source: str


class Release(NamedTuple):
    """A distribution and its version, as a wheel's file name spells them."""

    name: str
    version: str


def release_of(wheel: Wheel) -> Release:
    name, version, *_ = wheel.filename.split("-")
    return Release(name, version)


def gather_pins(
    venv: Lock | None,
    requested: Sequence[DeclaredSet],
    locks: Sequence[Lock],
    declared: Iterable[tuple[str, Requirement]],
) -> dict[str, Pin]:
    """Return the pin that holds for each package. The arguments are in order of strength, the strongest first.

    A weaker range narrows a stronger one, where they overlap.
    """
    candidates = [
        *_pins_of_locks([venv] if venv else []),
        *_pins_of_requirements(pins_in(requested)),
        *_pins_of_locks(locks),
        *_pins_of_requirements(declared),
    ]
    pins: dict[str, Pin] = {}
    for name, pin in candidates:
        stronger = pins.setdefault(name, pin)
        overlap = stronger.specifier & pin.specifier
        if not _is_exact(stronger) and satisfiable(overlap):
            pins[name] = Pin(overlap, stronger.source)
    return pins


def pins_in(sets: Iterable[DeclaredSet]) -> list[tuple[str, Requirement]]:
    """Return the pins and constraints of these sets, each with its set's label."""
    pins = []
    for declared in sets:
        pinned = [each for each in declared.requirements if pinned_version(each)]
        pins += [(declared.label, each) for each in (*pinned, *declared.constraints)]
    return pins


def runner_pins(wheels: Iterable[Wheel]) -> list[tuple[str, Requirement]]:
    """Return pins that hold pytest, its plugins and its dependencies at the versions of these wheels."""
    pins = []
    for name, version in map(release_of, wheels):
        if _PYTEST_AND_ITS_DEPENDENCIES.fullmatch(normal(name)):
            pins.append(("the earlier trial", Requirement(f"{name}=={version}")))
    return pins


def without_pins(requirements: Iterable[Requirement]) -> list[Requirement]:
    """Return the requirements, with any version allowed for those that name an exact one."""
    return [with_specifier(each, SpecifierSet()) if pinned_version(each) else each for each in requirements]


def unmet_pin_warnings(
    declared: Iterable[tuple[str, Requirement]], applied: Mapping[str, Pin], wheels: Iterable[Wheel]
) -> list[str]:
    """Return a warning for each source whose pins the wheels do not meet. The solver warns of those in `applied`."""
    versions = {distribution_of(wheel): release_of(wheel).version for wheel in wheels}
    unmet_by_source: dict[str, list[str]] = {}
    for source, pin in declared:
        name = name_of(pin)
        was_applied = name in applied and applied[name].specifier == pin.specifier
        if was_applied or name not in versions:
            continue
        if not pin.specifier.contains(versions[name], prereleases=True):
            unmet_by_source.setdefault(source, []).append(f"{name} {versions[name]} for {name}{pin.specifier}")
    return [
        f"used other versions than {source} asks for: {abridged(list(dict.fromkeys(unmet)))}"
        for source, unmet in unmet_by_source.items()
    ]


def stale_lock_warnings(locks: Sequence[Lock], requirements: Iterable[Requirement]) -> list[str]:
    """Return a warning if there are requirements that no lock has. The solver warns of versions that no longer fit."""
    unlocked = {name_of(each) for each in requirements}
    for lock in locks:
        unlocked -= lock.names
    if not locks or not unlocked:
        return []
    return [f"{locks[0].source} is stale: it lacks {abridged(sorted(unlocked))}"]


def _is_exact(pin: Pin) -> bool:
    return any(each.operator in ("==", "===") and "*" not in each.version for each in pin.specifier)


def _pins_of_locks(locks: Iterable[Lock]) -> Iterator[tuple[str, Pin]]:
    for lock in locks:
        for name, version in lock.versions.items():
            yield name, Pin(SpecifierSet(f"=={version}"), lock.source)


def _pins_of_requirements(requirements: Iterable[tuple[str, Requirement]]) -> Iterator[tuple[str, Pin]]:
    for source, requirement in requirements:
        if requirement.specifier:
            yield name_of(requirement), Pin(requirement.specifier, source)
