"""An sdist as a tree: all of its members, without the folder that wraps them. Nothing is extracted to disk."""

import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, NamedTuple

from exhibit_format import limits
from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, folders_of, read_tree, write_tree

SUFFIXES = (".tar.gz", ".tgz", ".zip", ".tar", ".tar.bz2", ".tar.xz")

# Reproducible builds stamp every member with one made-up day: 1970, 1980, or one of these two.
_FIXED_DAYS = ("2016-01-01", "2020-02-02")
_EARLIEST = datetime(2000, 1, 2, tzinfo=UTC)
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


class Sdist(NamedTuple):
    tree: str
    date: datetime | None


def read_sdist(path: Path, objects: ObjectStore) -> str:
    """Add the archive's files to the store, and return their tree."""
    return open_sdist(path, objects).tree


def open_sdist(path: Path, objects: ObjectStore) -> Sdist:
    members = _Members(objects)
    try:
        with path.open("rb") as file:
            start = file.read(8)
            file.seek(0)
            if start.startswith(b"\x1f\x8b"):
                members.times.add(int.from_bytes(start[4:], "little"))
            (_read_zip if start.startswith(b"PK\x03\x04") else _read_tar)(file, members)
        tree = write_tree(objects, members.unwrapped())
        read_tree(objects, tree)
    except Rejected as error:
        raise UsageError(error.reason, f"{path.name} cannot be packed: {error.message}") from None
    except (*_DAMAGE, RuntimeError) as error:  # zipfile reports encryption and unknown methods as RuntimeError
        problem = str(error).partition("\n")[0].rstrip(":")
        raise UsageError("bad-sdist", f"{path.name} is not a readable tar or zip archive: {problem}") from None
    return Sdist(tree, max(_plausible(members.times), default=None))


class _Members:
    def __init__(self, objects: ObjectStore) -> None:
        self.times: set[float] = set()
        self._objects = objects
        self._files: dict[str, Entry] = {}
        self._count = self._size = 0

    def count(self, size: int, time: float) -> None:
        self._count, self._size = self._count + 1, self._size + size
        limits.enforce(self._count, limits.MAX_PATHS, "the number of its members")
        limits.enforce(self._size, limits.MAX_EXPANDED_BYTES, "the size of its members")
        self.times.add(time)

    def add_file(self, name: str, mode: int, size: int, content: IO[bytes]) -> None:
        oid = self._objects.add_blob(size, iter(lambda: content.read(CHUNK_BYTES), b""))
        kind = SYMLINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else FILE
        self._add(name, Entry(kind, oid))

    def add_link(self, name: str, target: str) -> None:
        self._add(name, Entry(SYMLINK, self._objects.add("blob", target.encode(errors="surrogateescape"))))

    def add_copy(self, name: str, original: str) -> None:
        if _path(original) not in self._files:
            raise Rejected("unsafe-path", f"{name!r} is a hard link to no file of the archive")
        self._add(name, self._files[_path(original)])

    def unwrapped(self) -> dict[str, Entry]:
        if not self._files:
            raise Rejected("empty-state", "it holds no files")
        if both := folders_of(self._files) & self._files.keys():
            raise Rejected("unsafe-path", f"{min(both)!r} is both a folder and a file or link")
        # tar on macOS puts the top folder's attributes beside it, in a file named ._FOLDER.
        files = {path: entry for path, entry in self._files.items() if "/" in path or not path.startswith("._")}
        tops = {path.partition("/")[0] for path in files}
        if len(tops) != 1 or tops & files.keys():
            return self._files
        return {path.partition("/")[2]: entry for path, entry in files.items()}

    def _add(self, name: str, entry: Entry) -> None:
        path = _path(name)
        if ".git" in path.lower().split("/"):  # no tree can hold one, and some published sdists do
            return
        paths.check(path)
        if self._files.setdefault(path, entry) != entry:
            raise Rejected("path-collision", f"it holds two different files named {path!r}")


def _path(name: str) -> str:
    if "\0" in name:
        raise Rejected("unsafe-path", f"{name!r} is not a plain relative path")
    return "/".join(step for step in paths.to_text(name.encode(errors="surrogateescape")).split("/") if step != ".")


def _read_tar(file: IO[bytes], members: _Members) -> None:
    with tarfile.open(fileobj=file, encoding="utf-8") as archive:
        for member in archive:
            members.count(member.size, member.mtime)
            if member.issym():
                members.add_link(member.name, member.linkname)
            elif member.islnk():
                members.add_copy(member.name, member.linkname)
            elif member.isreg() and (content := archive.extractfile(member)):
                members.add_file(member.name, member.mode & 0o777, member.size, content)
            elif not member.isdir():
                raise Rejected("unsafe-path", f"{member.name!r} is a device or a pipe")
        # tarfile takes a damaged header for the end. The compression's checksum, which comes last, does not.
        for _ in range(0, limits.MAX_EXPANDED_BYTES, CHUNK_BYTES):
            if not archive.fileobj or not archive.fileobj.read(CHUNK_BYTES):
                break


def _read_zip(file: IO[bytes], members: _Members) -> None:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            members.count(member.file_size, _zip_time(member))
            if not member.filename.endswith("/"):
                with archive.open(member) as content:
                    members.add_file(member.filename, member.external_attr >> 16, member.file_size, content)


def _zip_time(member: zipfile.ZipInfo) -> float:
    try:
        return datetime(*member.date_time, tzinfo=UTC).timestamp()
    except ValueError:
        return 0


def _plausible(times: set[float]) -> Iterator[datetime]:
    latest = datetime.now(UTC) + timedelta(days=1)
    for time in times:
        if _EARLIEST.timestamp() <= time <= latest.timestamp():
            date = datetime.fromtimestamp(int(time), UTC)
            if date.date().isoformat() not in _FIXED_DAYS:
                yield date
