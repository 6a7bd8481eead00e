"""Put a layer together from an installation on this machine.

A layer brings every library that its programs load, in its folder `lib`, except the C library. That is the runtime's,
since one process cannot have two, and the tests may load a layer's libraries too.
"""

import platform
import posixpath
import re
from dataclasses import dataclass

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Entry, write_tree
from exhibit_format.model.layers import Origin
from verifier.rootfs.builder import NotDynamicallyLinked, RootBuilder, Toolchain
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.relocation import Relocation

_C_LIBRARY = re.compile(
    r"(ld-linux|ld-musl|ld64|libc\.musl)[\w.-]*|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl)\.so\.\d"
)


@dataclass(frozen=True)
class LayerFiles:
    """The objects of a layer's tree, the id of that tree, and what it was made from."""

    objects: ObjectStore
    tree: str
    origin: Origin


def is_c_library(name: str) -> bool:
    """Return whether a library is part of the C library, which only the runtime may bring."""
    return bool(_C_LIBRARY.fullmatch(name))


def multiarch_of(source: FileSystem) -> str:
    """Return the name of the folders that hold the system's libraries, such as "x86_64-linux-gnu". It may be empty."""
    folders = [name for name in source.listing("/usr/lib") if "-linux-" in name]
    native = [name for name in folders if name.startswith(platform.machine())]
    return next(iter(native or folders), "")


def start_layer(source: FileSystem, program: str, prefix: str, mount: str) -> RootBuilder:
    """Return an empty layer for the installation at `prefix`, which moves to `mount`. `program` is one of its own."""
    multiarch = multiarch_of(source)
    # Every name starts with the empty string, so all libraries go into the layer's own folder.
    toolchain = Toolchain(program, Relocation(prefix, mount), libc="", multiarch=multiarch, own_libraries=("",))
    try:
        return RootBuilder(source, toolchain)
    except NotDynamicallyLinked:
        hint = "name a build for Linux, such as the one that your system's package manager installs"
        raise CannotRun("bad-program", f"{program} is not a dynamically linked Linux program", hint) from None


def finish_layer(root: RootBuilder, origin: Origin) -> LayerFiles:
    """Return what was added, as a tree to mount. A file that was placed outside the mount path moves below it."""
    mount = root.toolchain.relocation.new_prefix.lstrip("/")
    kept = {
        path.removeprefix(f"{mount}/"): entry
        for path, entry in root.files.items()
        if not is_c_library(posixpath.basename(path))
    }
    # A pack holds all the objects of its store, so those that were left out must not be in it.
    objects = ObjectStore("sha256")
    files = {path: Entry(entry.mode, objects.add("blob", root.objects.read(entry.oid))) for path, entry in kept.items()}
    return LayerFiles(objects, write_tree(objects, files), origin)
