"""The two read-only layers under every job, kept in the cache: the runtime, and the wheels installed."""

import errno
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from exhibit_format import paths
from exhibit_format.blobs import BlobFile
from exhibit_format.environment import Runtime, Wheel
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.limits import KIB, MIB
from exhibit_format.packs import read_pack
from exhibit_format.trees import EXECUTABLE, Tree, read_tree
from verifier.cache import Cache, cache_key
from verifier.files import FolderWriter
from verifier.progress import Progress
from verifier.runtime import likely_imports
from verifier.runtime.bytecode import SITE_PACKAGES, compile_sources, is_bytecode
from verifier.runtime.recipe import recipe
from verifier.sandbox.base import Places, Sandbox, System

_EMPTY_FOLDERS = [*(place.lstrip("/") for place in astuple(Places()) if place != "/"), "proc", "dev", "sys"]
_REAL_FOLDERS = ["usr", "etc", "bin", "sbin", "lib", "lib64"]  # where a sandbox may mount a toolchain
_BLOCK_BYTES = 4 * KIB
_SPARE_BYTES = 16 * MIB


def prepare_system(
    runtime: Runtime,
    wheels: Sequence[Wheel],
    blobs: Mapping[str, BlobFile],
    sandbox: Sandbox,
    cache: Cache,
    progress: Progress,
    *,
    toolchain: bool = False,
) -> System:
    """`blobs` are by SHA-256."""
    if runtime.platform != sandbox.platform:
        message = f"the runtime is for {runtime.platform}, and this sandbox runs {sandbox.platform}"
        raise CannotRun("wrong-platform", message, f"use a {runtime.platform} machine, or check it with --no-replay")
    root_key = cache_key(recipe(), runtime)
    key = cache_key(root_key, [(wheel.filename, wheel.sha256) for wheel in wheels])

    def make_root(folder: Path) -> None:
        progress.step(f"Unpacking Python {runtime.version}")
        sources = _write_root(runtime, _blob(blobs, runtime.pack), folder)
        bare = System(cache_key(root_key, "without bytecode"), folder, runtime.python)
        compile_sources(folder, sources, runtime.minor_version, bare, sandbox)

    def make_wheels(folder: Path) -> None:
        from verifier.runtime.wheel_layer import install_wheels  # a warm cache needs no installer

        progress.step(f"Installing {len(wheels)} wheel{'' if len(wheels) == 1 else 's'}")
        files = [(wheel.filename, _blob(blobs, wheel.sha256)) for wheel in wheels]
        _require_space(folder, sum(file.blob.expanded_size for _, file in files))
        sources = likely_imports.wheel_modules(install_wheels(files, folder), SITE_PACKAGES)
        compile_sources(folder, sources, runtime.minor_version, System(root_key, root, runtime.python), sandbox)

    with _disk_errors(cache):
        root = cache.entry("roots", root_key, make_root)
        return System(key, root, runtime.python, cache.entry("wheel-sets", key, make_wheels), toolchain)


def importable_names(system: System) -> frozenset[str]:
    """The top-level modules of the standard library and the wheels. Built-in ones cannot be shadowed."""
    prefix = paths.parent(paths.parent(system.python))
    folders = [
        (system.root, paths.join(prefix, lib, paths.name(system.python), below))
        for lib in ("lib", "lib64")
        for below in ("", "lib-dynload")
    ]
    folders += [(system.wheels, SITE_PACKAGES)] if system.wheels else []
    return frozenset(name for layer, folder in folders for name in _modules_in(layer, folder))


def _modules_in(layer: Path, folder: str) -> Iterator[str]:
    place = layer.resolve() / os.fsdecode(paths.to_bytes(folder))
    if os.path.realpath(place) != str(place) or not place.is_dir():
        return
    for item in list(os.scandir(place)):
        pattern = r"(\w+)" if item.is_dir(follow_symlinks=False) else r"(\w+)(?:\.py|(?:\.[^.]+)?\.so)"
        if (found := re.fullmatch(pattern, item.name)) and item.name != "__pycache__":
            yield found[1]


def _write_root(runtime: Runtime, pack: BlobFile, folder: Path) -> list[str]:
    """Returns the sources to compile."""
    _require_space(folder, pack.blob.expanded_size)
    whole = read_tree(read_pack(pack), runtime.tree)
    tree = Tree(whole.objects, {path: entry for path, entry in whole.files.items() if not is_bytecode(path)})
    _check_root(tree, runtime.python)
    _require_space(folder, sum(tree.size(path) + _BLOCK_BYTES for path in tree.files))
    writer = FolderWriter(folder)
    for path in (*_EMPTY_FOLDERS, *_REAL_FOLDERS):
        writer.folder(path)
    writer.tree(tree)
    files = [path for path in tree.files if tree.is_file(path)]
    prefix = paths.parent(paths.parent(runtime.python))
    stdlibs = [paths.join(prefix, lib, paths.name(runtime.python)) for lib in ("lib", "lib64")]
    return [path for stdlib in stdlibs for path in likely_imports.standard_modules(files, stdlib)]


def _check_root(tree: Tree, python: str) -> None:
    if python not in tree.files or tree.files[python].mode != EXECUTABLE:
        raise Rejected("bad-runtime", f"the runtime has no program at {python!r}")
    # Mounting on a link would follow it, out of the runtime.
    folders = {*_EMPTY_FOLDERS, *_REAL_FOLDERS, *(above for path in _EMPTY_FOLDERS for above in paths.ancestors(path))}
    inside = tuple(f"{path}/" for path in _EMPTY_FOLDERS)
    for path in tree.files:
        if path in folders or path.startswith(inside):
            raise Rejected("bad-runtime", f"the runtime has {path!r}, where the sandbox needs a folder of its own")


def _blob(blobs: Mapping[str, BlobFile], sha256: str) -> BlobFile:
    if sha256 not in blobs:
        raise CannotRun("missing-blob", f"the blob {sha256} is not at hand", "name its folder with --blobs DIR")
    return blobs[sha256]


def _require_space(folder: Path, size: int) -> None:
    needed, free = size + size // 2 + _SPARE_BYTES, shutil.disk_usage(folder).free  # half again for bytecode
    if free < needed:
        raise _no_space(f"the environment needs {needed // MIB:,} MB in {folder.parent}; {free // MIB:,} MB are free")


@contextmanager
def _disk_errors(cache: Cache) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _no_space(f"the disk filled up while unpacking the environment into {cache.folder}") from None
        if error.errno == errno.ENAMETOOLONG:
            raise CannotRun("path-too-long", "the environment has a path that this file system cannot hold") from None
        raise


def _no_space(message: str) -> CannotRun:
    return CannotRun("no-space", message, "free some with `exf cache prune`, or set EXF_HOME to a larger disk")
