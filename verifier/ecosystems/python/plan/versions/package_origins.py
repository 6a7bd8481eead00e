"""Keep an index's package from standing in for one that the project takes from somewhere else."""

import copy
import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from verifier.ecosystems.python.index.client import IndexFile, public_index
from verifier.ecosystems.python.index.settings import IndexSettings
from verifier.ecosystems.python.plan.declared.model import EVERY_NAME, DeclaredSet, Origin, name_of, parse_all
from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.support.credentials import redact
from verifier.support.wording import abridged

_FORMER_PUBLIC_INDEX = re.compile(r"https?://\w+\.python\.org")  # older Pipfiles still name it


class Origins:
    """The places other than the user's index that a project takes packages from.

    A certain address is required in place of the bare name. Every other origin that is not used gets a warning.
    """

    def __init__(self, origins: Iterable[Origin], typed: Sequence[str], settings: IndexSettings) -> None:
        """`typed` are the author's own requirements, which outrank the project's addresses."""
        self._origins = list(dict.fromkeys(origins))
        self._settings = settings
        overruled = {name_of(each) for each in parse_all(typed) if each.specifier or each.url} | _archive_names(typed)
        self._addresses: dict[str, Origin] = {}
        for origin in self._origins:
            if origin.address and origin.is_certain and origin.name not in overruled:
                self._addresses.setdefault(origin.name, origin)

    def with_addresses(self, requirements: Iterable[Requirement]) -> list[Requirement]:
        """Return the requirements, each with the address that the project gives for its name."""
        found = []
        for requirement in requirements:
            origin = self._addresses.get(name_of(requirement))
            if origin and not requirement.url:
                requirement = copy.copy(requirement)
                requirement.url = origin.address
                requirement.specifier = SpecifierSet()
            found.append(requirement)
        return found

    def indirect_requirements(self, from_index: Collection[str], tried: Collection[Requirement]) -> list[Requirement]:
        """Return requirements by address for the packages that an index supplied because another one needs them.

        Raises ResolveError for one whose address cannot be fetched, or was tried already.
        """
        found = []
        for name, origin in self._addresses.items():
            if name in from_index:
                (requirement,) = self.with_addresses([Requirement(name)])
                is_usable = origin.folder is not None or str(origin.address).startswith("https://")
                if not is_usable or requirement in tried:
                    raise _cannot_fetch(origin)
                found.append(requirement)
        return found

    def warnings(self, from_index: Collection[str]) -> list[str]:
        """Return a warning for each origin that was not used, given the packages that came from an index."""
        replaced: dict[tuple[str, str], list[str]] = {}  # package names, by file and place
        general_indexes: dict[str, str] = {}  # the file that names each
        for origin in self._origins:
            if origin.index and self._is_in_use(origin.index):
                continue
            if origin.name == EVERY_NAME:
                general_indexes.setdefault(origin.place, origin.file)
                continue
            names = [name for name in from_index if fnmatchcase(name, origin.name)]
            if names:
                replaced.setdefault((origin.file, origin.place), []).extend(names)
        warnings = [
            f"{file} takes {abridged(sorted(set(names)))} from {place}, but exf used your package index, "
            "where the same name may be different code; --with can name a wheel or an archive"
            for (file, place), names in replaced.items()
        ]
        already_named = {place for _, place in replaced}
        warnings += [
            f"{file} looks for packages in {place}, but exf used your package index, "
            "where the same name may be different code; add that place to your settings for uv or pip"
            for place, file in general_indexes.items()
            if place not in already_named
        ]
        return warnings

    def of(self, name: str) -> Origin | None:
        """Return the origin that the project gives for a package, unless it is an index in use."""
        for origin in self._origins:
            is_in_use = origin.index and self._is_in_use(origin.index)
            if origin.name != EVERY_NAME and fnmatchcase(name, origin.name) and not is_in_use:
                return origin
        return None

    def _is_in_use(self, index: str) -> bool:
        """Return whether an index is the public one, or one that no other can outbid in the user's settings."""
        settings = self._settings
        known = [public_index(), settings.index or ""]
        if settings.strategy == "first-index":
            known += settings.extra_indexes
        return _comparable(index) in map(_comparable, known) or bool(_FORMER_PUBLIC_INDEX.fullmatch(_comparable(index)))


def origins_in_sets(sets: Iterable[DeclaredSet]) -> list[Origin]:
    """Return the addresses in these sets. Each holds only where its set is installed, so none is certain."""
    origins = []
    for declared in sets:
        for requirement in (*declared.requirements, *declared.constraints):
            if requirement.url:
                origins.append(Origin(name_of(requirement), declared.name, address=requirement.url, is_certain=False))
    return origins


def names_by_address(requirements: Iterable[Requirement], typed: Sequence[str]) -> set[str]:
    """Return the packages that are required by an address from which they can be fetched."""
    names = {name_of(each) for each in parse_all(typed) if each.url}
    names |= {name_of(each) for each in requirements if each.url and each.url.startswith("https://")}
    return names | _archive_names(typed)


def _archive_names(typed: Iterable[str]) -> set[str]:
    """Return the packages of the wheels and sdists that the author gave by a bare path or URL."""
    names: set[str] = set()
    for text in typed:
        try:
            release = IndexFile(text).release
        except ValueError:  # the resolver says what is wrong with it
            continue
        if release:
            names.add(release[0])
    return names


def _comparable(index: str) -> str:
    """Return an index's address in a form that ignores credentials and differences of spelling."""
    return redact(index).lower().rstrip("/").removesuffix("/simple")


def _cannot_fetch(origin: Origin) -> ResolveError:
    return ResolveError(
        "unsupported-requirement",
        f"another package needs {origin.name}, which {origin.file} takes from {origin.place}; exf cannot fetch that",
        f"add a wheel or an archive of that source with --with '{origin.name} @ URL', "
        f"or --with {origin.name}==VERSION if your index has the same code",
        {"packages": [origin.name]},
    )
