"""The two read-only layers under every job, kept in the cache: the runtime, and the wheels installed."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git import paths
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import EXECUTABLE, Tree, read_tree
from exhibit_format.limits import KIB, MIB
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Runtime, Wheel
from verifier.ecosystems.python.install import likely_imports
from verifier.ecosystems.python.install.bytecode import SITE_PACKAGES, compile_sources, is_bytecode, read_source
from verifier.ecosystems.python.install.recipe import recipe
from verifier.rootfs.merging import merge_folders
from verifier.rootfs.space import disk_errors, require_space
from verifier.sandbox.base import Places, Program, Sandbox, System
from verifier.sandbox.parallel import run_all
from verifier.support import guest_files
from verifier.support.cache import Cache, cache_key
from verifier.support.progress import Progress

_MOUNT_POINTS = [place.lstrip("/") for place in (Places().dependencies, *Places().writable, "/proc", "/dev", "/sys")]
_REAL_FOLDERS = ["etc", "usr"]  # a sandbox may mount something inside them
_BLOCK_BYTES = 4 * KIB
_LARGE_WHEEL_BYTES = 1 * MIB  # worth a sandbox of its own, and sharing between environments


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
    """Return the system that has the runtime with the wheels installed, laying out whatever the cache lacks.

    `blobs` are by SHA-256. Only those that the cache has not laid out already are read.
    """
    sandbox.require_platform(runtime.platform)
    layers = _Layers(runtime, blobs, sandbox, cache, progress)
    with disk_errors(cache):
        return replace(layers.with_wheels(layers.root(), wheels), toolchain=toolchain)


def prepare_root(runtime: Runtime, blob: BlobFile, sandbox: Sandbox, cache: Cache, progress: Progress) -> System:
    """Return the system that has the runtime alone, as the base of another language's toolchain."""
    sandbox.require_platform(runtime.platform)
    with disk_errors(cache):
        return _Layers(runtime, {runtime.pack: blob}, sandbox, cache, progress).root()


@lru_cache(maxsize=8)  # every build and every harness asks, and a system's folders never change
def importable_names(system: System) -> frozenset[str]:
    """Return the top-level modules of the standard library and the wheels. Built-in ones cannot be shadowed."""
    names: set[str] = set()
    for stdlib in _stdlib_folders(system.main_program.path):
        names.update(_modules_in(system.root, stdlib))
        names.update(_modules_in(system.root, paths.join(stdlib, "lib-dynload")))
    if system.dependencies:
        names.update(_modules_in(system.dependencies, SITE_PACKAGES))
    return frozenset(names)


@dataclass(frozen=True)
class _Layers:
    """Makes the cache entries for one runtime."""

    runtime: Runtime
    blobs: Mapping[str, BlobFile]
    sandbox: Sandbox
    cache: Cache
    progress: Progress

    def root(self) -> System:
        """Return the system that has the runtime alone."""
        key = cache_key(recipe(), self.runtime)

        def make(folder: Path) -> None:
            self.progress.step(f"Unpacking Python {self.runtime.version}")
            sources = _write_root(self.runtime, self._blob(self.runtime.pack), folder)
            # The key is that of the finished root: to the compiler they are alike, and Docker imports only one.
            self._compile(folder, sources, self._system(key, folder))

        return self._system(key, self.cache.entry("roots", key, make))

    def _system(self, key: str, root: Path) -> System:
        """Return a system without wheels. The runtime's one interpreter both runs the supervisor and is tested."""
        python = Program(self.runtime.python, self.runtime.version)
        return System(key, root, supervisor_python=python.path, main_program=python, platform=self.runtime.platform)

    def with_wheels(self, root: System, wheels: Sequence[Wheel]) -> System:
        """Return `root` with the wheels. Large ones are installed singly and small ones together, then merged."""
        key = cache_key("set", root.key, _names(wheels))

        def make(folder: Path) -> None:
            self.progress.step(f"Installing {len(wheels)} wheel{'' if len(wheels) == 1 else 's'}")
            large = [wheel for wheel in wheels if self._blob(wheel.sha256).blob.expanded_size >= _LARGE_WHEEL_BYTES]
            groups = [[wheel] for wheel in large]
            groups.append([wheel for wheel in wheels if wheel not in large])
            installed = run_all([partial(self._installed, root, group) for group in groups], self.sandbox)
            merge_folders(installed, folder)

        return replace(root, key=key, dependencies=self.cache.entry("wheel-sets", key, make))

    def _installed(self, root: System, wheels: Sequence[Wheel]) -> Path:
        """Return the cache entry in which just these wheels are installed and compiled."""

        def make(folder: Path) -> None:
            from verifier.ecosystems.python.install.wheel_layer import install_wheels  # a warm cache needs no installer

            files = [(wheel.filename, self._blob(wheel.sha256)) for wheel in wheels]
            require_space(folder, _with_bytecode(sum(file.blob.expanded_size for _, file in files)))
            written = install_wheels(files, folder)
            sources = likely_imports.wheel_modules(written, SITE_PACKAGES, partial(read_source, folder))
            self._compile(folder, sources, root)

        return self.cache.entry("installed-wheels", cache_key(root.key, _names(wheels)), make)

    def _compile(self, folder: Path, sources: Sequence[str], root: System) -> None:
        compile_sources(folder, sources, self.runtime.minor_version, root, self.sandbox)

    def _blob(self, sha256: str) -> BlobFile:
        if sha256 not in self.blobs:
            raise CannotRun("missing-blob", f"the blob {sha256} is not at hand", "name its folder with --blobs DIR")
        return self.blobs[sha256]


