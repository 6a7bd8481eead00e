"""A root file system being put together, in which every program brings the libraries it loads."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry
from verifier.rootfs.elf import Binary, read_binary
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.libraries import LibraryFinder, search_path
from verifier.rootfs.relocation import Relocation

_Rewrite = Callable[[bytes], bytes]


class NotDynamicallyLinked(Exception):
    """The toolchain's executable is not a dynamically linked Linux program."""


@dataclass(frozen=True)
class Toolchain:
    """The installation that a root is built around, such as an interpreter, as it lies in the source."""

    executable: str
    relocation: Relocation
    libc: str  # such as "glibc-2.36"
    multiarch: str  # such as "x86_64-linux-gnu", or empty
    own_libraries: tuple[str, ...]  # how the names of its own libraries start, wherever they are installed


class RootBuilder:
    """Collects the files of a new root from a source file system.

    A place is an absolute path in the new root, and the first thing put in a place stays there. A `real` path is one
    in the source, without links. A closure maps the name of each library that a binary loads to its real path.
    """

    def __init__(self, source: FileSystem, toolchain: Toolchain) -> None:
        self.source = source
        self.toolchain = toolchain
        self.objects = ObjectStore("sha256")
        self.files: dict[str, Entry] = {}
        self.libraries: dict[str, str] = {}  # by name, the place of each
        self._relocation = toolchain.relocation
        self._binaries: dict[str, Binary | None] = {}

        executable = self._binary(toolchain.executable)
        if executable is None or executable.loader is None:
            raise NotDynamicallyLinked
        self._loader = executable.loader
        self._toolchain_folders = search_path(executable, toolchain.executable)
        own_folder = f"{self._relocation.prefix}/lib"
        if self._relocation.moved(own_folder):  # some builds leave this to LD_LIBRARY_PATH
            self._toolchain_folders.append(own_folder)
        self._finder = LibraryFinder(source, self._binary, executable.machine, self._loader, toolchain.multiarch)
        self._library_folder = self._choose_library_folder()

    def _choose_library_folder(self) -> str:
        """Return the C library's own folder. The loader searches it unasked, so the new root needs no ld.so.cache."""
        if self.toolchain.libc.startswith("glibc"):
            glibc = self._finder.find("libc.so.6", self._toolchain_folders)
            if glibc:
                return self._relocation.named_in_binary(posixpath.dirname(glibc))
        return "/lib"

    def add_bytes(self, place: str, data: bytes, mode: int = FILE) -> None:
        if not self.has(place):
            self.files[_tree_path(place)] = Entry(mode, self.objects.add("blob", data))

    def add_link(self, place: str, target: str) -> None:
        """Add a link. It is relative, so that it holds wherever the root is unpacked."""
        self.add_bytes(place, os.fsencode(posixpath.relpath(target, posixpath.dirname(place))), SYMLINK)

    def has(self, place: str) -> bool:
        return _tree_path(place) in self.files

    def has_libraries_of(self, real: str) -> bool:
        """Return whether the root already has every library that a binary loads."""
        closure: dict[str, str] = {}
        return self._finder.fill_closure(real, [], closure) and all(
            posixpath.basename(name) in self.libraries for name in closure
        )

    def add_program(self, place: str, real: str, *, of_toolchain: bool = False, rewrite: _Rewrite = bytes) -> bool:
        """Add a program or module and all that it loads. If any of that is missing it is left out, as it cannot run."""
        closure: dict[str, str] = {}
        if not self._finder.fill_closure(real, self._toolchain_folders if of_toolchain else [], closure):
            return False
        self._add_binary(place, real, rewrite)
        for name, library in closure.items():
            self._add_library(name, library, rewrite)
        return True

    def add_library(self, name: str) -> None:
        """Add a library that nothing here loads, if there is one."""
        closure: dict[str, str] = {}
        real = self._finder.find(name, self._toolchain_folders)
        if real and self._finder.fill_closure(real, [], closure):
            for needed, library in {name: real, **closure}.items():
                self._add_library(needed, library)

    def link_libraries(self) -> None:
        """Let the loader find every library by its name alone."""
        for name, place in self.libraries.items():
            self.add_link(posixpath.join(self._library_folder, name), place)

    def _add_library(self, name: str, real: str, rewrite: _Rewrite = bytes) -> None:
        rewritten_name = rewrite(os.fsencode(name) + b"\0")[:-1]  # with its terminator, as it stands in a binary
        place = self._library_place(os.fsdecode(rewritten_name), real)
        self._add_binary(place, real, rewrite)
        self.libraries.setdefault(posixpath.basename(name), place)

    def _library_place(self, name: str, real: str) -> str:
        if "/" in name:
            return self._relocation.named_in_binary(name)
        if real == self.source.find_file(self._loader):
            return self._relocation.named_in_binary(self._loader)
        # The toolchain's own libraries stay under its prefix, which is all of the runtime that a build sees.
        if self._relocation.moved(real) or name.startswith(self.toolchain.own_libraries):
            return f"{self._relocation.new_prefix}/lib/{name}"
        return f"{self._library_folder}/{name}"

    def _add_binary(self, place: str, real: str, rewrite: _Rewrite) -> None:
        if self.has(place):
            return
        binary = self._binary(real)
        if binary:
            self.add_bytes(place, self._relocation.binary(rewrite(binary.stripped)), EXECUTABLE)

    def _binary(self, real: str) -> Binary | None:
        if real not in self._binaries:
            self._binaries[real] = read_binary(self.source.read(real))
        return self._binaries[real]


def _tree_path(place: str) -> str:
    return paths.to_text(os.fsencode(place.lstrip("/")))
