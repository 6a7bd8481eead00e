"""Putting a report on the disk: whole or not at all, and over nothing but what the user asked to replace."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.scratch import scratch_folder
from verifier.files import replacing

_OWN_MARK = b'<meta name="generator" content="exf show">'
_HEAD_BYTES = 1024


def check_file(path: Path, source: Path, *, force: bool) -> None:
    _check_place(path, source)
    if path.exists() and not path.is_file():
        raise UsageError("cannot-write", f"{path} is not a plain file", "name a file with -o")
    if os.path.lexists(path) and not force:
        raise _exists(path)


def write_file(path: Path, text: str, *, force: bool) -> None:
    try:
        with replacing(path, overwrite=force) as file:
            file.write(text.encode())
    except FileExistsError:
        raise _exists(path) from None


@contextmanager
def writing_folder(path: Path, source: Path, *, force: bool) -> Iterator[Path]:
    """Yields a folder to fill, which takes the place of `path` when the block ends well."""
    _check_place(path, source)
    _check_replaceable(path, force)
    place = path.resolve()
    with scratch_folder(place.parent) as scratch:
        draft, former = scratch / "draft", scratch / "former"
        draft.mkdir()
        yield draft
        _check_replaceable(path, force)
        try:
            if place.exists():
                place.rename(former)
            draft.rename(place)
        finally:
            if former.exists() and not place.exists():
                former.rename(place)


def _check_place(path: Path, source: Path) -> None:
    if path.resolve().is_relative_to(source.resolve()):
        raise UsageError("cannot-write", f"writing {path} would change {source} itself", "name another place with -o")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise UsageError("cannot-write", f"{path.parent} is not a folder that you can write to")


def _check_replaceable(path: Path, force: bool) -> None:
    if path.resolve() == Path.cwd():
        raise UsageError("cannot-write", "the report cannot take the place of the current folder", "name a new folder")
    if not os.path.lexists(path) or (path.is_dir() and not any(path.iterdir())):
        return
    # --force is no licence to delete a folder that somebody named by mistake.
    if not path.is_dir() or not all(each.is_dir() or _is_own_page(each) for each in path.rglob("*")):
        raise UsageError("output-exists", f"{path} exists, and is not just an earlier report", "name a new folder")
    if not force:
        raise _exists(path)


def _is_own_page(path: Path) -> bool:
    if path.suffix != ".html" or not path.is_file():
        return False
    with path.open("rb") as file:
        return _OWN_MARK in file.read(_HEAD_BYTES)


def _exists(path: Path) -> UsageError:
    return UsageError("output-exists", f"{path} exists already", "add --force to replace it, or name another with -o")
