"""Git trees as flat maps of path to entry (spec §5.3).

Every directory in an exhibit passes through `read_tree`, so these are the only path checks there are.
"""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from msgspec import Struct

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
_MIN_PATHS_TO_SHARE = 3  # fewer take less memory twice over than their place in a dictionary does


# An exhibit can have a million entries, and such a struct takes half the memory of a tuple.
class Entry(Struct, frozen=True, order=True, array_like=True, gc=False):
    """What a tree has under one name: its mode, and the id of its object."""

    mode: int
    oid: str


Files = Mapping[str, Entry]


@dataclass(frozen=True)
class Tree:
    """Files, symbolic links and absent submodules by path, with the store that holds their bytes.

    Withheld files are not among `files`, so that nothing which reads or runs a tree meets a file without bytes.
    """

    objects: ObjectStore
    files: Files
    withheld: Files = field(default_factory=dict)

    def with_withheld(self, files: Files) -> dict[str, Entry]:
        """Return an edited copy of this tree's files with the withheld ones put back, ready for `write_tree`."""
        return lay_over(self.withheld, files)

    def is_file(self, path: str) -> bool:
        """Return whether the path is a regular file, and not a link, a submodule or absent."""
        return path in self.files and self.files[path].mode in (FILE, EXECUTABLE)

    def read(self, path: str) -> bytes:
        return self.objects.read(self.files[path].oid)

    def size(self, path: str) -> int:
        entry = self.files[path]
        return 0 if entry.mode == GITLINK else self.objects.size(entry.oid)


def read_tree(objects: ObjectStore, oid: str, submodules: Collection[str] = ()) -> Tree:
    """Expand a tree, and the submodules at the given paths, refusing it if it is unsafe or too large."""
    return _Walk(objects, submodules).tree(oid)


def read_trees(
    objects: ObjectStore, oids: Mapping[str, str], submodules: Collection[str] = (), *, may_lack_files: bool = False
) -> dict[str, Tree]:
    """Expand several trees, such as two states. What they share is checked once, and held in memory once.

    With `may_lack_files`, the blob of a regular file that the store lacks is marked there as withheld.
    """
    walk = _Walk(objects, submodules, may_lack_files=may_lack_files)
    return {name: walk.tree(oid) for name, oid in oids.items()}


def write_tree(objects: ObjectStore, files: Files) -> str:
    """Add the tree objects of these files to the store, and return the id of the root."""
    return _build_trees(files, lambda data: objects.add("tree", data))


def tree_id(hash_format: HashFormat, files: Files) -> str:
    """Return the id that a tree of these files has, without storing anything."""
    return _build_trees(files, lambda data: object_id(hash_format, "tree", data))


def entries(objects: ObjectStore, oid: str) -> Iterator[tuple[bytes, Entry]]:
    """Yield each name that is directly in one tree, with its entry."""
    for mode, name, raw_id in _checked_entries(objects, oid):
        yield name, Entry(mode, raw_id.hex())


