"""Which files are tests, and so come from the fixed side on both sides (spec §6.2).

The rule reads names only. It has to give the same answer to every verifier, for good.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from exhibit_format import paths

# Files that are pytest's alone, then those that it shares with other tools.
OWN_CONFIG_NAMES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
SHARED_CONFIG_NAMES = ("pyproject.toml", "tox.ini", "setup.cfg")

_TEST_MODULE = re.compile(r"test_.*\.py|.*_test\.py|tests\.py", re.DOTALL)
_OUTSIDE_PACKAGES = re.compile(r"testing|tests?_.*|.*_tests", re.DOTALL)
_SNAPSHOT_FOLDERS = ("__snapshots__", "snapshots", "cassettes")


@dataclass(frozen=True)
class TestFiles:
    """Each member of `places` and `removed` stands for a file, or for all that is below a folder."""

    __test__ = False

    places: frozenset[str]
    removed: frozenset[str]

    def __call__(self, path: str) -> bool:
        """The most specific place decides."""
        for place in (path, *paths.ancestors(path)):
            if place in self.removed:
                return False
            if place in self.places:
                return True
        return False


def derive_test_files(
    files: Collection[str],
    modules: Collection[str],
    config: str | None = None,
    added: Iterable[str] = (),
    removed: Iterable[str] = (),
) -> TestFiles:
    """`files` holds the paths of all sides, and `modules` the named test modules, which no option can remove."""
    places = test_folders(files, modules) | _snapshots(files, modules) | {*modules, *added}
    places |= {path for path in files if paths.name(path) == "conftest.py"}
    if config and paths.name(config) in OWN_CONFIG_NAMES:
        places.add(config)
    left_out = frozenset(removed) - set(modules)
    return TestFiles(frozenset(places - left_out), left_out)


def looks_like_test_module(path: str) -> bool:
    return bool(_TEST_MODULE.fullmatch(paths.name(path)))


def test_folders(files: Collection[str], modules: Collection[str] = ()) -> set[str]:
    holders = {paths.parent(path) for path in (*modules, *filter(looks_like_test_module, files))}
    candidates = {folder for holder in holders for folder in (holder, *paths.ancestors(holder))}
    return {folder for folder in candidates if _is_test_folder(folder, files)}


def _is_test_folder(folder: str, files: Collection[str]) -> bool:
    name = paths.name(folder)
    if name in ("tests", "test"):
        return True
    return bool(_OUTSIDE_PACKAGES.fullmatch(name)) and not any(
        paths.name(above) == "src" or f"{above}/__init__.py" in files for above in paths.ancestors(folder)
    )


def _snapshots(files: Collection[str], modules: Collection[str]) -> set[str]:
    """Beside `test_x.py`: the folder `test_x`, and `test_x`, `test_x.*` or `snap_test_x.py` in a snapshot folder."""
    stems = {module.removesuffix(".py") for module in modules}
    found = {stem for stem in stems if f"{stem}/__init__.py" not in files}
    kept = {paths.join(paths.parent(stem), kind, paths.name(stem)) for stem in stems for kind in _SNAPSHOT_FOLDERS}
    for path in files:
        folder, _, name = path.rpartition("/")
        if folder.endswith(_SNAPSHOT_FOLDERS) and f"{folder}/{name.partition('.')[0].removeprefix('snap_')}" in kept:
            found.add(path)
    return found | kept
