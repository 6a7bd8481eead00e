"""Git trees as flat maps of path to entry (spec §5.3).

Every directory in an exhibit passes through `read_tree`, so these are the only path checks there are.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from exhibit_format import limits
from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.objects import HashFormat, ObjectStore, object_id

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
    kept = dict(below)
    for path in folders:
        kept.pop(path, None)
    if covered:
        kept = {path: entry for path, entry in kept.items() if paths.parent(path) not in covered}
    kept.update(above)
    return kept


def folders_of(files: Collection[str]) -> set[str]:
    folders: set[str] = set()
    for folder in {path.rpartition("/")[0] for path in files}:
        while folder and folder not in folders:
            folders.add(folder)
            folder = paths.parent(folder)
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
_PATHS_WORTH_KEEPING = 3  # fewer take less memory twice over than their place in a dictionary does


class _Listing(NamedTuple):
    """The entries directly in one tree, with their paths below the prefix at which it was first met."""

    prefix: str
    paths: list[str]
    entries: list[Entry]
    longest_name_bytes: int
    has_only_files: bool


class _Walk:
    def __init__(self, objects: ObjectStore, submodules: Collection[str]) -> None:
        self._objects = objects
        self._submodules = frozenset(submodules)
        self._extents: dict[str, _Extent] = {}
        self._tree_of = cache(lambda commit: objects.commit(commit).tree)  # a huge commit may be mounted often
        self._entries_read = 0
        self._total = _NOTHING
        self._files: dict[str, Entry] = {}
        self._listings: dict[str, _Listing] = {}
        self._paths: dict[tuple[str, str], list[str]] = {}  # by tree and prefix, for the next state to use too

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
        listing = self._listing(oid, prefix)
        if listing.entries:
            limits.enforce(prefix.count("/") + 1, limits.MAX_PATH_DEPTH, "the depth of a path")
        here = self._paths_below(prefix, oid, listing)
        if listing.has_only_files and prefix_bytes + listing.longest_name_bytes <= limits.MAX_PATH_BYTES:
            self._files.update(zip(here, listing.entries, strict=True))
            return
        for path, entry in zip(here, listing.entries, strict=True):
            length = prefix_bytes + len(paths.to_bytes(path[len(prefix) :]))
            limits.enforce(length, limits.MAX_PATH_BYTES, "the length of a path")
            if entry.mode == FOLDER:
                self._expand(entry.oid, path + "/", length + 1)
            elif entry.mode == GITLINK and path in self._submodules:
                self._mount(self._tree_of(entry.oid), path + "/", length + 1)
            else:
                self._files[path] = entry

    def _listing(self, oid: str, prefix: str) -> _Listing:
        """Return the listing of a tree that `_measure` has checked."""
        if oid not in self._listings:
            here, found, longest = [], [], 0
            for match in _ENTRY[self._objects.id_bytes].finditer(self._objects.tree(oid)):
                mode, name, raw = match.groups()
                here.append(prefix + paths.to_text(name))
                found.append(Entry(_MODES[mode], raw.hex()))
                if len(name) > longest:
                    longest = len(name)
            has_only_files = {entry.mode for entry in found}.isdisjoint((FOLDER, GITLINK))
            self._listings[oid] = _Listing(prefix, here, found, longest, has_only_files)
        return self._listings[oid]

    def _paths_below(self, prefix: str, oid: str, listing: _Listing) -> list[str]:
        """Return the paths of a tree's entries where it lies at this prefix."""
        if prefix == listing.prefix:
            return listing.paths
        if (oid, prefix) in self._paths:
            return self._paths[oid, prefix]
        skipped = len(listing.prefix)
        moved = [prefix + path[skipped:] for path in listing.paths]
        if len(moved) >= _PATHS_WORTH_KEEPING:
            self._paths[oid, prefix] = moved
        return moved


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

    # Text sorts as its UTF-8 does, so only a path with escaped bytes calls for a second copy of every path.
    has_escapes = any("\0" in path for path in files)
    encode: Callable[[str], bytes] = paths.to_bytes if has_escapes else str.encode
    folder_text = ""
    for path in sorted(files, key=paths.to_bytes if has_escapes else None):
        start = path.rfind("/") + 1
        if path[:start] != folder_text:
            folder_text = path[:start]
            wanted = encode(folder_text)
            leave_for(wanted)
            listings += [[] for _ in range(wanted.count(b"/", len(folder)))]
            folder = wanted
        mode, oid = files[path]
        listings[-1].append(b"%o %s\0%s" % (mode, encode(path[start:]), bytes.fromhex(oid)))
    leave_for(b"")
    return store(b"".join(listings[0]))
