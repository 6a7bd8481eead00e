"""The states and tests of a row that gives a base commit and patches, as SWE-bench does."""

import dataclasses

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.source import State
from exhibit_format.git.trees import Tree, changed_paths, read_tree, write_tree
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from verifier.batch.formats.binary_files import with_binary_files
from verifier.batch.formats.swerebench import with_recipe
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
    """Return the request and the intake with a second state, which the patches make. That state has no commit.

    `base` holds the state that they apply to, as its buggy one. If the patch adds the bug, that becomes the fixed one.
    """
    unpatched = read_tree(base.objects, base.states[BUGGY].tree)
    with_tests = _apply(unpatched, patches.tests, "test_patch", patches)
    with_code = _apply(with_tests, patches.code, "patch", patches)
    made = State(tree=write_tree(base.objects, unpatched.with_withheld(with_code.files)))
    if patches.adds_bug:
        before, after = with_code, unpatched
        states = {BUGGY: made, FIXED: base.states[BUGGY]}
    else:
        before, after = unpatched, with_code
        states = {BUGGY: base.states[BUGGY], FIXED: made}
    try:
        objects = needed_objects(base.objects, states, base.submodules)
    except Rejected as error:
        raise UsageError(error.reason, f"the patched source cannot be packed: {error.message}") from None
    by_test_patch = changed_paths(unpatched.files, with_tests.files)
    by_patch = changed_paths(with_tests.files, with_code.files)
    of_tests = sorted(by_test_patch - by_patch)
    language = language_of_files(after, by_patch | by_test_patch, (), request)
    discovery = planner_of(language).discovery
    row_tests = RowTests(discovery, after, of_tests, lambda test: discovery.is_new(test, before, after))
    tests = row_tests.fail_to_pass(request.tests)
    also, unknown = row_tests.pass_to_pass(patches.pass_to_pass, set(map(file_of, tests)))
    warnings = [f"left out of PASS_TO_PASS, since they name no test: {some_of(unknown)}"] if unknown else []
    if of_tests and not tests:
        warnings.append("the row names no failing test, so exf looked for them in what test_patch changes")
    if patches.recipe and language.name == "python":
        request, of_recipe = with_recipe(request, patches.recipe)
        warnings += of_recipe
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


def _apply(tree: Tree, patch: bytes, column: str, patches: Patches) -> Tree:
    """Return the tree with a patch applied. An error names the patch's column."""
    # A spreadsheet may end every line of a cell with CRLF. A patch of a CRLF file never has that in its headers.
    if patch.count(b"\r\n") == patch.count(b"\n"):
        patch = patch.replace(b"\r\n", b"\n")
    tree, patch = with_binary_files(tree, patch, dict(patches.assets))
    with naming(column):
        return Tree(tree.objects, apply_patch(tree, patch), tree.withheld)
