"""§5.2: a git pack in its one spelling, inside one zstd frame."""

import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from conformance.generator import zstd_frames as zstd
from conformance.generator.cases import Case, case
from conformance.generator.edits import flip, swap
from conformance.generator.git_objects import BLOB, COMMIT, STORED_BYTES, TREE, Object, object_header, stored
from conformance.generator.tables import LIMIT

LEVEL = 2

_SKIPPABLE = bytes.fromhex("502a4d18 00000000")
_ObjectsEdit = Callable[[list[Any]], list[Any]]


def cases() -> Iterator[Case]:
    yield from _frames()
    yield from _compressed_blocks()
    yield from _sizes()
    yield from _objects()
    yield from _order()
    yield from _ends()


def _frames() -> Iterator[Case]:
    yield case("single-segment", "G1", "ok", frame=lambda pack: zstd.frame(pack, zstd.single_segment(len(pack))))
    beyond = zstd.windowed(10)
    large = _adding(Object(BLOB, bytes(2048)))
    yield case("block-larger-than-window", "G1", "bad-pack", objects=large, frame=lambda pack: zstd.frame(pack, beyond))
    yield case("frame-checksum", "G1", "ok", frame=zstd.frame_with_checksum)
    for name, frame in {
        "no-frame": lambda pack: pack,
        "junk-that-reads-as-a-large-window": lambda pack: b"\x80" * 64,
        "byte-after-a-frame-of-one-mebibyte": lambda pack: _filling_a_read(pack) + b"\0",
        "empty-blob": lambda pack: b"",
        "skippable-frame-first": lambda pack: _SKIPPABLE + zstd.frame(pack),
        "skippable-frame-last": lambda pack: zstd.frame(pack) + _SKIPPABLE,
        "two-frames": lambda pack: zstd.frame(pack[:20]) + zstd.frame(pack[20:]),
        "empty-second-frame": lambda pack: zstd.frame(pack) + zstd.frame(b""),
        "byte-after-the-frame": lambda pack: zstd.frame(pack) + b"\0",
        "no-last-block": lambda pack: zstd.frame(pack)[:-3],
        "reserved-block": lambda pack: zstd.frame(pack)[:-3] + zstd.block(zstd.RESERVED, 0, b"", last=True),
        "needs-dictionary": lambda pack: zstd.frame(pack, zstd.windowed(flags=1) + b"\x07"),
        "wrong-content-size": lambda pack: zstd.frame(pack, zstd.single_segment(len(pack) + 1)),
        "wrong-frame-checksum": lambda pack: flip(-1)(zstd.frame_with_checksum(pack)),
    }.items():
        yield case(name, "G1", "bad-pack", frame=frame)


def _compressed_blocks() -> Iterator[Case]:
    # The simplest compressed block: four raw literals, and no sequence.
    yield case("compressed-block", "G1", "ok", frame=_starting_with(bytes([4 << 3]) + b"PACK\0", 4))
    # A pack starts with 8 fixed bytes, and a small one goes on with 3 zeros. Here a sequence copies those zeros.
    literals = bytes([8 << 3]) + b"PACK\0\0\0\2"
    for name, answer, sequences in (
        ("block-with-a-sequence", "ok", zstd.one_sequence(literals=8, offset=4)),
        ("copy-from-before-the-start", "bad-pack", zstd.one_sequence(literals=8, offset=12)),
        ("bit-after-the-last-sequence", "bad-pack", zstd.one_sequence(literals=8, offset=4, spare_bits=1)),
        ("gigabytes-of-copies-in-a-block", "bad-pack", zstd.LONGEST_COPIES),
    ):
        yield case(name, "G1", answer, frame=_starting_with(literals + sequences, 11))
    yield case("huffman-weights-without-end", "G1", "bad-pack", frame=_starting_with(zstd.ENDLESS_WEIGHTS + b"\0", 4))


def _sizes() -> Iterator[Case]:
    window = LIMIT["MAX_ZSTD_WINDOW"]
    exponent, rules = window.bit_length() - 1, "G2 MAX_ZSTD_WINDOW"
    yield case("largest-window", rules, "ok", frame=lambda pack: zstd.frame(pack, zstd.windowed(exponent)))
    for name, header in {
        "window-too-large": zstd.windowed(exponent, eighths=1),
        "window-beyond-any-library": zstd.windowed(41),
        "single-segment-too-large": zstd.single_segment(window + 1),
    }.items():
        yield case(name, rules, "limit-exceeded", frame=lambda pack, header=header: zstd.frame(pack, header))
    yield case("expands-to-more", "G3", "bad-pack", pin={"expanded_size": lambda size: size - 1})
    yield case("expands-to-less", "G3", "bad-pack", pin={"expanded_size": lambda size: size + 1})
    # So many objects would not be small. The two codes show where the limit lies.
    most = LIMIT["MAX_OBJECTS"]
    yield case("announces-most-objects", "G5 G11 MAX_OBJECTS", "bad-pack", pack_body=_announcing(lambda _: most))
    yield case("too-many-objects", "G5 MAX_OBJECTS", "limit-exceeded", pack_body=_announcing(lambda _: most + 1))
    for name, more, answer in (("most", 0, "ok"), ("too-much", 1, "limit-exceeded")):
        filled = _filling_structure(LIMIT["MAX_STRUCTURE_BYTES"] + more)
        yield case(f"{name}-structure", "G9 MAX_STRUCTURE_BYTES", answer, objects=filled)


