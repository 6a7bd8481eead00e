"""The work that no correct `verify --no-replay` in Python can leave out, measured beside the peer of its row.

Each pass is one library call over bytes from the page cache. No name, order or limit is checked, and nothing
is judged, so a real verifier takes longer.
"""

import ast
import gc
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import zstandard
from zlib_ng.zlib_ng import adler32, crc32

from benchmarks.measuring import Command, compare
from benchmarks.results import MEMORY_TARGET_MB, Floor
from benchmarks.workplace import Workplace
from exhibit_format import limits
from exhibit_format.envelope.archive import read_archive
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.git.trees import changed_paths
from exhibit_format.model.blobs import BlobFile
from exhibit_format.reader import Opened, open_archive
from exhibit_format.trust.policy import TrustPolicy
from verifier.sandbox.parallel import available_cores

# As in exf, the garbage collector is spared the imports and the end.
_IMPORTING = "import gc; gc.disable(); import {}; gc.freeze()"
_LIBRARIES = ("ast", "hashlib", "json", "msgspec", "nacl.bindings", "typer", "zlib_ng.zlib_ng", "zstandard")
_TEXT_DECODER = "bs4.dammit"
_START = "Python and the libraries"


def small_floor(place: Workplace, exhibit: Path, peer: Command) -> Floor:
    """Return the floor of wall time for an exhibit whose packs are too small to matter."""
    rivals = {"start": _start(place).run, "with decoder": _start(place, _TEXT_DECODER).run, "peer": peer.run}
    costs = compare(rivals, place.scaled(15))
    parts = {
        _START: costs["start"].wall,
        "the library that decodes the key file": costs["with decoder"].wall - costs["start"].wall,
        "reading the file, its CRC-32 and its SHA-256": sum(first_passes(exhibit).values()),
    }
    return Floor("`verify --no-replay`, a small exhibit", parts, "in-toto-verify", costs["peer"].wall, "s", 0.6)


def trees_floor(place: Workplace, exhibit: Path, peer: Command) -> Floor:
    """Return the floor of CPU time for two large trees of Python code."""
    costs = compare({"start": _start(place).run, "peer": peer.run}, place.scaled(3))
    opened = _opened(exhibit, keep_files=True)
    parts = {
        _START: costs["start"].cpu,
        "reading the file, its CRC-32 and its SHA-256": sum(first_passes(exhibit).values()),
        "zstd, checksums and ids of the source": sum(source_passes(_source_pack(opened)).values()),
        "parsing the changed modules": _seconds_to_parse_changes(opened),
    }
    return Floor("`verify --no-replay`, two large trees, in CPU time", parts, "bagit", costs["peer"].cpu, "s", 0.15)


def bulk_floor(place: Workplace, exhibit: Path, peer: Command) -> Floor:
    """Return the floor of wall time for large files, if the passes that may overlap are shared perfectly."""
    costs = compare({"start": _start(place).run, "peer": peer.run}, place.scaled(3))
    cores = available_cores()
    # Busy cores slow each other down. So each makes all the passes at once, and does `cores` times its share.
    with ProcessPoolExecutor(cores) as pool:
        by_core = list(pool.map(source_passes, [_source_pack(_opened(exhibit, keep_files=False))] * cores))
    later = min(by_core, key=lambda passes: sum(passes.values()))
    parts = {
        _START: costs["start"].wall,
        "SHA-256 of the file, before anything is expanded": first_passes(exhibit)["SHA-256"],
        f"{', '.join(later)}, shared by {cores} cores": max(sum(later.values()) / cores, *later.values()),
    }
    return Floor("`verify --no-replay`, large files", parts, "openssl dgst", costs["peer"].wall, "s", 2.0)


def first_passes(exhibit: Path) -> dict[str, float]:
    """Return the CPU seconds of each pass that shows a file to be intact."""
    clock = _Clock()
    digest = hashlib.sha256()
    for chunk in _read(exhibit, 0, exhibit.stat().st_size, clock):
        with clock.timing("CRC-32"):
            crc32(chunk)
        with clock.timing("SHA-256"):
            digest.update(chunk)
    return dict(clock.seconds)


def source_passes(pack: BlobFile) -> dict[str, float]:
    """Return the CPU seconds of each pass over a pack. One that is too large to hold is read and hashed again."""
    clock = _Clock()
    expander = zstandard.ZstdDecompressor(max_window_size=limits.MAX_ZSTD_WINDOW).decompressobj()
    again = hashlib.sha256()
    passes: dict[str, Callable[[bytes], object]] = {
        "Adler-32": adler32,
        "the pack's checksum": hashlib.new(pack.blob.format).update,
        "the objects' ids": hashlib.new(pack.blob.format).update,
    }
    is_too_large_to_hold = pack.blob.size > MEMORY_TARGET_MB * 1e6
    for chunk in _read(pack.path, pack.offset, pack.blob.size, clock if is_too_large_to_hold else _Clock()):
        if is_too_large_to_hold:
            with clock.timing("SHA-256 again"):
                again.update(chunk)
        for start in range(0, len(chunk), zstandard.DECOMPRESSION_RECOMMENDED_INPUT_SIZE):
            piece = chunk[start : start + zstandard.DECOMPRESSION_RECOMMENDED_INPUT_SIZE]
            with clock.timing("zstd"):
                expanded = expander.decompress(piece)
            for name, one_pass in passes.items():
                with clock.timing(name):
                    one_pass(expanded)
    return dict(clock.seconds)


class _Clock:
    """Adds up CPU seconds by name."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        self.seconds[name] += time.process_time() - began


def _read(path: Path, offset: int, size: int, clock: _Clock) -> Iterator[bytes]:
    """Yield a part of a file in chunks, and time the reading."""
    with path.open("rb") as file:
        file.seek(offset)
        for done in range(0, size, CHUNK_BYTES):
            with clock.timing("reading"):
                chunk = file.read(min(CHUNK_BYTES, size - done))
            yield chunk


def _seconds_to_parse_changes(opened: Opened) -> float:
    """Return the CPU seconds that Python's own parser takes for both versions of each changed module."""
    buggy, fixed = opened.contents.states.values()
    modules = [path for path in changed_paths(buggy.files, fixed.files) if path.endswith(".py")]
    sources = [tree.read(path) for path in modules for tree in (buggy, fixed) if tree.is_file(path)]
    gc.disable()  # the collector would look over the trees that this process holds
    began = time.process_time()
    for source in sources:
        with suppress(SyntaxError):
            ast.parse(source)
    seconds = time.process_time() - began
    gc.enable()
    return seconds


def _start(place: Workplace, *further_modules: str) -> Command:
    return Command([place.python_of_exf, "-c", _IMPORTING.format(", ".join([*_LIBRARIES, *further_modules]))])


def _opened(exhibit: Path, *, keep_files: bool) -> Opened:
    return open_archive(read_archive(exhibit), TrustPolicy(any_signer=True), keep_files=keep_files)


def _source_pack(opened: Opened) -> BlobFile:
    return opened.blobs[opened.predicate.source.pack]
