"""Git packs without deltas or zlib compression, inside one zstd frame (spec §5.2).

Git reads them as they are, and they have one spelling, so that this reader needs a single pass and no zlib.
"""

import hashlib
import itertools
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import cast

import zstandard

from exhibit_format import limits
from exhibit_format.ahead import made_ahead
from exhibit_format.errors import Rejected
from exhibit_format.git.objects import CHUNK_BYTES, HashFormat, Kind, ObjectStore, add_small_blobs
from exhibit_format.model.blobs import Blob, BlobFile

_TYPE_CODES: dict[Kind, int] = {"commit": 1, "tree": 2, "blob": 3}
_KINDS = {code: kind for kind, code in _TYPE_CODES.items()}
_ZLIB_HEADER = b"\x78\x01"
_BLOCK_BYTES = 0xFFFF
_ONE_BLOCK_HEADERS = re.compile(rb"[\x80-\xff]{0,2}[\x00-\x7f]\x78\x01\x01(..)..", re.DOTALL)
_ZSTD_BLOCK_HEADER_BYTES = 3
_ZSTD_SINGLE_SEGMENT = 0x20
_ZSTD_LEVEL = 9  # measured on a runtime: a tenth smaller than level 3, at a twentieth of the time of level 19


def write_pack(objects: ObjectStore, path: Path) -> BlobFile:
    """Write every object of the store."""
    compressor = zstandard.ZstdCompressor(level=_ZSTD_LEVEL).compressobj()
    digest, expanded = hashlib.sha256(), 0
    with path.open("wb") as file:

        def emit(data: bytes) -> None:
            digest.update(data)
            file.write(data)

        for piece in pack_bytes(objects):
            expanded += len(piece)
            emit(compressor.compress(piece))
        emit(compressor.flush())
        size = file.tell()
    blob = Blob(sha256=digest.hexdigest(), size=size, expanded_size=expanded, format=objects.hash_format)
    return BlobFile(blob, path)


def pack_bytes(objects: ObjectStore) -> Iterator[bytes]:
    """The uncompressed pack. Blobs keep the order they were added in, since neighbours compress well together."""
    count = len(objects.commits) + len(objects.trees) + len(objects.blobs)
    records = itertools.chain(
        (_record("commit", len(data), [data]) for _, data in sorted(objects.commits.items())),
        (_record("tree", len(data), [data]) for _, data in sorted(objects.trees.items())),
        (_record("blob", objects.size(oid), objects.chunks(oid)) for oid in objects.blobs),
    )
    digest = hashlib.new(objects.hash_format)
    for piece in itertools.chain([b"PACK" + struct.pack(">II", 2, count)], itertools.chain.from_iterable(records)):
        digest.update(piece)
        yield piece
    yield digest.digest()


def read_pack(source: BlobFile, *, keep_blobs: bool = True) -> ObjectStore:
    # [S17] has already refused a wheel where a pack belongs.
    objects = ObjectStore(cast(HashFormat, source.blob.format), keep_blobs=keep_blobs)
    size = source.blob.expanded_size
    with made_ahead(_expand(source), size) as chunks:
        _read_objects(_Stream(_less_checksum(chunks, size, objects.hash_format)), objects)
    return objects


def _read_objects(stream: "_Stream", objects: ObjectStore) -> None:
    magic, version, count = struct.unpack(">4sII", stream.take(12))
    if (magic, version) != (b"PACK", 2):
        raise _bad("it does not start as a version 2 pack")
    limits.enforce(count, limits.MAX_OBJECTS, "the number of objects in a pack")
    number = last_code = structure_bytes = 0
    while number < count:
        code, size = _read_header(stream)
        if code < last_code:
            raise _bad("its objects are not in the order commits, trees, blobs")
        last_code, kind = code, _KINDS[code]
        number += 1
        if kind == "blob":
            objects.add_blob(size, _read_body(stream, size))
            small_blobs = stream.take_small_blobs(count - number)
            add_small_blobs(objects, small_blobs)
            number += len(small_blobs)
        else:
            structure_bytes += size
            limits.enforce(structure_bytes, limits.MAX_STRUCTURE_BYTES, "the size of a pack's commits and trees")
            objects.add(kind, b"".join(_read_body(stream, size)))
        if len(objects.commits) + len(objects.trees) + len(objects.blobs) != number:
            raise _bad("it holds an object twice")
    stream.finish()


