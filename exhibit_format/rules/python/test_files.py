"""Which files are tests, and so come from the fixed side on both sides (spec §6.2).

The rule reads names only. It has to give the same answer to every verifier, for good.
"""

import re
from collections.abc import Collection, Iterable

from exhibit_format.git import paths
from exhibit_format.git.trees import at_or_below, folders_of
from exhibit_format.rules.test_file_rules import TestFileRule, TestFiles, with_corrections

# Files that are pytest's alone, then those that it shares with other tools.
OWN_CONFIG_NAMES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
SHARED_CONFIG_NAMES = ("pyproject.toml", "tox.ini", "setup.cfg")

_TEST_MODULE = re.compile(r"test_.*\.py|.*_test\.py|tests\.py", re.DOTALL)
_OUTSIDE_PACKAGES = re.compile(r"testing|tests?_.*|.*_tests", re.DOTALL)
_SNAPSHOT_FOLDERS = ("__snapshots__", "snapshots", "cassettes")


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
    places = test_folders(files, modules) | _snapshots(files, modules)
    places |= {path for path in files if path == "conftest.py" or path.endswith("/conftest.py")}
    if config and paths.name(config) in OWN_CONFIG_NAMES:
        places.add(config)
    return with_corrections(places, modules, added, removed)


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
    code_endings=(".py", ".pyc", ".so"),
    loaded_with_tests=("conftest.py", "__init__.py", *OWN_CONFIG_NAMES),
)
