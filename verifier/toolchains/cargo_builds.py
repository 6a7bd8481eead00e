"""Let cargo build offline in a sandbox, with this machine's toolchain and with unpacked crates."""

import json
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from exhibit_format.git.trees import Tree
from verifier.sandbox.base import Places, System
from verifier.sandbox.job import Command, ExtraFile
from verifier.sandbox.mounts import HOST_PROGRAMS
from verifier.toolchains.cargo_files import (
    DEFAULT_REGISTRY,
    LockedCrate,
    locked_crates,
    nearest_lock,
    package_names,
    registry_users,
)
from verifier.toolchains.rustup import RustToolchain

CRATES_FOLDER = "crates"  # a key of a system's `build_folders`

_RUST_FOLDER = "rust"
# The sysroot could be a folder such as ~/.local or a conda environment, whose other files a build must not see.
_TOOLCHAIN_PARTS = ("bin/cargo", "bin/rustc", "bin/rustdoc", "bin/rustfmt", "lib/rustlib", "lib/lib*.so*")
_SOURCE_NAME = "exf-crates"
_FINGERPRINT = re.compile(r"(?:^|/)\.fingerprint/(?P<package>[^/]+)-(?P<unit>[0-9a-f]{16})/")
_UNIT = re.compile(r"-([0-9a-f]{16})\b")


def with_toolchain(system: System, toolchain: RustToolchain) -> System:
    """Return the system with the toolchain among its folders for builds, unless builds see it already."""
    if str(toolchain.sysroot) in HOST_PROGRAMS:
        return system
    present = {}
    for pattern in _TOOLCHAIN_PARTS:
        for source in sorted(toolchain.sysroot.glob(pattern)):
            if source.exists():  # a link may lead nowhere
                present[f"{_RUST_FOLDER}/{source.relative_to(toolchain.sysroot)}"] = source
    return replace(system, build_folders={**system.build_folders, **present})


def with_crates(system: System, unpacked: Path) -> System:
    """Return the system with a folder from `unpack_crates` among its folders for builds."""
    return replace(system, build_folders={**system.build_folders, CRATES_FOLDER: unpacked})


def with_offline_cargo(
    command: Command, system: System, places: Places, tree: Tree, manifests: Collection[str], target_folder: str
) -> Command:
    """Return the command with cargo on its PATH, set up to use only the system's crates."""
    home = f"{places.home}/.cargo"
    env = {
        **command.env,
        "PATH": f"{places.build_folders}/{_RUST_FOLDER}/bin:{command.env['PATH']}",
        "CARGO_HOME": home,
        "CARGO_NET_OFFLINE": "true",
        "CARGO_INCREMENTAL": "0",
        "CARGO_TARGET_DIR": target_folder,
        "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
    }
    files = list(command.files)
    if CRATES_FOLDER in system.build_folders:
        settings = source_settings(tree, manifests, f"{places.build_folders}/{CRATES_FOLDER}")
        files.append(ExtraFile(f"{home}/config.toml", settings.encode()))
    return replace(command, env=env, files=files)


def compiled_dependencies(target_files: Collection[str], trees: Collection[Tree]) -> list[str]:
    """Return those files of a target folder that belong to no package of the trees, and so suit a build of any of them.

    Cargo tells by file times whether a project's own package has changed, and in a fresh sandbox those say nothing.
    """
    own_packages = {name for tree in trees for name in package_names(tree)}
    units = set()
    for fingerprint in filter(None, map(_FINGERPRINT.search, target_files)):
        if fingerprint["package"] not in own_packages:
            units.add(fingerprint["unit"])
    return [path for path in target_files if not units.isdisjoint(_UNIT.findall(path))]


def without_unusable_locks(tree: Tree, manifests: Collection[str], available: Collection[str]) -> Tree:
    """Return the tree without each lock file that pins a crate whose file name is not `available`.

    Cargo then chooses among the crates that it has.
    """
    files = dict(tree.files)
    for lock in filter(None, (nearest_lock(tree, manifest) for manifest in manifests)):
        if any(crate.filename not in available for crate in locked_crates(tree.read(lock))):
            files.pop(lock, None)
    return replace(tree, files=files)


def pinned_crates(tree: Tree, manifests: Collection[str]) -> list[LockedCrate]:
    """Return the crates that the lock files of these manifests pin."""
    crates = []
    for lock in filter(None, (nearest_lock(tree, manifest) for manifest in manifests)):
        crates += locked_crates(tree.read(lock))
    return crates


def source_settings(tree: Tree, manifests: Collection[str], folder: str) -> str:
    """Return cargo settings that replace every registry of the project with one folder of crates.

    A manifest names a registry, and only the author's settings give its address. The lock file repeats that address,
    and without a lock file any address will do.
    """
    addresses = {crate.name: crate.source.removeprefix("registry+") for crate in pinned_crates(tree, manifests)}
    registries = {
        registry: addresses.get(package, f"sparse+https://registry.invalid/{number}/")
        for number, (registry, package) in enumerate(sorted(registry_users(tree).items()))
        if registry != "crates-io"
    }
    lines = [
        f"source.{_SOURCE_NAME}.directory = {_quoted(folder)}",
        f"source.crates-io.replace-with = {_quoted(_SOURCE_NAME)}",
    ]
    for registry, address in registries.items():
        lines.append(f"registries.{_quoted(registry)}.index = {_quoted(address)}")
    for number, address in enumerate(sorted({*addresses.values(), *registries.values()})):
        if DEFAULT_REGISTRY not in address and not address.startswith("git+"):
            lines.append(f"source.other-{number}.registry = {_quoted(address)}")
            lines.append(f"source.other-{number}.replace-with = {_quoted(_SOURCE_NAME)}")
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    """Return text as a TOML string, whose escapes are those of JSON."""
    return json.dumps(text, ensure_ascii=False)
