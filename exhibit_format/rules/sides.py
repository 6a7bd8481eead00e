"""The trees that the tests run in: each state, with the test files of one state laid over it (spec §6.2).

`flip/1` and `mission/1` both rest on this, so what it returns for them is frozen.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Entry, Files, Tree, changed_paths, lay_over, tree_id
from exhibit_format.rules.python.test_files import PYTEST_TEST_FILES
from exhibit_format.rules.test_file_rules import InlineTests, TestFileRule, TestFiles, shared_copy_of


@dataclass(frozen=True)
class Sides:
    """The tree of each side, and which of their files are tests.

    `config` is the path of the runner's configuration. Where the states disagree on a file that other tools share, it
    is a copy beside that file. `states` are the trees from which the rules derived the sides.
    """

    trees: Mapping[str, Tree]
    is_test_file: TestFiles
    config: str | None
    states: Mapping[str, Tree] = field(default_factory=dict)
    code_endings: tuple[str, ...] = PYTEST_TEST_FILES.code_endings

    @cached_property
    def ids(self) -> dict[str, str]:
        """The git id of each side's tree, which that side's records have to name."""
        return {side: tree_id(tree.objects.hash_format, tree.files) for side, tree in self.trees.items()}

    @cached_property
    def changed(self) -> frozenset[str]:
        """The paths in which the sides differ. With only one side, these are all of its product files."""
        first, *others = self.trees.values()
        if others:
            return changed_paths(first.files, others[0].files)
        return frozenset(path for path in first.files if not self.is_test_file(path))


def derive_sides(
    states: Mapping[str, Tree],
    tests_from: str,
    modules: Collection[str],
    config: str | None,
    added: Collection[str] = (),
    removed: Collection[str] = (),
    rule: TestFileRule = PYTEST_TEST_FILES,
) -> Sides:
    """Work out which files are tests, and return the states with those of the state `tests_from`.

    `modules` hold the named tests. `added` and `removed` are the author's corrections to what the rule finds.
    """
    for path in (*modules, *added, *removed):
        paths.check(path)
    is_test_file = rule.derive(_all_paths(states.values()), modules, config, added, removed)
    return with_test_files(states, states[tests_from], is_test_file, config, rule)


def with_test_files(
    states: Mapping[str, Tree],
    test_source: Tree,
    is_test_file: TestFiles,
    config: str | None,
    rule: TestFileRule = PYTEST_TEST_FILES,
) -> Sides:
    """Return the states with their own test files replaced by those of `test_source`."""
    if config is not None and not (test_source.is_file(config) and paths.name(config) in rule.config_names):
        raise Rejected(
            "bad-statement", f"{config!r} is not a {rule.runner} configuration file of the state with the tests"
        )
    is_test_file = rule.with_further_files(is_test_file, [test_source, *states.values()])
    test_paths = set(filter(is_test_file, _all_paths([test_source, *states.values()])))
    shared_files = {path: entry for path, entry in test_source.files.items() if path in test_paths}

    if config and config not in test_paths:
        config_entry = test_source.files[config]
        if any(state.files.get(config) != config_entry for state in states.values()):
            # The file also belongs to the product, so each side keeps its own, and the runner reads a shared copy.
            config = shared_copy_of(config)
            shared_files = lay_over(shared_files, {config: config_entry})

    for original, copy in rule.shared_copies.items():
        if not test_source.is_file(original):
            raise Rejected("bad-statement", f"{original!r} is not a file of the state with the tests")
        shared_files = lay_over(shared_files, {copy: test_source.files[original]})

    trees = {}
    for side, state in states.items():
        product = _without(state.files, test_paths)
        if rule.inline_tests:
            product.update(_with_inline_tests(product, state, test_source, rule.inline_tests))
        files = lay_over(product, shared_files)
        for path in rule.cached_code(files):
            del files[path]
        trees[side] = Tree(state.objects, files, state.withheld)
    return Sides(trees, is_test_file, config, states, rule.code_endings)


def _with_inline_tests(product: Files, state: Tree, test_source: Tree, rule: InlineTests) -> dict[str, Entry]:
    """Return new entries for those product files of a state that may hold other tests than `test_source` has."""
    entries = {}
    for path, entry in product.items():
        if test_source.files.get(path) == entry:
            continue
        content = rule.with_tests_of(state, test_source, path)
        if content is not None:
            entries[path] = Entry(entry.mode, state.objects.add("blob", content))
    return entries


def _all_paths(trees: Iterable[Tree]) -> Collection[str]:
    merged: dict[str, Entry] = {}
    for tree in trees:
        merged.update(tree.files)
    return merged.keys()


def _without(files: Files, unwanted: Iterable[str]) -> dict[str, Entry]:
    remaining = dict(files)
    for path in unwanted:
        remaining.pop(path, None)
    return remaining
