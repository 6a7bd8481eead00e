"""Git trees as flat maps of path to entry (spec §5.3).

Every directory in an exhibit passes through `read_tree`, so these are the only path checks there are.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from exhibit_format import limits, paths
from exhibit_format.errors import Rejected
from exhibit_format.objects import HashFormat, ObjectStore, object_id

FILE, EXECUTABLE, SYMLINK, GITLINK, FOLDER = 0o100644, 0o100755, 0o120000, 0o160000, 0o40000

_MODES = {
    b"100644": FILE,
    b"100755": EXECUTABLE,
    b"120000": SYMLINK,
    b"160000": GITLINK,
    b"40000": FOLDER,
    # Old repositories hold these two, and their ids cannot change.
    b"100664": FILE,
    b"040000": FOLDER,
}
_ENTRY = {size: re.compile(rb"([0-7]{5,6}) ([^\0]*)\0(.{%d})" % size, re.DOTALL) for size in (20, 32)}


class Entry(NamedTuple):
    mode: int
    oid: str


Files = Mapping[str, Entry]


@dataclass(frozen=True)
class Tree:
    """Files, symbolic links and absent submodules by path, with the store that holds their bytes."""

    objects: ObjectStore
    files: Files

    def is_file(self, path: str) -> bool:
        return path in self.files and self.files[path].mode in (FILE, EXECUTABLE)

    def read(self, path: str) -> bytes:
        return self.objects.read(self.files[path].oid)

    def size(self, path: str) -> int:
        entry = self.files[path]
        return 0 if entry.mode == GITLINK else self.objects.size(entry.oid)


def read_tree(objects: ObjectStore, oid: str, submodules: Collection[str] = ()) -> Tree:
    """Expand a tree, and the submodules at the given paths, refusing it if it is unsafe or too large."""
    return Tree(objects, _Walk(objects, submodules).files(oid))


def read_trees(objects: ObjectStore, oids: Mapping[str, str], submodules: Collection[str] = ()) -> dict[str, Tree]:
    """The same for several trees, such as two states. What they share is checked once, and held in memory once."""
    walk = _Walk(objects, submodules)
    return {name: Tree(objects, walk.files(oid)) for name, oid in oids.items()}


def write_tree(objects: ObjectStore, files: Files) -> str:
    return _fold(files, lambda data: objects.add("tree", data))


def tree_id(hash_format: HashFormat, files: Files) -> str:
    return _fold(files, lambda data: object_id(hash_format, "tree", data))


def entries(objects: ObjectStore, oid: str) -> Iterator[tuple[bytes, Entry]]:
    """The names directly in one tree."""
    return ((name, Entry(mode, raw.hex())) for mode, name, raw in _checked_entries(objects, oid))


def _checked_entries(objects: ObjectStore, oid: str) -> Iterator[tuple[int, bytes, bytes]]:
    data, pattern = objects.tree(oid), _ENTRY[objects.id_bytes]
    position, previous, seen = 0, b"", set()
    while position < len(data):
        found = pattern.match(data, position)
        if not found or found[1] not in _MODES:
            raise Rejected("bad-object", f"the tree {oid} has a malformed entry")
        limits.enforce(found.end(2) - found.start(2), limits.MAX_PATH_BYTES, "the length of a name")  # not yet copied
        digits, name, raw = found.groups()
        paths.check_name(name)
        order = _sort_key(name, mode := _MODES[digits])
        if order <= previous or name in seen:
            raise Rejected("bad-object", f"the tree {oid} has {paths.to_text(name)!r} twice or out of order")
        seen.add(name)
        position, previous = found.end(), order
        yield mode, name, raw


def changed_paths(before: Files, after: Files) -> frozenset[str]:
    return frozenset(path for path, _ in before.items() ^ after.items())


def lay_over(below: Files, above: Files) -> dict[str, Entry]:
    """Merge two trees. Where one has a file or link and the other a folder, `above` wins."""
    folders, covered = folders_of(above), at_or_below(folders_of(below), above.__contains__)
    kept = {path: entry for path, entry in below.items() if path not in folders and paths.parent(path) not in covered}
    return kept | dict(above)


def folders_of(files: Collection[str]) -> set[str]:
    folders: set[str] = set()
    for path in files:
        for folder in paths.ancestors(path):
            if folder in folders:
                break
            folders.add(folder)
    return folders


def at_or_below(folders: Collection[str], is_top: Callable[[str], bool]) -> set[str]:
    """`folders` holds the ancestors of each of its members, so each is looked at once, however deep it lies."""
    found: set[str] = set()
    for folder in sorted(folders, key=len):
        if paths.parent(folder) in found or is_top(folder):
            found.add(folder)
    return found


_Extent = tuple[int, int, int]  # paths, their files' bytes, and the bytes of the paths themselves
_NOTHING: _Extent = (0, 0, 0)


class _Walk:
    def __init__(self, objects: ObjectStore, submodules: Collection[str]) -> None:
        self._objects = objects
        self._submodules = frozenset(submodules)
        self._extents: dict[str, _Extent] = {}
        self._tree_of = cache(lambda commit: objects.commit(commit).tree)  # a huge commit may be mounted often
        self._entries_read = 0
        self._total = _NOTHING
        self._files: dict[str, Entry] = {}
        self._listings: dict[str, tuple[str, list[tuple[str, Entry, int]]]] = {}

    def files(self, root: str) -> dict[str, Entry]:
        self._entries_read, self._total, self._files = 0, _NOTHING, {}
        self._mount(root, "", 0)
        return self._files

    def _mount(self, root: str, prefix: str, prefix_bytes: int) -> None:
        # Counting comes first, and visits each distinct tree once: a few trees can spell billions of paths.
        self._total = _add(self._total, self._measure(root, 1), prefix_bytes)
        self._expand(root, prefix, prefix_bytes)

    def _measure(self, oid: str, depth: int) -> _Extent:
        """Keeps no entry, so that a refusal needs little memory."""
        if oid not in self._extents:
            count = size = name_bytes = 0
            nested = _NOTHING
            if self._objects.tree(oid):
                limits.enforce(depth, limits.MAX_PATH_DEPTH, "the depth of a path")
            for mode, name, raw in _checked_entries(self._objects, oid):
                count, name_bytes, self._entries_read = count + 1, name_bytes + len(name), self._entries_read + 1
                limits.enforce(self._entries_read, limits.MAX_PATHS, "the number of paths in a tree")
                if mode == FOLDER:
                    nested = _add(nested, self._measure(raw.hex(), depth + 1), len(name) + 1)
                elif mode != GITLINK:
                    size += self._objects.size(raw.hex())
            self._extents[oid] = _add(nested, (count, size, name_bytes), 0)
        return self._extents[oid]

    def _expand(self, oid: str, prefix: str, prefix_bytes: int) -> None:
        if listing := self._listing(oid, prefix):
            limits.enforce(prefix.count("/") + 1, limits.MAX_PATH_DEPTH, "the depth of a path")
        for path, entry, name_bytes in listing:
            limits.enforce(length := prefix_bytes + name_bytes, limits.MAX_PATH_BYTES, "the length of a path")
            if entry.mode == FOLDER:
                self._expand(entry.oid, path + "/", length + 1)
            elif entry.mode == GITLINK and path in self._submodules:
                self._mount(self._tree_of(entry.oid), path + "/", length + 1)
            else:
                self._files[path] = entry

    def _listing(self, oid: str, prefix: str) -> list[tuple[str, Entry, int]]:
        """The paths in a tree that `_measure` has checked, with their entries and the bytes of their last names."""
        if oid not in self._listings:
            found = _ENTRY[self._objects.id_bytes].findall(self._objects.tree(oid))
            listing = [
                (prefix + paths.to_text(name), Entry(_MODES[mode], raw.hex()), len(name)) for mode, name, raw in found
            ]
            self._listings[oid] = prefix, listing
        first_prefix, listing = self._listings[oid]
        if prefix == first_prefix:
            return listing
        return [(prefix + path[len(first_prefix) :], entry, name_bytes) for path, entry, name_bytes in listing]


def _add(total: _Extent, part: _Extent, prefix_bytes: int) -> _Extent:
    count, size, path_bytes = total[0] + part[0], total[1] + part[1], total[2] + part[2] + prefix_bytes * part[0]
    limits.enforce(count, limits.MAX_PATHS, "the number of paths in a tree")
    limits.enforce(size, limits.MAX_EXPANDED_BYTES, "the size of a tree")
    limits.enforce(path_bytes, limits.MAX_PATH_TOTAL_BYTES, "the length of all paths in a tree")
    return count, size, path_bytes


def _sort_key(name: bytes, mode: int) -> bytes:
    return name + b"/" if mode == FOLDER else name


def _fold(files: Files, store: Callable[[bytes], str]) -> str:
    """Sorting whole paths gives git's order in every folder, and brings each folder's files together."""
    folder = b""
    listings: list[list[bytes]] = [[]]  # of `folder` and those above it

    def leave_for(wanted: bytes) -> None:
        nonlocal folder
        while not wanted.startswith(folder):
            above, slash, name = folder[:-1].rpartition(b"/")
            folder, oid = above + slash, store(b"".join(listings.pop()))
            listings[-1].append(b"%o %s\0%s" % (FOLDER, name, bytes.fromhex(oid)))

    for path, (mode, oid) in sorted(zip(map(paths.to_bytes, files), files.values(), strict=True), key=itemgetter(0)):
        start = path.rfind(b"/") + 1
        if path[:start] != folder:
            leave_for(path)
            listings += [[] for _ in range(path.count(b"/", len(folder)))]
            folder = path[:start]
        listings[-1].append(b"%o %s\0%s" % (mode, path[start:], bytes.fromhex(oid)))
    leave_for(b"")
    return store(b"".join(listings[0]))
