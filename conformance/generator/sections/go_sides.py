"""§25.1 and §25.2: Go's test files, and the copies of its module files.

The records of each case name the trees of its sides, so they fit only if the verifier derives the same ones.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.layered import in_layers
from conformance.generator.records import MODULE

LEVEL = 2

_go = partial(in_layers, ecosystem="go", run="go-test")

_DATA_FOLDERS = ("test", "tests", "_test", "_testdata", "test_data", "test-data")
_FIXTURE_FOLDERS = ("fixtures", "_fixtures", "test-fixtures", "__snapshots__", ".snapshots")
_NOT_DATA = ("a.go", "a.s", "a.c", "a.h", "a.cc", "a.cpp", "a.syso", "go.mod", "go.sum", "go.work", "go.work.sum")


def _changing(name: str, rules: str, tests: Sequence[str], product: Sequence[str], **changes: Any) -> Case:
    """Return a case whose fix also changes these test files and product files."""
    buggy = {**BUGGY, **dict.fromkeys([*tests, *product], b"old")}
    fixed = {**FIXED, **dict.fromkeys([*tests, *product], b"new")}
    return _go(name, rules, "ok", buggy=buggy, fixed=fixed, test_places=[MODULE, *tests], **changes)


def cases() -> Iterator[Case]:
    yield _changing("testdata", "GO4", ["a/testdata/b/main.go", "testdata/go.mod"], ["mytestdata/a.txt", "b/testdata"])
    yield _changing("names", "GO5", ["a/b_test.go", "out.golden"], ["a/test.go", "a/b_test.go.in", "go.mod", "go.sum"])
    data = [f"a/{folder}/b/case.json" for folder in (*_DATA_FOLDERS, *_FIXTURE_FOLDERS)]
    yield _changing("data-folders", "GO6", data, [f"hooks/test/{name}" for name in _NOT_DATA])
    corrections = {"added_test_files": ["testutil"], "removed_test_files": ["fixtures", "testdata/embedded"]}
    tests = ["testutil/a.go", "testdata/a.txt"]
    yield _changing("corrections", "GO7", tests, ["fixtures/a.json", "testdata/embedded/a.txt"], claim=corrections)

    listed = {"run.module_files": ["go.mod"]}
    buggy, fixed = {**BUGGY, "go.mod": b"old"}, {**FIXED, "go.mod": b"new"}
    shared = {MODULE: FIXED[MODULE], ".exf.go.mod": b"new"}
    sides = {"buggy": buggy | shared, "fixed": fixed | shared}
    yield _go("module-file-copy", "GO8", "ok", buggy=buggy, fixed=fixed, sides=sides, predicate=listed)
    yield _go("module-file-missing", "GO8", "bad-statement", predicate=listed)
    yield _go("module-file-outside", "GO2", "unsafe-path", predicate={"run.module_files": ["../go.mod"]})
