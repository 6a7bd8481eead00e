"""The work that no correct `verify --no-replay` in Python can leave out, measured beside the peer of its row.

Each pass is one library call over bytes that are already in memory. No name, order or limit is checked, and nothing
is judged, so a real verifier takes longer.
"""

import ast
import gc
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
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
_LIBRARIES = (
    "import gc; gc.disable(); import hashlib, msgspec, nacl.bindings, typer, zlib_ng.zlib_ng, zstandard; gc.freeze()"
)
_START = "Python and the libraries"


def small_floor(place: Workplace, exhibit: Path, peer: Command) -> Floor:
    """Return the floor of wall time for an exhibit whose packs are too small to matter."""
    costs = compare({"start": _start(place).run, "peer": peer.run}, place.scaled(15))
    parts = {_START: costs["start"].wall, "SHA-256 of the file": first_passes(exhibit)["SHA-256"]}
    return Floor("`verify --no-replay`, a small exhibit", parts, "in-toto-verify", costs["peer"].wall, "s", 0.6)


def trees_floor(place: Workplace, exhibit: Path, peer: Command) -> Floor:
    """Return the floor of CPU time for two large trees of Python code."""
    costs = compare({"start": _start(place).run, "peer": peer.run}, place.scaled(3))
    opened = _opened(exhibit, keep_files=True)
    parts = {
        _START: costs["start"].cpu,
        "CRC-32 and SHA-256 of the file": sum(first_passes(exhibit).values()),
        "zstd, checksums and ids of the source": sum(source_passes(_source_pack(opened)).values()),
        "parsing the changed modules": _seconds_to_parse_changes(opened),
    }
    return Floor("`verify --no-replay`, two large trees, in CPU time", parts, "bagit", costs["peer"].cpu, "s", 0.15)


def bulk_floor(place: Workplace, exhibit: Path, peer: Command) -> Floor:
    """Return the floor of wall time for large files, if the passes that may overlap are shared perfectly."""
    costs = compare({"start": _start(place).run, "peer": peer.run}, place.scaled(3))
    cores = available_cores()
    later = source_passes(_source_pack(_opened(exhibit, keep_files=False)))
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
    with exhibit.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            with clock.timing("CRC-32"):
                crc32(chunk)
            with clock.timing("SHA-256"):
                digest.update(chunk)
    return dict(clock.seconds)


def source_passes(pack: BlobFile) -> dict[str, float]:
    """Return the CPU seconds of each pass over a pack. One that is too large to hold in memory is hashed again."""
    clock = _Clock()
    expander = zstandard.ZstdDecompressor(max_window_size=limits.MAX_ZSTD_WINDOW).decompressobj()
    again = hashlib.sha256()
    passes: dict[str, Callable[[bytes], object]] = {
        "Adler-32": adler32,
        "the pack's checksum": hashlib.new(pack.blob.format).update,
        "the objects' ids": hashlib.new(pack.blob.format).update,
    }
    for chunk in pack.chunks():
        if pack.blob.size > MEMORY_TARGET_MB * 1e6:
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


def _start(place: Workplace) -> Command:
    return Command([place.python_of_exf, "-c", _LIBRARIES])


def _opened(exhibit: Path, *, keep_files: bool) -> Opened:
    return open_archive(read_archive(exhibit), TrustPolicy(any_signer=True), keep_files=keep_files)


def _source_pack(opened: Opened) -> BlobFile:
    return opened.blobs[opened.predicate.source.pack]
