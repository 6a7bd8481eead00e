"""What exf reads from a project's cargo files, and what it lets two builds share."""

import pytest

from exhibit_format.errors import CannotRun
from tests.helpers.crates import manifest, tree_of
from verifier.support.progress import SILENT
from verifier.toolchains.cargo_builds import compiled_dependencies, without_unusable_locks
from verifier.toolchains.cargo_files import LockedCrate, locked_crates, nearest_lock, vendors_its_crates
from verifier.toolchains.crate_fetching import fetch_crates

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


def test_nothing_that_was_compiled_from_the_project_is_shared():
    of_dependency = [f"release/.fingerprint/my-dep-{'a' * 16}/lib", f"release/deps/libother_name-{'a' * 16}.rlib"]
    of_project = [f"release/.fingerprint/own-{'b' * 16}/lib", f"release/build/own-{'b' * 16}/out/x.rs", "release/own"]
    trees = [tree_of({}), tree_of({"deep/Cargo.toml": manifest("own")})]
    assert compiled_dependencies(of_dependency + of_project, trees) == of_dependency
