"""The states and tests of a row that gives a base commit and patches, as SWE-bench does."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.source import State
from exhibit_format.git.trees import Tree, changed_paths, read_tree, write_tree
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.python.test_files import derive_test_files
from verifier.batch.manifest import Patches
from verifier.pack.request import PackRequest
from verifier.source.intake import Intake, needed_objects
from verifier.source.patches import apply_patch
from verifier.support.errors import naming
from verifier.support.wording import some_of

_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)")


def patched(request: PackRequest, base: Intake, patches: Patches) -> tuple[PackRequest, Intake]:
    """`base` holds the buggy state alone. The fixed one is a tree with no commit."""
    before = read_tree(base.objects, base.states[BUGGY].tree)
    with_tests = _apply(before, patches.tests, "test_patch")
    after = _apply(with_tests, patches.code, "patch")
    states = {**base.states, FIXED: State(tree=write_tree(base.objects, after.files))}
    try:
        objects = needed_objects(base.objects, states, base.submodules)
    except Rejected as error:
        raise UsageError(error.reason, f"the patched source cannot be packed: {error.message}") from None
    of_tests = sorted(changed_paths(before.files, with_tests.files) - changed_paths(with_tests.files, after.files))
    tests, warnings = _node_ids(request.tests, after, of_tests)
    # The harness gives both sides all of `test_patch`, so that only `patch` can be what makes a test pass.
    is_test_file = derive_test_files(after.files, set(map(file_of, tests)))
    more = [path for path in of_tests if not is_test_file(path)]
    intake = dataclasses.replace(
        base,
        objects=objects,
        states=states,
        date=patches.created or base.date,
        subject=None,
        root=None,
        warnings=(*base.warnings, *warnings),
    )
    return dataclasses.replace(request, tests=tests, test_files=(*request.test_files, *more)), intake


def _apply(tree: Tree, patch: bytes, column: str) -> Tree:
    # A spreadsheet may end every line of a cell with CRLF. A patch of a CRLF file never has that in its headers.
    if patch.count(b"\r\n") == patch.count(b"\n"):
        patch = patch.replace(b"\r\n", b"\n")
    with naming(column):
        return Tree(tree.objects, apply_patch(tree, patch))


def _node_ids(named: Sequence[str], tree: Tree, changed: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    found = {name: list(_matches(name, tree, changed)) for name in named}
    tests = tuple(dict.fromkeys(test for each in found.values() for test in each))
    unknown = [name for name, each in found.items() if not each]
    if unknown and not tests:
        hint = "list pytest node ids, such as tests/test_shop.py::test_stock"
        raise UsageError("missing-test", f"FAIL_TO_PASS names no test that is there: {some_of(unknown)}", hint)
    return tests, [f"left out, since they name no test function: {some_of(unknown)}"] if unknown else []


def _matches(name: str, tree: Tree, changed: Sequence[str]) -> Iterator[str]:
    """These names come from logs: pytest's, perhaps cut off at a space, unittest's, or a function's alone."""
    if found := _UNITTEST.fullmatch(name):
        *module, holder = found[2].removesuffix(f".{found[1]}").split(".")
        endings = tuple(f"/{'/'.join(module)}{rest}" for rest in (".py", "/__init__.py"))
        files = [path for path in tree.files if f"/{path}".endswith(endings)]
        if files:
            yield f"{min(files, key=lambda path: (path not in changed, len(path)))}::{holder}::{found[1]}"
    elif "::" in name or name.endswith(".py") or any(path.startswith(f"{name.rstrip('/')}/") for path in tree.files):
        yield name if name.endswith("]") else name.partition("[")[0]
    elif name.isidentifier():
        defines = re.compile(rb"^(?:async )?def %s\(" % name.encode(), re.MULTILINE)
        modules = [path for path in changed if path.endswith(".py") and tree.is_file(path)]
        yield from (f"{path}::{name}" for path in modules if defines.search(tree.read(path)))
