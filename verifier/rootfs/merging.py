"""One folder made of several cache entries by hard links, so that a large wheel takes its space once."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from exhibit_format.errors import Rejected


def merge_folders(parts: Iterable[Path], folder: Path) -> None:
    """The parts hold only files and folders. Of two files with one path, the first stays."""
    for part in parts:
        _merge(str(part), str(folder))


def _merge(source: str, target: str, shadowed: frozenset[str] = frozenset()) -> None:
    """`shadowed` are the files that lost in the folder above. Their bytecode must not stand in for the winners'."""
    items = list(os.scandir(source))
    files = [item.name for item in items if not item.is_dir() and item.name.rsplit(".", 2)[0] + ".py" not in shadowed]
    lost = frozenset(name for name in files if not _link(f"{source}/{name}", f"{target}/{name}"))
    for name in (item.name for item in items if item.is_dir()):
        if os.path.isfile(place := f"{target}/{name}"):
            raise _collision(name)
        os.makedirs(place, exist_ok=True)
        os.chmod(place, 0o755)
        _merge(f"{source}/{name}", place, lost if name == "__pycache__" else frozenset())


def _link(source: str, target: str) -> bool:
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
