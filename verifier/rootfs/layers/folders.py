"""Make a layer from whole folders of this machine, such as a toolchain's, with the libraries that they load.

Files keep their bytes and their places relative to each other, so programs that look beside themselves still work.
"""

import os
import posixpath
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, write_tree
from exhibit_format.model.layers import TOOLCHAIN_ROLE, Origin
from verifier.rootfs.elf import Linkage, read_binary, read_linkage
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.layers.building import LayerFiles, is_c_library, multiarch_of
from verifier.rootfs.layers.capturing import CapturedLayer, capture_layer
from verifier.rootfs.libraries import LibraryFinder
from verifier.rootfs.relocation import Relocation, moved_in_binary
from verifier.sandbox.base import LAYERS
from verifier.sandbox.context import Context

_SYSTEM_FOLDERS = ("/usr/", "/lib/", "/lib64/", "/bin/", "/nix/store/")


@dataclass(frozen=True)
class Folder:
    """A folder or a single file of this machine, and its place in a layer.

    `leave_out` and `follow` are patterns for whole paths within the folder. A link is followed if it leads into a
    captured folder or to a file of the system that all may read. One that leads elsewhere, such as into /etc, may give
    away the author's settings, so it is followed only if `follow` matches it. `strip` drops the symbols of binaries.
    """

    source: str
    place: str = ""
    leave_out: str = ""
    follow: str = ""
    strip: bool = False


def capture_folders(
    name: str,
    origin: Origin,
    folders: Sequence[Folder],
    context: Context,
    *,
    files: Mapping[str, bytes] | None = None,
    links: Mapping[str, str] | None = None,
    role: str = TOOLCHAIN_ROLE,
) -> CapturedLayer:
    """Return the layer at /opt/NAME that holds these folders. It is made again only when one of their files changes.

    `files` and `links` are added by their place in the layer, and come first. A file that starts with `#!` is
    executable. A link's target is a place in the layer too.
    """
    mount = f"{LAYERS}/{name}"

    def gather(source: FileSystem) -> LayerFiles:
        layer = FolderLayer(source, mount)
        for place, content in sorted((files or {}).items()):
            layer.add_bytes(place, content, EXECUTABLE if content.startswith(b"#!") else FILE)
        for place, target in sorted((links or {}).items()):
            layer.add_link(place, target)
        layer.add_folders(folders)
        return layer.finish(origin)

    inputs = [ascii([asdict(folder) for folder in folders]), ascii(files), ascii(links), origin]
    return capture_layer(gather, inputs, context, name=name, role=role, mount=mount)


