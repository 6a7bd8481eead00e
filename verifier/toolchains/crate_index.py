"""Compare an exhibit's crates with those that the user's own cargo downloads from its default registry."""

import hashlib
import re
from typing import Literal

from exhibit_format.errors import CannotRun
from verifier.toolchains.cargo_files import LockedCrate
from verifier.toolchains.crates import Crates, downloaded_crates
from verifier.toolchains.host_cargo import run_cargo
from verifier.toolchains.rustup import INSTALL_RUST, RustToolchain, find_toolchain

Comparison = Literal["matches", "differs", "not-listed"]

_FILENAME = re.compile(r"(?P<name>\w[\w-]*?)-(?P<version>\d+\.\d+\.\d+[\w.+-]*)\.crate", re.ASCII)


def compare_with_registry(crates: Crates) -> dict[str, Comparison]:
    """Return how each crate compares. A yanked one is not listed. Raise CannotRun if cargo cannot tell."""
    toolchain = find_toolchain()
    if toolchain is None:
        raise CannotRun("no-toolchain", "comparing crates with the registry needs cargo", INSTALL_RUST)
    return {filename: _compare(filename, content, toolchain) for filename, content in crates.items()}


def _compare(filename: str, content: bytes, toolchain: RustToolchain) -> Comparison:
    parts = _FILENAME.fullmatch(filename)
    if not parts:
        return "not-listed"
    name, version = parts["name"], parts["version"]
    done = run_cargo(toolchain, "info", "--quiet", f"{name}@{version}")
    if done.returncode == 0:
        sha256 = hashlib.sha256(content).hexdigest()
        return "matches" if downloaded_crates([LockedCrate(name, version, "", sha256)]) else "differs"
    if b"could not find" in done.stderr:  # cargo tells an absent crate from a failed download only in words
        return "not-listed"
    hint = "this needs cargo 1.82 or later, and a registry that `cargo info` can reach"
    raise CannotRun("index-unreachable", f"cargo could not look up {name} {version}", hint)
