"""An exhibit's test files and pytest configuration, laid over code that it has never seen."""

from collections.abc import Collection
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Entry, Files, Tree, folders_of, lay_over
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.python.test_files import TestFiles, derive_test_files, looks_like_test_module
from exhibit_format.rules.sides import Sides


@dataclass(frozen=True)
class Overlay:
    """The one side is called buggy, since only there can a hang or a crash be the failure that was signed.

    `set_aside` are the code's own test files that no state of the exhibit has.
    """

    sides: Sides
    set_aside: tuple[str, ...]


def lay_tests_over(opened: Opened, code: Files) -> Overlay:
    """The blobs of `code` are in the exhibit's store."""
    contents = opened.contents
    giver = list(contents.case.sides.trees.values())[-1]
    own = _own_test_files(opened)
    is_test_file = _with_test_files_of(code, own, opened)
    given = {path: entry for path, entry in giver.files.items() if own(path)}
    config = opened.predicate.run.config
    if config and not own(config) and code.get(config) != giver.files[config]:
        original, config = config, paths.join(paths.parent(config), f".exf.{paths.name(config)}")
        given[config] = giver.files[original]
    # Python would run cached bytecode in place of the source.
    sources = {path: entry for path, entry in code.items() if "/__pycache__/" not in f"/{path}/"}
    product = {path: entry for path, entry in sources.items() if not is_test_file(path)}
    new = _new_entries(opened, code)
    set_aside = tuple(sorted(path for path in new if is_test_file(path) and new[path] != given.get(path)))
    return Overlay(Sides({BUGGY: Tree(contents.objects, lay_over(product, given))}, is_test_file, config), set_aside)


def _new_entries(opened: Opened, code: Files) -> dict[str, Entry]:
    """What no state of the exhibit has, by path and content."""
    states = opened.contents.states.values()
    return {path: entry for path, entry in code.items() if all(each.files.get(path) != entry for each in states)}


def _own_test_files(opened: Opened) -> TestFiles:
    """The exhibit's, and the modules of its further tests, which may lie beside the product."""
    case = opened.contents.case
    assert isinstance(case, FlipCase)
    own = case.sides.is_test_file
    further = {module for module in map(file_of, case.further_tests()[0]) if looks_like_test_module(module)}
    of_the_fix = case.sides.changed if FIXED in case.sides.trees else ()
    return TestFiles(own.places | further.difference(of_the_fix), own.removed)


def _with_test_files_of(code: Collection[str], own: TestFiles, opened: Opened) -> TestFiles:
    """The code can bring test files of its own, but cannot turn the exhibit's product into one."""
    case = opened.contents.case
    product = {path for state in opened.contents.states.values() for path in state.files if not own(path)}
    found = derive_test_files(code, set(map(file_of, case.claim.tests)), removed=own.removed)
    return TestFiles(own.places | (found.places - product - folders_of(product)), own.removed)
