"""Measuring and pruning the cache. All of it can be made or fetched again, except the blobs of thin exhibits."""

import fcntl
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.support.cache import IN_USE, Cache
from verifier.support.files import remove

BLOBS = "blobs"
_COMPANIONS = (".seal", ".lock", ".staging")
_ONE_ENTRY = ("uv",)  # another program's layout, which goes whole or not at all


@dataclass(frozen=True)
class Usage:
    kind: str
    entries: int
    size: int


def measure(cache: Cache) -> list[Usage]:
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
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotRun("cache-busy", "another exf is using the cache", "try again when it has ended") from None
        before, now = _size(cache.folder, set()), time.time()
        for kind in _kinds(cache):
            if kind.name == BLOBS and not blobs_too:
                continue
            for parts in _entries(kind).values():
                idle_seconds = max(0.0, now - max(part.lstat().st_mtime for part in parts))
                if idle_seconds >= unused_days * 86_400:
                    for part in sorted(parts, key=lambda part: part.suffix != ".seal"):
                        remove(part)
        return before - _size(cache.folder, set())


def _kinds(cache: Cache) -> list[Path]:
    # The mark shows that exf made this folder, whatever EXF_HOME was set to.
    if not (cache.folder / IN_USE).exists():
        return []
    return sorted(path for path in cache.folder.iterdir() if path.is_dir() and not path.is_symlink())


def _entries(kind: Path) -> dict[str, list[Path]]:
    entries: dict[str, list[Path]] = {}
    for path in kind.iterdir():
        name = "" if kind.name in _ONE_ENTRY else path.stem if path.suffix in _COMPANIONS else path.name
        entries.setdefault(name, []).append(path)
    return entries


def _size(folder: Path, seen: set[int]) -> int:
    total = 0
    for facts in _walk(folder):
        if facts.st_ino not in seen:
            seen.add(facts.st_ino)
            total += facts.st_size
    return total


def _walk(folder: Path) -> Iterator[os.stat_result]:
    for place, _, names in os.walk(folder):
        for name in names:
            try:
                yield os.lstat(os.path.join(place, name))
            except FileNotFoundError:
                continue
