"""A patch runs with the exhibit's build files, in every language with a `layers` environment."""

from importlib import import_module

import pytest

from exhibit_format.rules.sides import Sides
from exhibit_format.rules.test_file_rules import TestFiles
from tests.helpers.declared import tree_of
from verifier.ecosystems.capabilities import TrustedCode
from verifier.ecosystems.layered.guard import BuildFiles, LayeredPatchGuard


def put_back(folder, states, code):
    """Return the paths of the code that the guard of a language has put back."""
    trees = list(map(tree_of, states))
    trusted = TrustedCode("", trees, Sides({}, TestFiles(frozenset(), frozenset()), None), [])
    build_files = import_module(f"verifier.ecosystems.{folder}.build_files").BUILD_FILES
    return LayeredPatchGuard(trusted, build_files).changed_build_files(tree_of(code))


@pytest.mark.parametrize(
    ("folder", "path"),
    [
        ("node", "packages/a/package.json"),
        ("node", "node_modules/chai/index.js"),
        ("node", "vitest.config.mts"),
        ("node", "tsconfig.base.json"),
        ("go", "go.work"),
        ("go", "vendor/example.org/assert/assert.go"),
        ("rust", "build.rs"),
        ("rust", ".cargo/config.toml"),
        ("junit", "core/pom.xml"),
        ("junit", "src/main/resources/META-INF/services/org.junit.platform.launcher.TestExecutionListener"),
        ("junit", "CMakeLists.txt"),
    ],
)
def test_adding_editing_or_deleting_a_build_file_is_noticed(folder, path):
    assert put_back(folder, [{}], {path: "new", "src/product": "new"}) == [path]
    assert put_back(folder, [{path: "old"}], {path: "new"}) == [path]
    assert put_back(folder, [{path: "old"}], {}) == [path]


def test_a_patch_may_make_the_same_change_to_a_build_file_as_the_fix():
    states = [{"go.mod": "go 1.21"}, {"go.mod": "go 1.22"}]
    assert put_back("go", states, {"go.mod": "go 1.22"}) == []
    assert put_back("go", states, {"go.mod": "go 1.23"}) == ["go.mod"]


def test_package_json_may_change_the_product_but_not_a_script():
    start = {"package.json": '{"main": "a.js", "scripts": {"build": "tsc"}}'}
    assert put_back("node", [start], {"package.json": '{"scripts": {"build": "tsc"}, "main": "b.js"}'}) == []
    assert put_back("node", [start], {"package.json": '{"main": "a.js", "scripts": {"build": "x"}}'}) == [*start]


@pytest.mark.parametrize(("product", "is_set_aside"), [("package a", True), ('import "a/testutil"', False)])
def test_a_helper_serves_only_tests_unless_the_product_uses_it(product, is_set_aside):
    tree = tree_of({"a.go": product, "a_test.go": 'import "a/testutil"', "testutil/same.go": "package testutil"})
    sides = Sides({}, TestFiles(frozenset({"a_test.go"}), frozenset()), None, code_endings=(".go",))
    guard = LayeredPatchGuard(TrustedCode("", [tree], sides, []), BuildFiles(names=()))
    assert guard.serves_only_tests("testutil/same.go") == is_set_aside
    assert not guard.serves_only_tests("a.go")
