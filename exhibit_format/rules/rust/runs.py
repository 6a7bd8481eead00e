"""Rust's kind of run, and its rule for test files (spec §26.1). The rule is frozen."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import ToolRun
from exhibit_format.model.fields import Argument
from exhibit_format.rules.run_kinds import RunKind
from exhibit_format.rules.rust.module_files import files_of_test_modules, is_source
from exhibit_format.rules.rust.splice import splice
from exhibit_format.rules.test_file_rules import InlineTests, TestFileRule, TestFiles, shared_copy_of, with_corrections

TEST_FOLDERS = ("tests", "testdata", "test_data", "test-data")


class CargoTestRun(ToolRun, frozen=True, kw_only=True, tag_field="kind", tag="cargo-test"):
    """A run of the tests that `cargo test` builds. `args` are cargo's, such as `--release`.

    A package is built with those of the `features` that it has, and with those that the target requires.

    Every side gets a copy of each of the `manifests` from the state with the tests. The side is built with its own
    manifest, but with the copy's development dependencies and test targets.
    """

    config: None = None
    features: tuple[Argument, ...] = ()
    manifests: tuple[str, ...] = ()


def manifest_copy(manifest: str) -> str:
    """Return the path at which every side has the tests' version of a manifest."""
    return shared_copy_of(manifest)


def is_named_as_test(path: str) -> bool:
    """Return whether a path is that of a Rust source which is a test file by its name or its folder."""
    return path.endswith(".rs") and _place_of_test(path) is not None


def _place_of_test(path: str) -> str | None:
    """Return the outermost test folder above a path, or the path itself if it has a test's name, or else None."""
    *folders, name = path.split("/")
    for depth, folder in enumerate(folders, 1):
        if folder in TEST_FOLDERS:
            return "/".join(folders[:depth])
    return path if name == "tests.rs" or name.endswith(".snap") else None


def _derive(
    copies: Collection[str],
    files: Collection[str],
    modules: Collection[str],
    config: str | None = None,
    added: Iterable[str] = (),
    removed: Iterable[str] = (),
) -> TestFiles:
    """Return the test files. Naming a test does not make its file one, since product files hold tests too."""
    places = set(filter(None, map(_place_of_test, files)))
    return with_corrections(places, copies, added, removed)


def _with_tests_of(state: Tree, test_source: Tree, path: str) -> bytes | None:
    if not is_source(state, path):
        return None
    given = test_source.read(path) if is_source(test_source, path) else b""
    return splice(state.read(path), given)


def cargo_test_files(manifests: Collection[str] = ()) -> TestFileRule:
    """Return the test-file rule of a `cargo-test` run with these `manifests`."""
    copies = {manifest: manifest_copy(manifest) for manifest in manifests}
    return TestFileRule(
        runner="cargo test",
        derive=partial(_derive, frozenset(copies.values())),
        config_names=(),
        is_named_as_test=is_named_as_test,
        code_endings=(".rs",),
        shared_copies=copies,
        inline_tests=InlineTests(further_files=files_of_test_modules, with_tests_of=_with_tests_of),
    )


def _for_settings(kind: RunKind, run: CargoTestRun) -> RunKind:
    return replace(kind, test_file_rule=cargo_test_files(run.manifests), paths=run.manifests)


RUST_RUN_KINDS = {
    "cargo-test": RunKind(
        CargoTestRun, cargo_test_files(), record_version=2, ecosystem="rust", for_settings=_for_settings
    ),
}
