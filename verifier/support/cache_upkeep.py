"""Measuring and pruning the cache. All of it can be made or fetched again, except the blobs of thin exhibits."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.support import locks
from verifier.support.cache import IN_USE, Cache
from verifier.support.files import remove
from verifier.support.systems import allowing_long_paths

BLOBS = "blobs"
_COMPANION_SUFFIXES = (".seal", ".lock", ".staging")
_KINDS_WITH_ONE_ENTRY = ("uv",)  # another program's layout, which goes whole or not at all


@dataclass(frozen=True)
class Usage:
    """How many entries of one kind the cache has, and their size in bytes."""

    kind: str
    entries: int
    size: int


def measure(cache: Cache) -> list[Usage]:
    """Return the usage of each kind of entry."""
    seen: set[int] = set()  # entries share files by hard link
    return [Usage(kind.name, len(_entries(kind)), _size(kind, seen)) for kind in _kinds(cache)]


def prune(cache: Cache, unused_days: int, *, blobs_too: bool = False) -> int:
    """Remove what has not been used for so long, and return the bytes freed.

    Blobs stay unless `blobs_too`: a thin exhibit can be anywhere, so nothing here says which of them one needs.
    """
    if not _kinds(cache):
        return 0
    with (cache.folder / IN_USE).open("ab") as lock:
        try:
            locks.lock(lock, wait=False)
        except BlockingIOError:
            raise CannotRun("cache-busy", "another exf is using the cache", "try again when it has ended") from None
        before = _size(cache.folder, set())
        now = time.time()
        for kind in _kinds(cache):
            if kind.name == BLOBS and not blobs_too:
                continue
            for parts in _entries(kind).values():
                last_used = max(part.lstat().st_mtime for part in parts)
                idle_seconds = max(0.0, now - last_used)
                if idle_seconds >= unused_days * 86_400:
                    # The seal goes first, so that an entry that is half removed is never used.
                    for part in sorted(parts, key=lambda part: part.suffix != ".seal"):
                        remove(part)
        return before - _size(cache.folder, set())


def _kinds(cache: Cache) -> list[Path]:
    """Return the cache's folder for each kind of entry."""
    # The mark shows that exf made this folder, whatever EXF_HOME was set to.
    if not (cache.folder / IN_USE).exists():
        return []
    folder = allowing_long_paths(cache.folder)
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.is_symlink())


def _entries(kind: Path) -> dict[str, list[Path]]:
    """Return the paths that make up each entry of one kind, by the entry's name."""
    entries: dict[str, list[Path]] = {}
    for path in kind.iterdir():
        if kind.name in _KINDS_WITH_ONE_ENTRY:
            name = ""
        elif path.suffix in _COMPANION_SUFFIXES:
            name = path.stem
        else:
            name = path.name
        entries.setdefault(name, []).append(path)
    return entries


def _size(folder: Path, seen: set[int]) -> int:
    """Return the bytes of the files below a folder whose inodes are not in `seen`, and add those inodes to it."""
    total = 0
    for status in _file_statuses(folder):
        if status.st_ino not in seen:
            seen.add(status.st_ino)
            total += status.st_size
    return total


def _file_statuses(folder: Path) -> Iterator[os.stat_result]:
    for place, _, names in os.walk(allowing_long_paths(folder)):
        for name in names:
            try:
                yield os.lstat(os.path.join(place, name))
            except FileNotFoundError:
                continue
