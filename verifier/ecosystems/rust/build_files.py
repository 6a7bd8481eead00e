"""The files that say how Cargo builds and starts tests, which a patch may not change."""

from verifier.ecosystems.layered.guard import BuildFiles

BUILD_FILES = BuildFiles(
    names=("Cargo.toml", "Cargo.lock", "build.rs", "rust-toolchain", "rust-toolchain.toml"),
    folders=(".cargo",),
)
