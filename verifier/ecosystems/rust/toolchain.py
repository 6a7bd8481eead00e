"""Capture a Rust toolchain of this machine as a layer: cargo, the compiler and the standard library."""

import os
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Origin
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.rootfs.layers.folders import Folder, capture_folders
from verifier.sandbox.context import Context
from verifier.toolchains.rustup import (
    INSTALL_RUST,
    RustToolchain,
    find_toolchain,
    host_of,
    installed_toolchains,
    toolchain_of,
)

RECIPE = "rust"

_COMPILER_LIBRARIES = ("librustc_driver*.so", "libLLVM.so*", "libLLVM-*.so", "libstd-*.so")
# The runtimes of sanitizers, and linkers for other platforms.
_UNNEEDED = r"lib/librustc-.*_rt\..*|bin/(wasm-component-ld|llvm-.*|llc|opt|gcc-ld/(ld64\.lld|lld-link|wasm-ld))"


def toolchain_named(wanted: str | None) -> RustToolchain:
    """Return the installed toolchain of a version, channel or path, or the default one, or raise CannotRun."""
    found = _find(wanted)
    if found:
        return found
    if wanted and find_toolchain():
        hint = f"install it, as with `rustup toolchain install {wanted}`, or name the path of its rustc"
        raise CannotRun("no-toolchain", f"this machine has no Rust {wanted}", hint)
    raise CannotRun("no-toolchain", "this machine has no Rust", INSTALL_RUST)


def capture_toolchain(toolchain: RustToolchain, context: Context) -> CapturedLayer:
    """Return the layer at /opt/rust. It has no documentation, no other tools, and nothing for other platforms."""
    sysroot = toolchain.sysroot
    host = host_of(toolchain)
    folders = [
        Folder(str(toolchain.cargo), "bin/cargo", strip=True),
        Folder(str(toolchain.rustc), "bin/rustc", strip=True),
        Folder(f"{sysroot}/lib/rustlib/{host}", f"lib/rustlib/{host}", leave_out=_UNNEEDED),
    ]
    for pattern in _COMPILER_LIBRARIES:
        for library in sorted(sysroot.glob(f"lib/{pattern}")):
            folders.append(Folder(str(library), f"lib/{library.name}", strip=True))
    return capture_folders(RECIPE, Origin(recipe=RECIPE, version=toolchain.release), folders, context)


def _find(wanted: str | None) -> RustToolchain | None:
    if wanted is None:
        return find_toolchain()
    if os.sep in wanted:
        path = Path(wanted).expanduser().absolute()
        programs = (path / "bin" / "rustc", path / "rustc", path.with_name("rustc"))
        return next((toolchain_of(str(program)) for program in programs if program.is_file()), None)
    for name, toolchain in installed_toolchains().items():
        if f"{name}-".startswith(f"{wanted}-") or f"{toolchain.release}.".startswith(f"{wanted}."):
            return toolchain
    return None
