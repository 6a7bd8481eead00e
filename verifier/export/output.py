"""Outputs that appear whole or not at all, and never in the place of their own input."""

from contextlib import AbstractContextManager
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.outputs import already_exists, check_vacant, is_occupied, writing_folder
from verifier.rewriting import check_replaceable, real_path


def check_apart(output: Path, collection: Path) -> None:
    there, here = real_path(output), real_path(collection)
    if there.is_relative_to(here) or here.is_relative_to(there):
        raise UsageError("cannot-write", f"{output} overlaps the collection {collection}", "name a place outside it")


def check_file(path: Path, *, overwrite: bool) -> None:
    check_vacant(path, overwrite=overwrite)
    check_replaceable(path)


def check_folder(path: Path, sign: str, *, overwrite: bool) -> None:
    """Only a folder that holds `sign`, and so is an earlier output of the same kind, is ever replaced."""
    if is_occupied(path):
        if not (path / sign).is_file():
            message = f"{path} exists, and is neither an empty folder nor one that this command wrote"
            raise UsageError("output-exists", message, "name another with -o")
        if not overwrite:
            raise already_exists(path)
    check_replaceable(path)


def new_folder(path: Path, sign: str, *, overwrite: bool) -> AbstractContextManager[Path]:
    return writing_folder(path, lambda: check_folder(path, sign, overwrite=overwrite))
