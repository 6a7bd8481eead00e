"""zstd frames (RFC 8878) that are written out by hand, which no version of any library can change."""

import re
from collections.abc import Iterator

import zstandard

MAGIC = bytes.fromhex("28b52ffd")
RAW, RUN, COMPRESSED, RESERVED = range(4)
_BLOCK_BYTES = 1 << 17
_RUNS = (b"\0" * 64, b" " * 64)
_LONG_RUN = re.compile(b"|".join(re.escape(run) + b"+" for run in _RUNS))
_ONE_CODE_EACH = 0x54  # the modes of a block whose sequences all have the same three codes

# The most sequences that a block can announce, each a copy of 64 KiB or more, with none of the bits that they need.
LONGEST_COPIES = bytes([255, 255, 255, _ONE_CODE_EACH, 0, 0, 52, 1])
# Four literals whose Huffman weights come from a table with one code, so that no weight takes a bit.
ENDLESS_WEIGHTS = (2 | 4 << 4 | 6 << 14).to_bytes(3, "little") + bytes.fromhex("04 f003 0004 01")


def windowed(exponent: int = 17, eighths: int = 0, flags: int = 0) -> bytes:
    """A header for a window of 2 ** exponent bytes, and so many eighths more."""
    return bytes([flags, (exponent - 10) << 3 | eighths])


def single_segment(size: int) -> bytes:
    return b"\xa0" + size.to_bytes(4, "little")


def block(kind: int, size: int, content: bytes, *, last: bool = False) -> bytes:
    return (size << 3 | kind << 1 | last).to_bytes(3, "little") + content


def one_sequence(literals: int, offset: int, spare_bits: int = 0) -> bytes:
    """The end of a compressed block: up to 15 literals, then a copy of 3 bytes from `offset` bytes back."""
    value = offset + 3
    # The value's highest bit is also the mark at which the bits start.
    return bytes([1, _ONE_CODE_EACH, literals, value.bit_length() - 1, 0, value << spare_bits])


def blocks(data: bytes) -> bytes:
    return b"".join(_blocks(data))


def frame(data: bytes, header: bytes | None = None) -> bytes:
    return MAGIC + (header or windowed()) + blocks(data) + block(RAW, 0, b"", last=True)


def frame_with_checksum(data: bytes) -> bytes:
    # Only the last four bytes are the library's. They are an XXH64 of the data, however it compresses.
    return frame(data, windowed(flags=4)) + zstandard.ZstdCompressor(write_checksum=True).compress(data)[-4:]


def _blocks(data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), _BLOCK_BYTES):
        piece, done = data[start : start + _BLOCK_BYTES], 0
        for run in _LONG_RUN.finditer(piece):
            yield block(RAW, run.start() - done, piece[done : run.start()])
            yield block(RUN, len(run[0]), run[0][:1])
            done = run.end()
        yield block(RAW, len(piece) - done, piece[done:])
