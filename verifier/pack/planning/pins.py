"""Where pins come from, strongest first, and how they are kept apart from the requirements that carry them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from exhibit_format.environment import Wheel
from verifier.pack.declared.locks import Lock
from verifier.pack.declared.model import DeclaredSet, name_of, normal, pinned_version, with_specifier
from verifier.pack.planning.solver import Pin
from verifier.wording import abridged

_RUNNER = re.compile(r"pytest(-.*)?|pluggy|iniconfig|packaging|pygments|coverage|tomli|exceptiongroup")


def gather_pins(
    venv: Lock | None,
    requested: Sequence[DeclaredSet],
    locks: Sequence[Lock],
    declared: Iterable[tuple[str, Requirement]],
) -> dict[str, Pin]:
    asked = [
        (each.name, pin)
        for each in requested
        for pin in (*filter(pinned_version, each.requirements), *each.constraints)
    ]
    pins: dict[str, Pin] = {}
    for name, pin in (*_locked([venv] if venv else []), *_listed(asked), *_locked(locks), *_listed(declared)):
        pins.setdefault(name, pin)
    return pins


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


def _locked(locks: Iterable[Lock]) -> Iterator[tuple[str, Pin]]:
    for lock in locks:
        for name, version in lock.versions.items():
            yield name, Pin(SpecifierSet(f"=={version}"), lock.source)


def _listed(listed: Iterable[tuple[str, Requirement]]) -> Iterator[tuple[str, Pin]]:
    return ((name_of(each), Pin(each.specifier, source)) for source, each in listed if each.specifier)
