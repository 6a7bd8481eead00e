"""Find the candidate tests: those that the author names, or else the modules that the fix changed."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of, is_whole_file
from verifier.ecosystems.planning import Discovery
from verifier.ecosystems.registry import planner_for
from verifier.support.wording import some_of


@dataclass(frozen=True)
class Discovered:
    """The modules to try when the author names no test."""

    modules: Sequence[str]
    cases: Sequence[str] = ()  # the tests in them that use changed data
    guess: str | None = None  # for the author: how exf came by the modules, if the fix does not change them


def discover_modules(states: Mapping[str, Tree], discovery: Discovery, *, with_documents: bool) -> Discovered:
    """Return the test modules that the fix added or changed, or else those that seem related to it.

    With `with_documents`, files in which the fix adds runnable examples go with the latter.
    """
    if FIXED not in states:
        raise UsageError("missing-test", "with no fixed state, exf cannot tell which test shows the bug", "add --test")
    tree = states[FIXED]
    changed = sorted(path for path in changed_paths(states[BUGGY].files, tree.files) if tree.is_file(path))
    modules = discovery.test_modules(tree, changed)
    if modules:
        # A product file may hold tests too. If the fix leaves those alone, they need not be tried beside changed ones.
        likely = [each for each in modules if _may_have_changed_tests(each, states, discovery)]
        return Discovered(likely or modules)
    documents = discovery.tests_in_documents(states[BUGGY], tree, changed) if with_documents else []
    related = discovery.related_modules(tree, changed)
    guess = f"the fix changes no test module, so exf guessed {some_of(related)} from the names of the changed files"
    return Discovered([*documents, *related], guess=guess if related and not documents else None)


def _may_have_changed_tests(module: str, states: Mapping[str, Tree], discovery: Discovery) -> bool:
    return discovery.has_test_name(module) or bool(discovery.changed_tests(module, states[BUGGY], states[FIXED]))


def named_selectors(named: Sequence[str], tree: Tree, root: Path | None, discovery: Discovery) -> list[str]:
    """Return selectors as typed, with each path from the root of the tree. A folder stands for its test modules."""
    selectors = []
    for text in named:
        selectors += _selectors(text, tree, root, discovery)
    return list(dict.fromkeys(selectors))


def tree_path(text: str, known: Sequence[Tree], root: Path | None, what: str) -> str:
    """Return the path in one of the `known` trees that was typed from the root, or from the current folder.

    `root` is where the trees are on this machine, if anywhere. `what` names the path in an error.
    """
    for path in readings_of(text, root):
        _refuse_link(path, known[-1], what)
        if any(_holds(tree, path) for tree in known):
            return path
        if any(path in tree.withheld for tree in known):
            hint = "do not withhold it; in a partial clone, checking out each commit once fetches its files"
            raise UsageError("withheld-needed", f"the {what} {path} is withheld, or the repository lacks it", hint)
    suggestion = planner_for(known[-1]).discovery.suggest(text, known[-1])
    hint = "name it from the root of the repository, and commit it first"
    if suggestion:
        hint = f"did you mean {suggestion}?"
    raise UsageError("missing-test", f"the {what} {text} is not in the code that is being packed", hint)


def _selectors(text: str, tree: Tree, root: Path | None, discovery: Discovery) -> list[str]:
    file = file_of(text)
    path = tree_path(file, [tree], root, "test")
    if path in tree.files:
        return [path + text.removeprefix(file)]
    modules = discovery.test_modules(tree, [each for each in tree.files if paths.is_within(each, path)])
    if not is_whole_file(text) or not modules:
        raise UsageError("missing-test", f"{file} is a folder with no such test in it", "name a test module")
    return modules


def readings_of(text: str, root: Path | None) -> list[str]:
    """Return the paths in the tree that a typed path may mean, likeliest first."""
    readings = [os.path.normpath(text)]
    if root:
        from_current_folder = os.path.relpath(Path(text).absolute(), root)
        if Path.cwd().resolve() == root:
            readings.append(from_current_folder)
        else:
            readings.insert(0, from_current_folder)
    return ["" if reading == "." else paths.to_text(os.fsencode(reading)) for reading in readings]


def _holds(tree: Tree, path: str) -> bool:
    """Return whether a tree has this file or folder."""
    return any(paths.is_within(file, path) for file in tree.files)


def _refuse_link(path: str, tree: Tree, what: str) -> None:
    """Raise UsageError if a path leads through a linked folder, where it could reach a file that is not shared."""
    for place in (path, *paths.ancestors(path)):
        if place not in tree.files or tree.files[place].mode != SYMLINK:
            continue
        target = posixpath.normpath(posixpath.join(paths.parent(place), paths.to_text(tree.read(place))))
        if place == path and tree.is_file(target):
            continue
        real_path = target + path.removeprefix(place)
        hint = f"name it by its real path, {real_path}" if _holds(tree, real_path) else "commit the files themselves"
        raise UsageError("missing-test", f"the {what} {path} is behind a symbolic link", hint)
