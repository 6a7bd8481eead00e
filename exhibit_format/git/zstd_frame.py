"""The one zstd frame around a pack, expanded in bounded steps (spec §5.2)."""

from collections.abc import Iterator

import zstandard

from exhibit_format import limits
from exhibit_format.errors import Rejected
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.model.blobs import BlobFile

MAX_BLOCK_BYTES = 128 * 1024  # what one block can expand to

_BLOCK_HEADER_BYTES = 3
_CHECKSUM_BYTES = 4
_RUN_BLOCK = 1  # the type of block that holds one byte, to be repeated
_SINGLE_SEGMENT = 0x20


def expand_frame(source: BlobFile) -> Iterator[bytes]:
    """Yield the expanded bytes of a blob, which must come to exactly its signed size."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=limits.MAX_ZSTD_WINDOW).decompressobj()
    left = source.blob.expanded_size
    try:
        for piece in _frame_pieces(source.chunks(), source.blob.expanded_size):
            expanded = decompressor.decompress(piece)
            left -= len(expanded)
            if left < 0:
                raise bad_pack("it expands beyond its signed size")
            yield expanded
    except zstandard.ZstdError as error:
        raise bad_pack(f"zstd cannot read it: {error}") from None
    if left:
        raise bad_pack("it does not expand to its signed size")


def _frame_pieces(chunks: Iterator[bytes], expanded_size: int) -> Iterator[bytes]:
    """Cut one zstd frame at its blocks. A block gives at most 128 KiB, so no call can expand without bound."""
    buffer, position = b"", 0

    def take(count: int) -> bytes:
        nonlocal buffer, position
        while position + count > len(buffer):
            chunk = next(chunks, None)
            if chunk is None:
                raise bad_pack("its zstd frame ends too early")
            buffer, position = buffer[position:] + chunk, 0
        position += count
        return buffer[position - count : position]

    header = take(5)
    if not header.startswith(zstandard.FRAME_HEADER):
        raise bad_pack("it is not a zstd frame")
    header += take(zstandard.frame_header_size(header) - len(header))
    limits.enforce(_window_size(header), limits.MAX_ZSTD_WINDOW, "the zstd window")
    frame = zstandard.get_frame_parameters(header)
    # Before 1.6, libzstd skips this check when the last block is empty.
    if frame.content_size not in (zstandard.CONTENTSIZE_UNKNOWN, expanded_size):
        raise bad_pack("its zstd frame states another size than the signed one")
    yield header
    last = False
    while not last:
        block = take(_BLOCK_HEADER_BYTES)
        bits = int.from_bytes(block, "little")
        last = bool(bits & 1)
        block_type = bits >> 1 & 3
        size = 1 if block_type == _RUN_BLOCK else bits >> 3
        block += take(min(size, CHUNK_BYTES))
        if last and frame.has_checksum:
            block += take(_CHECKSUM_BYTES)
        yield block
    if position != len(buffer) or any(chunks):
        raise bad_pack("bytes follow its zstd frame")


def _window_size(header: bytes) -> int:
    """Return the window that a frame's header asks for (RFC 8878 §3.1.1.1.2).

    For the very largest windows, the library gives an error in place of the size.
    """
    if header[4] & _SINGLE_SEGMENT:
        return zstandard.get_frame_parameters(header).window_size
    exponent, eighths = divmod(header[5], 8)
    return (8 + eighths) << (7 + exponent)


def bad_pack(problem: str) -> Rejected:
    """Return the error for a malformed pack."""
    return Rejected("bad-pack", f"a pack is malformed: {problem}")
