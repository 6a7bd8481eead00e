"""A layer of the system's libraries that the native files of dependencies load, and that the base lacks."""

import re
from collections.abc import Iterable

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import MAX_PROGRAMS, Origin
from verifier.rootfs.elf import read_linkage
from verifier.rootfs.filesystem import FileSystem, HostFiles
from verifier.rootfs.layers.building import LayerFiles, is_c_library
from verifier.rootfs.layers.capturing import CapturedLayer, capture_layer
from verifier.rootfs.layers.folders import FolderLayer
from verifier.rootfs.program_names import is_program_name
from verifier.sandbox.base import LAYERS
from verifier.sandbox.context import Context

LIBRARIES_RECIPE = "libraries"

_MOUNT = f"{LAYERS}/libraries"
_IN_EVERY_BASE = re.compile(r"lib(stdc\+\+|gcc_s|z|atomic|expat)\.so\.\d+")


def needed_libraries(native_file: bytes) -> list[str]:
    """Return the names of the libraries that a file loads, and that a base may lack. Only ELF files load any."""
    linkage = read_linkage(native_file)
    needed = linkage.needed if linkage else ()
    return [name for name in needed if not is_c_library(name) and not _IN_EVERY_BASE.fullmatch(name)]


def capture_libraries(names: Iterable[str], context: Context) -> CapturedLayer | None:
    """Return a layer with those of the libraries that this machine's system has, or None if it has none of them."""
    finder = FolderLayer(HostFiles(), _MOUNT).finder
    found = sorted(name for name in set(names) if is_program_name(name) and finder.find(name))
    return capture_named_libraries(tuple(found[:MAX_PROGRAMS]), context) if found else None


def capture_named_libraries(names: tuple[str, ...], context: Context) -> CapturedLayer:
    """Return a layer with these libraries of the system, or raise CannotRun if it lacks one."""

    def gather(source: FileSystem) -> LayerFiles:
        layer = FolderLayer(source, _MOUNT)
        for name in names:
            real = layer.finder.find(name)
            if real is None:
                message = f"the dependencies load {name}, which this machine does not have"
                raise CannotRun("no-program", message, "install it with your system's package manager")
            layer.add_file(f"lib/{name}", real)
        return layer.finish(Origin(recipe=LIBRARIES_RECIPE, programs=names))

    inputs = [LIBRARIES_RECIPE, names]
    return capture_layer(gather, inputs, context, name="libraries", role="libraries", mount=_MOUNT)
