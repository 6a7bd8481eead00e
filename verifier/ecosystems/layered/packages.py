"""The dependency tree of a `layers` environment: archives as they were published, and the list of them (spec §23)."""

import hashlib
import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

import msgspec

from exhibit_format import limits
from exhibit_format.errors import Rejected
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.packs import read_pack, write_large_pack
from exhibit_format.git.trees import FILE, Entry, Tree, read_tree, write_tree
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.environment import DependencyTree
from verifier.rootfs.space import disk_errors, require_space
from verifier.support.cache import Cache, cache_key

PACKAGE_LIST = "packages.json"

_PACK, _DESCRIPTION = "dependencies.pack.zst", "blob.json"
_MAX_LIST_BYTES = 32 * limits.MIB
_ZSTD_LEVEL = 1  # the archives are compressed already


class Package(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One entry of `packages.json`. `path` is where its archive lies in the tree.

    `built` means that the author made the archive, so that no registry lists it. No hash is stated here, since every
    check has to compute it from the bytes.
    """

    name: str
    version: str
    path: str
    built: bool = False


class Dependencies:
    """An exhibit's dependency tree, which is read when it is first needed. It is empty if the exhibit has none."""

    def __init__(self, reference: DependencyTree | None, find_pack: Callable[[str], BlobFile]) -> None:
        self.reference = reference
        self._find_pack = find_pack
        self._digests: dict[tuple[str, str], bytes] = {}

    @cached_property
    def tree(self) -> Tree:
        """All the files. Each is a regular file."""
        if self.reference is None:
            return Tree(ObjectStore("sha256"), {})
        tree = read_tree(read_pack(self._find_pack(self.reference.pack)), self.reference.tree)
        for path in tree.files:
            if not tree.is_file(path):
                raise bad_dependencies(f"{path!r} is not a regular file")
        return tree

    @cached_property
    def packages(self) -> tuple[Package, ...]:
        """What `packages.json` lists. Each has an archive of its own in the tree."""
        if self.reference is None:
            return ()
        packages = read_package_list(self.tree)
        is_any_built = any(package.built for package in packages)
        if (len(packages), is_any_built) != (self.reference.count, self.reference.built):
            raise bad_dependencies(f"{PACKAGE_LIST} is not as the statement describes it")
        return packages

    def read(self, path: str) -> bytes:
        """Return a file's content, or raise Rejected if the tree lacks it."""
        return self.tree.objects.read(self._object_id(path))

    def open(self, path: str) -> BinaryIO:
        """Return a file as a stream that `tarfile` and `zipfile` can read."""
        return io.BytesIO(self.read(path))

    def digest(self, path: str, algorithm: str = "sha256") -> bytes:
        """Return the hash of a file by one of hashlib's algorithms."""
        if (path, algorithm) not in self._digests:
            digest = hashlib.new(algorithm)
            for chunk in self.tree.objects.chunks(self._object_id(path)):
                digest.update(chunk)
            self._digests[path, algorithm] = digest.digest()
        return self._digests[path, algorithm]

    def _object_id(self, path: str) -> str:
        if path not in self.tree.files:
            raise bad_dependencies(f"{path!r} is missing")
        return self.tree.files[path].oid


@dataclass(frozen=True)
class PackedDependencies:
    """A dependency tree as a statement names it, and the blob in the cache that holds it."""

    reference: DependencyTree
    blob: BlobFile

    def opened(self) -> Dependencies:
        """Return the tree as a verifier will see it."""
        return Dependencies(self.reference, lambda digest: self.blob)


def pack_dependencies(
    packages: Iterable[Package], files: Mapping[str, bytes | Path], cache: Cache
) -> PackedDependencies:
    """Write a dependency tree into the cache. The same packages and files give the same blob, in any order.

    `files` are by their path in the tree. They are the archive of each package, and whatever else the language needs.
    """
    listed = sorted(set(packages), key=lambda package: package.path)
    tree, pack = pack_files({**files, PACKAGE_LIST: msgspec.json.encode(listed)}, cache)
    is_any_built = any(package.built for package in listed)
    return PackedDependencies(DependencyTree(pack.blob.sha256, tree, len(listed), is_any_built), pack)


def pack_files(files: Mapping[str, bytes | Path], cache: Cache) -> tuple[str, BlobFile]:
    """Write a tree of archives into the cache, and return its id and its pack."""
    objects = ObjectStore("sha256")
    entries = {path: Entry(FILE, _add_file(objects, files[path])) for path in sorted(files)}
    tree = write_tree(objects, entries)

    def make(folder: Path) -> None:
        require_space(folder, sum(map(objects.size, objects.blobs)))
        blob = write_large_pack(objects, folder / _PACK, _ZSTD_LEVEL).blob
        (folder / _DESCRIPTION).write_bytes(msgspec.json.encode(blob))

    with disk_errors(cache):
        return tree, _cached_pack(tree, cache, make)


def find_pack_of(tree: str, cache: Cache) -> BlobFile | None:
    """Return the pack that `pack_files` wrote for the tree with this id, or None if the cache has none."""

    def refuse(folder: Path) -> None:
        raise FileNotFoundError

    try:
        return _cached_pack(tree, cache, refuse)
    except FileNotFoundError:
        return None


def _cached_pack(tree: str, cache: Cache, make: Callable[[Path], None]) -> BlobFile:
    folder = cache.entry("packed-dependencies", cache_key(tree), make)  # only a SHA-256 id ever gets an entry
    return BlobFile(msgspec.json.decode((folder / _DESCRIPTION).read_bytes(), type=Blob), folder / _PACK)


def bad_dependencies(problem: str) -> Rejected:
    """Return the error for a dependency tree that is malformed."""
    return Rejected("bad-dependencies", f"the dependency tree is malformed: {problem}")


def pin_mismatch(package: str, lock_file: str) -> Rejected:
    """Return the error for a dependency that is not what a side's lock file pins."""
    return Rejected("pin-mismatch", f"the exhibit's {package} is not what {lock_file} pins")


def _add_file(objects: ObjectStore, content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return objects.add("blob", content)
    with content.open("rb") as file:
        return objects.add_blob(content.stat().st_size, iter(partial(file.read, CHUNK_BYTES), b""))


def read_package_list(tree: Tree) -> tuple[Package, ...]:
    """Return what `packages.json` lists, in a dependency tree or in its outline."""
    if PACKAGE_LIST not in tree.files:
        raise bad_dependencies(f"{PACKAGE_LIST} is missing")
    limits.enforce(tree.size(PACKAGE_LIST), _MAX_LIST_BYTES, f"the size of {PACKAGE_LIST}")
    try:
        packages = msgspec.json.decode(tree.read(PACKAGE_LIST), type=tuple[Package, ...])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise bad_dependencies(f"{PACKAGE_LIST} cannot be read: {error}") from None
    unclaimed = {*tree.files, *tree.withheld} - {PACKAGE_LIST}
    for package in packages:
        if package.path not in unclaimed:
            raise bad_dependencies(f"{package.name!r} has no archive of its own")
        unclaimed.remove(package.path)
    return packages
