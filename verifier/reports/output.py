"""Putting a report on the disk: whole or not at all, and over nothing but what the user asked to replace."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.outputs import already_exists, check_parent, is_occupied, writing_file, writing_folder

_OWN_MARK = b'<meta name="generator" content="exf show">'
_HEAD_BYTES = 1024


def check_file(path: Path, source: Path, *, force: bool) -> None:
    _check_place(path, source)
    if path.exists() and not path.is_file():
        raise UsageError("cannot-write", f"{path} is not a plain file", "name a file with -o")
    if os.path.lexists(path) and not force:
        raise already_exists(path)


def write_file(path: Path, text: str, *, force: bool) -> None:
    with writing_file(path, overwrite=force) as file:
        file.write(text.encode())


def new_site(path: Path, source: Path, *, force: bool) -> AbstractContextManager[Path]:
    _check_place(path, source)
    return writing_folder(path, lambda: _check_replaceable(path, force))


def _check_place(path: Path, source: Path) -> None:
    if path.resolve().is_relative_to(source.resolve()):
        raise UsageError("cannot-write", f"writing {path} would change {source} itself", "name another place with -o")
    check_parent(path)


def _check_replaceable(path: Path, force: bool) -> None:
    if path.resolve() == Path.cwd():
        raise UsageError("cannot-write", "the report cannot take the place of the current folder", "name a new folder")
    if not is_occupied(path):
        return
    # --force is no licence to delete a folder that somebody named by mistake.
    if not path.is_dir() or not all(each.is_dir() or _is_own_page(each) for each in path.rglob("*")):
        raise UsageError("output-exists", f"{path} exists, and is not just an earlier report", "name a new folder")
    if not force:
        raise already_exists(path)


def _is_own_page(path: Path) -> bool:
    if path.suffix != ".html" or not path.is_file():
        return False
    with path.open("rb") as file:
        return _OWN_MARK in file.read(_HEAD_BYTES)
