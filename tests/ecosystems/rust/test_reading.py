"""What `pack` reads from a Rust project before it runs anything: tests, targets and features."""

import pytest

from tests.ecosystems.rust.projects import BUGGY_ADD, FIXED_ADD, MANIFEST, NEW_TEST, OLD_TEST, library
from tests.helpers.cli import call
from tests.helpers.crates import manifest, tree_of
from tests.helpers.repos import make_repo
from verifier.ecosystems.rust.plan.discovery import RustDiscovery
from verifier.ecosystems.rust.plan.features import features_to_try
from verifier.ecosystems.rust.targets import target_for, workspace_of


@pytest.mark.parametrize(
    ("after", "changed"),
    [
        (library(FIXED_ADD, OLD_TEST, NEW_TEST), ["src/lib.rs::tests::adds"]),
        (library(FIXED_ADD, "// Unchanged.\n", OLD_TEST), []),
        (library(FIXED_ADD, "#[should_panic]\n", OLD_TEST), ["src/lib.rs::tests::adds_zero"]),
        (library(FIXED_ADD, OLD_TEST, "case!(adds, 1, 2, 3);"), ["src/lib.rs::tests"]),
    ],
    ids=["a new test", "only the product", "an attribute", "a test that a macro makes"],
)
def test_the_changed_tests_of_a_product_file(after, changed):
    before = tree_of({"src/lib.rs": library(BUGGY_ADD, OLD_TEST)})
    assert RustDiscovery().changed_tests("src/lib.rs", before, tree_of({"src/lib.rs": after})) == changed


def test_data_in_a_test_folder_is_no_test_module():
    files = {"src/lib.rs": FIXED_ADD, "tests/cases.rs": "case!(a);", "tests/ui/fails.rs": "case!(b);"}
    assert RustDiscovery().test_modules(tree_of({"Cargo.toml": MANIFEST, **files}), files) == ["tests/cases.rs"]


def test_a_public_module_named_tests_is_product():
    files = {
        "a/lib.rs": "pub mod tests;",
        "b/lib.rs": "#[cfg(test)]\npub mod tests;",
        "a/tests.rs": "",
        "b/tests.rs": "",
    }
    assert RustDiscovery().product_named_as_tests(None, [tree_of(files)], []) == ["a/tests.rs"]


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("a/src/parse.rs", ["--lib"]),
        ("a/src/hidden.rs", ["--lib"]),
        ("a/src/cli.rs", ["--bin", "calc"]),
        ("a/tests/suite/one.rs", ["--test", "suite"]),
        ("a/tests/regressions/one.rs", ["--test", "later"]),
        ("checks/all.rs", ["--test", "elsewhere"]),
    ],
)
def test_the_target_of_a_file(file, arguments):
    files = {
        "Cargo.toml": "[workspace]",
        "a/Cargo.toml": manifest("calc", '[[test]]\nname = "elsewhere"\npath = "../checks/all.rs"'),
        "a/src/lib.rs": "mod parse; when! { mod hidden; }",
        "a/src/main.rs": "mod cli;",
        "a/tests/first.rs": "",
        "a/tests/later.rs": 'every_file!("tests/regressions");',
        "a/tests/suite/main.rs": "mod one;",
    }
    tree = tree_of({**files, file: ""})
    assert target_for(tree, file).arguments == arguments
    assert workspace_of(tree, "a") == ""


def test_the_features_of_the_tests_are_tried_first():
    features = '[features]\ndefault = ["std"]\nstd = []\njson = []\nfast = []\nother = []\nnightly = []\n'
    files = {
        "Cargo.toml": manifest("calc", features),
        "src/lib.rs": '#[cfg(all(feature = "json", not(feature = "other")))]\npub mod json;',
        "src/json.rs": library('#[cfg(feature = "fast")] fn fast() {}', NEW_TEST),
    }
    found = features_to_try(tree_of(files), ["src/json.rs"], ["src/json.rs::tests::adds"], ["src/json.rs"])
    assert found == ({"json"}, {"json", "fast"}, {"json", "fast", "other"})


@pytest.mark.parametrize(
    ("fix", "said"),
    [
        (
            {"src/lib.rs": library(f"/// ```\n/// assert_eq!(add(1, 2), 3);\n/// ```\n{FIXED_ADD}", OLD_TEST)},
            "doctests",
        ),
        (
            {"Cargo.toml": MANIFEST + '[[test]]\nname = "a"\nharness = false', "tests/a.rs": "main!(a);"},
            "harness = false",
        ),
        ({"Cargo.toml": "[package", "tests/a.rs": NEW_TEST}, "Cargo.toml is malformed"),
    ],
)
def test_what_cannot_run_is_said_at_once(tmp_path, fix, said):
    buggy = {"Cargo.toml": MANIFEST, "src/lib.rs": library(BUGGY_ADD, OLD_TEST)}
    make_repo(tmp_path / "repo", buggy, buggy | {"src/lib.rs": library(FIXED_ADD, OLD_TEST)} | fix)
    done = call("pack", "--repo", tmp_path / "repo", "-o", tmp_path / "fix.exf")
    assert done.code == 2
    assert said in done.stderr
