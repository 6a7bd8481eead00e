"""Wheels as blobs. They get the same path checks and limits as trees (spec §19.3)."""

import hashlib
import itertools
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from exhibit_format import limits
from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.model.blobs import Blob, BlobFile

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
_ENCRYPTED = 0x01
_ZIP64_ENDING_BYTES = 56 + 20  # its end record and locator
_MAX_ENDING_BYTES = _ZIP64_ENDING_BYTES + 22 + 0xFFFF  # with the plain end record and its comment


def wheel_blob(path: Path) -> BlobFile:
    """Describe a wheel on disk, to put it in an exhibit."""
    with path.open("rb") as file, _rejecting_bad_zip(path.name):
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        size = file.tell()
        with _open_zip(file) as archive:
            expanded = _checked_size(archive)
    return BlobFile(Blob(sha256=digest, size=size, expanded_size=expanded, format="wheel"), path)


@contextmanager
def open_wheel(source: BlobFile, filename: str) -> Iterator[zipfile.ZipFile]:
    """Open a private copy whose digest, paths and size have been checked."""
    with tempfile.TemporaryFile() as copy, _rejecting_bad_zip(filename):
        copy.writelines(source.chunks())
        with _open_zip(copy) as archive:
            if _checked_size(archive) != source.blob.expanded_size:
                raise Rejected("bad-wheel", f"{filename} does not expand to its signed size")
            archive.filename = filename
            yield archive


def _open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """Open a wheel whose file is positioned at its end, if its members are few enough and lie within it."""
    # zipfile seeks to whatever offset a header gives, and passes on the error if there is no such place.
    end = file.tell()
    limits.enforce(_announced_members(file, end), limits.MAX_PATHS, "the number of paths in a wheel")
    try:
        archive = zipfile.ZipFile(file)
    except (OSError, ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from None
    if not all(0 <= member.header_offset < end for member in archive.infolist()):
        raise zipfile.BadZipFile("a member lies outside it")
    for member in archive.infolist():
        if os.sep == "\\" and os.sep in member.orig_filename:  # zipfile has made a slash of it, on Windows only
            member.filename = member.orig_filename
    return archive


def _announced_members(file: IO[bytes], end: int) -> int:
    """Return the number of members that a ZIP64 end record announces, or 0 if there is no such record.

    zipfile reads every header before it can be asked. Only a ZIP64 end record can announce too many.
    """
    file.seek(max(0, end - _MAX_ENDING_BYTES))
    before_end_record = file.read().rpartition(b"PK\x05\x06")[0]
    record = before_end_record[-_ZIP64_ENDING_BYTES:]
    return int.from_bytes(record[32:40], "little") if record.startswith(b"PK\x06\x06") else 0


def _holds_a_name_twice(names: list[str]) -> bool:
    """Return whether a name is there twice, or as both a file and a folder. Sorting keeps that cheap."""
    keys = sorted(name.replace("/", "\0") for name in names)  # puts a folder's contents right after its name
    return any(after == key or after.startswith(key + "\0") for key, after in itertools.pairwise(keys))


def _checked_size(archive: zipfile.ZipFile) -> int:
    """Return the wheel's expanded size, having checked its paths, its compression and the limits."""
    members = archive.infolist()
    limits.enforce(len(members), limits.MAX_PATHS, "the number of paths in a wheel")
    for member in members:
        # zipfile cuts `filename` at a NUL, so only `orig_filename` shows one.
        if "\0" in member.orig_filename:
            raise Rejected("unsafe-path", f"{member.orig_filename!r} in a wheel holds a NUL")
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
def _rejecting_bad_zip(filename: str) -> Iterator[None]:
    """Turn the errors of reading a ZIP file into `Rejected`."""
    try:
        yield
    except _ZIP_ERRORS as error:
        raise Rejected("bad-wheel", f"{filename} is not a usable wheel: {error}") from None
