"""Where pins come from, strongest first, and how they are kept apart from the requirements that carry them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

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
from verifier.ecosystems.python.plan.solver import Pin
from verifier.support.wording import abridged

_RUNNER = re.compile(r"pytest(-.*)?|pluggy|iniconfig|packaging|pygments|coverage|tomli|exceptiongroup")


def gather_pins(
    venv: Lock | None,
    requested: Sequence[DeclaredSet],
    locks: Sequence[Lock],
    declared: Iterable[tuple[str, Requirement]],
) -> dict[str, Pin]:
    """Return the pin that holds for each package. A weaker range narrows a stronger one, where they overlap."""
    asked = pins_in(requested)
    pins: dict[str, Pin] = {}
    for name, pin in (*_locked([venv] if venv else []), *_listed(asked), *_locked(locks), *_listed(declared)):
        held = pins.setdefault(name, pin)
        both = held.specifier & pin.specifier
        if not _is_exact(held) and satisfiable(both):
            pins[name] = Pin(both, held.source)
    return pins


def pins_in(sets: Iterable[DeclaredSet]) -> list[tuple[str, Requirement]]:
    """Return the pins and constraints of these sets, each with its set's name."""
    return [
        (each.name, pin) for each in sets for pin in (*filter(pinned_version, each.requirements), *each.constraints)
    ]


def unmet(declared: Iterable[tuple[str, Requirement]], held: Mapping[str, Pin], wheels: Iterable[Wheel]) -> list[str]:
    """Return a warning for each source whose pins the wheels do not meet. The solver tells of those in `held`."""
    versions = {distribution_of(wheel): wheel.filename.split("-")[1] for wheel in wheels}
    missed: dict[str, dict[str, None]] = {}
    for source, pin in declared:
        name = name_of(pin)
        is_held = name in held and held[name].specifier == pin.specifier
        if name in versions and not is_held and not pin.specifier.contains(versions[name], prereleases=True):
            missed.setdefault(source, {})[f"{name} {versions[name]} for {name}{pin.specifier}"] = None
    return [f"used other versions than {source} asks for: {abridged(list(texts))}" for source, texts in missed.items()]


def runner_pins(wheels: Iterable[Wheel]) -> list[tuple[str, Requirement]]:
    """pytest, its plugins and what it runs on, held at the versions of these wheels."""
    releases = (wheel.filename.split("-")[:2] for wheel in wheels)
    held = (f"{name}=={version}" for name, version in releases if _RUNNER.fullmatch(normal(name)))
    return [("the earlier trial", Requirement(text)) for text in held]


def unpinned(requirements: Iterable[Requirement]) -> list[Requirement]:
    """A pin can be given up where the requirement itself cannot."""
    return [with_specifier(each, SpecifierSet()) if pinned_version(each) else each for each in requirements]


def stale_locks(locks: Sequence[Lock], requirements: Iterable[Requirement]) -> list[str]:
    """The solver finds the locked versions that no longer fit. This finds the requirements added since."""
    missing = sorted({name_of(each) for each in requirements}.difference(*(lock.names for lock in locks)))
    return [f"{locks[0].source} is stale: it lacks {abridged(missing)}"] if locks and missing else []


def _is_exact(pin: Pin) -> bool:
    return any(each.operator in ("==", "===") and "*" not in each.version for each in pin.specifier)


def _locked(locks: Iterable[Lock]) -> Iterator[tuple[str, Pin]]:
    for lock in locks:
        for name, version in lock.versions.items():
            yield name, Pin(SpecifierSet(f"=={version}"), lock.source)


def _listed(listed: Iterable[tuple[str, Requirement]]) -> Iterator[tuple[str, Pin]]:
    return ((name_of(each), Pin(each.specifier, source)) for source, each in listed if each.specifier)
