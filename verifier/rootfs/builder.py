"""A root file system being put together, in which every program brings the libraries it loads."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry
from verifier.ecosystems.python.install.facts import Facts
from verifier.ecosystems.python.install.relocation import Relocation
from verifier.rootfs.elf import Binary, read_binary
from verifier.rootfs.filesystem import FileSystem
from verifier.sandbox.base import PYTHON_PREFIX

_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")
_Rewrite = Callable[[bytes], bytes]


class RootBuilder:
    """Places are absolute paths in the new root. The first thing put in a place stays there."""

    def __init__(self, source: FileSystem, facts: Facts, relocation: Relocation) -> None:
        self.source = source
        self.objects = ObjectStore("sha256")
        self.files: dict[str, Entry] = {}
        self.libraries: dict[str, str] = {}  # by name, the place of each
        self._relocation = relocation
        self._binaries: dict[str, Binary | None] = {}
        python = self._binary(facts.executable)
        if python is None or python.loader is None:
            message = f"{facts.executable} is not a dynamically linked Linux program"
            raise CannotRun("bad-python", message, "name another interpreter with --python")
        self._machine, self._loader = python.machine, python.loader
        self._python_folders = _search_path(python, facts.executable)
        if relocation.moved(own_libraries := f"{facts.prefix}/lib"):  # some builds leave this to LD_LIBRARY_PATH
            self._python_folders.append(own_libraries)
        self._system_folders = [*_configured_folders(source), *_default_folders(facts.multiarch)]
        # The loader searches the C library's own folder unasked, so the new root needs no ld.so.cache.
        glibc = self._find_library("libc.so.6", self._python_folders) if facts.libc.startswith("glibc") else None
        self._library_folder = relocation.named_in_binary(posixpath.dirname(glibc)) if glibc else "/lib"

    def add_bytes(self, place: str, data: bytes, mode: int = FILE) -> None:
        if not self.has(place):
            self.files[_tree_path(place)] = Entry(mode, self.objects.add("blob", data))

    def add_link(self, place: str, target: str) -> None:
        """Links are relative, so that they hold wherever the root is unpacked."""
        self.add_bytes(place, os.fsencode(posixpath.relpath(target, posixpath.dirname(place))), SYMLINK)

    def has(self, place: str) -> bool:
        return _tree_path(place) in self.files

    def has_libraries_of(self, real: str) -> bool:
        closure: dict[str, str] = {}
        return self._gather(real, [], closure) and all(posixpath.basename(name) in self.libraries for name in closure)

    def add_program(self, place: str, real: str, *, of_python: bool = False, rewrite: _Rewrite = bytes) -> bool:
        """Add a program or module and all that it loads. If any of that is missing it is left out, as it cannot run."""
        closure: dict[str, str] = {}
        if not self._gather(real, self._python_folders if of_python else [], closure):
            return False
        self._add_binary(place, real, rewrite)
        for name, library in closure.items():
            self._add_library(name, library, rewrite)
        return True

    def add_library(self, name: str) -> None:
        """Add a library that nothing here loads, if there is one."""
        closure: dict[str, str] = {}
        if (real := self._find_library(name, self._python_folders)) and self._gather(real, [], closure):
            for needed, library in {name: real, **closure}.items():
                self._add_library(needed, library)

    def link_libraries(self) -> None:
        """Let the loader find every library by its name alone."""
        for name, place in self.libraries.items():
            self.add_link(posixpath.join(self._library_folder, name), place)

    def _gather(self, real: str, inherited: Sequence[str], closure: dict[str, str]) -> bool:
        binary = self._binary(real)
        if binary is None or binary.machine != self._machine:
            return False
        folders = [*_search_path(binary, real), *inherited]
        for needed in filter(None, (binary.loader, *binary.needed)):
            name = _expand(needed, real)
            if name not in closure:
                library = self._find_library(name, folders)
                if library is None:
                    return False
                closure[name] = library
                if not self._gather(library, folders, closure):
                    return False
        return True

    def _find_library(self, name: str, folders: Sequence[str]) -> str | None:
        if name == posixpath.basename(self._loader):
            name = self._loader
        for folder in (*folders, *self._system_folders):
            real = self.source.find_file(posixpath.join(folder, name))
            if real and (binary := self._binary(real)) and binary.machine == self._machine:
                return real
        return None

    def _add_library(self, name: str, real: str, rewrite: _Rewrite = bytes) -> None:
        place = self._library_place(os.fsdecode(rewrite(os.fsencode(name) + b"\0")[:-1]), real)
        self._add_binary(place, real, rewrite)
        self.libraries.setdefault(posixpath.basename(name), place)

    def _library_place(self, name: str, real: str) -> str:
        if "/" in name:
            return self._relocation.named_in_binary(name)
        if real == self.source.find_file(self._loader):
            return self._relocation.named_in_binary(self._loader)
        # Python's own libraries stay under its prefix, which is all of the runtime that a build sees.
        if self._relocation.moved(real) or name.startswith("libpython"):
            return f"{PYTHON_PREFIX}/lib/{name}"
        return f"{self._library_folder}/{name}"

    def _add_binary(self, place: str, real: str, rewrite: _Rewrite) -> None:
        if not self.has(place) and (binary := self._binary(real)):
            self.add_bytes(place, self._relocation.binary(rewrite(binary.stripped)), EXECUTABLE)

    def _binary(self, real: str) -> Binary | None:
        if real not in self._binaries:
            self._binaries[real] = read_binary(self.source.read(real))
        return self._binaries[real]


def _tree_path(place: str) -> str:
    return paths.to_text(os.fsencode(place.lstrip("/")))


def _expand(path: str, real: str) -> str:
    return posixpath.normpath(_ORIGIN.sub(lambda _: posixpath.dirname(real), path))


def _search_path(binary: Binary, real: str) -> list[str]:
    return [folder for entry in binary.search_path if (folder := _expand(entry, real)).startswith("/")]


def _default_folders(multiarch: str) -> list[str]:
    return [f"/lib/{multiarch}", f"/usr/lib/{multiarch}", "/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"]


def _configured_folders(source: FileSystem, path: str = "/etc/ld.so.conf", depth: int = 4) -> Iterator[str]:
    real = source.find_file(path) if depth else None
    for line in os.fsdecode(source.read(real)).splitlines() if real else []:
        match line.partition("#")[0].split():
            case ["include", pattern]:
                folder, wanted = posixpath.split(posixpath.join(posixpath.dirname(path), pattern))
                for name in source.listing(folder):
                    if fnmatchcase(name, wanted):
                        yield from _configured_folders(source, f"{folder}/{name}", depth - 1)
            case [folder] if folder.startswith("/"):
                yield folder
