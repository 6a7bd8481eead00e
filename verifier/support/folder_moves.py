"""The steps by which a finished folder takes its place on disk."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path


def files_below(folder: Path) -> Iterator[Path]:
    """Yield the relative path of everything that is not a folder. Links are not followed."""
    for item in folder.iterdir():
        if item.is_dir() and not item.is_symlink():
            yield from (item.name / below for below in files_below(item))
        else:
            yield Path(item.name)


def carry_over(old: Path, new: Path) -> None:
    """Copy into `new` whatever only `old` has."""
    if not old.is_dir():
        return
    for item in old.iterdir():
        target = new / item.name
        if item.is_dir() and not item.is_symlink():
            if not target.exists():
                target.mkdir()
                shutil.copymode(item, target)
            carry_over(item, target)
        elif not os.path.lexists(target):
            try:
                os.link(item, target, follow_symlinks=False)
            except OSError:  # a file system without hard links
                shutil.copy2(item, target, follow_symlinks=False)


def move_contents(source: Path, target: Path) -> None:
    """Move everything in `source` into `target`, or if that fails, nothing."""
    moved = []
    try:
        for item in sorted(source.iterdir(), reverse=True):  # so that `.git` comes after the files
            moved.append(item.rename(target / item.name))
    except BaseException:
        for item in moved:
            item.rename(source / item.name)
        raise


def swap(new: Path, place: Path, *, aside: Path) -> None:
    """Move `new` to `place`, and what was there to `aside`. If that fails, what was there is put back."""
    try:
        if place.exists():
            place.rename(aside)
        new.rename(place)
    finally:
        if aside.exists() and not place.exists():
            aside.rename(place)