def _checked_entries(objects: ObjectStore, oid: str) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield the mode, name and binary id of each entry of one tree, and refuse a malformed or unsafe one."""
    data = objects.tree(oid)
    pattern = _ENTRY[objects.id_bytes]
    position = 0
    previous_key = b""
    seen_names = set()
    while position < len(data):
        found = pattern.match(data, position)
        if not found or found[1] not in _MODES:
            raise Rejected("bad-object", f"the tree {oid} has a malformed entry")
        entry_end = found.end()
        if entry_end - position > limits.MAX_PATH_BYTES:  # a huge name is refused before it is copied
            limits.enforce(found.end(2) - found.start(2), limits.MAX_PATH_BYTES, "the length of a name")
        mode_digits, name, raw_id = found.groups()
        paths.check_name(name)
        mode = _MODES[mode_digits]
        sort_key = name + b"/" if mode == FOLDER else name
        if sort_key <= previous_key or name in seen_names:
            raise Rejected("bad-object", f"the tree {oid} has {paths.to_text(name)!r} twice or out of order")
        seen_names.add(name)
        previous_key = sort_key
        position = entry_end
        yield mode, name, raw_id


def changed_paths(before: Files, after: Files) -> frozenset[str]:
    """Return the paths that were added, removed or given another entry."""
    changed_or_removed = (path for path, entry in before.items() if after.get(path) != entry)
    added = itertools.filterfalse(before.__contains__, after)
    return frozenset(itertools.chain(changed_or_removed, added))


def lay_over(below: Files, above: Files) -> dict[str, Entry]:
    """Merge two trees. Where one has a file or link and the other a folder, `above` wins."""
    replaced_folders = at_or_below(folders_of(below), above.__contains__)
    kept = dict(below)
    for path in folders_of(above):
        kept.pop(path, None)
    if replaced_folders:
        kept = {path: entry for path, entry in kept.items() if paths.parent(path) not in replaced_folders}
    kept.update(above)
    return kept


def folders_of(files: Collection[str]) -> set[str]:
    """Return every folder that holds one of the paths at any depth, except the root."""
    folders: set[str] = set()
    for folder in {path.rpartition("/")[0] for path in files}:
        while folder and folder not in folders:
            folders.add(folder)
            folder = paths.parent(folder)
    return folders


def at_or_below(folders: Collection[str], is_top: Callable[[str], bool]) -> set[str]:
    """Return the folders for which `is_top` holds, and all folders below those.

    `folders` holds the ancestors of each of its members, so each is looked at once, however deep it lies.
    """
    found: set[str] = set()
    for folder in sorted(folders, key=len):
        if paths.parent(folder) in found or is_top(folder):
            found.add(folder)
    return found


class _TreeSize(Struct, frozen=True, gc=False):
    """How much a tree holds, with all that is below it."""

    paths: int = 0
    file_bytes: int = 0
    path_bytes: int = 0


class _Listing(Struct, frozen=True, gc=False):
    """The entries directly in one tree, with their paths below the prefix at which it was first met."""

    prefix: str
    paths: tuple[str, ...]
    entries: tuple[Entry, ...]
    longest_name_bytes: int
    has_only_files: bool


class _Walk:
    """Expands trees of one store into maps of path to entry, and remembers what it has checked."""

    def __init__(self, objects: ObjectStore, submodules: Collection[str], *, may_lack_files: bool = False) -> None:
        self._objects = objects
        self._may_lack_files = may_lack_files
        self._submodules = frozenset(submodules)
        self._sizes: dict[str, _TreeSize] = {}
        self._tree_of = cache(lambda commit: objects.commit(commit).tree)  # a huge commit may be mounted often
        self._entries_read = 0
        self._total = _TreeSize()
        self._files: dict[str, Entry] = {}
        self._listings: dict[str, _Listing] = {}
        self._paths: dict[tuple[str, str], list[str]] = {}  # by tree and prefix, for the next state to use too
        self._shared_ids: dict[str, str] = {}

    def tree(self, root: str) -> Tree:
        """Return one tree. The limits count afresh for each."""
        self._entries_read = 0
        self._total = _TreeSize()
        self._files = {}
        self._mount(root, "", 0)
        withheld = {}
        if self._objects.withheld:
            for path, entry in self._files.items():
                if entry.oid in self._objects.withheld and entry.mode in (FILE, EXECUTABLE):
                    withheld[path] = entry
        for path in withheld:
            del self._files[path]
        return Tree(self._objects, self._files, withheld)

    def _mount(self, root: str, prefix: str, prefix_bytes: int) -> None:
        """Add the root tree of a state or a submodule at a prefix."""
        # Counting comes first, and visits each distinct tree once: a few trees can spell billions of paths.
        self._total = _add_sizes(self._total, self._measure(root, 1), prefix_bytes)
        self._share_ids()
        self._expand(root, prefix, prefix_bytes)

    def _share_ids(self) -> None:
        """Let entries use the store's own strings as their ids, once that saves more memory than the table takes."""
        blobs = self._objects.blobs
        if not self._shared_ids and 3 * self._entries_read > len(blobs):
            self._shared_ids = {oid: oid for oid in itertools.chain(blobs, self._objects.trees)}

    def _measure(self, oid: str, depth: int) -> _TreeSize:
        """Check a tree and those below it, and return their size. No entry is kept, so refusing is cheap."""
        if oid in self._sizes:
            return self._sizes[oid]
        if self._objects.tree(oid):  # an empty tree has no path at this depth
            limits.enforce(depth, limits.MAX_PATH_DEPTH, "the depth of a path")
        count = file_bytes = name_bytes = 0
        nested = _TreeSize()
        for mode, name, raw_id in _checked_entries(self._objects, oid):
            count += 1
            name_bytes += len(name)
            self._entries_read += 1
            limits.enforce(self._entries_read, limits.MAX_PATHS, "the number of paths in a tree")
            if mode == FOLDER:
                nested = _add_sizes(nested, self._measure(raw_id.hex(), depth + 1), len(name) + 1)
            elif mode != GITLINK:
                file_bytes += self._blob_size(mode, raw_id.hex())
        self._sizes[oid] = _add_sizes(nested, _TreeSize(count, file_bytes, name_bytes), prefix_bytes=0)
        return self._sizes[oid]

    def _blob_size(self, mode: int, oid: str) -> int:
        """Return the size of a file or link, which is 0 for a withheld file. A link cannot be withheld."""
        if mode != SYMLINK:
            if self._may_lack_files and oid not in self._objects.blobs:
                self._objects.withheld.add(oid)
            if oid in self._objects.withheld:
                return 0
        return self._objects.size(oid)

    def _expand(self, oid: str, prefix: str, prefix_bytes: int) -> None:
        """Add the files of a measured tree at a prefix."""
        listing = self._listing(oid, prefix)
        if listing.entries:
            limits.enforce(prefix.count("/") + 1, limits.MAX_PATH_DEPTH, "the depth of a path")
        entry_paths = self._paths_below(prefix, oid, listing)
        if listing.has_only_files and prefix_bytes + listing.longest_name_bytes <= limits.MAX_PATH_BYTES:
            self._files.update(zip(entry_paths, listing.entries, strict=True))
            return
        for path, entry in zip(entry_paths, listing.entries, strict=True):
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
        if oid in self._listings:
            return self._listings[oid]
        entry_paths = []
        found = []
        longest_name_bytes = 0
        for match in _ENTRY[self._objects.id_bytes].finditer(self._objects.tree(oid)):
            mode_digits, name, raw_id = match.groups()
            entry_id = raw_id.hex()
            entry_paths.append(prefix + paths.to_text(name))
            found.append(Entry(_MODES[mode_digits], self._shared_ids.get(entry_id, entry_id)))
            if len(name) > longest_name_bytes:
                longest_name_bytes = len(name)
        has_only_files = {entry.mode for entry in found}.isdisjoint((FOLDER, GITLINK))
        self._listings[oid] = _Listing(prefix, tuple(entry_paths), tuple(found), longest_name_bytes, has_only_files)
        return self._listings[oid]

    def _paths_below(self, prefix: str, oid: str, listing: _Listing) -> Sequence[str]:
        """Return the paths of a tree's entries where it lies at this prefix."""
        if prefix == listing.prefix:
            return listing.paths
        if (oid, prefix) in self._paths:
            return self._paths[oid, prefix]
        skipped = len(listing.prefix)
        moved = [prefix + path[skipped:] for path in listing.paths]
        if len(moved) >= _MIN_PATHS_TO_SHARE:
            self._paths[oid, prefix] = moved
        return moved


