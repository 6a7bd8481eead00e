"""Compile bytecode on the verifier's machine, since shipped bytecode need not match the source beside it.

Only the runtime's own interpreter can compile for it, so that happens in the sandbox. Sources go in as data and are
never run. The answers carry no names: each is stored beside the source that was sent in its turn.
"""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.limits import KIB, MIB
from verifier.ecosystems.python.install.facts import guest_arguments
from verifier.sandbox.base import Sandbox, System
from verifier.sandbox.parallel import available_cores, run_all
from verifier.support import guest_files
from verifier.support.files import FolderWriter

SITE_PACKAGES = "site-packages"

_MAX_SOURCE_BYTES = 4 * MIB  # a larger module is compiled when it is imported
_SOURCE_BYTES_PER_WORKER = 512 * KIB  # less is not worth starting another sandbox
_MAX_WORKERS = 6
_MAX_SECONDS = 900
_CHECKS_TIMES = "3.6"  # its bytecode has to carry the time of its source, after the magic number
_HEADER_BYTES = 8  # each source and each answer starts with its length


def is_bytecode(path: str) -> bool:
    """Return whether a path is bytecode or lies in `__pycache__`. Case is ignored, as a file system may do."""
    return bool(re.search(r"(^|/)__pycache__(/|$)|\.py[co]$", path, re.IGNORECASE))


def compile_sources(folder: Path, sources: Sequence[str], minor_version: str, system: System, sandbox: Sandbox) -> None:
    """Write bytecode beside each source, compiled by the interpreter of `system`.

    `sources` are regular files below `folder`, with no link above them.
    """
    all_sizes = {path: os.lstat(guest_files.place_of(folder, path)).st_size for path in sources}
    sizes = {path: size for path, size in all_sizes.items() if size <= _MAX_SOURCE_BYTES}
    if not sizes:
        return
    largest_first = sorted(sizes, key=lambda path: (-sizes[path], path))
    tag = "cpython-" + minor_version.replace(".", "")
    writer = guest_files.writer_for(folder)
    for path in largest_first:  # ahead of the threads, which would race to make them
        writer.folder(paths.join(paths.parent(path), "__pycache__"))
    workers = min(available_cores(), _MAX_WORKERS, 1 + sum(sizes.values()) // _SOURCE_BYTES_PER_WORKER)

    def compile_share(worker: int) -> None:
        share = largest_first[worker::workers]
        expected = []
        for path in share:
            source_time = (
                int(os.lstat(guest_files.place_of(folder, path)).st_mtime) if minor_version == _CHECKS_TIMES else None
            )
            expected.append(_Expected(_bytecode_path(path, tag), _max_bytecode_bytes(sizes[path]), source_time))
        _run_compiler(_requests(folder, share), _Answers(writer, expected), system, sandbox)

    run_all([partial(compile_share, worker) for worker in range(workers)], sandbox)


def read_source(folder: Path, path: str) -> bytes:
    """Return a module's source, cut off at the size above which it is not compiled ahead."""
    with open(guest_files.place_of(folder, path), "rb") as file:
        return file.read(_MAX_SOURCE_BYTES)


class _Expected(NamedTuple):
    """Where one answer is to be stored, and how long it may be."""

    path: str
    max_bytes: int
    source_time: int | None = None


class _Answers:
    """Writes each answer as it completes. One that was not asked for, or is too long, ends the run."""

    def __init__(self, writer: FolderWriter, expected: Sequence[_Expected]) -> None:
        self.expected = deque(expected)
        self._writer = writer
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= _HEADER_BYTES:
            size = int.from_bytes(self._buffer[:_HEADER_BYTES], "big")
            if not self.expected or size > self.expected[0].max_bytes:
                raise _runtime_failed("it answered with something other than bytecode")
            end = _HEADER_BYTES + size
            if len(self._buffer) < end:
                return
            expected = self.expected.popleft()
            if size:  # an empty answer means that the source could not be compiled
                bytecode = self._buffer[_HEADER_BYTES:end]
                if expected.source_time is not None:
                    bytecode[4:8] = (expected.source_time % 2**32).to_bytes(4, "little")
                self._writer.file(expected.path, [bytes(bytecode)])
            del self._buffer[:end]


def _run_compiler(requests: Iterator[bytes], answers: _Answers, system: System, sandbox: Sandbox) -> None:
    """Run the guest script that compiles, and raise CannotRun unless it answers every request."""
    with sandbox.open(system) as instance:
        argv = [*instance.program_argv(system.main_program.path), *guest_arguments("compile_bytecode.py")]
        ended = instance.run(argv, requests, answers.feed, min(_MAX_SECONDS, sandbox.ceilings.seconds))
    if ended.stopped:
        raise _runtime_failed(f"it reached the {ended.stopped} ceiling")
    if ended.status or answers.expected:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise _runtime_failed(last_line or "it ended early")


def _requests(folder: Path, sources: Sequence[str]) -> Iterator[bytes]:
    for path in sources:
        source = read_source(folder, path)
        yield len(source).to_bytes(_HEADER_BYTES, "big") + source


def _max_bytecode_bytes(source_bytes: int) -> int:
    """Return the size above which the guest script leaves a module's bytecode out."""
    return 4 * KIB + 8 * source_bytes


def _bytecode_path(source: str, tag: str) -> str:
    return paths.join(paths.parent(source), "__pycache__", f"{paths.name(source).removesuffix('.py')}.{tag}.pyc")


def _runtime_failed(problem: str) -> CannotRun:
    return CannotRun("runtime-failed", f"the runtime's Python does not work here: {problem}", "run `exf doctor`")
