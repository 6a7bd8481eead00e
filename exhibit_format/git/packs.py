"""Git packs without deltas or zlib compression, inside one zstd frame (spec §5.2).

Git reads them as they are, and they have one spelling, so that this reader needs a single pass and no zlib.
"""

import hashlib
import re
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import cast

import zstandard
from zlib_ng.zlib_ng import adler32

from exhibit_format import limits
from exhibit_format.envelope.ahead import made_ahead
from exhibit_format.git.changed_blobs import MAX_HELD_BLOB_BYTES, ChangedBlobs
from exhibit_format.git.objects import HashFormat, Kind, ObjectStore, add_small_blobs, object_id
from exhibit_format.git.zstd_frame import MAX_BLOCK_BYTES, bad_pack, expand_frame
from exhibit_format.model.blobs import Blob, BlobFile

_TYPE_CODES: dict[Kind, int] = {"commit": 1, "tree": 2, "blob": 3}
_KINDS = {code: kind for kind, code in _TYPE_CODES.items()}
_ZLIB_HEADER = b"\x78\x01"
_BLOCK_BYTES = 0xFFFF
_ONE_BLOCK_HEADERS = re.compile(rb"[\x80-\xff]{0,2}[\x00-\x7f]\x78\x01\x01(..)..", re.DOTALL)
_ZSTD_LEVEL = 9  # measured on a runtime: a tenth smaller than level 3, at a twentieth of the time of level 19
_ZSTD_THREADS = 4
_ZSTD_JOB_BYTES = 8 * limits.MIB  # the default grows with the window, and each thread holds a job in memory


def write_pack(objects: ObjectStore, path: Path) -> BlobFile:
    """Write every object of the store to a file, and return that as a blob."""
    return _write_pack(objects, path, zstandard.ZstdCompressor(level=_ZSTD_LEVEL))


def write_large_pack(objects: ObjectStore, path: Path, level: int) -> BlobFile:
    """Write a pack as `write_pack` does, but on several threads and with the largest window that a reader allows.

    The bytes do not depend on how the threads are scheduled.
    """
    parameters = zstandard.ZstdCompressionParameters.from_level(
        level,
        window_log=limits.MAX_ZSTD_WINDOW.bit_length() - 1,
        enable_ldm=True,  # the programs of a toolchain repeat each other's code
        threads=_ZSTD_THREADS,
        job_size=_ZSTD_JOB_BYTES,
    )
    return _write_pack(objects, path, zstandard.ZstdCompressor(compression_params=parameters))


def _write_pack(objects: ObjectStore, path: Path, zstd: zstandard.ZstdCompressor) -> BlobFile:
    compressor = zstd.compressobj()
    digest = hashlib.sha256()
    expanded = 0
    with path.open("wb") as file:

        def write(data: bytes) -> None:
            digest.update(data)
            file.write(data)

        for piece in pack_bytes(objects):
            expanded += len(piece)
            write(compressor.compress(piece))
        write(compressor.flush())
        size = file.tell()
    blob = Blob(sha256=digest.hexdigest(), size=size, expanded_size=expanded, format=objects.hash_format)
    return BlobFile(blob, path)


def pack_bytes(objects: ObjectStore) -> Iterator[bytes]:
    """Yield the uncompressed pack, with the checksum that ends it."""
    digest = hashlib.new(objects.hash_format)
    for piece in _pack_body(objects):
        digest.update(piece)
        yield piece
    yield digest.digest()


def read_pack(source: BlobFile, *, keep_blobs: bool = True, changed: ChangedBlobs | None = None) -> ObjectStore:
    """Return a new store with the pack's objects. With `keep_blobs` off, blobs are only hashed and measured.

    `changed` is offered each blob that is small enough for it to hold.
    """
    # [S17] has already refused a wheel where a pack belongs.
    objects = ObjectStore(cast(HashFormat, source.blob.format), keep_blobs=keep_blobs)
    size = source.blob.expanded_size
    with made_ahead(expand_frame(source), size, MAX_BLOCK_BYTES) as chunks:
        stream = _Stream(_without_checksum(chunks, size, objects.hash_format))
        _read_objects(stream, objects, changed or ChangedBlobs((), ()))
    return objects


