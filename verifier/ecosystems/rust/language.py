"""The verifier's half of Rust: its toolchain, and crates that are checked against Cargo.lock (spec §26.6)."""

from pathlib import Path
from typing import TYPE_CHECKING

from exhibit_format.git import paths
from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.model.layers import Layer
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Download, IndexResult
from verifier.ecosystems.nearest import nearest
from verifier.sandbox.context import Context

if TYPE_CHECKING:
    from verifier.ecosystems.layered.packages import Dependencies
    from verifier.rootfs.layers.capturing import CapturedLayer

CRATES_FOLDER = "crates"  # among the dependencies, as a job sees them
GENERATED_LOCK = "Cargo.lock"  # in the dependency tree, for a project that has none


class RustLanguage:
    """Implements `layered.language.Language`."""

    title = "Rust"
    recipes = ("rust",)

    def local_toolchains(self) -> list[str]:
        from verifier.toolchains.rustup import installed_toolchains

        return list(dict.fromkeys(toolchain.release for toolchain in installed_toolchains().values()))

    def capture_own(self, packed: Layer, wanted: str | None, context: Context) -> "CapturedLayer":
        from verifier.ecosystems.rust.toolchain import capture_toolchain, toolchain_named
        from verifier.toolchains.rustup import installed_toolchains

        installed = [] if wanted else list(installed_toolchains().values())
        if installed:
            return capture_toolchain(nearest(packed.origin.version, installed, lambda each: each.release), context)
        return capture_toolchain(toolchain_named(wanted), context)

    def lay_out(self, dependencies: "Dependencies", environment: LayersEnvironment, folder: Path) -> None:
        from verifier.toolchains.crates import unpack_into

        crates = {name: dependencies.read(name) for name in _crate_names(dependencies)}
        (folder / CRATES_FOLDER).mkdir()
        unpack_into(crates, folder / CRATES_FOLDER)
        if GENERATED_LOCK in dependencies.tree.files:
            (folder / GENERATED_LOCK).write_bytes(dependencies.read(GENERATED_LOCK))

    def check_pins(
        self, dependencies: "Dependencies", environment: LayersEnvironment, sides: Sides, *, exact: bool
    ) -> None:
        """Compare the crates with the checksums that the sides pin. Cargo itself accepts no other version."""
        from verifier.ecosystems.layered.packages import pin_mismatch
        from verifier.toolchains.cargo_files import LOCK, locked_crates

        carried = set(_crate_names(dependencies))
        lock = paths.join(environment.project, LOCK)
        for tree in sides.trees.values():
            for crate in locked_crates(tree.read(lock)) if tree.is_file(lock) else ():
                is_pinned = crate.sha256 is not None and crate.filename in carried
                if is_pinned and dependencies.digest(crate.filename).hex() != crate.sha256:
                    raise pin_mismatch(crate.filename, lock)

    def check_index(self, dependencies: "Dependencies") -> dict[str, IndexResult]:
        from verifier.toolchains.crate_index import compare_with_registry

        return dict(compare_with_registry({name: dependencies.read(name) for name in _crate_names(dependencies)}))

    def downloader(self) -> Download:
        from verifier.toolchains.crate_index import published_copies

        return lambda package: published_copies(package.path)


def _crate_names(dependencies: "Dependencies") -> list[str]:
    """Return the file name of each crate. Raise Rejected unless each is named for its package and its version."""
    from verifier.ecosystems.layered.packages import bad_dependencies
    from verifier.toolchains.cargo_files import is_crate_filename

    for package in dependencies.packages:
        if package.path != f"{package.name}-{package.version}.crate" or not is_crate_filename(package.path):
            raise bad_dependencies(f"{package.path!r} is not named as the crate {package.name!r} is")
    return [package.path for package in dependencies.packages]
