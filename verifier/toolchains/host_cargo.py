"""Run the user's own cargo on this machine, with their registries, mirrors and credentials."""

import os
import subprocess

from exhibit_format.errors import CannotRun
from verifier.support.errors import refuse_full_disk
from verifier.toolchains.rustup import RustToolchain

_SECONDS = 1800
UNSTABLE = "-Zunstable-options"
_VARIABLES = {
    "CARGO_TERM_COLOR": "never",
    # Where there is no lock file, prefer the releases that this toolchain can compile.
    "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
}


def run_cargo(toolchain: RustToolchain, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
    """Run a cargo command. It runs in /, so that the only settings that it finds are the user's."""
    argv = [str(toolchain.cargo), *arguments]
    env = os.environ | _VARIABLES | {"RUSTC": str(toolchain.rustc)}
    if UNSTABLE in arguments:
        env["RUSTC_BOOTSTRAP"] = "1"  # a stable cargo accepts the option only with this
    try:
        done = subprocess.run(argv, capture_output=True, stdin=subprocess.DEVNULL, cwd="/", env=env, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise crates_unavailable(f"it did not finish within {_SECONDS} seconds") from None
    if done.returncode:
        refuse_full_disk("cargo", done.stderr.decode(errors="replace"))
    return done


def crates_unavailable(problem: str) -> CannotRun:
    """Return the error for a cargo that could not download."""
    hint = "run `cargo fetch` in the project to see more; exf uses your cargo settings, and not the project's own"
    return CannotRun("crates-unavailable", f"cargo could not fetch the crates: {problem}", hint)
