"""Hold the few files that a review of the change will read, while the source pack passes by.

A pack has its trees ahead of its blobs, so the changed files are known in time. Those trees have not been checked yet.
So nothing here refuses anything or decides anything: a blob that is missed only costs a second reading of the pack.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from exhibit_format import limits
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore

MAX_HELD_BLOB_BYTES = limits.MIB  # no review reads a larger file
_MAX_HELD_BYTES = 4 * limits.MIB
_MAX_TREE_BYTES = 8 * limits.MIB  # some 200,000 entries, which take a tenth of a second to compare

# An entry's name and binary id. The second alternative swallows all that follows a malformed entry.
_ENTRY_OR_REST = {size: re.compile(rb"[0-7]+ ([^\0]*)\0(.{%d})|.+" % size, re.DOTALL) for size in (20, 32)}


class ChangedBlobs:
    """The blobs in which the trees `roots` differ, and those at the `named` paths, as far as they fit the limits."""

    def __init__(self, roots: Sequence[str], named: Iterable[str]) -> None:
        self.contents: dict[str, bytes] = {}
        self._wanted: set[str] = set()
        self._roots = roots
        self._named = named
        self._bytes_left = _MAX_HELD_BYTES
        self._tree_bytes_left = _MAX_TREE_BYTES

    def choose(self, objects: ObjectStore) -> None:
        """Work out which blobs are wanted, once the store has all the trees of its pack."""
        if len(self._roots) < 2:  # there is no change to review
            return
        self._want_differences(objects)
        for path in self._named:
            self._want_path(objects, path)

    def hold(self, blobs: Mapping[str, bytes]) -> None:
        """Keep those of these blobs that are wanted. Each is given under the id that was computed from it."""
        for oid in filter(self._wanted.__contains__, blobs):
            if len(blobs[oid]) <= self._bytes_left:
                self._bytes_left -= len(blobs[oid])
                self.contents[oid] = blobs[oid]

    def _want_differences(self, objects: ObjectStore) -> None:
        waiting = [self._roots]  # each has the versions of one folder
        while waiting:
            listings = [set(self._entries(objects, oid)) for oid in waiting.pop()]
            shared = set.intersection(*listings) if len(listings) > 1 else set()
            folders = defaultdict(list)
            for listing in listings:
                for name, raw_id in listing - shared:
                    oid = raw_id.hex()
                    if oid in objects.trees:
                        folders[name].append(oid)
                    else:
                        self._wanted.add(oid)
            waiting += folders.values()

    def _want_path(self, objects: ObjectStore, path: str) -> None:
        """Want the file at a path of the first root. If another root has another file there, that is a difference."""
        oid = self._roots[0]
        for name in paths.to_bytes(path).split(b"/", limits.MAX_PATH_DEPTH):
            raw_id = dict(self._entries(objects, oid)).get(name)
            if not raw_id:
                return
            oid = raw_id.hex()
        self._wanted.add(oid)

    def _entries(self, objects: ObjectStore, oid: str) -> list[tuple[bytes, bytes]]:
        """Return the names and binary ids in a tree. There are none if it is absent, or if enough has been read."""
        data = objects.trees.get(oid, b"")
        self._tree_bytes_left -= len(data)
        if self._tree_bytes_left < 0:
            return []
        return _ENTRY_OR_REST[objects.id_bytes].findall(data)