def _add_sizes(total: _TreeSize, part: _TreeSize, prefix_bytes: int) -> _TreeSize:
    """Return `total` with a tree added whose paths lie below a prefix of this length. Refuse a sum past the limits."""
    count = total.paths + part.paths
    file_bytes = total.file_bytes + part.file_bytes
    path_bytes = total.path_bytes + part.path_bytes + prefix_bytes * part.paths
    limits.enforce(count, limits.MAX_PATHS, "the number of paths in a tree")
    limits.enforce(file_bytes, limits.MAX_EXPANDED_BYTES, "the size of a tree")
    limits.enforce(path_bytes, limits.MAX_PATH_TOTAL_BYTES, "the length of all paths in a tree")
    return _TreeSize(count, file_bytes, path_bytes)


def _build_trees(files: Files, store: Callable[[bytes], str]) -> str:
    """Pass the tree object of each folder to `store`, which returns its id, and return the id of the root.

    Sorting whole paths gives git's order in every folder, and brings each folder's files together.
    """
    folder = b""  # ends in a slash, unless it is the root
    open_trees = [bytearray()]  # of the root, and of each folder from there down to `folder`

    def close_folders_outside(wanted: bytes) -> None:
        nonlocal folder
        while not wanted.startswith(folder):
            above, slash, name = folder[:-1].rpartition(b"/")
            oid = store(bytes(open_trees.pop()))
            open_trees[-1] += b"%o %s\0%s" % (FOLDER, name, bytes.fromhex(oid))
            folder = above + slash

    # Text sorts as its UTF-8 does, so only a path with escaped bytes calls for a second copy of every path.
    has_escapes = any("\0" in path for path in files)
    encode: Callable[[str], bytes] = paths.to_bytes if has_escapes else str.encode
    folder_text = ""
    for path in sorted(files, key=paths.to_bytes if has_escapes else None):
        name_start = path.rfind("/") + 1
        if path[:name_start] != folder_text:
            folder_text = path[:name_start]
            wanted = encode(folder_text)
            close_folders_outside(wanted)
            new_levels = wanted.count(b"/", len(folder))
            open_trees += [bytearray() for _ in range(new_levels)]
            folder = wanted
        entry = files[path]
        open_trees[-1] += b"%o %s\0%s" % (entry.mode, encode(path[name_start:]), bytes.fromhex(entry.oid))
    close_folders_outside(b"")
    return store(bytes(open_trees[0]))
