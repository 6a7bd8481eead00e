"""Wheels as blobs. They get the same path checks and limits as trees (spec §5.4)."""

import hashlib
import itertools
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from exhibit_format import limits
from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.model.blobs import Blob, BlobFile

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
_ENCRYPTED = 0x01
_ZIP64_ENDING = 56 + 20  # its end record and locator
_LONGEST_ENDING = _ZIP64_ENDING + 22 + 0xFFFF  # with the plain end record and its comment


def wheel_blob(path: Path) -> BlobFile:
    """Describe a wheel on disk, to put it in an exhibit."""
    with path.open("rb") as file, _translated(path.name):
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        size = file.tell()
        with _open_zip(file) as archive:
            expanded = _checked_size(archive)
    return BlobFile(Blob(sha256=digest, size=size, expanded_size=expanded, format="wheel"), path)


@contextmanager
def open_wheel(source: BlobFile, filename: str) -> Iterator[zipfile.ZipFile]:
    """Open a private copy whose digest, paths and size have been checked."""
    with tempfile.TemporaryFile() as copy, _translated(filename):
        copy.writelines(source.chunks())
        with _open_zip(copy) as archive:
            if _checked_size(archive) != source.blob.expanded_size:
                raise Rejected("bad-wheel", f"{filename} does not expand to its signed size")
            archive.filename = filename
            yield archive


def _open_zip(file: BinaryIO) -> zipfile.ZipFile:
    # zipfile seeks to whatever offset a header gives, and passes on the error if there is no such place.
    end = file.tell()
    limits.enforce(_announced_members(file, end), limits.MAX_PATHS, "the number of paths in a wheel")
    try:
        archive = zipfile.ZipFile(file)
    except (OSError, ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from None
    if not all(0 <= member.header_offset < end for member in archive.infolist()):
        raise zipfile.BadZipFile("a member lies outside it")
    return archive


def _announced_members(file: BinaryIO, end: int) -> int:
    """zipfile reads every header before it can be asked. Only a ZIP64 end record can announce too many."""
    file.seek(max(0, end - _LONGEST_ENDING))
    record = file.read().rpartition(b"PK\x05\x06")[0][-_ZIP64_ENDING:]
    return int.from_bytes(record[32:40], "little") if record.startswith(b"PK\x06\x06") else 0


def _holds_a_name_twice(names: list[str]) -> bool:
    """As a file and as a folder, too. Sorting keeps that cheap for deep names, whose folders are many."""
    keys = sorted(name.replace("/", "\0") for name in names)  # puts a folder's contents right after its name
    return any(after == key or after.startswith(key + "\0") for key, after in itertools.pairwise(keys))


def _checked_size(archive: zipfile.ZipFile) -> int:
    members = archive.infolist()
    limits.enforce(len(members), limits.MAX_PATHS, "the number of paths in a wheel")
    for member in members:
        paths.check(member.filename.removesuffix("/"))
        # Only these two methods are expanded piece by piece, which is what makes the stated sizes binding.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & _ENCRYPTED:
            raise zipfile.BadZipFile(f"{member.filename!r} is neither stored nor deflated")
    if _holds_a_name_twice([member.filename for member in members]):
        raise zipfile.BadZipFile("it holds a name twice")
    size = sum(member.file_size for member in members)
    limits.enforce(size, limits.MAX_EXPANDED_BYTES, "the size of a wheel")
    return size


@contextmanager
def _translated(filename: str) -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        raise Rejected("bad-wheel", f"{filename} is not a usable wheel: {error}") from None
