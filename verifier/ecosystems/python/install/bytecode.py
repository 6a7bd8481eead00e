"""Bytecode that the verifier makes itself, since shipped bytecode need not match the source beside it.

Only the runtime's own interpreter can compile for it, so that happens in the sandbox. Sources go in as data and are
never run. The answers carry no names: each is stored beside the source that was sent in its turn.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.limits import KIB, MIB
from verifier.ecosystems.python.install.facts import guest_arguments
from verifier.sandbox.base import Sandbox, System
from verifier.sandbox.parallel import available_cores, run_all
from verifier.support.files import FolderWriter

SITE_PACKAGES = "site-packages"

_MAX_SOURCE_BYTES = 4 * MIB  # a larger module is compiled when it is imported
_SOURCE_BYTES_PER_BOX = 512 * KIB  # less is not worth starting another box
_MAX_WORKERS = 6
_SECONDS = 900
_HEADER_BYTES = 8


def is_bytecode(path: str) -> bool:
    """Letter case is ignored, as the file system may ignore it."""
    return bool(re.search(r"(^|/)__pycache__(/|$)|\.py[co]$", path, re.IGNORECASE))


def compile_sources(folder: Path, sources: Sequence[str], minor_version: str, system: System, sandbox: Sandbox) -> None:
    """`sources` are regular files below `folder`, with no link above them. `system` supplies the interpreter."""
    sizes = {path: size for path in sources if (size := os.lstat(_place(folder, path)).st_size) <= _MAX_SOURCE_BYTES}
    ordered, writer = sorted(sizes, key=lambda path: (-sizes[path], path)), FolderWriter(folder)
    tag = "cpython-" + minor_version.replace(".", "")
    for path in ordered:  # ahead of the threads, which would race to make them
        writer.folder(paths.join(paths.parent(path), "__pycache__"))
    boxes = min(available_cores(), _MAX_WORKERS, 1 + sum(sizes.values()) // _SOURCE_BYTES_PER_BOX)

    def compile_share(number: int) -> None:
        share = ordered[number::boxes]
        answers = _Answers(writer, [(_cached(path, tag), _size_cap(sizes[path])) for path in share])
        with sandbox.open(system) as box:
            argv = [*box.program_argv(system.main_program.path), *guest_arguments("compile_bytecode.py")]
            ended = box.run(argv, _requests(folder, share), answers.feed, min(_SECONDS, sandbox.ceilings.seconds))
        if ended.status or ended.stopped or answers.awaited:
            last_words = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise _broken(
                f"it reached the {ended.stopped} ceiling" if ended.stopped else last_words or "it ended early"
            )

    run_all([partial(compile_share, share) for share in range(boxes if ordered else 0)], sandbox)


def read_source(folder: Path, path: str) -> bytes:
    with open(_place(folder, path), "rb") as file:
        return file.read(_MAX_SOURCE_BYTES)


class _Answers:
    """Writes each answer as it completes. One that was not asked for, or is too long, ends the run."""

    def __init__(self, writer: FolderWriter, awaited: Sequence[tuple[str, int]]) -> None:
        self.awaited = list(reversed(awaited))
        self._writer = writer
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= _HEADER_BYTES:
            size = int.from_bytes(self._buffer[:_HEADER_BYTES], "big")
            if not self.awaited or size > self.awaited[-1][1]:
                raise _broken("it answered with something other than bytecode")
            if len(self._buffer) < _HEADER_BYTES + size:
                return
            path, _ = self.awaited.pop()
            if size:
                self._writer.file(path, [bytes(self._buffer[_HEADER_BYTES : _HEADER_BYTES + size])])
            del self._buffer[: _HEADER_BYTES + size]


def _requests(folder: Path, sources: Sequence[str]) -> Iterator[bytes]:
    for path in sources:
        source = read_source(folder, path)
        yield len(source).to_bytes(_HEADER_BYTES, "big") + source


def _size_cap(source_bytes: int) -> int:
    """The guest script leaves out bytecode that is longer than this."""
    return 4 * KIB + 8 * source_bytes


def _cached(source: str, tag: str) -> str:
    return paths.join(paths.parent(source), "__pycache__", f"{paths.name(source).removesuffix('.py')}.{tag}.pyc")


def _place(folder: Path, path: str) -> bytes:
    return os.path.join(os.fsencode(folder), paths.to_bytes(path))


def _broken(problem: str) -> CannotRun:
    return CannotRun("runtime-failed", f"the runtime's Python does not work here: {problem}", "run `exf doctor`")
