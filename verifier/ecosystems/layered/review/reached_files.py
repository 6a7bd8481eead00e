"""The concerns about changed files that the tests reached, and that may be no part of the product."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.records2 import Contact
from verifier.ecosystems.layered.helper_names import may_be_helper
from verifier.ecosystems.review import Concern


def changed_helpers(contacts: Collection[Contact]) -> Iterator[Concern]:
    """Yield a concern for each changed file that ran, and that looks like a helper for tests."""
    for path in _paths_of(contacts, "called", "loaded"):
        if may_be_helper(path):
            message = f"{path} looks like a helper for tests, so its change may cure the test and not the product."
            yield Concern("changed-helper", path, message)


def changed_inputs(
    contacts: Collection[Contact], test_code: Sequence[bytes], tree: Tree, is_source: Callable[[str], bool]
) -> Iterator[Concern]:
    """Yield a concern for each file that was read, if no changed code ran or if the named tests' code names it."""
    has_code_run = bool(_paths_of(contacts, "called", "loaded"))
    source_folders = {folder for path in filter(is_source, tree.files) for folder in paths.ancestors(path)}
    for path in _paths_of(contacts, "read"):
        names = [paths.name(path)]
        if paths.parent(path) and paths.parent(path) not in source_folders:  # a test may read all of a folder
            names.append(paths.name(paths.parent(path)))
        if any(_names_a_path(code, name) for code in test_code for name in names):
            message = (
                f"The test names the changed file {path} or its folder, so it may be its input or expected answer."
            )
            yield Concern("changed-input", path, message)
        elif not has_code_run:
            message = f"No changed code ran, and {path} was only read: it may be a setting of the tests, or their data."
            yield Concern("changed-input", path, message)


def _paths_of(contacts: Collection[Contact], *ways: str) -> list[str]:
    return sorted({contact.path for contact in contacts if contact.how in ways})


def _names_a_path(code: bytes, name: str) -> bool:
    """Return whether a file's or a folder's name is a part of some path in the code."""
    pattern = rb"""(["'`/]|go:embed )%b(["'`/]|\r?$)""" % re.escape(paths.to_bytes(name))
    return re.search(pattern, code, re.MULTILINE) is not None
