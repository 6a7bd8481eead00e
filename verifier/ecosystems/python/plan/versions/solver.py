"""Find one set of wheels for many requirements, dropping pins and optional requirements where they conflict."""

from collections.abc import Iterable, Sequence

from packaging.requirements import Requirement

from exhibit_format.errors import CannotRun
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.plan.declared.model import distribution_of, name_of, names_in, parse_all, with_specifier
from verifier.ecosystems.python.plan.resolve import Resolved, ResolveError, Resolver
from verifier.ecosystems.python.plan.versions.overlapping_wheels import find_overlaps
from verifier.ecosystems.python.plan.versions.requirements import ANY_VERSION, Requirements, reconcile
from verifier.support.wording import abridged

_MAX_RETRIES = 12


class Solver:
    """Asks the resolver repeatedly, for less each time, until it finds wheels.

    It remembers what it had to drop, so that a wider plan does not try that again.
    """

    def __init__(self, resolver: Resolver) -> None:
        self.skipped: dict[str, str] = {}  # the optional packages that are left out, each with the reason
        self.unmet: list[Requirement] = []  # the versions that the last solution ignores, or that its error blames
        self._resolver = resolver
        self._unpinned: set[str] = set()  # the packages whose pins are dropped
        self._unbounded: set[str] = set()  # the optional packages whose version ranges are dropped

    def solve(self, requirements: Requirements) -> tuple[Resolved, list[str]]:
        """Return the wheels, and warnings of what was dropped. Raises if the required packages do not resolve."""
        requirements, warnings = reconcile(requirements)
        unpinned_before = set(self._unpinned)
        try:
            resolved = self._search(requirements)
        except (ResolveError, BuildError) as error:
            demanded = [*requirements.required, *parse_all(requirements.typed)]
            self.unmet = [each for each in demanded if name_of(each) in error.details.get("packages", ())]
            raise
        while self._skip_one_overlapping(requirements, resolved):
            resolved = self._search(requirements)
        newly_unpinned = sorted(self._unpinned - unpinned_before)
        resolved = self._restore_pins(requirements, newly_unpinned, resolved)
        self.unmet = self._ignored_versions(requirements, resolved)
        return resolved, warnings + self._warnings(requirements, resolved)

    def _ignored_versions(self, requirements: Requirements, resolved: Resolved) -> list[Requirement]:
        """Return the pins and version ranges that were dropped, of packages that are installed or were wanted."""
        wanted = {distribution_of(wheel) for wheel in resolved.wheels} | self.skipped.keys()
        pinned = sorted(self._unpinned & wanted & requirements.pins.keys())
        pins = [Requirement(f"{name}{requirements.pins[name].specifier}") for name in pinned]
        ranges = [each for each in requirements.optional if each.specifier and name_of(each) in self._unbounded]
        return pins + ranges

    def _search(self, requirements: Requirements) -> Resolved:
        """Return a resolution. Drops what each error blames, or else all pins and each optional entry that fails."""
        for _ in range(_MAX_RETRIES):
            outcome = self._try_resolving(requirements, requirements.optional)
            if isinstance(outcome, Resolved):
                return outcome
            if not self._drop_blamed(requirements, outcome):
                break
        self._unpinned |= requirements.pins.keys()
        required_only = self._try_resolving(requirements, [])
        if isinstance(required_only, CannotRun):
            raise required_only
        _, resolved = self._add_what_resolves(requirements, [], requirements.optional, required_only)
        return resolved

    def _skip_one_overlapping(self, requirements: Requirements, resolved: Resolved) -> bool:
        """Leave out the last optional package that holds the same modules as another. Return whether there was one."""
        needed = {name_of(each) for each in requirements.required} | names_in(requirements.typed)
        overlaps = find_overlaps(resolved)
        for requirement in reversed(requirements.optional):
            name = name_of(requirement)
            if name in overlaps and name not in needed and name not in self.skipped:
                self.skipped[name] = f"it would overwrite {overlaps[name]}"
                return True
        return False

    def _restore_pins(self, requirements: Requirements, names: list[str], resolved: Resolved) -> Resolved:
        """Return the resolution that keeps as many of the dropped pins as possible.

        The resolver names every pin in a conflict, so each is put back in turn to see whether it was the cause.
        """
        groups = []
        if names and self.skipped:  # the cause may have been a package that is now left out
            groups.append(names)
        if 1 < len(names) <= _MAX_RETRIES:
            groups += [[name] for name in names]
        for group in groups:
            if not self._unpinned.issuperset(group):
                continue
            self._unpinned.difference_update(group)
            outcome = self._try_resolving(requirements, requirements.optional)
            if isinstance(outcome, Resolved):
                resolved = outcome
            else:
                self._unpinned.update(group)
        return resolved

    def _drop_blamed(self, requirements: Requirements, error: CannotRun) -> bool:
        """Drop the least that an error points to: pins, else version ranges, else one optional package.

        Returns whether anything was dropped.
        """
        blamed = set(error.details.get("packages", ()))
        involved = error.involved if isinstance(error, ResolveError) else frozenset()
        still_pinned = requirements.pins.keys() - self._unpinned
        suspect_pins = (blamed | involved) & still_pinned
        if suspect_pins:
            self._unpinned |= suspect_pins
            return True

        suspects = [each for each in requirements.optional if name_of(each) in blamed - self.skipped.keys()]
        suspect_ranges = {name_of(each) for each in suspects if each.specifier} - self._unbounded
        if suspect_ranges:
            self._unbounded |= suspect_ranges
            return True

        required_names = {name_of(each) for each in requirements.required}
        removable = {name_of(each) for each in suspects} - required_names
        if len(removable) == 1:
            self.skipped[removable.pop()] = error.message
            return True
        return False

    def _add_what_resolves(
        self, requirements: Requirements, kept: list[Requirement], candidates: list[Requirement], resolved: Resolved
    ) -> tuple[list[Requirement], Resolved]:
        """Return `kept` with all candidates that can be added to it, and their resolution. `resolved` is `kept`'s.

        The candidates are tried by halves, so that a few bad entries in a long list cost few attempts.
        """
        if not candidates:
            return kept, resolved
        outcome = self._try_resolving(requirements, kept + candidates)
        if isinstance(outcome, Resolved):
            return kept + candidates, outcome
        if len(candidates) == 1:
            self.skipped[name_of(candidates[0])] = outcome.message
            return kept, resolved
        middle = len(candidates) // 2
        for half in (candidates[:middle], candidates[middle:]):
            kept, resolved = self._add_what_resolves(requirements, kept, half, resolved)
        return kept, resolved

    def _try_resolving(self, requirements: Requirements, optional: Iterable[Requirement]) -> Resolved | CannotRun:
        """Return the resolution without all that was dropped, or the error if other requirements might avoid it."""
        wanted = list(requirements.required)
        for requirement in optional:
            name = name_of(requirement)
            if name not in self.skipped:
                wanted.append(with_specifier(requirement, ANY_VERSION) if name in self._unbounded else requirement)
        pins = [f"{name}{pin.specifier}" for name, pin in requirements.pins.items() if name not in self._unpinned]
        try:
            return self._resolver.resolve(
                [*dict.fromkeys(map(str, wanted)), *requirements.typed],
                constraints=pins,
                leave_out=requirements.leave_out,
                overrides=[str(override) for override in requirements.overrides],
            )
        except (ResolveError, BuildError) as error:
            return error
        except CannotRun as error:
            if error.reason != "bad-wheel":
                raise
            return error

    def _warnings(self, requirements: Requirements, resolved: Resolved) -> list[str]:
        """Return warnings of the pins, version ranges and optional packages that the resolution ignores."""
        installed = {distribution_of(wheel) for wheel in resolved.wheels}
        ignored_pins: dict[str, list[str]] = {pin.source: [] for pin in requirements.pins.values()}
        for name, pin in requirements.pins.items():
            if name in self._unpinned and name in installed:
                ignored_pins[pin.source].append(f"{name}{pin.specifier}")
        warnings = []
        for source, pins in ignored_pins.items():
            warnings += _warn_of(
                pins, f"ignored these pins of {source}, which conflict or cannot be installed on this Python"
            )

        unbounded = self._unbounded & installed
        ranges = [str(each) for each in requirements.optional if each.specifier and name_of(each) in unbounded]
        warnings += _warn_of(ranges, "ignored the version ranges of these declared requirements, which conflict")
        skipped = sorted({name_of(each) for each in requirements.optional} & self.skipped.keys())
        warnings += _warn_of(skipped, "left out these declared requirements, which cannot be installed")
        return warnings


def _warn_of(items: Sequence[str], introduction: str) -> list[str]:
    """Return one warning that lists the items, or none if there are no items."""
    return [f"{introduction}: {abridged(items)}"] if items else []
