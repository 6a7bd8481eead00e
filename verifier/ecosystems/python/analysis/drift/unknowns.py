"""What could not be followed, and whether anything changed where it could lead."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from verifier.ecosystems.drift import Key, Unknown
from verifier.ecosystems.python.analysis.drift.declarations import Function
from verifier.ecosystems.python.analysis.drift.graph import BlindSpot, Roots
from verifier.ecosystems.python.analysis.drift.project import Project

_BUILT_FROM = (
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90", ".go", ".zig", ".cu"),
    *(".proto", ".in", "setup.py", "meson.build", "CMakeLists.txt", "Cargo.toml", "Cargo.lock"),
)
_MAX_SUSPECTS = 20


class UnsettledChanges:
    """The differences between two states that the comparison of their graphs did not settle."""

    def __init__(
        self,
        old: Project,
        new: Project,
        roots: Roots,
        settled: Collection[Key],
        classes: Collection[Key],
        is_test: Callable[[str], bool],
    ) -> None:
        self._old = old
        self._new = new
        self._settled = settled
        self._classes = classes
        self._is_test = is_test
        all_paths = {*old.tree.files, *new.tree.files}
        self._changed_paths = sorted(path for path in all_paths if not _same_file(old, new, path))
        self._ran = frozenset(roots.ran)
        self._folders_in_use = {_top_folder(key.path) for key in (*settled, *roots.loaded)}
        self._changes_by_file: dict[str, list[Key]] = {}

    def unknowns(self, spots: Iterable[BlindSpot], routes: Mapping[Key, tuple[str, ...]]) -> list[Unknown]:
        """Return each blind spot with the changes that it could hide. Those that could hide one come first."""
        merged: dict[tuple[Key, str], list[Key]] = {}
        for spot in sorted(spots):
            merged.setdefault((spot.key, spot.why), []).extend(self._changes_behind(spot)[:_MAX_SUSPECTS])
        found = [
            Unknown(
                path=key.path,
                symbol=key.symbol,
                why=why,
                via=routes.get(key, (str(key),)),
                suspects=tuple(dict.fromkeys(map(str, suspects)))[:_MAX_SUSPECTS],
            )
            for (key, why), suspects in merged.items()
        ]
        return sorted(found, key=lambda each: not each.suspects)

    def _changes_behind(self, spot: BlindSpot) -> list[Key]:
        """Return the changes that lie where a blind spot could lead."""
        if spot.reach == "build":
            return [Key(path) for path in self._changed_paths if path.endswith(_BUILT_FROM)]
        if spot.reach == "classes":
            # The trace would show it, had a function that ran called one of these methods.
            return [key for key in self._changed_members if spot.key not in self._ran or not self._stays_a_method(key)]
        if spot.reach == "file":
            return self._changes_in([path for path in self._changed_paths if f"{path}/".startswith(f"{spot.place}/")])
        product = [
            path
            for path in self._changed_paths
            if _top_folder(path) in self._folders_in_use and not self._is_test(path)
        ]
        own_file = [spot.key.path] if spot.key.path in self._changed_paths else []
        return self._changes_in([*own_file, *product])

    def _stays_a_method(self, key: Key) -> bool:
        """Return whether both states have this method with no decorator, which could make it a property."""
        for project in (self._old, self._new):
            declaration = project.declaration(key)
            if declaration is None:
                return False
            if not all(isinstance(part, Function) and not part.decorator_list for part in declaration.parts):
                return False
        return True

    @cached_property
    def _changed_members(self) -> list[Key]:
        holders = {each.path for each in self._classes}
        differing = self._changes_in([path for path in self._changed_paths if path in holders])
        return [key for key in differing if key.owner in self._classes]

    def _changes_in(self, files: Iterable[str]) -> list[Key]:
        keys: list[Key] = []
        for path in files:
            if path.endswith(".py"):
                if path not in self._changes_by_file:
                    self._changes_by_file[path] = self._compare_file(path)
                keys += self._changes_by_file[path]
        return keys

    def _compare_file(self, path: str) -> list[Key]:
        """Return the unsettled names of a file that are declared or imported differently, or the unreadable file."""
        before = self._old.module(path)
        after = self._new.module(path)
        if before.problem or after.problem:
            return [Key(path)]
        old_digests = {name: declaration.digest for name, declaration in before.declared.items()}
        new_digests = {name: declaration.digest for name, declaration in after.declared.items()}
        redeclared = {name for name, _ in old_digests.items() ^ new_digests.items()}
        rebound = {name for name, sources in before.imports.items() if after.imports.get(name) != sources}
        keys = [Key(path, name) for name in sorted(redeclared | rebound)]
        return [key for key in keys if key not in self._settled]


def _top_folder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""


def _same_file(old: Project, new: Project, path: str) -> bool:
    before, after = old.tree.files.get(path), new.tree.files.get(path)
    return before is not None and after is not None and before.oid == after.oid
