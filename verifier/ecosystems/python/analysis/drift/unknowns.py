"""What could not be followed, and whether anything changed where it could lead."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from msgspec import Struct

from exhibit_format.rules.python.test_files import TestFiles
from verifier.ecosystems.python.analysis.drift.declarations import Function
from verifier.ecosystems.python.analysis.drift.graph import BlindSpot, Roots
from verifier.ecosystems.python.analysis.drift.project import Key, Project

_BUILT_FROM = (
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90", ".go", ".zig", ".cu"),
    *(".proto", ".in", "setup.py", "meson.build", "CMakeLists.txt", "Cargo.toml", "Cargo.lock"),
)
_MOST_SUSPECTS = 20


class Unknown(Struct, frozen=True, kw_only=True):
    """`suspects` are some of the changes that it could lead to. With none, it hides no change."""

    path: str
    symbol: str
    why: str
    via: tuple[str, ...]
    suspects: tuple[str, ...]


class Suspects:
    """The differences between two states that the comparison of their graphs did not settle."""

    def __init__(
        self,
        old: Project,
        new: Project,
        roots: Roots,
        settled: Collection[Key],
        classes: Collection[Key],
        is_test: TestFiles,
    ) -> None:
        self._old, self._new, self._settled, self._classes, self._is_test = old, new, settled, classes, is_test
        before, after = old.tree.files, new.tree.files
        self._paths = sorted(path for path in {*before, *after} if not _same_file(old, new, path))
        self._ran = frozenset(roots.ran)
        self._in_use = {_top_folder(key.path) for key in (*settled, *roots.loaded)}
        self._keys: dict[str, list[Key]] = {}

    def unknowns(self, spots: Iterable[BlindSpot], routes: Mapping[Key, tuple[str, ...]]) -> list[Unknown]:
        merged: dict[tuple[Key, str], list[Key]] = {}
        for spot in sorted(spots):
            merged.setdefault((spot.key, spot.why), []).extend(self._behind(spot)[:_MOST_SUSPECTS])
        found = [
            Unknown(
                path=key.path,
                symbol=key.symbol,
                why=why,
                via=routes.get(key, (str(key),)),
                suspects=tuple(dict.fromkeys(map(str, suspects)))[:_MOST_SUSPECTS],
            )
            for (key, why), suspects in merged.items()
        ]
        return sorted(found, key=lambda each: not each.suspects)

    def _behind(self, spot: BlindSpot) -> list[Key]:
        if spot.reach == "build":
            return [Key(path) for path in self._paths if path.endswith(_BUILT_FROM)]
        if spot.reach == "classes":
            # The trace would show it, had a function that ran called one of these methods.
            return [key for key in self._members if spot.key not in self._ran or not self._stays_a_method(key)]
        if spot.reach == "file":
            return self._in([path for path in self._paths if f"{path}/".startswith(f"{spot.place}/")])
        product = [path for path in self._paths if _top_folder(path) in self._in_use and not self._is_test(path)]
        return self._in([*([spot.key.path] if spot.key.path in self._paths else []), *product])

    def _stays_a_method(self, key: Key) -> bool:
        """With no decorator, which could make it a property or anything else."""
        versions = (self._old.declaration(key), self._new.declaration(key))
        return all(
            each and all(isinstance(part, Function) and not part.decorator_list for part in each.parts)
            for each in versions
        )

    @cached_property
    def _members(self) -> list[Key]:
        holders = {each.path for each in self._classes}
        differing = self._in([path for path in self._paths if path in holders])
        return [key for key in differing if key.owner in self._classes]

    def _in(self, files: Iterable[str]) -> list[Key]:
        return [key for path in files if path.endswith(".py") for key in self._differing(path)]

    def _differing(self, path: str) -> list[Key]:
        if path not in self._keys:
            before, after = self._old.module(path), self._new.module(path)
            first, second = ({name: each.digest for name, each in side.declared.items()} for side in (before, after))
            names = {name for name, _ in first.items() ^ second.items()}
            rebound = {name for name, sources in before.imports.items() if after.imports.get(name) != sources}
            keys = [Key(path, name) for name in sorted(names | rebound)]
            unsettled = [key for key in keys if key not in self._settled]
            self._keys[path] = [Key(path)] if before.problem or after.problem else unsettled
        return self._keys[path]


def _top_folder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""


def _same_file(old: Project, new: Project, path: str) -> bool:
    before, after = old.tree.files.get(path), new.tree.files.get(path)
    return before is not None and after is not None and before.oid == after.oid
