"""Files that appear whole or not at all."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

_OPEN_FILES = "/proc/self/fd"


def replacing(path: Path, *, overwrite: bool = True, mode: int = 0o666) -> AbstractContextManager[BinaryIO]:
    """The file appears under its name only when the block ends well. May raise FileExistsError.

    Meanwhile this process can open it again by its `name`. An error in writing has `path` as its `filename`.
    """
    return (_unnamed if _has_unnamed_files(path.parent) else _hidden)(path, overwrite, mode)


class _Draft(io.FileIO):
    """An open file whose write errors, such as a full disk, name the path that it is meant for."""

    def __init__(self, descriptor: int, name: str, destination: Path) -> None:
        super().__init__(descriptor, "r+")
        self.name = name
        self._destination = destination

    def write(self, data: Any, /) -> int:
        with _errors_naming(self._destination):
            return super().write(data)


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _has_unnamed_files(folder: Path) -> bool:
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir(_OPEN_FILES):
        return False
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600))
    except OSError:
        return False
    return True


@contextmanager
def _unnamed(path: Path, overwrite: bool, mode: int) -> Iterator[BinaryIO]:
    """Of a file without a name, not even SIGKILL leaves anything."""
    descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, mode)
    with io.BufferedRandom(_Draft(descriptor, f"{_OPEN_FILES}/{descriptor}", path)) as file:
        yield file
        _flush(file, path)
        try:
            _link(file, path)
        except FileExistsError:
            if not overwrite:
                raise
            with _draft_beside(path) as draft:  # Linux cannot link over a name
                _link(file, draft)
                draft.replace(path)


def _link(file: BinaryIO, path: Path) -> None:
    with _errors_naming(path):
        os.link(file.name, path, src_dir_fd=file.fileno())  # given a descriptor, Python follows the link in /proc


@contextmanager
def _hidden(path: Path, overwrite: bool, mode: int) -> Iterator[BinaryIO]:
    with _draft_beside(path) as draft:
        with _errors_naming(path):
            descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode)
        with io.BufferedRandom(_Draft(descriptor, str(draft), path)) as file:
            yield file
            _flush(file, path)
        if overwrite:
            draft.replace(path)
        else:
            _name_without_replacing(draft, path)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".exf-{os.urandom(8).hex()}.part")
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def _flush(file: BinaryIO, path: Path) -> None:
    with _errors_naming(path):
        file.flush()
        os.fsync(file.fileno())


def _name_without_replacing(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
            raise
        path.open("xb").close()  # a file system without hard links: reserve the name, then move in
        draft.replace(path)
