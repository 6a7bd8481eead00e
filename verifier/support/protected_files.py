"""The files that no output may replace: a command's own inputs, and those of git, a collection or exf itself."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.envelope import container
from exhibit_format.errors import ExhibitError
from exhibit_format.model import collection
from verifier.support import home
from verifier.support.files import real_path

_OWN_FILES = ("key", "key.pub", "allowed_signers", "revoked_keys")
_BLOB_NAME = re.compile("[0-9a-f]{64}")
_DELTA_START = b'{"format":"exf-drift-delta/'
_ZIP_HEADER_BYTES = 30


@dataclass(frozen=True)
class Inputs:
    """What a command reads: the `paths` that it was given, and the `code_folders` in which it reads every file."""

    paths: tuple[Path, ...] = ()
    code_folders: tuple[Path, ...] = ()


_inputs: ContextVar[tuple[Inputs, ...]] = ContextVar("inputs", default=())


@contextmanager
def reading(inputs: Inputs) -> Iterator[None]:
    """Protect these inputs, as well as those that are protected already, from every output written in the block."""
    token = _inputs.set((*_inputs.get(), inputs))
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(*paths: Path) -> None:
    """Add files that an input names to those of the current `reading` block."""
    current = _inputs.get()
    if current:
        _inputs.set((*current, Inputs(paths=paths)))


def protected_role(path: Path) -> str | None:
    """Return what makes an existing file one that must not be replaced, or None if nothing does."""
    place = real_path(path.parent) / path.name  # a link is replaced itself, and not what it points to
    if any(is_same_file(path, each) for each in input_paths()):
        return "a file that this command reads"
    if _BLOB_NAME.fullmatch(place.name) and any(is_same_file(place.parent, each) for each in input_paths()):
        return "a blob that this command reads"
    if _is_in_code_folder(place) and not _is_earlier_output(path):
        return "a part of the code that this command reads"
    if ".git" in place.parts:
        return "a part of a git repository"
    if _is_part_of_collection(place):
        return "a part of a collection"
    with suppress(ExhibitError):  # whoever has no home folder has no such files
        if any(is_same_file(path, home.config_folder() / name) for name in _OWN_FILES):
            return "one of your key and trust files"
        if place.parent == real_path(home.cache_folder() / collection.BLOBS):
            return "a blob in exf's cache"
    return None


def input_paths() -> list[Path]:
    """Return the paths that the current command reads."""
    paths: list[Path] = []
    for inputs in _inputs.get():
        paths += inputs.paths
    return paths


def _is_in_code_folder(place: Path) -> bool:
    for inputs in _inputs.get():
        if any(place.is_relative_to(real_path(folder)) for folder in inputs.code_folders):
            return True
    return False


def _is_part_of_collection(place: Path) -> bool:
    if place.name in (collection.INDEX, collection.LIST):
        return os.path.lexists(place.parent / collection.INDEX)
    if place.parent.name in (collection.MEMBERS, collection.BLOBS, collection.INDEXES):
        return os.path.lexists(place.parent.parent / collection.INDEX)
    return False


def _is_earlier_output(path: Path) -> bool:
    """Return whether a file among a project's own is an exhibit, a drift delta, or empty."""
    if path.suffix == ".exf" or not path.exists():
        return True
    with path.open("rb") as file:
        start = file.read(256)
    is_exhibit = start[_ZIP_HEADER_BYTES:].startswith(container.STATEMENT.encode())
    return not start or is_exhibit or start.startswith(_DELTA_START)


def is_same_file(one: Path, other: Path) -> bool:
    """Return whether both paths exist and lead to one file."""
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False