class FolderLayer:
    """Collects the files of a layer. A place is a path within the layer, and the first thing put there stays."""

    def __init__(self, source: FileSystem, mount: str) -> None:
        self._source = source
        self._mount = mount
        self._objects = ObjectStore("sha256")
        self._files: dict[str, Entry] = {}
        self._places: dict[str, str] = {}  # of the files that were copied, by their real path
        self._linkages: dict[str, Linkage | None] = {}
        self.finder = self._new_finder()

    def add_bytes(self, place: str, data: bytes, mode: int = FILE) -> None:
        if not self.has(place):
            self._files[_tree_path(place)] = Entry(mode, self._objects.add("blob", data))

    def add_link(self, place: str, target: str) -> None:
        relative_target = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{place}"))
        self.add_bytes(place, os.fsencode(relative_target), SYMLINK)

    def has(self, place: str) -> bool:
        return _tree_path(place) in self._files

    def add_file(self, place: str, real: str, folder: Folder | None = None) -> None:
        """Copy the file at a real path, or link to the copy that the layer has already."""
        if self.has(place):
            return
        if real in self._places:
            self.add_link(place, self._places[real])
            return
        data = self._source.read(real)
        self._linkages[real] = read_linkage(data)
        if folder:
            data = self._as_packed(data, folder)
        is_executable = self._source.mode(real) & stat.S_IXUSR
        self.add_bytes(place, data, EXECUTABLE if is_executable else FILE)
        self._places[real] = place

    def add_folders(self, folders: Sequence[Folder]) -> None:
        real_folders = [self._real_path(folder) for folder in folders]
        links = []
        for folder, real_folder in zip(folders, real_folders, strict=True):
            for path, real in self._files_of(folder, real_folder, real_folders):
                place = posixpath.normpath(posixpath.join(folder.place, path))
                if real == posixpath.normpath(posixpath.join(real_folder, path)):
                    self.add_file(place, real, folder)
                else:
                    links.append((place, real, folder))
        # Links come last, so that each file lies in its own place, beside those that it looks for.
        for place, real, folder in links:
            self.add_file(place, real, folder)

    def finish(self, origin: Origin) -> LayerFiles:
        """Add to `lib` every library that the files load, but for the C library, and return the tree."""
        for real in list(self._places):
            closure: dict[str, str] = {}
            # A library that is not found may be loaded already when it is needed, as Java's virtual machine is.
            self.finder.fill_closure(real, [], closure)
            for needed, library in closure.items():
                name = posixpath.basename(needed)
                if not is_c_library(name):
                    self.add_file(f"lib/{name}", library)
        return LayerFiles(self._objects, write_tree(self._objects, self._files), origin)

    def _new_finder(self) -> LibraryFinder:
        """Return a finder for this machine's libraries. Any program of the system shows which loader they have."""
        shell = self._linkage(self._source.find_file("/bin/sh") or "/bin/sh")
        if shell is None:
            raise CannotRun("wrong-platform", "a toolchain can be captured only on Linux", "use a Linux machine")
        return LibraryFinder(self._source, self._linkage, shell.machine, shell.loader or "", multiarch_of(self._source))

    def _linkage(self, real: str) -> Linkage | None:
        if real not in self._linkages:
            self._linkages[real] = read_linkage(self._source.read(real))
        return self._linkages[real]

    def _real_path(self, folder: Folder) -> str:
        real = self._source.resolve(folder.source)
        if real is None:
            raise CannotRun("no-toolchain", f"the toolchain has no {folder.source}", "install it again")
        return real

    def _files_of(self, folder: Folder, real_folder: str, captured: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield the path within the folder and the real path of each file to copy."""
        if stat.S_ISREG(self._source.mode(real_folder)):
            yield "", real_folder
            return
        left_out = re.compile(folder.leave_out, re.DOTALL)
        followed = re.compile(folder.follow, re.DOTALL)
        own_folders = tuple(f"{each}/" for each in captured)

        def may_enter(target: str) -> bool:
            return bool(folder.follow) or f"{target}/".startswith((*own_folders, *_SYSTEM_FOLDERS))

        for path, real in self._source.walk(real_folder, lambda path: bool(left_out.fullmatch(path)), follow=may_enter):
            is_own = f"{real}/".startswith(own_folders)
            is_public = self._source.mode(real) & stat.S_IROTH
            if is_own or (is_public and (real.startswith(_SYSTEM_FOLDERS) or followed.fullmatch(path))):
                yield path, real

    def _as_packed(self, data: bytes, folder: Folder) -> bytes:
        """Return a file without symbols if so wanted, and with the mount path where its installer wrote its own."""
        binary = read_binary(data) if folder.strip else None
        if binary:
            data = binary.stripped
        old = folder.source.rstrip("/")
        new = posixpath.normpath(posixpath.join(self._mount, folder.place))
        # A folder of the system names nobody, and programs mention such folders for other reasons.
        if old.startswith(_SYSTEM_FOLDERS) or len(old) < len(new) or os.fsencode(old) not in data:
            return data
        if b"\0" in data:
            return moved_in_binary(data, os.fsencode(old), os.fsencode(new))
        return Relocation(old, new).text(data)


def _tree_path(place: str) -> str:
    return paths.to_text(os.fsencode(place))
