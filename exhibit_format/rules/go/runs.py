"""Go's kind of run, and its rule for test files (spec §25.1, §25.2). The rule is frozen."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from exhibit_format.model.environment import ToolRun
from exhibit_format.rules.run_kinds import RunKind
from exhibit_format.rules.test_file_rules import TestFileRule, TestFiles, shared_copy_of, with_corrections

TEST_DATA = "testdata"
TEST_ENDING = "_test.go"

# Go gives these names no meaning, so a folder with one of them can be a package of the product.
_DATA_FOLDERS = frozenset(
    {"test", "tests", "_test", "_testdata", "test_data", "test-data"}
    | {"fixtures", "_fixtures", "test-fixtures", "__snapshots__", ".snapshots"}
)
_SOURCE_ENDINGS = (".go", ".s", ".c", ".h", ".cc", ".cpp", ".syso")
_MODULE_FILES = ("go.mod", "go.sum", "go.work", "go.work.sum")


class GoTestRun(ToolRun, frozen=True, kw_only=True, tag_field="kind", tag="go-test"):
    """A run of the test binaries that `go test` builds. `args` are flags of `go test`, such as `-tags`.

    Every side gets a copy of each of the `module_files` from the state with the tests. A side is built with its own
    go.mod, to which the copy adds only the modules that it does not require at all.
    """

    config: None = None
    build: tuple[()] = ()
    cgo: bool = False
    module_files: tuple[str, ...] = ()


def is_named_as_test(path: str) -> bool:
    """Return whether Go takes a file for a test's source."""
    return path.endswith(TEST_ENDING)


def _place_of_test(path: str) -> str | None:
    """Return the outermost `testdata` above a path, or the path itself if it is another test file, or else None."""
    *folders, name = path.split("/")
    if TEST_DATA in folders:
        return "/".join(folders[: folders.index(TEST_DATA) + 1])
    if name.endswith((TEST_ENDING, ".golden")):
        return path
    is_data = not name.endswith(_SOURCE_ENDINGS) and name not in _MODULE_FILES
    if is_data and not _DATA_FOLDERS.isdisjoint(folders):
        return path
    return None


def _derive(
    copies: Collection[str],
    files: Collection[str],
    modules: Collection[str],
    config: str | None = None,
    added: Iterable[str] = (),
    removed: Iterable[str] = (),
) -> TestFiles:
    """Return the test files. Removing a folder also removes the files in it that are tests by their own paths."""
    removed = frozenset(removed)
    is_removed = TestFiles(removed, frozenset())
    places = {place for place in map(_place_of_test, files) if place and not is_removed(place)}
    return with_corrections(places, [*modules, *copies], added, removed)


def go_test_files(module_files: Collection[str] = ()) -> TestFileRule:
    """Return the test-file rule of a `go-test` run with these `module_files`."""
    copies = {path: shared_copy_of(path) for path in module_files}
    return TestFileRule(
        runner="go test",
        derive=partial(_derive, frozenset(copies.values())),
        config_names=(),
        is_named_as_test=is_named_as_test,
        code_endings=(".go",),
        shared_copies=copies,
    )


def _for_settings(kind: RunKind, run: GoTestRun) -> RunKind:
    return replace(kind, test_file_rule=go_test_files(run.module_files), paths=run.module_files)


GO_RUN_KINDS = {
    "go-test": RunKind(GoTestRun, go_test_files(), record_version=2, ecosystem="go", for_settings=_for_settings),
}
