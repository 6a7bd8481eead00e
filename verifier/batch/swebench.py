"""The states and tests of a row that gives a base commit and patches, as SWE-bench does."""

import dataclasses

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.source import State
from exhibit_format.git.trees import Tree, changed_paths, read_tree, write_tree
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from verifier.batch.manifest import Patches
from verifier.batch.row_tests import RowTests
from verifier.ecosystems.registry import planner_of
from verifier.pack.language_choice import language_of_files
from verifier.pack.request import PackRequest
from verifier.source.intake import Intake, needed_objects
from verifier.source.patches import apply_patch
from verifier.support.errors import naming
from verifier.support.wording import some_of


def patched(request: PackRequest, base: Intake, patches: Patches) -> tuple[PackRequest, Intake]:
    """Return the request and the intake with a fixed state, which the patches make. That state has no commit.

    `base` holds the buggy state alone.
    """
    before = read_tree(base.objects, base.states[BUGGY].tree)
    with_tests = _apply(before, patches.tests, "test_patch")
    after = _apply(with_tests, patches.code, "patch")
    states = {**base.states, FIXED: State(tree=write_tree(base.objects, before.with_withheld(after.files)))}
    try:
        objects = needed_objects(base.objects, states, base.submodules)
    except Rejected as error:
        raise UsageError(error.reason, f"the patched source cannot be packed: {error.message}") from None
    by_test_patch = changed_paths(before.files, with_tests.files)
    by_patch = changed_paths(with_tests.files, after.files)
    of_tests = sorted(by_test_patch - by_patch)
    language = language_of_files(after, by_patch | by_test_patch, (), request)
    discovery = planner_of(language).discovery
    row_tests = RowTests(discovery, after, of_tests, lambda test: discovery.is_new(test, before, after))
    tests = row_tests.fail_to_pass(request.tests)
    also, unknown = row_tests.pass_to_pass(patches.pass_to_pass, set(map(file_of, tests)))
    warnings = [f"left out of PASS_TO_PASS, since they name no test: {some_of(unknown)}"] if unknown else []
    # SWE-bench's harness gives both sides all of `test_patch`, so that only `patch` can be what makes a test pass.
    is_test_file = discovery.test_file_rule(after.files, set(map(file_of, tests)))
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
    test_files = (*request.test_files, *more_test_files)
    return dataclasses.replace(request, tests=tests, also=(*request.also, *also), test_files=test_files), intake


def _apply(tree: Tree, patch: bytes, column: str) -> Tree:
    """Return the tree with a patch applied. An error names the patch's column."""
    # A spreadsheet may end every line of a cell with CRLF. A patch of a CRLF file never has that in its headers.
    if patch.count(b"\r\n") == patch.count(b"\n"):
        patch = patch.replace(b"\r\n", b"\n")
    with naming(column):
        return Tree(tree.objects, apply_patch(tree, patch), tree.withheld)
