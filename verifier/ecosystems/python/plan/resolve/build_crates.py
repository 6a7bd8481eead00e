"""Fetch the crates that building some projects needs, and give them to the system that builds."""

from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import Project
from verifier.ecosystems.python.wheels.rust import rust_manifests
from verifier.sandbox.base import System
from verifier.sandbox.context import Context
from verifier.support.wording import some_of
from verifier.toolchains.cargo_builds import with_crates
from verifier.toolchains.cargo_files import vendors_its_crates
from verifier.toolchains.crate_fetching import fetch_crates
from verifier.toolchains.crates import Crates, unpack_crates
from verifier.toolchains.rustup import find_toolchain, wanted_channel


@dataclass(frozen=True)
class SystemWithCrates:
    """A system for builds, the crates that it has been given, and what the author should know about them."""

    system: System
    crates: Crates
    warnings: tuple[str, ...]


def add_crates(system: System, sources: Sequence[tuple[Tree, Project]], context: Context) -> SystemWithCrates:
    """Return the system with the crates of all sources. Without Rust nothing is fetched, and the build says so."""
    crates: dict[str, bytes] = {}
    unpinned: list[str] = []
    for tree, project in sources:
        for manifest in rust_manifests(tree, [project]):
            toolchain = find_toolchain(wanted_channel(tree, project.path))
            if toolchain and not vendors_its_crates(tree, paths.parent(manifest)):
                fetched = fetch_crates(tree, manifest, toolchain, context.progress)
                crates |= fetched.files
                unpinned += fetched.unpinned
    if crates:
        system = with_crates(system, unpack_crates(crates, context.cache))
    warnings = []
    if unpinned:
        warnings.append(f"no Cargo.lock pins these crates, so cargo chose among today's releases: {some_of(unpinned)}")
    return SystemWithCrates(system, crates, tuple(warnings))
