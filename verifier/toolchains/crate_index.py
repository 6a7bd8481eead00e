"""Have the user's own cargo download crates from its default registry: to compare an exhibit's, or to supply them."""

import hashlib
import re
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Literal

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import CHUNK_BYTES
from verifier.toolchains.cargo_files import LockedCrate
from verifier.toolchains.crates import Crates, downloaded_crates, downloads_of
from verifier.toolchains.host_cargo import run_cargo
from verifier.toolchains.rustup import INSTALL_RUST, RustToolchain, find_toolchain

Comparison = Literal["matches", "differs", "not-listed"]

CRATE_FILENAME = re.compile(r"(?P<name>\w[\w-]*?)-(?P<version>\d+\.\d+\.\d+[\w.+-]*)\.crate", re.ASCII)


def compare_with_registry(crates: Crates) -> dict[str, Comparison]:
    """Return how each crate compares. A yanked one is not listed. Raise CannotRun if cargo cannot tell."""
    toolchain = _usual_toolchain()
    return {filename: _compare(filename, content, toolchain) for filename, content in crates.items()}


def published_copies(filename: str) -> Generator[Iterable[bytes], None, None]:
    """Yield the chunks of each copy of a crate that cargo has, and then have it download one if more are wanted."""
    parts = CRATE_FILENAME.fullmatch(filename)
    if not parts:
        return
    earlier = downloads_of(filename)
    yield from map(_chunks, earlier)
    if _download(parts["name"], parts["version"], _usual_toolchain()):
        yield from (_chunks(path) for path in downloads_of(filename) if path not in earlier)


def _usual_toolchain() -> RustToolchain:
    toolchain = find_toolchain()
    if toolchain is None:
        raise CannotRun("no-toolchain", "asking the registry for crates needs cargo", INSTALL_RUST)
    return toolchain


def _chunks(path: Path) -> Iterable[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _compare(filename: str, content: bytes, toolchain: RustToolchain) -> Comparison:
    parts = CRATE_FILENAME.fullmatch(filename)
    if not parts or not _download(parts["name"], parts["version"], toolchain):
        return "not-listed"
    crate = LockedCrate(parts["name"], parts["version"], "", hashlib.sha256(content).hexdigest())
    return "matches" if downloaded_crates([crate]) else "differs"


def _download(name: str, version: str, toolchain: RustToolchain) -> bool:
    """Have cargo download a crate into its own cache, and return whether the registry lists it."""
    done = run_cargo(toolchain, "info", "--quiet", f"{name}@{version}")
    if done.returncode == 0:
        return True
    if b"could not find" in done.stderr:  # cargo tells an absent crate from a failed download only in words
        return False
    hint = "this needs cargo 1.82 or later, and a registry that `cargo info` can reach"
    raise CannotRun("index-unreachable", f"cargo could not look up {name} {version}", hint)
