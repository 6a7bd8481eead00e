"""Which files are tests, and so come from the fixed side on both sides (spec §6.2).

The rule reads names only. It has to give the same answer to every verifier, for good.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from exhibit_format.git import paths
from exhibit_format.git.trees import at_or_below, folders_of

# Files that are pytest's alone, then those that it shares with other tools.
OWN_CONFIG_NAMES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
SHARED_CONFIG_NAMES = ("pyproject.toml", "tox.ini", "setup.cfg")

_TEST_MODULE = re.compile(r"test_.*\.py|.*_test\.py|tests\.py", re.DOTALL)
_OUTSIDE_PACKAGES = re.compile(r"testing|tests?_.*|.*_tests", re.DOTALL)
_SNAPSHOT_FOLDERS = ("__snapshots__", "snapshots", "cassettes")


@dataclass(frozen=True)
class TestFiles:
    """Says whether a path is a test file. Each of `places` and `removed` is a file, or a folder with all below it."""

    __test__ = False

    places: frozenset[str]
    removed: frozenset[str]

    def __call__(self, path: str) -> bool:
        """Return whether the path is a test file. The most specific place decides."""
        if path in self.removed or path in self.places:
            return path not in self.removed
        # Name by name, since a record's path can have millions, and its ancestors together would fill the memory.
        node = self._nested
        answer = False
        if path.partition("/")[0] not in node:  # as for most paths, which are then not split
            return False
        for name in path.split("/"):
            if name not in node:
                break
            node = node[name]
            answer = node.get(None, answer)
        return answer

    @cached_property
    def _nested(self) -> dict[str | None, Any]:
        """The places as nested names. The key None holds the answer for all that is below."""
        root: dict[str | None, Any] = {}
        for place in filter(None, self.places | self.removed):
            node = root
            for name in place.split("/"):
                node = node.setdefault(name, {})
            node[None] = place not in self.removed
        return root


@dataclass(frozen=True)
class TestFileRule:
    """How one runner's test files are told from the product's files.

    `derive` takes what `derive_test_files` takes. `config_names` are the names that the runner's configuration file can
    have. `cached_code` returns the paths that no side may hold, because they would run in place of the source.
    `is_named_as_test` says whether a file's name alone marks it as one that holds tests. `shared_copies` maps each
    product file that holds tests to the path at which every side gets a copy of it, from the state with the tests.
    `loaded_with_tests` are the names of files that take effect by lying in a test's folder or above it.
    """

    __test__ = False

    runner: str
    derive: Callable[[Collection[str], Collection[str], str | None, Iterable[str], Iterable[str]], TestFiles]
    config_names: tuple[str, ...]
    cached_code: Callable[[Iterable[str]], list[str]]
    is_named_as_test: Callable[[str], bool] = lambda path: False
    code_endings: tuple[str, ...] = (".py", ".pyc", ".so")
    shared_copies: Mapping[str, str] = field(default_factory=dict)
    loaded_with_tests: tuple[str, ...] = ("conftest.py", "__init__.py", *OWN_CONFIG_NAMES)


def derive_test_files(
    files: Collection[str],
    modules: Collection[str],
    config: str | None = None,
    added: Iterable[str] = (),
    removed: Iterable[str] = (),
) -> TestFiles:
    """Return which paths are test files under pytest.

    `files` holds the paths of all sides, and `modules` the named test modules, which no option can remove.
    """
    places = test_folders(files, modules) | _snapshots(files, modules) | {*modules, *added}
    places |= {path for path in files if path == "conftest.py" or path.endswith("/conftest.py")}
    if config and paths.name(config) in OWN_CONFIG_NAMES:
        places.add(config)
    left_out = frozenset(removed) - set(modules)
    return TestFiles(frozenset(places - left_out), left_out)


def looks_like_test_module(path: str) -> bool:
    """Return whether the file has one of the usual names of a test module."""
    return path.endswith(".py") and bool(_TEST_MODULE.fullmatch(paths.name(path)))


def test_folders(files: Collection[str], modules: Collection[str] = ()) -> set[str]:
    """Return the folders that are named for tests and have a test module at or below them."""
    holders = {paths.parent(path) for path in (*modules, *filter(looks_like_test_module, files))}
    candidates = holders | folders_of(holders)

    def starts_product(folder: str) -> bool:
        return paths.name(folder) == "src" or f"{folder}/__init__.py" in files

    product = at_or_below(candidates - {""}, starts_product)
    return {folder for folder in candidates if _is_test_folder(paths.name(folder), paths.parent(folder) in product)}


def _is_test_folder(name: str, in_product: bool) -> bool:
    if name in ("tests", "test"):
        return True
    # Within the product, a folder such as `testing` is more likely to be code that it ships.
    return not in_product and bool(_OUTSIDE_PACKAGES.fullmatch(name))


def _snapshots(files: Collection[str], modules: Collection[str]) -> set[str]:
    """Return the places where the modules keep their snapshots.

    Beside `test_x.py` these are the folder `test_x`, and `test_x`, `test_x.*` or `snap_test_x.py` in a snapshot folder.
    """
    stems = {module.removesuffix(".py") for module in modules}
    found = {stem for stem in stems if f"{stem}/__init__.py" not in files}
    snapshot_stems = set()
    for stem in stems:
        for snapshot_folder in _SNAPSHOT_FOLDERS:
            snapshot_stems.add(paths.join(paths.parent(stem), snapshot_folder, paths.name(stem)))
    for path in files:
        folder, _, name = path.rpartition("/")
        if folder.endswith(_SNAPSHOT_FOLDERS):
            module_stem = name.partition(".")[0].removeprefix("snap_")
            if f"{folder}/{module_stem}" in snapshot_stems:
                found.add(path)
    return found | snapshot_stems


def _cached_bytecode(files: Iterable[str]) -> list[str]:
    """Return the paths in `__pycache__` folders, which Python would run in place of the source that a reader sees."""
    # The first test spares most paths from being split.
    return [path for path in files if "__pycache__" in path and "__pycache__" in path.split("/")]


PYTEST_TEST_FILES = TestFileRule(
    "pytest",
    derive_test_files,
    OWN_CONFIG_NAMES + SHARED_CONFIG_NAMES,
    _cached_bytecode,
    is_named_as_test=looks_like_test_module,
)
