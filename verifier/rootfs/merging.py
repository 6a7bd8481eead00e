"""One folder made of several cache entries by hard links, so that a large dependency takes its space once."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from exhibit_format.errors import Rejected


def merge_folders(parts: Iterable[Path], folder: Path) -> None:
    """Link every file of `parts` into `folder`.

    The parts hold only files and folders. Of two files with one path, the first stays.
    """
    for part in parts:
        _merge(str(part), str(folder))


def _merge(source: str, target: str, shadowed: frozenset[str] = frozenset()) -> None:
    """Merge one folder. `shadowed` are the files of the folder above whose path an earlier part had taken.

    Their cached bytecode is left out, since it would stand in for that of the files that stayed.
    """
    items = list(os.scandir(source))
    already_taken = set()
    for item in items:
        compiled_from = item.name.rsplit(".", 2)[0] + ".py"
        if item.is_dir() or compiled_from in shadowed:
            continue
        if not _link(item.path, os.path.join(target, item.name)):
            already_taken.add(item.name)
    for name in (item.name for item in items if item.is_dir()):
        place = os.path.join(target, name)
        if os.path.isfile(place):
            raise _collision(name)
        os.makedirs(place, exist_ok=True)
        os.chmod(place, 0o755)
        shadowed_below = frozenset(already_taken) if name == "__pycache__" else frozenset()
        _merge(os.path.join(source, name), place, shadowed_below)


def _link(source: str, target: str) -> bool:
    """Link a file unless `target` exists, and return whether that was done."""
    if os.path.isdir(target):
        raise _collision(os.path.basename(target))
    if os.path.lexists(target):
        return False
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links
        shutil.copy(source, target)
    return True


def _collision(name: str) -> Rejected:
    return Rejected("path-collision", f"{name!r} is a file in one wheel and a folder in another")
