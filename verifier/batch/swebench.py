"""The states and tests of a row that gives a base commit and patches, as SWE-bench does."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.source import State
from exhibit_format.git.trees import Tree, changed_paths, read_tree, write_tree
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import TestId, file_of, is_whole_file, without_parameters
from exhibit_format.rules.python.test_files import derive_test_files
from verifier.batch.manifest import Patches
from verifier.pack.request import PackRequest
from verifier.source.intake import Intake, needed_objects
from verifier.source.patches import apply_patch
from verifier.support.errors import naming
from verifier.support.wording import some_of

_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)")


def patched(request: PackRequest, base: Intake, patches: Patches) -> tuple[PackRequest, Intake]:
    """Return the request and the intake with a fixed state, which the patches make. That state has no commit.

    `base` holds the buggy state alone.
    """
    before = read_tree(base.objects, base.states[BUGGY].tree)
    with_tests = _apply(before, patches.tests, "test_patch")
    after = _apply(with_tests, patches.code, "patch")
    states = {**base.states, FIXED: State(tree=write_tree(base.objects, after.files))}
    try:
        objects = needed_objects(base.objects, states, base.submodules)
    except Rejected as error:
        raise UsageError(error.reason, f"the patched source cannot be packed: {error.message}") from None
    by_test_patch = changed_paths(before.files, with_tests.files)
    by_patch = changed_paths(with_tests.files, after.files)
    of_tests = sorted(by_test_patch - by_patch)
    tests, warnings = _test_ids(request.tests, after, of_tests)
    # SWE-bench's harness gives both sides all of `test_patch`, so that only `patch` can be what makes a test pass.
    is_test_file = derive_test_files(after.files, set(map(file_of, tests)))
    more_test_files = [path for path in of_tests if not is_test_file(path)]
    intake = dataclasses.replace(
        base,
        objects=objects,
        states=states,
        date=patches.created or base.date,
        subject=None,
        root=None,
        warnings=(*base.warnings, *warnings),
    )
    return dataclasses.replace(request, tests=tests, test_files=(*request.test_files, *more_test_files)), intake


def _apply(tree: Tree, patch: bytes, column: str) -> Tree:
    """Return the tree with a patch applied. An error names the patch's column."""
    # A spreadsheet may end every line of a cell with CRLF. A patch of a CRLF file never has that in its headers.
    if patch.count(b"\r\n") == patch.count(b"\n"):
        patch = patch.replace(b"\r\n", b"\n")
    with naming(column):
        return Tree(tree.objects, apply_patch(tree, patch))


def _test_ids(named: Sequence[str], tree: Tree, changed: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """Return the ids of the tests that FAIL_TO_PASS names, and a warning about names that match none."""
    tests: list[str] = []
    unknown = []
    for name in dict.fromkeys(named):
        matches = list(_matches(name, tree, changed))
        tests += matches
        if not matches:
            unknown.append(name)
    if unknown and not tests:
        hint = f"list pytest node ids, such as {TestId('tests/test_shop.py', 'test_stock')}"
        raise UsageError("missing-test", f"FAIL_TO_PASS names no test that is there: {some_of(unknown)}", hint)
    warnings = [f"left out, since they name no test function: {some_of(unknown)}"] if unknown else []
    return tuple(dict.fromkeys(tests)), warnings


def _matches(name: str, tree: Tree, changed: Sequence[str]) -> Iterator[str]:
    """Yield the ids that a name from a log stands for.

    The name is pytest's (perhaps cut off at a space), unittest's, or that of a function alone.
    """
    if found := _UNITTEST.fullmatch(name):
        yield from _unittest_ids(found[1], found[2], tree, changed)
    elif not is_whole_file(name) or name.endswith(".py") or _is_folder(name, tree):
        yield name if name.endswith("]") else without_parameters(name)
    elif name.isidentifier():
        definition = re.compile(rb"^(?:async )?def %s\(" % name.encode(), re.MULTILINE)
        for path in changed:
            if path.endswith(".py") and tree.is_file(path) and definition.search(tree.read(path)):
                yield str(TestId(path, name))


def _unittest_ids(method: str, dotted_class: str, tree: Tree, changed: Sequence[str]) -> Iterator[str]:
    """Yield the id of a test that unittest logs as `method (package.module.Class)`, if its module is in the tree."""
    *module, class_name = dotted_class.removesuffix(f".{method}").split(".")
    stem = "/".join(module)
    files = [path for path in tree.files if f"/{path}".endswith((f"/{stem}.py", f"/{stem}/__init__.py"))]
    if files:
        likeliest = min(files, key=lambda path: (path not in changed, len(path)))
        yield str(TestId.of(likeliest, class_name, method))


def _is_folder(name: str, tree: Tree) -> bool:
    prefix = name.rstrip("/") + "/"
    return any(path.startswith(prefix) for path in tree.files)