def _names(wheels: Sequence[Wheel]) -> list[tuple[str, str]]:
    return [(wheel.filename, wheel.sha256) for wheel in wheels]


def _with_bytecode(size: int) -> int:
    """Return an estimate of the room that files of this size take once they are compiled."""
    return size + size // 2


def _write_root(runtime: Runtime, pack: BlobFile, folder: Path) -> list[str]:
    """Unpack the runtime into `folder`, without any bytecode that it ships, and return the sources to compile."""
    require_space(folder, pack.blob.expanded_size)
    whole = read_tree(read_pack(pack), runtime.tree)
    tree = Tree(whole.objects, {path: entry for path, entry in whole.files.items() if not is_bytecode(path)})
    _check_root(tree, runtime.python)
    require_space(folder, _with_bytecode(sum(tree.size(path) + _BLOCK_BYTES for path in tree.files)))
    writer = guest_files.writer_for(folder)
    for path in (*_MOUNT_POINTS, *_REAL_FOLDERS):
        writer.folder(path)
    writer.tree(tree)
    files = [path for path in tree.files if tree.is_file(path)]
    sources = []
    for stdlib in _stdlib_folders(runtime.python):
        sources += likely_imports.standard_modules(files, stdlib)
    return sources


def _check_root(tree: Tree, python: str) -> None:
    """Raise Rejected if the runtime lacks its interpreter, or has files where the sandbox mounts something."""
    if python not in tree.files or tree.files[python].mode != EXECUTABLE:
        raise Rejected("bad-runtime", f"the runtime has no program at {python!r}")
    # Mounting on a link would follow it, out of the runtime.
    folders = {*_MOUNT_POINTS, *_REAL_FOLDERS}
    for mount_point in _MOUNT_POINTS:
        folders.update(paths.ancestors(mount_point))
    inside = tuple(f"{path}/" for path in _MOUNT_POINTS)
    for path in tree.files:
        if path in folders or path.startswith(inside):
            raise Rejected("bad-runtime", f"the runtime has {path!r}, where the sandbox needs a folder of its own")


def _stdlib_folders(python: str) -> list[str]:
    """Return where the standard library may be: for `PREFIX/bin/python3.X`, in `lib` or `lib64` under that name."""
    return [paths.join(paths.parent(paths.parent(python)), lib, paths.name(python)) for lib in ("lib", "lib64")]


def _modules_in(layer: Path, folder: str) -> Iterator[str]:
    """Yield the names of the modules and packages in a folder of a layer, unless a link leads to that folder."""
    place = guest_files.place_of(layer.resolve(), folder)
    if os.path.realpath(place) != str(place) or not place.is_dir():
        return
    for raw_name, item in guest_files.list_folder(place).items():
        name = raw_name.decode(errors="surrogateescape")
        is_folder = os.path.isdir(item) and not os.path.islink(item)
        pattern = r"(\w+)" if is_folder else r"(\w+)(?:\.py|(?:\.[^.]+)?\.so)"
        found = re.fullmatch(pattern, name)
        if found and name != "__pycache__":
            yield found[1]
