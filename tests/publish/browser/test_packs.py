"""The JavaScript verifier's zstd, hashes and paths, against Python's libraries, where no vector reaches."""

import hashlib
import random
import zlib
from pathlib import Path

import zstandard

from conformance.generator import zstd_frames
from tests.publish.browser.node import for_each, needs_node

pytestmark = needs_node

TEXT = (Path(__file__).parents[3] / "spec/exhibit.md").read_bytes()

EXPAND = """async ([digits, size]) => {
    const { createHash } = await import("node:crypto");
    const digestOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
    return module.expandFrame(hex(digits), size).then(digestOf, (stop) => `${stop.status} ${stop.reason}`);
}"""


def expand(cases):
    """For each frame and size: the digest of its content, or the status and the reason."""
    return for_each("core/zstd/frame.mjs", EXPAND, [[frame.hex(), size] for frame, size in cases])


def mixed_content(chance, pieces):
    """Text, runs and noise, which lead a compressor to each type of block, literals and table."""
    content = bytearray()
    for _ in range(pieces):
        start, length = chance.randrange(len(TEXT)), chance.choice([5, 40, 300, 3000])
        content += chance.choice([TEXT[start : start + length], bytes(length), chance.randbytes(length // 4)])
    return bytes(content)


def compress(content, level, **options):
    parameters = zstandard.ZstdCompressionParameters.from_level(level, source_size=len(content), **options)
    return zstandard.ZstdCompressor(compression_params=parameters).compress(content)


def test_frames_of_the_reference_compressor_expand():
    chance = random.Random(1)
    frames = {}
    for length in range(1, 70):
        frames[compress(TEXT[:length], 3, write_checksum=True)] = TEXT[:length]
    for level in (-5, 1, 9, 16):
        for window_log in (10, 17, 25):
            for pieces in (3, 30, 800):
                content = mixed_content(chance, pieces)
                options = {"write_checksum": level == 1, "write_content_size": level > 1, "window_log": window_log}
                frames[compress(content, level, **options)] = content
    wanted = [hashlib.sha256(content).hexdigest() for content in frames.values()]
    assert expand([(frame, len(content)) for frame, content in frames.items()]) == wanted


def test_a_damaged_frame_is_rejected_or_expands_as_in_the_reference_library():
    chance = random.Random(2)
    cases = []
    for _ in range(60):
        content = mixed_content(chance, 6)
        frame = compress(content, chance.choice([1, 9, 16]))
        for _ in range(30):
            damaged = bytearray(frame)
            damaged[chance.randrange(len(frame))] ^= 1 << chance.randrange(8)
            cases.append((bytes(damaged), len(content)))
    accepted = 0
    for (frame, size), answer in zip(cases, expand(cases), strict=True):
        if answer not in ("rejected bad-pack", "rejected limit-exceeded"):
            content = zstandard.ZstdDecompressor().decompress(frame, size, allow_extra_data=False)
            assert answer == hashlib.sha256(content).hexdigest()
            accepted += 1
    assert 0 < accepted < len(cases)


def test_a_pack_that_memory_cannot_hold_is_not_rejected():
    block_bytes, blocks = 2**17, 2**13 + 1
    runs = zstd_frames.block(zstd_frames.RUN, block_bytes, b"\0") * blocks
    frame = zstd_frames.MAGIC + zstd_frames.windowed() + runs + zstd_frames.block(zstd_frames.RAW, 0, b"", last=True)
    size = block_bytes * blocks
    assert expand([(frame, size), (frame, size + 1)]) == ["cannot-run too-large", "rejected bad-pack"]


def test_sha1_and_adler32_agree_with_python_across_block_and_slice_boundaries():
    messages = [random.Random(length).randbytes(length) for length in range(200)] + [b"\xff" * 70_000]
    function = """(digits) => {
        const [bytes, cut] = [hex(digits), Math.floor(digits.length / 6)];
        const [first, rest] = [bytes.subarray(0, cut), bytes.subarray(cut)];
        const digest = new module.Sha1().update(first).update(rest).finish();
        return [Buffer.from(digest).toString("hex"), module.adler32(rest, module.adler32(first))];
    }"""
    wanted = [[hashlib.sha1(each, usedforsecurity=False).hexdigest(), zlib.adler32(each)] for each in messages]
    assert for_each("core/hashes.mjs", function, [each.hex() for each in messages]) == wanted


def test_any_bytes_have_one_spelling_as_text():
    chance = random.Random(3)
    edges = bytes.fromhex("61 7f 80 8f 90 9f a0 bb bf c0 c1 c2 df e0 ed ef f0 f4 f5 ff")
    paths = [bytes(chance.choices(edges, k=5)) for _ in range(4000)] + ["\ufeffa".encode()]
    stray_bytes = {0xDC00 + byte: f"\0{byte:02x}" for byte in range(0x80, 0x100)}
    wanted = [[path.decode(errors="surrogateescape").translate(stray_bytes), True] for path in paths]
    function = "(path) => [module.textOfPath(path), module.pathOfText(module.textOfPath(path)) === path]"
    assert for_each("core/git/paths.mjs", function, [path.decode("latin-1") for path in paths]) == wanted
