"""One set of wheels from many wishes. What must be there is never given up; pins and other wishes may be."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.plan.declared.model import distribution_of, name_of, parse, satisfiable, with_specifier
from verifier.ecosystems.python.plan.overlapping_wheels import find_rivals
from verifier.ecosystems.python.plan.resolve import CANNOT_BE_HAD, Resolved
from verifier.support.wording import abridged

_ANY = SpecifierSet()
_MAX_BLAMES = 12


class Pin(NamedTuple):
    specifier: SpecifierSet
    source: str


@dataclass
class Requirements:
    """`chosen` is what the author typed, and wins over everything. The first pin given for a name holds."""

    chosen: Sequence[str] = ()
    required: list[Requirement] = field(default_factory=list)
    optional: list[Requirement] = field(default_factory=list)
    pins: dict[str, Pin] = field(default_factory=dict)
    leave_out: Collection[str] = ()
    overrides: Sequence[Requirement] = ()  # each replaces whatever else is required of its package


class Resolves(Protocol):
    def resolve(
        self,
        requirements: Sequence[str],
        *,
        constraints: Sequence[str] = (),
        leave_out: Collection[str] = (),
        overrides: Sequence[str] = (),
    ) -> Resolved: ...


class Solver:
    """Remembers what would not resolve, so that a wider plan does not try it again."""

    def __init__(self, resolver: Resolves) -> None:
        self._resolver = resolver
        self._unpinned: set[str] = set()
        self._loosened: set[str] = set()
        self.skipped: dict[str, str] = {}  # with why

    def solve(self, wishes: Requirements) -> tuple[Resolved, list[str]]:
        """The wheels, and warnings of what was given up."""
        wishes, warnings = _reconciled(wishes)
        before = set(self._unpinned)
        resolved = self._search(wishes)
        while self._skip_a_rival(wishes, resolved):
            resolved = self._search(wishes)
        resolved = self._pin_again(wishes, sorted(self._unpinned - before), resolved)
        installed = {distribution_of(wheel) for wheel in resolved.wheels}
        for source in dict.fromkeys(pin.source for pin in wishes.pins.values()):
            lost = [
                f"{name}{pin.specifier}"
                for name, pin in wishes.pins.items()
                if pin.source == source and name in self._unpinned & installed
            ]
            if lost:
                warnings.append(
                    f"did without these pins of {source}, which conflict or cannot be had: {abridged(lost)}"
                )
        loosened = [
            str(each) for each in wishes.optional if each.specifier and name_of(each) in self._loosened & installed
        ]
        if loosened:
            warnings.append(
                f"did without the limits of these declared requirements, which conflict: {abridged(loosened)}"
            )
        if skipped := sorted({name_of(each) for each in wishes.optional} & self.skipped.keys()):
            warnings.append(f"left out these declared requirements, which cannot be installed: {abridged(skipped)}")
        return resolved, warnings

    def _search(self, wishes: Requirements) -> Resolved:
        for _ in range(_MAX_BLAMES):
            outcome = self._attempt(wishes, wishes.optional)
            if isinstance(outcome, Resolved):
                return outcome
            if not self._give_up_blamed(wishes, outcome):
                break
        self._unpinned |= wishes.pins.keys()
        bare = self._attempt(wishes, [])
        if isinstance(bare, CannotRun):
            raise bare
        return self._add_what_fits(wishes, [], wishes.optional, bare)[1]

    def _skip_a_rival(self, wishes: Requirements, resolved: Resolved) -> bool:
        """Of two distributions that hold the same modules, one that is merely wished for gives way."""
        needed = {name_of(each) for each in (*wishes.required, *map(parse, wishes.chosen)) if each}
        rivals = find_rivals(resolved)
        for name in map(name_of, reversed(wishes.optional)):
            if name in rivals and name not in needed and name not in self.skipped:
                self.skipped[name] = f"it would overwrite {rivals[name]}"
                return True
        return False

    def _pin_again(self, wishes: Requirements, names: list[str], best: Resolved) -> Resolved:
        """A conflict names the innocent pins along with the guilty one."""
        groups = [names] if names and self.skipped else []
        groups += [[name] for name in names] if 1 < len(names) <= _MAX_BLAMES else []
        for group in groups:
            if self._unpinned.issuperset(group):
                self._unpinned.difference_update(group)
                outcome = self._attempt(wishes, wishes.optional)
                if isinstance(outcome, Resolved):
                    best = outcome
                else:
                    self._unpinned.update(group)
        return best

    def _give_up_blamed(self, wishes: Requirements, error: CannotRun) -> bool:
        blamed = set(error.details.get("packages", ()))
        words = {name_of(each) for each in map(parse, error.message.replace(",", " ").split()) if each}
        if pinned := (blamed | words) & wishes.pins.keys() - self._unpinned:
            self._unpinned |= pinned
            return True
        needed = {name_of(each) for each in wishes.required}
        suspects = [each for each in wishes.optional if name_of(each) in blamed - self.skipped.keys()]
        if bounded := {name_of(each) for each in suspects if each.specifier} - self._loosened:
            self._loosened |= bounded
            return True
        if len(culprits := {name_of(each) for each in suspects} - needed) == 1:
            self.skipped[culprits.pop()] = error.message
            return True
        return False

    def _add_what_fits(
        self, wishes: Requirements, kept: list[Requirement], rest: list[Requirement], best: Resolved
    ) -> tuple[list[Requirement], Resolved]:
        """By halves, so that a few bad entries in a long list cost few attempts."""
        outcome = self._attempt(wishes, kept + rest) if rest else best
        if isinstance(outcome, Resolved):
            return kept + rest, outcome
        if len(rest) == 1:
            self.skipped[name_of(rest[0])] = outcome.message
            return kept, best
        for half in (rest[: len(rest) // 2], rest[len(rest) // 2 :]):
            kept, best = self._add_what_fits(wishes, kept, half, best)
        return kept, best

    def _attempt(self, wishes: Requirements, optional: Iterable[Requirement]) -> Resolved | CannotRun:
        wanted = [
            with_specifier(each, _ANY) if name_of(each) in self._loosened else each
            for each in optional
            if name_of(each) not in self.skipped
        ]
        requirements = [*dict.fromkeys(map(str, wishes.required + wanted)), *wishes.chosen]
        constraints = [f"{name}{pin.specifier}" for name, pin in wishes.pins.items() if name not in self._unpinned]
        try:
            return self._resolver.resolve(
                requirements,
                constraints=constraints,
                leave_out=wishes.leave_out,
                overrides=list(map(str, wishes.overrides)),
            )
        except CannotRun as error:
            if not error.reason.startswith((*CANNOT_BE_HAD, "bad-wheel")):
                raise
            return error


def _reconciled(wishes: Requirements) -> tuple[Requirements, list[str]]:
    """Settle the conflicts that show without asking an index: the stronger wish wins."""
    chosen = {name_of(each): each for each in map(parse, wishes.chosen) if each}
    limits = {name: each.specifier for name, each in chosen.items()}
    warnings: list[str] = []
    overrides = []
    for override in wishes.overrides:
        name = name_of(override)
        specifier = chosen[name].specifier if name in chosen and chosen[name].specifier else override.specifier
        overrides.append(with_specifier(override, specifier))
        limits[name] = limits.get(name, _ANY) & specifier
    overridden = set(map(name_of, overrides))

    def prepared(requirement: Requirement) -> Requirement:
        name = name_of(requirement)
        if name in overridden:
            return with_specifier(requirement, _ANY)
        both = limits.get(name, _ANY) & requirement.specifier
        if not satisfiable(both):
            warnings.append(f"{name}{requirement.specifier} gave way to {name}{limits.get(name, _ANY)}")
            return with_specifier(requirement, _ANY)
        limits[name] = both
        return requirement

    required = [prepared(each) for each in wishes.required if _is_fetchable(each, warnings)]
    optional = [prepared(each) for each in wishes.optional if _is_fetchable(each, warnings)]
    pins = {}
    for name, pin in wishes.pins.items():
        if satisfiable(limits.get(name, _ANY) & pin.specifier):
            pins[name] = pin
        elif name in limits and not (name in chosen and not satisfiable(chosen[name].specifier & pin.specifier)):
            warnings.append(f"{pin.source} is stale: it has {name}{pin.specifier}, but {name}{limits[name]} is needed")
    return Requirements(wishes.chosen, required, optional, pins, wishes.leave_out, overrides), warnings


def _is_fetchable(requirement: Requirement, warnings: list[str]) -> bool:
    """A repository must not be able to draw a file of the host into an exhibit."""
    is_remote = (requirement.url or "https://").startswith(("https://", "git+", "hg+", "svn+", "bzr+"))
    if is_remote and not requirement.name.endswith((".whl", ".zip", ".tgz", ".tar", ".gz", ".bz2", ".xz")):
        return True
    warnings.append(f"left out {requirement.name}, which is required from a file or over plain HTTP; --with can add it")
    return False
