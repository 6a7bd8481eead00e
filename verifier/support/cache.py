"""Folders that are costly to make, kept under a key that names every input.

An entry appears whole or not at all, is made once however many commands want it, and is made again if it was damaged.
"""

import hashlib
import os
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from exhibit_format.atomic import replacing
from exhibit_format.envelope import strict_json
from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import GITLINK, Tree
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.version import __version__
from verifier.support import home, locks
from verifier.support.systems import allowing_long_paths

IN_USE = "in-use.lock"
_MAX_HASHED_FILE_BYTES = 32 << 20  # a few hundredths of a second, and room for a packed interpreter


def cache_key(*inputs: object) -> str:
    """Return the key for these inputs, which must encode as JSON. A git id is no safe input: SHA-1 has collisions."""
    return hashlib.sha256(strict_json.encode(inputs)).hexdigest()


@cache
def code_digest(*modules: Path) -> str:
    """Return a digest of the code that makes a cache entry, which is one of its inputs."""
    digest = hashlib.sha256(__version__.encode())
    for module in modules:
        digest.update(module.read_bytes())
    return digest.hexdigest()


def content_digest(tree: Tree) -> str:
    """Return a SHA-256 of the tree's paths, modes and contents. Its own ids may be SHA-1, which can collide."""
    digest = hashlib.sha256()
    for path, entry in sorted(tree.files.items()):
        digest.update(b"%s\0%o %d\0" % (paths.to_bytes(path), entry.mode, tree.size(path)))
        if entry.mode != GITLINK:
            for chunk in tree.objects.chunks(entry.oid):
                digest.update(chunk)
    return digest.hexdigest()


class Cache:
    """The user's cache folder: entries by kind and key, blobs by digest, and logs."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home.cache_folder()
        self._in_use: BinaryIO | None = None

    def entry(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """Return an entry's folder, which nobody may change. If there is none, `make` fills an empty one elsewhere."""
        place = allowing_long_paths(self._subfolder(kind)) / key
        seal = place.with_suffix(".seal")  # holds the fingerprint that the entry had when it was made
        staging = place.with_suffix(".staging")
        with locked(place.with_suffix(".lock")):
            if place.is_dir() and seal.is_file() and seal.read_bytes() == _fingerprint(place):
                seal.touch()  # its time is when the entry was last used
                return place
            seal.unlink(missing_ok=True)
            for leftover in (place, staging):
                shutil.rmtree(leftover, ignore_errors=True)
            staging.mkdir()
            staging.chmod(0o755)  # a sandbox may run as another user; the cache's own folder keeps others out
            try:
                make(staging)
                staging.rename(place)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
            seal.write_bytes(_fingerprint(place))
        return place

    def blob_path(self, sha256: str) -> Path:
        return self._subfolder("blobs") / sha256

    def find_blob(self, blob: Blob) -> BlobFile | None:
        """Return the cached copy of a blob, or None if there is no intact one."""
        found = BlobFile(blob, self.blob_path(blob.sha256))
        try:
            found.check()
        except (FileNotFoundError, Rejected):
            return None
        os.utime(found.path)  # its time is when it was last used
        return found

    def keep_missing_blobs(self, sources: Iterable[BlobFile]) -> None:
        """Copy in those of the blobs that the cache lacks, so that thin exhibits can find them here."""
        for source in sources:
            if not self.blob_path(source.blob.sha256).exists():
                self.keep_blob(source)

    def keep_blob(self, source: BlobFile) -> BlobFile:
        """Copy a blob into the cache unless it is there, and return the cached copy."""
        found = self.find_blob(source.blob)
        if found:
            return found
        path = self.blob_path(source.blob.sha256)
        try:
            with replacing(path) as file:
                file.writelines(source.chunks())
        except PermissionError:  # Windows cannot replace the copy that another exf has just made and is reading
            if not self.find_blob(source.blob):
                raise
        return BlobFile(source.blob, path)

    def save_log(self, title: str, log: bytes) -> Path:
        """Write a log for the user to look at, and return its path."""
        path = self._subfolder("logs") / f"{title}-{hashlib.sha256(log).hexdigest()[:12]}.log"
        path.write_bytes(log)
        return path

    def new_log(self, title: str, suffix: str) -> Path:
        """Return an unused path for a log that is written as the work goes on."""
        return self._subfolder("logs") / f"{title}-{os.urandom(6).hex()}{suffix}"

    def _subfolder(self, kind: str) -> Path:
        """Return the folder of one kind, and mark the cache as in use for as long as this object lives."""
        if not self._in_use:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._in_use = in_use = (self.folder / IN_USE).open("ab")
            weakref.finalize(self, in_use.close)
            locks.lock(in_use, shared=True)  # pruning waits for it, so no entry goes from under a run
        (self.folder / kind).mkdir(exist_ok=True)
        return self.folder / kind


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock on a file, making it if need be. The kernel drops it when its holder dies, so none is stale."""
    with path.open("ab") as file:
        locks.lock(file)
        yield


def _fingerprint(folder: Path) -> bytes:
    """Return a digest that changes whenever a file below is added, removed or written.

    The files at the top are the records and packs that go into exhibits, so they are read too. Reading the thousands
    below would cost more than the entry saves, and their ctime changes with every hard link and every restored backup.
    """
    digest = hashlib.sha256(_contents_at_top(folder))
    waiting = [os.fsencode(folder)]
    start = len(waiting[0])
    while waiting:
        with os.scandir(waiting.pop()) as listing:
            for item in sorted(listing, key=lambda item: item.name):
                if item.is_dir(follow_symlinks=False):
                    waiting.append(item.path)
                    digest.update(item.path[start:] + b"/\0")
                else:
                    status = item.stat(follow_symlinks=False)
                    digest.update(
                        b"%s\0%d %d %d\0" % (item.path[start:], status.st_mode, status.st_size, status.st_mtime_ns)
                    )
    return digest.hexdigest().encode()


def _contents_at_top(folder: Path) -> bytes:
    """Return the digests of the files that lie directly in the folder, except the very large ones."""
    digests = []
    for path in sorted(folder.iterdir()):
        if not path.is_symlink() and path.is_file() and path.stat().st_size <= _MAX_HASHED_FILE_BYTES:
            with suppress(PermissionError), path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").digest())
    return b"".join(digests)
