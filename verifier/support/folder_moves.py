"""The steps by which a finished folder takes its place on disk.

That takes several renames, and exf may be killed between any two. So the folder first gets a name in its scratch folder
which says that it is whole. Whoever finds that abandoned makes the remaining moves.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_READY = "ready"
_SPENT = "spent"
_OLD = "old"
_UNFINISHED = "UNFINISHED-run-exf-again"  # an empty file, which keeps a part of an output from passing for all of it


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


def fill(new: Path, place: Path, scratch: Path) -> None:
    """Move everything in `new` into the empty folder `place`, or if that fails, nothing. `scratch` lies in `place`."""
    with _moving_out(new, scratch) as ready:
        moved = []
        try:
            (place / _UNFINISHED).touch()
            for item in _in_moving_order(ready):
                moved.append(item.rename(place / item.name))
        except BaseException:
            for item in moved:
                item.rename(ready / item.name)
            raise
        finally:
            (place / _UNFINISHED).unlink(missing_ok=True)


def swap(new: Path, place: Path, scratch: Path) -> None:
    """Move `new` to `place`, and what was there into `scratch`, which lies beside it. If that fails, put it back."""
    holder = scratch / "holder"
    holder.mkdir()
    new.rename(holder / place.name)
    aside = scratch / _OLD
    with _moving_out(holder, scratch) as ready:
        try:
            if place.exists():
                place.rename(aside)
            (ready / place.name).rename(place)
        finally:
            if aside.exists() and not place.exists():
                aside.rename(place)


def finish_moves(scratch: Path) -> None:
    """Make the moves that a killed `fill` or `swap` left undone in its scratch folder. Nothing is replaced.

    Raises OSError if the scratch folder has to be kept, because it holds a replaced folder that cannot go back.
    """
    ready = scratch / _READY
    if ready.is_symlink() or not ready.is_dir():
        return
    for item in _in_moving_order(ready):
        place = scratch.parent / item.name
        if (scratch / _OLD).exists() and os.path.lexists(place):
            place.rmdir()  # someone has made it again since the kill, and this fails unless it is still empty
        if not os.path.lexists(place):
            item.rename(place)
    (scratch.parent / _UNFINISHED).unlink(missing_ok=True)
    ready.rename(scratch / _SPENT)


@contextmanager
def _moving_out(folder: Path, scratch: Path) -> Iterator[Path]:
    """Give a folder, for the block, the name under which `finish_moves` would move its contents out of `scratch`."""
    ready = folder.rename(scratch / _READY)
    try:
        yield ready
    finally:
        ready.rename(scratch / _SPENT)  # or a kill during the clean-up would have half of it moved out


def _in_moving_order(folder: Path) -> list[Path]:
    """Return a folder's entries, with `.git` after the files."""
    return sorted(folder.iterdir(), reverse=True)