def _objects() -> Iterator[Case]:
    yield case("other-magic", "G4", "bad-pack", pack_body=swap(b"PACK", b"KCAP"))
    yield case("version-3", "G4", "bad-pack", pack_body=swap(b"PACK\0\0\0\2", b"PACK\0\0\0\3"))
    header, body = object_header(BLOB, 2), stored(b"xy")
    for name, rules, spelled in (
        ("tag", "G6", object_header(4, 2) + body),
        ("delta", "G6", object_header(7, 2) + body),
        ("header-not-shortest", "G6", b"\xb2\0" + body),
        ("header-of-eight-bytes", "G6", object_header(BLOB, 1 << 46) + body),
        ("other-zlib-header", "G7", header + b"\x78\x9c" + body[2:]),
        (
            "huffman-block",
            "G7",
            header + b"\x78\x01" + bytes.fromhex("aba80400") + struct.pack(">I", zlib.adler32(b"xy")),
        ),
        ("short-blocks", "G7", header + stored(b"xy", block_bytes=1)),
        ("last-block-not-final", "G7", header + flip(2)(body)),
        ("wrong-complement", "G7", header + flip(5)(body)),
        ("wrong-adler", "G7", header + flip(-1)(body)),
    ):
        yield case(name, rules, "bad-pack", objects=_adding(spelled))
    sizes = (0, 15, 16, 2047, 2048, STORED_BYTES, STORED_BYTES + 1, 2 * STORED_BYTES)
    yield case("sizes-at-each-boundary", "G6 G7", "ok", objects=_adding(*(Object(BLOB, bytes(n)) for n in sizes)))


def _order() -> Iterator[Case]:
    yield case("tree-after-blobs", "G8", "bad-pack", objects=_adding(Object(TREE, b"")))
    yield case("commit-after-a-tree", "G8", "bad-pack", objects=lambda old: [old[0], old[2], old[1], *old[3:]])
    yield case("any-order-in-a-kind", "G8", "ok", objects=lambda old: sorted(old, key=lambda each: -each.kind)[::-1])
    junk = [Object(COMMIT, b"junk"), Object(TREE, b"junk"), Object(BLOB, b"junk")]
    yield case("unused-objects", "G10", "ok", objects=lambda old: sorted(old + junk, key=lambda each: each.kind))
    yield case("blob-twice", "G10", "bad-pack", objects=lambda old: [*old, old[-1]])
    yield case("commit-twice", "G10", "bad-pack", objects=lambda old: [old[0], *old])


def _ends() -> Iterator[Case]:
    yield case("more-than-announced", "G11", "bad-pack", pack_body=_announcing(lambda count: count - 1))
    yield case("wrong-hash", "G11", "bad-pack", pack=flip(-1))
    yield case("no-hash", "G11", "bad-pack", pack=lambda pack: pack[:-20])
    yield case("byte-after-the-hash", "G11", "bad-pack", pack=lambda pack: pack + b"\0")
    yield case("byte-in-a-block-of-its-own", "G11", "bad-pack", pack=lambda pack: pack + b"!", frame=_last_byte_apart)
    yield case("hashed-byte-in-a-later-block", "G11", "bad-pack", pack_body=lambda body: body + b"!", frame=_end_apart)
    yield case("other-hash-format", "G11", "bad-pack", pin={"format": "sha256"})


def _starting_with(compressed: bytes, length: int) -> Callable[[bytes], bytes]:
    """A frame in which a compressed block stands for the first `length` bytes of the pack."""
    start = zstd.MAGIC + zstd.windowed() + zstd.block(zstd.COMPRESSED, len(compressed), compressed)
    return lambda pack: start + zstd.block(zstd.RAW, len(pack) - length, pack[length:], last=True)


def _end_apart(pack: bytes) -> bytes:
    """One byte and the SHA-1 after it get a block of their own."""
    return zstd.MAGIC + zstd.windowed() + zstd.blocks(pack[:-21]) + zstd.block(zstd.RAW, 21, pack[-21:], last=True)


def _last_byte_apart(pack: bytes) -> bytes:
    return zstd.frame(pack[:-1])[:-3] + zstd.block(zstd.RAW, 1, pack[-1:], last=True)


def _filling_a_read(pack: bytes) -> bytes:
    """A frame that ends where a reader's buffer is likely to. Empty blocks take 3 or 4 bytes."""
    frame = zstd.frame(pack)
    room = 2**20 - len(frame)
    filler = zstd.block(zstd.RUN, 0, b"\0") * (room % 3) + zstd.block(zstd.RAW, 0, b"") * (room // 3 - room % 3)
    return frame[:-3] + filler + frame[-3:]


def _adding(*more: Object | bytes) -> _ObjectsEdit:
    return lambda objects: [*objects, *more]


def _announcing(count: Callable[[int], int]) -> Callable[[bytes], bytes]:
    return lambda body: body[:8] + struct.pack(">I", count(int.from_bytes(body[8:12]))) + body[12:]


def _filling_structure(total: int) -> _ObjectsEdit:
    def fill(objects: list[Object]) -> list[Object]:
        used = sum(len(each.content) for each in objects if each.kind != BLOB)
        return [Object(COMMIT, bytes(total - used)), *objects]

    return fill
