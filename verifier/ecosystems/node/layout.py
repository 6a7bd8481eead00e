"""The file `layout.json`, which says where in `node_modules` each package of an exhibit goes (spec §24).

A location is a path from the top of the tree, such as `packages/app/node_modules/a/node_modules/@scope/b`.
"""

from collections.abc import Iterator

import msgspec

from exhibit_format import limits
from exhibit_format.git import paths
from verifier.ecosystems.layered.packages import Dependencies, bad_dependencies
from verifier.ecosystems.node.versions import is_name, is_version

LAYOUT = "layout.json"
MAX_LOCATIONS = 50_000

_MAX_LAYOUT_BYTES = 16 * limits.MIB


class Layout(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What lies at each location.

    - `packages` gives the path of a published tarball in the dependency tree.
    - `links` gives a folder of the side's own tree.
    - `absent` are the locations at which an import fails. They hide another version that lies further up.
    - `overlays` gives, for the path of a published tarball, that of a built one whose files are laid over it.
    """

    packages: dict[str, str] = {}
    links: dict[str, str] = {}
    absent: frozenset[str] = frozenset()
    overlays: dict[str, str] = {}

    def locations(self) -> list[str]:
        return [*self.packages, *self.links, *self.absent]

    def resolve(self, start: str, alias: str) -> str | None:
        """Return the location of the package or link that Node finds for a name, from a folder or a package."""
        for location in candidates(start, alias):
            if location in self.absent:
                return None
            if location in self.packages or location in self.links:
                return location
        return None


def location_in(holder: str, alias: str) -> str:
    """Return the location of a name in the `node_modules` of a folder or a package."""
    return paths.join(holder, "node_modules", alias)


def candidates(start: str, alias: str) -> Iterator[str]:
    """Yield the locations at which Node looks for a name, in order."""
    for folder in paths.folders_up_from(start):
        yield location_in(folder, alias)


def split_location(location: str) -> tuple[str, str]:
    """Return the folder or package in whose `node_modules` a location lies, and the name that it has there."""
    holder, _, alias = f"/{location}".rpartition("/node_modules/")
    return holder.removeprefix("/"), alias


def is_in_package(path: str) -> bool:
    return "node_modules" in path.split("/")


def read_layout(dependencies: Dependencies, project: str) -> Layout:
    """Return an exhibit's layout, or raise Rejected if it is malformed. This needs no side."""
    if dependencies.reference is None:
        return Layout()
    if LAYOUT in dependencies.tree.files:
        limits.enforce(dependencies.tree.size(LAYOUT), _MAX_LAYOUT_BYTES, f"the size of {LAYOUT}")
    try:
        layout = msgspec.json.decode(dependencies.read(LAYOUT), type=Layout)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise bad_dependencies(f"{LAYOUT} cannot be read: {error}") from None
    _check_locations(layout, project)
    _check_tarballs(layout, dependencies)
    return layout


def _check_locations(layout: Layout, project: str) -> None:
    locations = layout.locations()
    limits.enforce(len(locations), MAX_LOCATIONS, f"the number of locations in {LAYOUT}")
    if len(set(locations)) < len(locations):
        raise bad_dependencies(f"{LAYOUT} puts two things in one place")
    for location in locations:
        paths.check(location)
        holder, alias = split_location(location)
        has_holder = holder in layout.packages or not is_in_package(holder)
        is_well_formed = is_name(alias) and location == location_in(holder, alias)
        if not (is_well_formed and has_holder and paths.is_within(holder, project)):
            raise bad_dependencies(f"{location!r} is no place for a package")
    for folder in layout.links.values():
        if folder:
            paths.check(folder)


def _check_tarballs(layout: Layout, dependencies: Dependencies) -> None:
    for package in dependencies.packages:
        if not (is_name(package.name) and is_version(package.version)):
            raise bad_dependencies(f"{package.path!r} has no valid name and version")
    published = {package.path for package in dependencies.packages if not package.built}
    built = {package.path for package in dependencies.packages if package.built}
    uses_each = set(layout.packages.values()) == published and set(layout.overlays.values()) == built
    if not uses_each or not published.issuperset(layout.overlays):
        raise bad_dependencies(f"{LAYOUT} does not place the packages that are listed")
