"""Files that appear whole or not at all."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

_OPEN_FILES = "/proc/self/fd"


def replacing(path: Path, *, overwrite: bool = True, mode: int = 0o666) -> AbstractContextManager[BinaryIO]:
    """Open a file for writing that appears at `path` only if the block ends well. May raise FileExistsError.

    Meanwhile this process can open it again by its `name`. An error in writing has `path` as its `filename`.
    """
    if _has_unnamed_files(path.parent):
        return _unnamed(path, overwrite, mode)
    return _hidden(path, overwrite, mode)


class _PendingFile(io.FileIO):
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
    """Make `path` the `filename` of any OSError."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _has_unnamed_files(folder: Path) -> bool:
    """Return whether a file without a name can be made in the folder, and be given one later."""
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir(_OPEN_FILES):
        return False
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600))
    except OSError:
        return False
    return True


@contextmanager
def _unnamed(path: Path, overwrite: bool, mode: int) -> Iterator[BinaryIO]:
    """Write to a file that has no name until it is complete, so that not even SIGKILL leaves anything."""
    descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, mode)  # type: ignore[attr-defined, unused-ignore]
    with io.BufferedRandom(_PendingFile(descriptor, f"{_OPEN_FILES}/{descriptor}", path)) as file:
        yield file
        _flush(file, path)
        try:
            _link(file, path)
        except FileExistsError:
            if not overwrite:
                raise
            with _temporary_name_beside(path) as temporary:  # Linux cannot link over a name
                _link(file, temporary)
                temporary.replace(path)


def _link(file: BinaryIO, path: Path) -> None:
    with _errors_naming(path):
        os.link(file.name, path, src_dir_fd=file.fileno())  # given a descriptor, Python follows the link in /proc


@contextmanager
def _hidden(path: Path, overwrite: bool, mode: int) -> Iterator[BinaryIO]:
    """Write to a hidden file beside the path, and rename it when it is complete."""
    with _temporary_name_beside(path) as temporary:
        with _errors_naming(path):
            descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode)
        with io.BufferedRandom(_PendingFile(descriptor, str(temporary), path)) as file:
            yield file
            _flush(file, path)
        if overwrite:
            temporary.replace(path)
        else:
            _name_without_replacing(temporary, path)


@contextmanager
def _temporary_name_beside(path: Path) -> Iterator[Path]:
    """Provide an unused hidden path in the same folder, and remove what is there afterwards."""
    temporary = path.with_name(f".exf-{os.urandom(8).hex()}.part")
    try:
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _flush(file: BinaryIO, path: Path) -> None:
    with _errors_naming(path):
        file.flush()
        os.fsync(file.fileno())


def _name_without_replacing(temporary: Path, path: Path) -> None:
    """Give the file its final name. Raise FileExistsError if that is taken."""
    if sys.platform == "win32":
        temporary.rename(path)  # which never replaces there
        return
    try:
        os.link(temporary, path)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
            raise
        path.open("xb").close()  # a file system without hard links: reserve the name, then move in
        temporary.replace(path)
