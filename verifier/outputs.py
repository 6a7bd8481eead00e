"""What `-o` names: checked ahead of the work, written whole or not at all, and replaced only with `--force`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from exhibit_format.atomic import replacing
from exhibit_format.errors import UsageError
from exhibit_format.scratch import scratch_folder
from verifier.rewriting import real_path


def already_exists(path: Path) -> UsageError:
    return UsageError("output-exists", f"{path} exists already", "add --force to replace it, or name another with -o")


def check_output(path: Path, *, overwrite: bool) -> None:
    check_vacant(path, overwrite=overwrite)
    check_parent(path)


def check_vacant(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise UsageError("cannot-write", f"{path} is a folder", "name the file to write")
    if os.path.lexists(path) and not overwrite:
        raise already_exists(path)


def check_parent(path: Path) -> None:
    if not os.path.lexists(path.parent):
        raise UsageError("cannot-write", f"there is no folder {path.parent}", "make it first, or name another place")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK | os.X_OK):
        raise UsageError("cannot-write", f"{path.parent} is not a folder that you can write to", "name another place")


def is_occupied(path: Path) -> bool:
    """An empty folder can be taken without a loss."""
    return os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir()))


@contextmanager
def writing_file(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    try:
        with replacing(path, overwrite=overwrite) as file:
            yield file
    except FileExistsError:
        raise already_exists(path) from None


@contextmanager
def writing_folder(path: Path, check: Callable[[], None]) -> Iterator[Path]:
    """A folder to fill, which then takes the place of `path`. `check` raises if what is there has to stay."""
    check()
    real = real_path(path)
    with scratch_folder(real.parent) as scratch:
        staging, old = scratch / "new", scratch / "old"
        staging.mkdir()
        yield staging
        check()  # something may have appeared meanwhile
        try:
            if real.exists():
                real.rename(old)
            staging.rename(real)
        finally:
            if old.exists() and not real.exists():
                old.rename(real)
