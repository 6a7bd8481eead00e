"""An sdist as a tree: all of its members, without the folder that wraps them. Nothing is extracted to disk."""

import lzma
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, NamedTuple

from exhibit_format import limits
from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, folders_of, read_tree, write_tree
from verifier.support.tar_files import TAR_ERRORS, members_of

SUFFIXES = (".tar.gz", ".tgz", ".zip", ".tar", ".tar.bz2", ".tar.xz")

# Reproducible builds stamp every member with one made-up day: 1970, 1980, or one of these two.
_FIXED_DAYS = ("2016-01-01", "2020-02-02")
_EARLIEST = datetime(2000, 1, 2, tzinfo=UTC)
_ARCHIVE_ERRORS = (*TAR_ERRORS, zipfile.BadZipFile, lzma.LZMAError, OSError)


class Sdist(NamedTuple):
    """The id of an sdist's tree, and the latest plausible time of its members."""

    tree: str
    date: datetime | None


def read_sdist(path: Path, objects: ObjectStore) -> str:
    """Add the archive's files to the store, and return their tree."""
    return open_sdist(path, objects).tree


def open_sdist(path: Path, objects: ObjectStore) -> Sdist:
    """Add the archive's files to the store, and return their tree and date."""
    members = _Members(objects)
    try:
        with path.open("rb") as file:
            start = file.read(8)
            file.seek(0)
            if start.startswith(b"\x1f\x8b"):  # gzip's header has a time of its own
                members.times.add(int.from_bytes(start[4:], "little"))
            if start.startswith(b"PK\x03\x04"):
                _read_zip(file, members)
            else:
                _read_tar(file, members)
        tree = write_tree(objects, members.unwrapped())
        read_tree(objects, tree)  # refuses a tree past the limits
    except Rejected as error:
        raise UsageError(error.reason, f"{path.name} cannot be packed: {error.message}") from None
    except (*_ARCHIVE_ERRORS, RuntimeError) as error:  # zipfile reports encryption and unknown methods as RuntimeError
        problem = str(error).partition("\n")[0].rstrip(":")
        raise UsageError("bad-sdist", f"{path.name} is not a readable tar or zip archive: {problem}") from None
    return Sdist(tree, max(_plausible_dates(members.times), default=None))


class _Members:
    """The files and times of an archive, collected while it is read."""

    def __init__(self, objects: ObjectStore) -> None:
        self.times: set[float] = set()
        self._objects = objects
        self._files: dict[str, Entry] = {}
        self._count = self._size = 0

    def count(self, size: int, time: float) -> None:
        """Note a member's size and time before it is read, and refuse an archive past the limits."""
        self._count += 1
        self._size += size
        limits.enforce(self._count, limits.MAX_PATHS, "the number of its members")
        limits.enforce(self._size, limits.MAX_EXPANDED_BYTES, "the size of its members")
        self.times.add(time)

    def add_file(self, name: str, mode: int, size: int, content: IO[bytes]) -> None:
        oid = self._objects.add_blob(size, iter(lambda: content.read(CHUNK_BYTES), b""))
        self._add(name, Entry(_git_mode(mode), oid))

    def add_link(self, name: str, target: str) -> None:
        self._add(name, Entry(SYMLINK, self._objects.add("blob", target.encode(errors="surrogateescape"))))

    def add_hard_link(self, name: str, original: str) -> None:
        if _member_path(original) not in self._files:
            raise Rejected("unsafe-path", f"{name!r} is a hard link to no file of the archive")
        self._add(name, self._files[_member_path(original)])

    def unwrapped(self) -> dict[str, Entry]:
        """Return the files, without the top folder if one holds them all."""
        if not self._files:
            raise Rejected("empty-state", "it holds no files")
        both = folders_of(self._files) & self._files.keys()
        if both:
            raise Rejected("unsafe-path", f"{min(both)!r} is both a folder and a file or link")
        # tar on macOS puts the top folder's attributes beside it, in a file named ._FOLDER.
        files = {path: entry for path, entry in self._files.items() if "/" in path or not path.startswith("._")}
        tops = {path.partition("/")[0] for path in files}
        if len(tops) != 1 or tops & files.keys():
            return self._files
        return {path.partition("/")[2]: entry for path, entry in files.items()}

    def _add(self, name: str, entry: Entry) -> None:
        path = _member_path(name)
        if ".git" in path.lower().split("/"):  # no tree can hold one, and some published sdists do
            return
        paths.check(path)
        if self._files.setdefault(path, entry) != entry:
            raise Rejected("path-collision", f"it holds two different files named {path!r}")


def _git_mode(mode: int) -> int:
    if stat.S_ISLNK(mode):
        return SYMLINK
    return EXECUTABLE if mode & stat.S_IXUSR else FILE


def _member_path(name: str) -> str:
    """Return a member's name as a path of a tree."""
    if "\0" in name:
        raise Rejected("unsafe-path", f"{name!r} is not a plain relative path")
    path = paths.to_text(name.encode(errors="surrogateescape"))
    return "/".join(step for step in path.split("/") if step != ".")


def _read_tar(file: IO[bytes], members: _Members) -> None:
    with tarfile.open(fileobj=file, encoding="utf-8") as archive:
        for member in members_of(archive):
            members.count(member.size, member.mtime)
            if member.issym():
                members.add_link(member.name, member.linkname)
            elif member.islnk():
                members.add_hard_link(member.name, member.linkname)
            elif member.isreg():
                content = archive.extractfile(member)
                assert content  # a regular file always has one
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


def _plausible_dates(times: set[float]) -> Iterator[datetime]:
    """Yield the times that may be when a file was really written."""
    latest = datetime.now(UTC) + timedelta(days=1)
    for time in times:
        if _EARLIEST.timestamp() <= time <= latest.timestamp():
            date = datetime.fromtimestamp(int(time), UTC)
            if date.date().isoformat() not in _FIXED_DAYS:
                yield date
