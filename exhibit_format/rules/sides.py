"""The trees that the tests run in: each state, with the test files of one state laid over it (spec §6.2)."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Entry, Files, Tree, changed_paths, lay_over, tree_id
from exhibit_format.rules.python.test_files import OWN_CONFIG_NAMES, SHARED_CONFIG_NAMES, TestFiles, derive_test_files


@dataclass(frozen=True)
class Sides:
    """`config` is the path that pytest is given, which for a shared file that differs is a copy beside it."""

    trees: Mapping[str, Tree]
    is_test_file: TestFiles
    config: str | None

    @cached_property
    def ids(self) -> dict[str, str]:
        return {side: tree_id(tree.objects.hash_format, tree.files) for side, tree in self.trees.items()}

    @cached_property
    def changed(self) -> frozenset[str]:
        """What the tests are meant to tell apart. With one side only, that is all of its product files."""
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
) -> Sides:
    for path in (*modules, *added, *removed):
        paths.check(path)
    is_test_file = derive_test_files(_all_paths(states.values()), modules, config, added, removed)
    return with_test_files(states, states[tests_from], is_test_file, config)


def with_test_files(states: Mapping[str, Tree], giver: Tree, is_test_file: TestFiles, config: str | None) -> Sides:
    if config is not None and not (giver.is_file(config) and _is_config_name(config)):
        raise Rejected("bad-statement", f"{config!r} is not a pytest configuration file of the state with the tests")
    tests = set(filter(is_test_file, _all_paths([giver, *states.values()])))
    given = {path: entry for path, entry in giver.files.items() if path in tests}
    if (
        config
        and config not in tests
        and any(each.files.get(config) != giver.files[config] for each in states.values())
    ):
        original, config = config, paths.join(paths.parent(config), f".exf.{paths.name(config)}")
        given = lay_over(given, {config: giver.files[original]})
    trees = {side: Tree(state.objects, _with_tests(state.files, tests, given)) for side, state in states.items()}
    return Sides(trees, is_test_file, config)


def _all_paths(trees: Iterable[Tree]) -> Collection[str]:
    merged: dict[str, Entry] = {}
    for tree in trees:
        merged.update(tree.files)
    return merged.keys()


def _is_config_name(path: str) -> bool:
    return paths.name(path) in OWN_CONFIG_NAMES + SHARED_CONFIG_NAMES


def _with_tests(files: Files, tests: Collection[str], given: Files) -> dict[str, Entry]:
    product = dict(files)
    for path in tests:
        product.pop(path, None)
    merged = lay_over(product, given)
    # Python would run cached bytecode in place of the source that a reader sees.
    for path in [path for path in merged if "__pycache__" in path]:
        if "__pycache__" in path.split("/"):
            del merged[path]
    return merged
