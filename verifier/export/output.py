"""Outputs that appear whole or not at all, and never in the place of their own input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.scratch import scratch_folder
from verifier.rewriting import check_replaceable, real_path

_OR_FORCE = "add --force to replace it, or name another with -o"


def check_apart(output: Path, collection: Path) -> None:
    there, here = real_path(output), real_path(collection)
    if there.is_relative_to(here) or here.is_relative_to(there):
        raise UsageError("cannot-write", f"{output} overlaps the collection {collection}", "name a place outside it")


def check_file(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise UsageError("cannot-write", f"{path} is a folder", "name the file to write")
    if os.path.lexists(path) and not overwrite:
        raise UsageError("output-exists", f"{path} exists already", _OR_FORCE)
    check_replaceable(path)


def check_folder(path: Path, sign: str, *, overwrite: bool) -> None:
    """Only a folder that holds `sign`, and so is an earlier output of the same kind, is ever replaced."""
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        if not (path / sign).is_file():
            message = f"{path} exists, and is neither an empty folder nor one that this command wrote"
            raise UsageError("output-exists", message, "name another with -o")
        if not overwrite:
            raise UsageError("output-exists", f"{path} exists already", _OR_FORCE)
    check_replaceable(path)


@contextmanager
def new_folder(path: Path, sign: str, *, overwrite: bool) -> Iterator[Path]:
    check_folder(path, sign, overwrite=overwrite)
    real = real_path(path)
    with scratch_folder(real.parent) as scratch:
        staging, old = scratch / "new", scratch / "old"
        staging.mkdir()
        yield staging
        check_folder(path, sign, overwrite=overwrite)
        try:
            if real.exists():
                real.rename(old)
            staging.rename(real)
        finally:
            if old.exists() and not real.exists():
                old.rename(real)