def read_blobs(source: BlobFile, sizes: Mapping[str, int]) -> dict[str, bytes]:
    """Return a few blobs of a pack that `read_pack` has accepted. `sizes` has the size of each by its id.

    Only blobs of those sizes are hashed, and reading stops after the last one that is wanted.
    """
    found: dict[str, bytes] = {}
    if not sizes:
        return found
    with made_ahead(expand_frame(source), source.blob.expanded_size, MAX_BLOCK_BYTES) as chunks:
        for content in _blobs_with_sizes(_Stream(chunks), set(sizes.values())):
            oid = object_id(cast(HashFormat, source.blob.format), "blob", content)
            if oid in sizes:
                found[oid] = content
            if len(found) == len(sizes):
                return found
    raise bad_pack("it changed while it was being read")


def _blobs_with_sizes(stream: "_Stream", sizes: Collection[int]) -> Iterator[bytes]:
    _, _, objects_left = struct.unpack(">4sII", stream.take(12))
    while objects_left:
        code, size = _read_header(stream)
        is_wanted = _KINDS[code] == "blob" and size in sizes
        content = b"".join(block for block in _read_body(stream, size) if is_wanted)
        if is_wanted:
            yield content
        small_blobs = stream.take_small_blobs(objects_left - 1)
        yield from (blob for blob in small_blobs if len(blob) in sizes)
        objects_left -= 1 + len(small_blobs)


def _pack_body(objects: ObjectStore) -> Iterator[bytes]:
    """Yield the pack's header and objects. Blobs keep their order, since neighbours compress well together."""
    yield b"PACK" + struct.pack(">II", 2, _object_count(objects))
    for _, data in sorted(objects.commits.items()):
        yield from _encode_object("commit", len(data), [data])
    for _, data in sorted(objects.trees.items()):
        yield from _encode_object("tree", len(data), [data])
    for oid in objects.blobs:
        yield from _encode_object("blob", objects.size(oid), objects.chunks(oid))


def _object_count(objects: ObjectStore) -> int:
    return len(objects.commits) + len(objects.trees) + len(objects.blobs)


def _read_objects(stream: "_Stream", objects: ObjectStore, changed: ChangedBlobs) -> None:
    """Add every object of the stream to the store, and refuse a pack that is malformed or past the limits."""
    magic, version, count = struct.unpack(">4sII", stream.take(12))
    if (magic, version) != (b"PACK", 2):
        raise bad_pack("it does not start as a version 2 pack")
    limits.enforce(count, limits.MAX_OBJECTS, "the number of objects in a pack")
    number = last_code = structure_bytes = 0
    while number < count:
        code, size = _read_header(stream)
        if code < last_code:
            raise bad_pack("its objects are not in the order commits, trees, blobs")
        last_code = code
        kind = _KINDS[code]
        number += 1
        if kind == "blob":
            if not objects.blobs:
                changed.choose(objects)
            _read_blob(stream, size, objects, changed)
            small_blobs = stream.take_small_blobs(count - number)
            changed.hold(add_small_blobs(objects, small_blobs))
            number += len(small_blobs)
        else:
            structure_bytes += size
            limits.enforce(structure_bytes, limits.MAX_STRUCTURE_BYTES, "the size of a pack's commits and trees")
            objects.add(kind, b"".join(_read_body(stream, size)))
        if _object_count(objects) != number:
            raise bad_pack("it holds an object twice")
    stream.finish()


def _read_blob(stream: "_Stream", size: int, objects: ObjectStore, changed: ChangedBlobs) -> None:
    """Add the blob whose header has been read. A large one is never in memory as a whole."""
    blocks = _read_body(stream, size)
    if size > MAX_HELD_BLOB_BYTES:
        objects.add_blob(size, blocks)
        return
    content = b"".join(blocks)
    changed.hold({objects.add("blob", content): content})


