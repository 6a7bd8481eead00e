"""What exf reads from a project's cargo files, and what it lets two builds share."""

import shutil

import pytest

from exhibit_format.errors import CannotRun
from tests.helpers.crates import manifest, tree_of
from verifier.sandbox.base import System
from verifier.support.progress import SILENT
from verifier.toolchains.cargo_builds import compiled_dependencies, with_toolchain, without_unusable_locks
from verifier.toolchains.cargo_files import LockedCrate, locked_crates, nearest_lock, vendors_its_crates
from verifier.toolchains.crate_fetching import fetch_crates
from verifier.toolchains.rustup import RustToolchain, find_toolchain

OWN = '[[package]]\nname = "own"\nversion = "1.0.0"\n'
LOCKED = '[[package]]\nname = "dep"\nversion = "2.0.0"\nsource = "registry+somewhere"\n'
VENDORING = '[source.crates-io]\nreplace-with = "v"\n[source.v]\n'


@pytest.mark.parametrize(
    "checksum", ['checksum = "ab"', '[metadata]\n"checksum dep 2.0.0 (registry+somewhere)" = "ab"']
)
def test_both_forms_of_a_lock_file_give_the_checksums(checksum):
    assert locked_crates((OWN + LOCKED + checksum).encode()) == [
        LockedCrate("dep", "2.0.0", "registry+somewhere", "ab")
    ]


def test_a_member_has_its_workspaces_lock_file():
    tree = tree_of({"Cargo.lock": "", "a/b/Cargo.toml": "", "other/Cargo.lock": ""})
    assert nearest_lock(tree, "a/b/Cargo.toml") == "Cargo.lock"


def test_only_a_folder_counts_as_vendoring():
    assert vendors_its_crates(tree_of({".cargo/config.toml": VENDORING + 'directory = "vendor"'}), "a")
    assert not vendors_its_crates(tree_of({".cargo/config.toml": VENDORING + 'registry = "mirror"'}), "a")


def test_a_lock_file_is_left_out_only_if_it_pins_a_crate_that_is_not_at_hand():
    tree = tree_of({"Cargo.toml": manifest("own"), "Cargo.lock": OWN + LOCKED})
    assert "Cargo.lock" in without_unusable_locks(tree, ["Cargo.toml"], {"dep-2.0.0.crate"}).files
    assert "Cargo.lock" not in without_unusable_locks(tree, ["Cargo.toml"], {"dep-1.0.0.crate"}).files


@pytest.mark.parametrize(
    "files",
    [
        {"Cargo.toml": manifest("own", '[dependencies]\ndep = { git = "somewhere" }')},
        {"Cargo.toml": manifest("own"), "Cargo.lock": LOCKED.replace("registry+", "git+")},
    ],
)
def test_a_crate_from_git_is_refused_before_cargo_runs(files):
    with pytest.raises(CannotRun, match="dep") as refusal:
        fetch_crates(tree_of(files), "Cargo.toml", None, SILENT)
    assert refusal.value.reason == "unsupported-requirement"


@pytest.mark.parametrize(
    "rest",
    [
        '[dependencies]\ndep = { path = "/elsewhere" }',
        '[target.x.dependencies]\ndep = { path = "a/../../../elsewhere" }',
        '[dependencies]\ndep = { version = "1", registry-index = "elsewhere" }',
        '[workspace]\nmembers = ["../../elsewhere"]',
        'workspace = "/elsewhere"',
    ],
)
def test_a_place_outside_the_tree_is_refused_before_cargo_runs(rest):
    with pytest.raises(CannotRun, match="elsewhere, which is outside the repository"):
        fetch_crates(tree_of({"own/Cargo.toml": manifest("own", rest)}), "own/Cargo.toml", None, SILENT)


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_cargo_reads_nothing_outside_the_tree_for_another_package(tmp_path):
    (tmp_path / "Cargo.toml").write_text(manifest("private", '[lib]\npath = "lib.rs"'))
    files = {
        "own/Cargo.toml": manifest("own"),
        "own/src/lib.rs": "",
        "inner/Cargo.toml": manifest("inner", f'[dependencies]\nprivate = {{ path = "{tmp_path}" }}'),
        "inner/src/lib.rs": "",
    }
    assert fetch_crates(tree_of(files), "own/Cargo.toml", find_toolchain(), SILENT).files == {}

    files["own/Cargo.toml"] += '[dependencies]\ninner = { path = "../inner" }'
    with pytest.raises(CannotRun, match=r"inner/Cargo.toml names .* outside the repository"):
        fetch_crates(tree_of(files), "own/Cargo.toml", find_toolchain(), SILENT)


def test_a_build_sees_only_rusts_part_of_a_shared_prefix(tmp_path):
    for path in ("bin/cargo", "bin/other", "lib/libLLVM.so.19", "lib/rustlib/components", "lib/python3/private.py"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    system = with_toolchain(
        System(key="", root=tmp_path, supervisor_python="", main_program=None), RustToolchain(tmp_path, "rustc 1")
    )
    assert sorted(system.build_folders) == ["rust/bin/cargo", "rust/lib/libLLVM.so.19", "rust/lib/rustlib"]


def test_nothing_that_was_compiled_from_the_project_is_shared():
    of_dependency = [f"release/.fingerprint/my-dep-{'a' * 16}/lib", f"release/deps/libother_name-{'a' * 16}.rlib"]
    of_project = [f"release/.fingerprint/own-{'b' * 16}/lib", f"release/build/own-{'b' * 16}/out/x.rs", "release/own"]
    trees = [tree_of({}), tree_of({"deep/Cargo.toml": manifest("own")})]
    assert compiled_dependencies(of_dependency + of_project, trees) == of_dependency
