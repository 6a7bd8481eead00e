"""Fetch the crates that all the sides need, and put them into a dependency tree."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.layered.packages import Package, PackedDependencies, pack_dependencies
from verifier.ecosystems.rust.language import GENERATED_LOCK
from verifier.ecosystems.rust.manifests import with_files
from verifier.sandbox.context import Context
from verifier.support.wording import some_of
from verifier.toolchains.cargo_files import LOCK, MANIFEST, locked_crates, vendors_its_crates
from verifier.toolchains.crate_fetching import FetchedCrates, fetch_crates
from verifier.toolchains.rustup import RustToolchain


@dataclass(frozen=True)
class Crates:
    """The dependency tree, if there is anything to put in one. `is_dated` says that exf chose versions by a date."""

    packed: PackedDependencies | None = None
    names: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()
    is_dated: bool = False


def gather_crates(
    sides: Collection[Tree], project: str, toolchain: RustToolchain, date: datetime | None, context: Context
) -> Crates:
    """Return the crates of the sides, of which the last has the tests.

    A side without a lock file starts from that of the last side, which is made as of `date` if it has none either.
    """
    *earlier_sides, last_side = sides
    if vendors_its_crates(last_side, project):
        return Crates()
    manifest, lock = paths.join(project, MANIFEST), paths.join(project, LOCK)
    warnings = []
    is_dated = date is not None and not last_side.is_file(lock)
    try:
        last = fetch_crates(last_side, manifest, toolchain, context.progress, date if is_dated else None)
    except CannotRun as error:
        if not is_dated or error.reason != "crates-unavailable":
            raise
        is_dated = False
        last = fetch_crates(last_side, manifest, toolchain, context.progress)
        warnings.append("cargo could not choose crates as of the fix's date, so it took the newest that suit")

    fetched = [last]
    for side in earlier_sides:
        if side.is_file(manifest) and _cargo_files(side) != _cargo_files(last_side):
            locked = side if side.is_file(lock) else with_files(side, {lock: last.lock})
            fetched.append(fetch_crates(locked, manifest, toolchain, context.progress))
    warnings += _on_different_versions(fetched)

    locked_anywhere = [crate for each in fetched for crate in locked_crates(each.lock)]
    if not locked_anywhere:
        return Crates()
    packages = [Package(name=crate.name, version=crate.version, path=crate.filename) for crate in locked_anywhere]
    files = {name: content for each in fetched for name, content in each.files.items()}
    if not all(side.is_file(lock) for side in sides):
        files[GENERATED_LOCK] = _without_addresses(last.lock)
    packed = pack_dependencies(packages, files, context.cache)
    return Crates(packed, frozenset(package.name for package in packages), tuple(warnings), is_dated)


def _cargo_files(tree: Tree) -> dict[str, str]:
    return {path: entry.oid for path, entry in tree.files.items() if paths.name(path) in (MANIFEST, LOCK)}


def _on_different_versions(fetched: list[FetchedCrates]) -> list[str]:
    """Return a warning if the fix replaces a version of a crate, since that could be what cures the tests."""
    after, *others = [{(crate.name, crate.version) for crate in locked_crates(each.lock)} for each in fetched]
    replaced = {name for before in others for name, _ in before - after} & {name for name, _ in after}
    return [f"each side is built with its own version of {some_of(sorted(replaced))}"] if replaced else []


def _without_addresses(lock: bytes) -> bytes:
    """Return a generated lock file without the crates of other registries than the default, whose address it names.

    Cargo adds them again, offline, from the crates that it is given.
    """
    addresses = {crate.source.encode() for crate in locked_crates(lock) if not crate.is_from_default_registry}
    blocks = []
    for block in lock.split(b"\n\n"):
        if not any(b'source = "%s"' % address in block for address in addresses):
            lines = [line for line in block.split(b"\n") if not any(address in line for address in addresses)]
            blocks.append(b"\n".join(lines))
    return b"\n\n".join(blocks)