def _encode_object(kind: Kind, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield one object as a pack holds it: its header, then a zlib stream of uncompressed blocks."""
    yield _object_header(_TYPE_CODES[kind], size) + _ZLIB_HEADER
    pending = b""
    left = size
    checksum = 1  # where Adler-32 starts
    for chunk in chunks:
        pending += chunk
        checksum = adler32(chunk, checksum)
        start = 0
        while left > _BLOCK_BYTES and len(pending) - start >= _BLOCK_BYTES:
            yield _block_header(left) + pending[start : start + _BLOCK_BYTES]
            start += _BLOCK_BYTES
            left -= _BLOCK_BYTES
        pending = pending[start:]
    yield _block_header(left) + pending + struct.pack(">I", checksum)


def _object_header(code: int, size: int) -> bytes:
    """Return an object's type and size: four bits of the size in the first byte, and seven in each further one."""
    encoded = bytearray([code << 4 | size & 0x0F])
    size >>= 4
    while size:
        encoded[-1] |= 0x80
        encoded.append(size & 0x7F)
        size >>= 7
    return bytes(encoded)


def _block_header(left: int) -> bytes:
    """Return the header of the next uncompressed block, when this many bytes of the object are left."""
    length = min(left, _BLOCK_BYTES)
    return struct.pack("<BHH", left <= _BLOCK_BYTES, length, length ^ 0xFFFF)


@cache
def _small_blob_headers(size: int) -> bytes:
    """Return all that precedes the content of a blob that fits in one block."""
    return _object_header(_TYPE_CODES["blob"], size) + _ZLIB_HEADER + _block_header(size)


def _read_header(stream: "_Stream") -> tuple[int, int]:
    """Return the type code and the size of the next object."""
    raw = stream.take(1)
    code = raw[0] >> 4 & 7
    size = raw[0] & 0x0F
    while raw[-1] & 0x80 and len(raw) < 7:
        raw += stream.take(1)
        bits_so_far = 4 + 7 * (len(raw) - 2)
        size |= (raw[-1] & 0x7F) << bits_so_far
    if code not in _KINDS:
        raise bad_pack("it holds a delta, a tag or an unknown kind of object")
    if raw != _object_header(code, size) or stream.take(2) != _ZLIB_HEADER:
        raise bad_pack("an object's header is not in its one allowed form")
    return code, size


def _read_body(stream: "_Stream", size: int) -> Iterator[bytes]:
    """Yield an object's content block by block, then check its checksum."""
    checksum = 1
    left_at_each_block = range(size, 0, -_BLOCK_BYTES) or [0]  # an empty object has one empty block
    for left in left_at_each_block:
        if stream.take(5) != _block_header(left):
            raise bad_pack("an object is not in full stored blocks")
        block = stream.take(min(left, _BLOCK_BYTES))
        checksum = adler32(block, checksum)
        yield block
    if stream.take(4) != struct.pack(">I", checksum):
        raise bad_pack("an object's checksum is wrong")


class _Stream:
    """Exact reads from the objects of a pack."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = b""
        self._position = 0

    def take(self, count: int) -> bytes:
        """Return exactly the next `count` bytes."""
        start = self._position
        self._position = end = start + count
        if end <= len(self._buffer):
            return self._buffer[start:end]
        parts = [memoryview(self._buffer)[start:]]
        while self._position > len(self._buffer):
            chunk = next(self._chunks, None)
            if chunk is None:
                raise bad_pack("it ends too early")
            self._position -= len(self._buffer)
            self._buffer = chunk
            parts.append(memoryview(chunk)[: self._position])
        return b"".join(parts)

    def take_small_blobs(self, max_count: int) -> list[bytes]:
        """Return the next blobs, for as long as each is one well-formed block that lies whole in the buffer.

        This is several times faster than reading them field by field, which is left to find any fault.
        """
        buffer = self._buffer
        blobs: list[bytes] = []
        for _ in range(max_count):
            headers = _ONE_BLOCK_HEADERS.match(buffer, self._position)
            if not headers:
                break
            size = int.from_bytes(headers[1], "little")
            end = headers.end() + size
            data = buffer[headers.end() : end]
            if headers[0] != _small_blob_headers(size) or buffer[end : end + 4] != adler32(data).to_bytes(4):
                break
            blobs.append(data)
            self._position = end + 4
        return blobs

    def finish(self) -> None:
        """Read to the end, where the checksum and the digest are checked, and refuse any further byte."""
        if self._position != len(self._buffer) or any(self._chunks):
            raise bad_pack("bytes follow its last object")


def _without_checksum(chunks: Iterator[bytes], size: int, hash_format: str) -> Iterator[bytes]:
    """Yield all but the checksum that ends a pack of `size` bytes, and then check that."""
    digest = hashlib.new(hash_format)
    checksum = b""
    left = max(0, size - digest.digest_size)
    for chunk in chunks:
        body = chunk[:left]
        checksum += chunk[left:]
        digest.update(body)
        left -= len(body)
        yield body
    if checksum != digest.digest():
        raise bad_pack("its checksum is wrong")
