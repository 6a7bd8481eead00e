"""Find the libraries that a binary loads, as the dynamic loader would."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from verifier.rootfs.elf import Linkage
from verifier.rootfs.filesystem import FileSystem

_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")


class LibraryFinder:
    """Looks in one file system for libraries that suit one machine.

    A `real` path is one without links. A closure maps the name of each library that a binary loads to its real path.
    """

    def __init__(
        self,
        source: FileSystem,
        linkage_of: Callable[[str], Linkage | None],
        machine: tuple[str, int],
        loader: str,
        multiarch: str,
    ) -> None:
        self._source = source
        self._linkage_of = linkage_of
        self._machine = machine
        self._loader = loader
        self._system_folders = [*_configured_folders(source), *_default_folders(multiarch)]

    def fill_closure(self, real: str, inherited: Sequence[str], closure: dict[str, str]) -> bool:
        """Add all that a binary loads and that can be found to `closure`. Return whether that was every library."""
        linkage = self._linkage_of(real)
        if linkage is None or linkage.machine != self._machine:
            return False
        is_complete = True
        folders = [*search_path(linkage, real), *inherited]
        for needed in filter(None, (linkage.loader, *linkage.needed)):
            name = _expand(needed, real)
            if name in closure:
                continue
            library = self.find(name, folders)
            if library is None:
                is_complete = False
                continue
            closure[name] = library
            is_complete &= self.fill_closure(library, folders, closure)
        return is_complete

    def find(self, name: str, folders: Sequence[str] = ()) -> str | None:
        """Return the real path of the library that the loader would choose."""
        if name == posixpath.basename(self._loader):
            name = self._loader
        for folder in (*folders, *self._system_folders):
            real = self._source.find_file(posixpath.join(folder, name))
            linkage = self._linkage_of(real) if real else None
            if linkage and linkage.machine == self._machine:
                return real
        return None


def search_path(linkage: Linkage, real: str) -> list[str]:
    """Return the folders in which the binary at `real` asks for its libraries to be looked for."""
    folders = [_expand(entry, real) for entry in linkage.search_path]
    return [folder for folder in folders if folder.startswith("/")]


def _expand(path: str, real: str) -> str:
    """Replace $ORIGIN with the folder of the binary at `real`."""
    return posixpath.normpath(_ORIGIN.sub(lambda _: posixpath.dirname(real), path))


def _default_folders(multiarch: str) -> list[str]:
    return [f"/lib/{multiarch}", f"/usr/lib/{multiarch}", "/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"]


def _configured_folders(source: FileSystem, path: str = "/etc/ld.so.conf", depth: int = 4) -> Iterator[str]:
    """Yield the library folders that ld.so.conf names, following its includes to a limited depth."""
    real = source.find_file(path) if depth else None
    if not real:
        return
    for line in os.fsdecode(source.read(real)).splitlines():
        match line.partition("#")[0].split():
            case ["include", pattern]:
                folder, wanted = posixpath.split(posixpath.join(posixpath.dirname(path), pattern))
                for name in source.listing(folder):
                    if fnmatchcase(name, wanted):
                        yield from _configured_folders(source, f"{folder}/{name}", depth - 1)
            case [folder] if folder.startswith("/"):
                yield folder
