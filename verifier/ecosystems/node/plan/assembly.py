"""Write the dependency tree for a closure, and check it as a verifier will."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun, Rejected
from verifier.ecosystems.layered.packages import Package, PackedDependencies, pack_dependencies
from verifier.ecosystems.node import pins
from verifier.ecosystems.node.declarations import Declarations
from verifier.ecosystems.node.layout import LAYOUT, Layout, read_layout
from verifier.ecosystems.node.locks.graph import Folder, Pinned, Target
from verifier.ecosystems.node.plan.closure import Closure
from verifier.support.cache import Cache

Overlays = Mapping[tuple[str, str], bytes]  # a tarball of changed files, by the package's name and version


def assemble(
    closure: Closure, places: Mapping[str, Target | None], overlays: Overlays, cache: Cache
) -> PackedDependencies | None:
    """Return the dependency tree, or None if nothing has to be placed."""
    if not places:
        return None
    listed = []
    files: dict[str, bytes | Path] = {}
    packages, links, absent, overlaid = {}, {}, set(), {}
    for location, target in places.items():
        if isinstance(target, Folder):
            links[location] = target.path
        elif isinstance(target, Pinned):
            path = packages[location] = f"published/{target}.tgz"
            listed.append(Package(name=target.name, version=target.version, path=path))
            files[path] = closure.downloads[target].file
            if (target.name, target.version) in overlays:
                built = overlaid[path] = f"built/{target}.tgz"
                listed.append(Package(name=target.name, version=target.version, path=built, built=True))
                files[built] = overlays[target.name, target.version]
        else:
            absent.add(location)
    layout = Layout(packages=packages, links=links, absent=frozenset(absent), overlays=overlaid)
    files[LAYOUT] = msgspec.json.encode(layout, order="deterministic")
    return pack_dependencies(listed, files, cache)


def check_suits_sides(packed: PackedDependencies | None, sides: Sequence[Declarations]) -> None:
    """Raise CannotRun if a verifier would reject the dependencies, as it does when the sides pin other versions."""
    if packed is None:
        return
    dependencies = packed.opened()
    try:
        layout = read_layout(dependencies, sides[0].project.folder)
        for side in sides:
            pins.check_digests(dependencies, side)
        pins.check_layout(dependencies, layout, sides)
    except Rejected as error:
        if "package" not in error.details:
            raise CannotRun("unresolvable", f"the dependencies cannot be packed: {error.message}") from None
        message = f"no one version of {error.details['package']} meets what both sides declare and pin"
        hint = "both sides get the same dependencies, so change that version in a commit of its own"
        raise CannotRun("unresolvable", message, hint) from None