def _record(kind: Kind, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield _header(_TYPE_CODES[kind], size) + _ZLIB_HEADER
    pending, left, checksum = b"", size, 1
    for chunk in chunks:
        pending += chunk
        checksum = zlib.adler32(chunk, checksum)
        start = 0
        while left > _BLOCK_BYTES and len(pending) - start >= _BLOCK_BYTES:
            yield _block_header(left) + pending[start : start + _BLOCK_BYTES]
            start, left = start + _BLOCK_BYTES, left - _BLOCK_BYTES
        pending = pending[start:]
    yield _block_header(left) + pending + struct.pack(">I", checksum)


def _header(code: int, size: int) -> bytes:
    encoded = bytearray([code << 4 | size & 0x0F])
    size >>= 4
    while size:
        encoded[-1] |= 0x80
        encoded.append(size & 0x7F)
        size >>= 7
    return bytes(encoded)


def _block_header(left: int) -> bytes:
    length = min(left, _BLOCK_BYTES)
    return struct.pack("<BHH", left <= _BLOCK_BYTES, length, length ^ 0xFFFF)


@cache
def _small_blob_headers(size: int) -> bytes:
    """Return all that precedes the content of a blob that fits in one block."""
    return _header(_TYPE_CODES["blob"], size) + _ZLIB_HEADER + _block_header(size)


def _read_header(stream: "_Stream") -> tuple[int, int]:
    raw = stream.take(1)
    code, size = raw[0] >> 4 & 7, raw[0] & 0x0F
    while raw[-1] & 0x80 and len(raw) < 7:
        raw += stream.take(1)
        size |= (raw[-1] & 0x7F) << (7 * len(raw) - 10)
    if code not in _KINDS:
        raise _bad("it holds a delta, a tag or an unknown kind of object")
    if raw != _header(code, size) or stream.take(2) != _ZLIB_HEADER:
        raise _bad("an object's header is not in its one allowed form")
    return code, size


def _read_body(stream: "_Stream", size: int) -> Iterator[bytes]:
    checksum = 1
    for left in range(size, 0, -_BLOCK_BYTES) if size else [0]:
        if stream.take(5) != _block_header(left):
            raise _bad("an object is not in full stored blocks")
        block = stream.take(min(left, _BLOCK_BYTES))
        checksum = zlib.adler32(block, checksum)
        yield block
    if stream.take(4) != struct.pack(">I", checksum):
        raise _bad("an object's checksum is wrong")


class _Stream:
    """Exact reads from the objects of a pack."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = b""
        self._position = 0

    def take(self, count: int) -> bytes:
        start = self._position
        self._position = end = start + count
        if end <= len(self._buffer):
            return self._buffer[start:end]
        parts = [memoryview(self._buffer)[start:]]
        while self._position > len(self._buffer):
            chunk = next(self._chunks, None)
            if chunk is None:
                raise _bad("it ends too early")
            self._buffer, self._position = chunk, self._position - len(self._buffer)
            parts.append(memoryview(chunk)[: self._position])
        return b"".join(parts)

    def take_small_blobs(self, most: int) -> list[bytes]:
        """Return the next blobs, for as long as each is one well-formed block that lies whole in the buffer.

        This is several times faster than reading them field by field, which is left to find any fault.
        """
        buffer = self._buffer
        blobs: list[bytes] = []
        for _ in range(most):
            headers = _ONE_BLOCK_HEADERS.match(buffer, self._position)
            if not headers:
                break
            size = int.from_bytes(headers[1], "little")
            end = headers.end() + size
            data = buffer[headers.end() : end]
            if headers[0] != _small_blob_headers(size) or buffer[end : end + 4] != zlib.adler32(data).to_bytes(4):
                break
            blobs.append(data)
            self._position = end + 4
        return blobs

    def finish(self) -> None:
        """Reads to the end, where the checksum and the digest are checked."""
        if self._position != len(self._buffer) or any(self._chunks):
            raise _bad("bytes follow its last object")


def _less_checksum(chunks: Iterator[bytes], size: int, hash_format: str) -> Iterator[bytes]:
    """All but the checksum that ends a pack of `size` bytes."""
    digest, checksum = hashlib.new(hash_format), b""
    left = max(0, size - digest.digest_size)
    for chunk in chunks:
        body, checksum = chunk[:left], checksum + chunk[left:]
        digest.update(body)
        left -= len(body)
        yield body
    if checksum != digest.digest():
        raise _bad("its checksum is wrong")


def _expand(source: BlobFile) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor(max_window_size=limits.MAX_ZSTD_WINDOW).decompressobj()
    left = source.blob.expanded_size
    try:
        for piece in _frame_pieces(source.chunks(), source.blob.expanded_size):
            expanded = decompressor.decompress(piece)
            left -= len(expanded)
            if left < 0:
                raise _bad("it expands beyond its signed size")
            yield expanded
    except zstandard.ZstdError as error:
        raise _bad(f"zstd cannot read it: {error}") from None
    if left:
        raise _bad("it does not expand to its signed size")


def _frame_pieces(chunks: Iterator[bytes], expanded_size: int) -> Iterator[bytes]:
    """Cut one zstd frame at its blocks. A block gives at most 128 KiB, so no call can expand without bound."""
    buffer, position = b"", 0

    def take(count: int) -> bytes:
        nonlocal buffer, position
        while position + count > len(buffer):
            chunk = next(chunks, None)
            if chunk is None:
                raise _bad("its zstd frame ends too early")
            buffer, position = buffer[position:] + chunk, 0
        position += count
        return buffer[position - count : position]

    header = take(5)
    if not header.startswith(zstandard.FRAME_HEADER):
        raise _bad("it is not a zstd frame")
    header += take(zstandard.frame_header_size(header) - len(header))
    limits.enforce(_window_size(header), limits.MAX_ZSTD_WINDOW, "the zstd window")
    frame = zstandard.get_frame_parameters(header)
    # Before 1.6, libzstd skips this check when the last block is empty.
    if frame.content_size not in (zstandard.CONTENTSIZE_UNKNOWN, expanded_size):
        raise _bad("its zstd frame states another size than the signed one")
    yield header
    last = False
    while not last:
        block = take(_ZSTD_BLOCK_HEADER_BYTES)
        bits = int.from_bytes(block, "little")
        last, is_run, size = bool(bits & 1), bits >> 1 & 3 == 1, bits >> 3
        yield block + take(1 if is_run else min(size, CHUNK_BYTES)) + take(4 if last and frame.has_checksum else 0)
    if position != len(buffer) or any(chunks):
        raise _bad("bytes follow its zstd frame")


def _window_size(header: bytes) -> int:
    """RFC 8878 §3.1.1.1.2. For the very largest windows, the library gives an error in place of the size."""
    if header[4] & _ZSTD_SINGLE_SEGMENT:
        return zstandard.get_frame_parameters(header).window_size
    exponent, eighths = divmod(header[5], 8)
    return (8 + eighths) << (7 + exponent)


def _bad(problem: str) -> Rejected:
    return Rejected("bad-pack", f"a pack is malformed: {problem}")
