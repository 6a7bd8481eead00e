"""Find the Rust toolchain on this machine that builds a project."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.source.config_files import parse_toml, read_text, string, table

INSTALL_RUST = "install Rust with rustup (https://rustup.rs), or with your system's cargo package"

_TOOLCHAIN_FILES = ("rust-toolchain", "rust-toolchain.toml")  # rustup prefers the first
_SECONDS = 60


@dataclass(frozen=True)
class RustToolchain:
    """An installed toolchain: the real programs, and not rustup's proxies for them."""

    sysroot: Path
    version: str  # as `rustc --version` prints it

    @property
    def release(self) -> str:
        """Its version alone, such as `1.80.1` or `1.82.0-nightly`."""
        return self.version.removeprefix("rustc ").partition(" ")[0]

    @property
    def is_nightly(self) -> bool:
        return self.release.endswith("-nightly")

    @property
    def cargo(self) -> Path:
        return self.sysroot / "bin" / "cargo"

    @property
    def rustc(self) -> Path:
        return self.sysroot / "bin" / "rustc"


def cargo_home() -> Path:
    """Return the folder of the user's cargo settings and downloads."""
    return Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo")).absolute()


def find_toolchain(channel: str | None = None) -> RustToolchain | None:
    """Return the installed toolchain of a channel, or else the user's default one, or None if there is no Rust."""
    rustc = _find_program("rustc")
    if rustc is None:
        return None
    return toolchain_of(rustc, installed_name(channel) if channel else None)


def toolchain_of(rustc: str, name: str | None = None) -> RustToolchain | None:
    """Return the toolchain of a compiler. If that is rustup's proxy, `name` says which of its toolchains is meant."""
    sysroot = _ask((rustc, "--print", "sysroot"), name or os.environ.get("RUSTUP_TOOLCHAIN"))
    if not sysroot:
        return None
    toolchain = RustToolchain(Path(sysroot), _ask((f"{sysroot}/bin/rustc", "--version"), None))
    return toolchain if toolchain.version and toolchain.cargo.is_file() else None


def installed_toolchains() -> dict[str, RustToolchain]:
    """Return the default toolchain under the empty name, followed by each of rustup's under its own."""
    found = {name: find_toolchain(name) for name in ("", *_rustup_names())}
    return {name: toolchain for name, toolchain in found.items() if toolchain}


def host_of(toolchain: RustToolchain) -> str:
    """Return the platform for which a toolchain compiles by default, such as `x86_64-unknown-linux-gnu`."""
    details = _ask((str(toolchain.rustc), "-vV"), None)
    return details.partition("host: ")[2].partition("\n")[0]


def wanted_channel(tree: Tree, folder: str) -> str | None:
    """Return the channel that the nearest `rust-toolchain` file names, such as `nightly` or `1.80`.

    A toolchain that the file names by its path is ignored, since the repository may be a stranger's.
    """
    for parent in paths.folders_up_from(folder):
        for name in _TOOLCHAIN_FILES:
            text = read_text(tree, paths.join(parent, name))
            if text is not None:
                return _channel_in(text)
    return None


def installed_name(channel: str) -> str | None:
    """Return the name of rustup's installed toolchain for a channel, or None. Nothing is ever downloaded."""
    names = _rustup_names()
    # The shortest, so that `nightly` does not choose the nightly of some date.
    matching = [name for name in names if name == channel or name.startswith((f"{channel}-", f"{channel}."))]
    return min(matching, key=len, default=None)


def _rustup_names() -> list[str]:
    rustup = _find_program("rustup")
    listing = _ask((rustup, "toolchain", "list"), None) if rustup else ""
    return [line.split()[0] for line in listing.splitlines() if line.strip()]


def _channel_in(text: str) -> str | None:
    if "[" not in text:  # the older form of the file holds only the channel
        return string(text)
    return string(table(parse_toml(text), "toolchain").get("channel"))


def _find_program(name: str) -> str | None:
    """Return a program that is on PATH, or in the folder where rustup installs it."""
    return shutil.which(name) or shutil.which(name, path=cargo_home() / "bin")


@cache
def _ask(argv: tuple[str, ...], toolchain: str | None) -> str:
    """Return what a program prints, or nothing if it fails. It runs in /, where no project's files can steer it."""
    env = os.environ | {"RUSTUP_AUTO_INSTALL": "0"}
    if toolchain:
        env["RUSTUP_TOOLCHAIN"] = toolchain
    try:
        done = subprocess.run(argv, capture_output=True, stdin=subprocess.DEVNULL, cwd="/", env=env, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else ""
