"""An exhibit's test files and runner configuration, laid over code that it has never seen.

This module decides which files are tests. Laying them over the code is left to the format, as for the exhibit's sides.
"""

from collections.abc import Collection
from dataclasses import dataclass

from exhibit_format.git.trees import Files, Tree, folders_of
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from exhibit_format.reader import Opened
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.python.test_files import TestFileRule, TestFiles
from exhibit_format.rules.sides import Sides, with_test_files


@dataclass(frozen=True)
class Overlay:
    """Other code as a side, and those of its own test files that were set aside and that no state of the exhibit has.

    The one side is called buggy, since only there can a hang or a crash be the failure that was signed.
    """

    sides: Sides
    set_aside: tuple[str, ...]


def lay_tests_over(opened: Opened, code: Files) -> Overlay:
    """Return the code with the exhibit's test files in place of its own. Its blobs are in the exhibit's store."""
    settings = opened.predicate.run
    rule = run_kind(settings).test_file_rule
    is_test_file = _test_files_with_those_of(code, opened, rule)
    *_, test_source = opened.flip.sides.trees.values()
    state = Tree(opened.contents.objects, code)
    sides = with_test_files({BUGGY: state}, test_source, is_test_file, settings.config, rule)

    known = [sides.trees[BUGGY], *opened.contents.states.values()]
    set_aside = []
    for path in filter(is_test_file, code):
        if all(tree.files.get(path) != code[path] for tree in known):
            set_aside.append(path)
    return Overlay(sides, tuple(sorted(set_aside)))


def _test_files_with_those_of(code: Collection[str], opened: Opened, rule: TestFileRule) -> TestFiles:
    """Return the exhibit's test files and the code's. The code cannot turn the exhibit's product into a test file."""
    own = _exhibits_test_files(opened, rule)
    product: set[str] = set()
    for state in opened.contents.states.values():
        product.update(path for path in state.files if not own(path))
    modules = set(map(file_of, opened.flip.claim.tests))
    of_the_code = rule.derive(code, modules, None, (), own.removed)
    return TestFiles(own.places | (of_the_code.places - product - folders_of(product)), own.removed)


def _exhibits_test_files(opened: Opened, rule: TestFileRule) -> TestFiles:
    """Return the exhibit's test files, with the modules of its further tests, which may lie beside the product."""
    case = opened.flip
    further = set(filter(rule.is_named_as_test, map(file_of, case.further_tests()[0])))
    if FIXED in case.sides.trees:
        further -= case.sides.changed  # what the fix changes is product, whatever its name
    own = case.sides.is_test_file
    return TestFiles(own.places | further, own.removed)
