"""Capture an interpreter as a runtime: a root file system that needs nothing from the machine it runs on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.git.packs import write_pack
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.environment import Runtime
from verifier.ecosystems.python.install.cpython_test_wheels import write_test_wheels
from verifier.ecosystems.python.install.facts import Facts, inspect
from verifier.ecosystems.python.install.interpreters import Interpreter
from verifier.ecosystems.python.install.recipe import recipe
from verifier.rootfs.captures import cached_capture
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.program_names import name_of, settle
from verifier.support.cache import Cache, cache_key
from verifier.support.progress import Progress

_PACK, _DESCRIPTION = "runtime.pack.zst", "runtime.json"


@dataclass(frozen=True)
class CapturedRuntime:
    """A runtime as a statement describes it, and the blob in the cache that holds its files."""

    runtime: Runtime
    blob: BlobFile
    libc: str  # such as "glibc-2.36" or "musl-1.2"
    test_wheels: tuple[Path, ...] = ()  # of CPython's own modules for testing, which are no part of the runtime


def capture_runtime(
    interpreter: Interpreter, cache: Cache, progress: Progress, programs: Sequence[str] = ()
) -> CapturedRuntime:
    """Return the runtime of an interpreter on this machine, with `programs`, each a name or a path, added to it.

    It is captured again only when one of the files that it was made from has changed.
    """
    programs = settle(programs)

    def write(source: FileSystem, folder: Path) -> None:
        progress.step(", ".join([f"Capturing Python {interpreter.version}", *map(name_of, programs)]))
        try:
            write_capture(source, inspect(interpreter.path), folder, programs)
        except PermissionError as error:
            message = f"cannot read {error.filename}, which the runtime of Python {interpreter.version} needs"
            raise CannotRun("bad-python", message, "name another interpreter with --python") from None

    key = cache_key(recipe(), os.fsencode(interpreter.path), *map(os.fsencode, programs))
    return read_capture(cached_capture(cache, "runtimes", key, write))


def write_capture(source: FileSystem, facts: Facts, folder: Path, programs: Sequence[str] = ()) -> None:
    """Write the pack and the description of a runtime into `folder`, from the files of `source`."""
    if not facts.platform.startswith("linux-"):
        message = f"exhibits run on Linux, and this Python is for {facts.platform}"
        raise CannotRun("wrong-platform", message, "take the runtime from a local Docker image with --image NAME")
    from verifier.ecosystems.python.install.contents import assemble  # a warm cache needs no ELF reader

    objects, tree, python = assemble(source, facts, programs)
    blob = write_pack(objects, folder / _PACK).blob
    write_test_wheels(source, facts, folder)
    runtime = Runtime(
        pack=blob.sha256,
        tree=tree,
        python=python,
        version=facts.version,
        platform=facts.platform,
        programs=tuple(map(name_of, programs)),
    )
    (folder / _DESCRIPTION).write_bytes(msgspec.json.encode((runtime, blob, facts.libc)))


def read_capture(folder: Path) -> CapturedRuntime:
    """Return the runtime that `write_capture` left in `folder`."""
    runtime, blob, libc = msgspec.json.decode((folder / _DESCRIPTION).read_bytes(), type=tuple[Runtime, Blob, str])
    return CapturedRuntime(runtime, BlobFile(blob, folder / _PACK), libc, tuple(sorted(folder.glob("*.whl"))))
