"""Which Rust builds a project."""

import shutil

import pytest

from tests.helpers.crates import tree_of
from verifier.toolchains.rustup import find_toolchain, installed_name, wanted_channel


@pytest.mark.parametrize(
    ("files", "channel"),
    [
        ({"rust-toolchain": "nightly\r\n"}, "nightly"),
        ({"rust-toolchain": "stable", "a/rust-toolchain.toml": '[toolchain]\nchannel = "1.80"'}, "1.80"),
        ({"rust-toolchain.toml": '[toolchain]\npath = "/somewhere"'}, None),
        ({"b/rust-toolchain": "nightly"}, None),
    ],
)
def test_the_nearest_toolchain_file_names_the_channel(files, channel):
    assert wanted_channel(tree_of(files), "a") == channel


@pytest.mark.skipif(not shutil.which("rustup"), reason="rustup is not installed")
def test_a_channel_is_used_only_if_it_is_installed():
    default = find_toolchain()
    assert not default.cargo.samefile(shutil.which("rustup"))
    assert installed_name(default.sysroot.name) == default.sysroot.name
    assert installed_name("0.1") is None
    assert find_toolchain("0.1") == default
