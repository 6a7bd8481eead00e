"""Install a stranger's wheels into one folder, without running any of them."""

import csv
import hashlib
import io
import stat
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, cast

from installer import install
from installer.destinations import WheelDestination
from installer.exceptions import InstallerError
from installer.records import Hash, RecordEntry
from installer.sources import WheelContentElement, WheelFile
from packaging.utils import canonicalize_name

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.wheels import open_wheel
from verifier.ecosystems.python.install.bytecode import SITE_PACKAGES, is_bytecode
from verifier.support import guest_files
from verifier.support.files import FolderWriter

_FOLDERS = {"purelib": SITE_PACKAGES, "platlib": SITE_PACKAGES, "scripts": "bin", "data": "data", "headers": "include"}
_MALFORMED_WHEEL_ERRORS = (InstallerError, KeyError, ValueError)


def install_wheels(wheels: Iterable[tuple[str, BlobFile]], folder: Path) -> set[str]:
    """Install wheels, each given by its file name and its blob, and return the paths written.

    Of two files with one path, such as a namespace's `__init__.py`, the first stays.
    """
    writer = guest_files.writer_for(folder)
    written: set[str] = set()
    for name in _FOLDERS.values():
        writer.folder(name)
    for filename, blob in wheels:
        with open_wheel(blob, filename) as archive:
            try:
                source = _Source(archive)
                install(source, _Destination(writer, written, source.distribution), {"INSTALLER": b"exf\n"})
            except _MALFORMED_WHEEL_ERRORS as error:
                problem = error.args[-1] if error.args else error
                raise Rejected("bad-wheel", f"{filename} cannot be installed: {problem}") from None
    return written


class _Source(WheelFile):
    """A wheel whose files are those in the archive's own listing.

    RECORD is often stale, and the whole wheel's hash is already checked.
    """

    def __init__(self, archive: zipfile.ZipFile) -> None:
        super().__init__(archive)
        self._archive = archive

    @cached_property
    def dist_info_dir(self) -> str:
        folder = self._own_folder(".dist-info")
        if folder:
            return folder
        raise ValueError("it has no .dist-info folder of its own")

    @cached_property
    def data_dir(self) -> str:
        return self._own_folder(".data") or super().data_dir

    def _own_folder(self, suffix: str) -> str | None:
        """Return the top-level folder that is named for the project and has this suffix, if there is one.

        Older tools spell the project's name one way in the file's name and another way inside.
        """
        folders = sorted({name.partition("/")[0] for name in self._archive.namelist()})
        start = f"{canonicalize_name(self.distribution)}-"
        for name in folders:
            if name.endswith(suffix) and canonicalize_name(name).startswith(start):
                return name
        return None

    @property
    def dist_info_filenames(self) -> list[str]:
        return []  # `install` asks only to find entry points, whose scripts each job writes for its own interpreter

    def get_contents(self) -> Iterator[WheelContentElement]:
        for member in self._archive.infolist():
            name = member.filename
            if member.is_dir() or is_bytecode(name):
                continue
            if name.partition("/")[0] == self.data_dir and name.count("/") < 2:
                raise ValueError(f"{name!r} is in no folder of the data directory")
            mode = member.external_attr >> 16
            with self._archive.open(member) as stream:
                yield (name, "", ""), cast(BinaryIO, stream), bool(mode & stat.S_IXUSR)


class _Destination(WheelDestination):
    """Writes one wheel's files into the shared folder, and adds their paths to `written`."""

    def __init__(self, writer: FolderWriter, written: set[str], distribution: str) -> None:
        self._writer = writer
        self._written = written
        self._folders = _FOLDERS | {"headers": f"include/{distribution}"}

    def write_file(self, scheme: str, path: object, stream: BinaryIO, is_executable: bool) -> RecordEntry:
        place = f"{self._folders[scheme]}/{path}"
        digest = hashlib.sha256()
        size = 0

        def chunks() -> Iterator[bytes]:
            nonlocal size
            chunk = _with_interpreter(stream.readline(CHUNK_BYTES)) if scheme == "scripts" else stream.read(CHUNK_BYTES)
            while chunk:
                digest.update(chunk)
                size += len(chunk)
                yield chunk
                chunk = stream.read(CHUNK_BYTES)

        if place in self._written:
            return RecordEntry(place, None, None)
        self._writer.file(place, chunks(), executable=is_executable or scheme == "scripts")
        self._written.add(place)
        return RecordEntry(place, Hash("sha256", urlsafe_b64encode(digest.digest()).decode().rstrip("=")), size)

    def finalize_installation(
        self, scheme: str, record_file_path: str, records: Iterable[tuple[str, RecordEntry]]
    ) -> None:
        """Write the wheel's RECORD, with paths relative to site-packages."""
        text = io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        for _, record in records:
            if record.path == record_file_path:
                rows.writerow(record.to_row())
            elif paths.is_within(record.path, SITE_PACKAGES):
                rows.writerow((paths.relative(record.path, SITE_PACKAGES), *record.to_row()[1:]))
            else:
                rows.writerow(record.to_row("../"))
        self.write_file(scheme, record_file_path, io.BytesIO(text.getvalue().encode()), False)


def _with_interpreter(first_line: bytes) -> bytes:
    """Return a script's first line, with a wheel's `#!python` pointed at the Python that is first on a job's PATH."""
    return b"#!/usr/bin/env python\n" if first_line.startswith(b"#!python") else first_line
