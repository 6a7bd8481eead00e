"""Check an exhibit's packages, and the places that its layout gives them, against what each side pins (spec §24).

The layout is the author's. So each import that a side declares is followed as Node would follow it, and has to lead to
the package that the side's lock names, or to nothing.
"""

from collections.abc import Sequence
from functools import partial

from exhibit_format.errors import Rejected
from verifier.ecosystems.layered.packages import Dependencies, Package, bad_dependencies, pin_mismatch
from verifier.ecosystems.node.declarations import Declarations, Unpinned, required_names
from verifier.ecosystems.node.layout import Layout, is_in_package, split_location
from verifier.ecosystems.node.locks.graph import Folder, Pinned, Target
from verifier.ecosystems.node.patches import Patches
from verifier.ecosystems.node.tarballs import has_integrity, install_scripts, read_files
from verifier.ecosystems.node.versions import admits


def check_digests(dependencies: Dependencies, side: Declarations) -> None:
    """Raise Rejected if a tarball has other bytes than the side's lock gives for its name and version."""
    if side.lock is None:
        return
    integrities: dict[tuple[str, str], set[str]] = {}
    for pinned in side.lock.packages.values():
        if pinned.source is None:
            integrities.setdefault((pinned.name, pinned.version), set()).add(pinned.integrity)
    for package in dependencies.packages:
        digest_by = partial(dependencies.digest, package.path)
        listed = integrities.get((package.name, package.version), ())
        if not package.built and not all(has_integrity(integrity, digest_by) for integrity in listed):
            raise pin_mismatch(f"{package.name}@{package.version}", side.file)


def check_own_names(layout: Layout, side: Declarations) -> None:
    """Raise Rejected if the tree's code would get a tarball when it imports one of the project's own packages."""
    for location in layout.packages:
        holder, alias = split_location(location)
        if alias in side.project.published_names and not is_in_package(holder):
            raise Rejected("pin-mismatch", f"the exhibit puts a copy of {alias} in place of the project's own")


def check_layout(dependencies: Dependencies, layout: Layout, sides: Sequence[Declarations]) -> None:
    """Raise Rejected unless the layout gives each of an exhibit's own sides what it declares and pins."""
    packages = {package.path: package for package in dependencies.packages}
    declared_links: set[str] = set()
    for side in sides:
        walk = _Walk(layout, packages, side)
        walk.check()
        declared_links |= walk.links
    for location in layout.locations():
        holder = split_location(location)[0]
        if not is_in_package(holder) and not any(holder in side.project.members for side in sides):
            raise bad_dependencies(f"{location!r} is not in a package of the project")
    for location, folder in layout.links.items():
        alias = split_location(location)[1]
        is_own_name = any(side.project.folders_by_name.get(alias) == folder for side in sides)
        if not is_own_name and location not in declared_links:
            raise bad_dependencies(f"nothing declares the link {location!r}")
    patches = [Patches(side.project) for side in sides]
    for tarball in layout.overlays:
        package = packages[tarball]
        is_patched = any(each.of(package.name, package.version) for each in patches)
        if not is_patched and not install_scripts(read_files(dependencies.read(tarball), tarball)):
            raise bad_dependencies(f"{package.name} is changed, but has neither a patch nor an install script")


class _Walk:
    """Follows one side's declarations, and the edges of its lock, through a layout."""

    def __init__(self, layout: Layout, packages: dict[str, Package], side: Declarations) -> None:
        self.links: set[str] = set()  # the locations of those that the side asks for
        self._layout = layout
        self._packages = packages
        self._side = side
        self._seen: set[tuple[str, Pinned]] = set()
        self._waiting: list[tuple[str, Pinned]] = []

    def check(self) -> None:
        project = self._side.project
        in_use = {project.folder, *self._layout.links.values()}
        for folder, manifest in project.members.items():
            required = required_names(manifest) if folder in in_use else set()
            for alias, target in self._side.targets(folder).items():
                self._follow(folder, alias, target, is_required=alias in required)
        for alias, pinned in self._side.hoisted().items():
            self._follow(project.folder, alias, pinned, is_required=False)
        while self._waiting:
            self._follow_edges(*self._waiting.pop())

    def _follow_edges(self, location: str, pinned: Pinned) -> None:
        own_names = self._side.project.published_names
        for alias, edge in pinned.edges.items():
            target = edge.target
            if edge.kind in ("peer", "optional-peer") and alias in own_names:
                target = Folder(own_names[alias])
            can_be_packed = isinstance(target, Folder) or target.source is None
            self._follow(location, alias, target, is_required=can_be_packed and edge.kind in ("required", "peer"))

    def _follow(self, start: str, alias: str, target: Target | Unpinned, *, is_required: bool) -> None:
        location = self._layout.resolve(start, alias)
        if location is None:
            if is_required:
                message = f"the exhibit lacks {alias}, which {self._side.file} requires"
                raise Rejected("pin-mismatch", message, details={"package": alias})
        elif not self._holds(location, alias, target):
            error = pin_mismatch(alias, self._side.file)
            error.details["package"] = alias
            raise error
        elif isinstance(target, Folder):
            self.links.add(location)
        elif isinstance(target, Pinned) and (location, target) not in self._seen:
            self._seen.add((location, target))
            self._waiting.append((location, target))

    def _holds(self, location: str, alias: str, target: Target | Unpinned) -> bool:
        if isinstance(target, Folder):
            return self._layout.links.get(location) == target.path
        if location not in self._layout.packages:
            return False
        package = self._packages[self._layout.packages[location]]
        if isinstance(target, Unpinned):
            return admits(alias, target.specifier, package.name, package.version)
        return target.source is None and (package.name, package.version) == (target.name, target.version)
