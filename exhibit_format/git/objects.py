"""Git objects, each stored under the id computed from its bytes (spec §5.1).

Commits and trees stay in memory. Blobs go to an unnamed temporary file, the spool, so memory does not grow with
their size.
"""

import contextlib
import hashlib
import os
import re
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from exhibit_format.errors import Rejected

HashFormat = Literal["sha1", "sha256"]
Kind = Literal["commit", "tree", "blob"]

CHUNK_BYTES = 1 << 20


class Commit(NamedTuple):
    """The parts of a commit that exf uses."""

    tree: str
    parents: tuple[str, ...]
    message: str


def object_id(hash_format: HashFormat, kind: Kind, data: bytes) -> str:
    """Return the id that git gives an object with this content."""
    digest = hashlib.new(hash_format, b"%s %d\0" % (kind.encode(), len(data)))
    digest.update(data)
    return digest.hexdigest()


class ObjectStore:
    """The objects of one pack. With `keep_blobs` off, blobs are hashed and measured but cannot be read back.

    Any number of threads may add and read.
    """

    def __init__(self, hash_format: HashFormat = "sha256", *, keep_blobs: bool = True) -> None:
        self.hash_format = hash_format
        self.id_bytes = hashlib.new(hash_format).digest_size
        self.commits: dict[str, bytes] = {}
        self.trees: dict[str, bytes] = {}
        self.blobs: dict[str, tuple[int, int]] = {}  # offset in the spool, and size
        self.withheld: set[str] = set()  # the ids of blobs that trees name, and that an exhibit leaves out
        self._spooled = 0
        # Two blobs must not be written to one place of the spool. A store with none has no lock, so it can be pickled.
        self._adding = threading.Lock() if keep_blobs else contextlib.nullcontext()
        self._spool = tempfile.TemporaryFile(buffering=0) if keep_blobs else None  # noqa: SIM115
        if self._spool:
            weakref.finalize(self, self._spool.close)

    def add(self, kind: Kind, data: bytes) -> str:
        """Add an object, and return its id."""
        if kind == "blob":
            return self.add_blob(len(data), [data])
        oid = object_id(self.hash_format, kind, data)
        if kind == "commit":
            self.commits[oid] = data
        else:
            self.trees[oid] = data
        return oid

    def add_blob(self, size: int, chunks: Iterable[bytes]) -> str:
        """Add a blob that comes in chunks, and return its id. Raise ValueError if they do not add up to `size`."""
        digest = hashlib.new(self.hash_format, b"blob %d\0" % size)
        with self._adding:
            start = end = self._spooled
            for chunk in chunks:
                digest.update(chunk)
                if self._spool:
                    _write_at(self._spool.fileno(), chunk, end)
                end += len(chunk)
            if end - start != size:
                raise ValueError(f"a blob announced as {size} bytes had {end - start}")
            oid = digest.hexdigest()
            if oid not in self.blobs:
                self.blobs[oid] = (start, size)
                self._spooled = end
        return oid

    def size(self, blob: str) -> int:
        """Return a blob's size in bytes."""
        place = self.blobs.get(blob)
        if place is None:
            raise _missing("blob", blob)
        return place[1]

    def chunks(self, blob: str) -> Iterator[bytes]:
        """Yield a blob's content in pieces of at most `CHUNK_BYTES`."""
        if self._spool is None:
            raise ValueError("this store keeps no blobs")
        size = self.size(blob)
        start, _ = self.blobs[blob]
        for done in range(0, size, CHUNK_BYTES):
            yield _read_at(self._spool.fileno(), min(CHUNK_BYTES, size - done), start + done)

    def read(self, blob: str) -> bytes:
        """Return a blob's whole content."""
        return b"".join(self.chunks(blob))

    def tree(self, oid: str) -> bytes:
        """Return the bytes of a tree object."""
        if oid not in self.trees:
            raise _missing("tree", oid)
        return self.trees[oid]

    def commit(self, oid: str) -> Commit:
        """Return the tree, parents and message of a commit."""
        if oid not in self.commits:
            raise Rejected("commit-mismatch", f"no object in the pack hashes to the commit {oid}")
        data = self.commits[oid]
        digits = 2 * self.id_bytes
        head = re.match(rb"tree ([0-9a-f]{%d})\n((?:parent [0-9a-f]{%d}\n)*)" % (digits, digits), data)
        if not head:
            raise Rejected("bad-object", f"the commit {oid} does not start with its tree")
        message = data.partition(b"\n\n")[2].decode(errors="replace")
        parents = head[2].decode().split()[1::2]  # every other word is "parent"
        return Commit(head[1].decode(), tuple(parents), message)


# The next two are not methods, because every method of `ObjectStore` is public API.
def add_small_blobs(objects: ObjectStore, contents: Sequence[bytes]) -> dict[str, bytes]:
    """Add many small blobs, with one write for them all, and return them by their ids. Not for a shared store."""
    if objects._spool:
        _write_at(objects._spool.fileno(), b"".join(contents), objects._spooled)
    new_digest = getattr(hashlib, objects.hash_format)
    added = {}
    for data in contents:
        size = len(data)
        oid = new_digest(b"blob %d\0%s" % (size, data)).hexdigest()
        place = (objects._spooled, size) if objects._spool else _place_without_offset(size)
        objects.blobs.setdefault(oid, place)
        objects._spooled += size
        added[oid] = data
    return added


def read_blob_part(objects: ObjectStore, blob: str, offset: int, max_bytes: int) -> bytes:
    """Return up to `max_bytes` bytes of a blob, from an offset within it."""
    if objects._spool is None:
        raise ValueError("this store keeps no blobs")
    length = min(max_bytes, objects.size(blob) - offset)
    return _read_at(objects._spool.fileno(), length, objects.blobs[blob][0] + offset)


@cache
def _place_without_offset(size: int) -> tuple[int, int]:
    """Return the place of a small blob that is not kept. All blobs of one size share it, which saves memory."""
    return 0, size


if sys.platform == "win32":  # which cannot read or write at an offset without moving the file's position
    _SEEKING = threading.Lock()

    def _read_at(descriptor: int, size: int, offset: int) -> bytes:
        with _SEEKING:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, size)

    def _write_some_at(descriptor: int, data: bytes, offset: int) -> int:
        with _SEEKING:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.write(descriptor, data)

else:
    _read_at = os.pread
    _write_some_at = os.pwrite


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    """Write all of the data at an offset, however little each system call takes."""
    written = _write_some_at(descriptor, data, offset)
    while written < len(data):
        written += _write_some_at(descriptor, data[written:], offset + written)


def _missing(kind: Kind, oid: str) -> Rejected:
    return Rejected("missing-object", f"the pack lacks the {kind} {oid}")
