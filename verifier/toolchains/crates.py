"""Crates as they were published: storing them in one tree, and unpacking them for cargo. Nothing here is online."""

import hashlib
import io
import json
import os
import stat
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from exhibit_format import limits
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.packs import read_pack, write_pack
from exhibit_format.git.trees import FILE, Entry, read_tree, write_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import TreeRef
from verifier.support import guest_files
from verifier.support.cache import Cache, cache_key
from verifier.support.scratch import scratch_folder
from verifier.support.tar_files import TAR_ERRORS, members_of
from verifier.toolchains.cargo_files import LockedCrate, is_crate_filename
from verifier.toolchains.rustup import cargo_home

# The bytes of each crate, by its file name.
Crates = Mapping[str, bytes]

_CHECKSUM_FILE = ".cargo-checksum.json"
_MAX_UNPACKED_BYTES = 4 * limits.GIB
_FILE_TIME = 946_684_800  # the year 2000: older than anything that was compiled from them


def pack_crates(crates: Crates, cache: Cache) -> tuple[TreeRef, BlobFile]:
    """Write the crates into a pack in the cache, and return the reference to their tree, and the pack."""
    objects = ObjectStore("sha256")
    files = {name: Entry(FILE, objects.add("blob", content)) for name, content in sorted(crates.items())}
    tree = write_tree(objects, files)
    with scratch_folder() as scratch:
        pack = cache.keep_blob(write_pack(objects, scratch / "crates"))
    return TreeRef(pack.blob.sha256, tree), pack


def read_crates(reference: TreeRef, pack: BlobFile) -> dict[str, bytes]:
    """Return the crates in an exhibit's tree. Files with other names are passed over."""
    tree = read_tree(read_pack(pack), reference.tree)
    names = [name for name in tree.files if is_crate_filename(name) and tree.is_file(name)]
    _check_size(sum(map(tree.size, names)), len(names))
    return {name: tree.read(name) for name in names}


def downloaded_crates(wanted: Iterable[LockedCrate]) -> dict[str, bytes]:
    """Return those of the crates that the user's cargo has downloaded, and that have the lock file's checksum."""
    found = {}
    for crate in wanted:
        for path in downloads_of(crate.filename):
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == crate.sha256:
                found[crate.filename] = content
    return found


def downloads_of(filename: str) -> list[Path]:
    """Return the files of this name that the user's cargo has downloaded, from any registry."""
    if not is_crate_filename(filename):
        return []
    places = [registry / filename for registry in sorted(cargo_home().glob("registry/cache/*/"))]
    return [path for path in places if path.is_file()]


def unpack_crates(crates: Crates, cache: Cache) -> Path:
    """Return a cache entry that `unpack_into` has filled."""
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in crates.items()}
    return cache.entry("crates", cache_key(checksums), lambda folder: unpack_into(crates, folder))


def unpack_into(crates: Crates, folder: Path) -> None:
    """Fill an empty folder so that cargo can use it as a directory source.

    Each crate's checksum is computed here from its bytes. Cargo compares it with the one in the project's lock file.
    """
    unpacker = _Unpacker(folder)
    for name, content in crates.items():
        try:
            unpacker.add(name.removesuffix(".crate"), content, hashlib.sha256(content).hexdigest())
        except (Rejected, *TAR_ERRORS) as error:
            raise CannotRun("bad-crate", f"{name} cannot be unpacked: {error}") from None
    for path in folder.rglob("*"):
        os.utime(path, (_FILE_TIME, _FILE_TIME))


class _Unpacker:
    """Writes the regular files of a stranger's crates below one folder, within limits."""

    def __init__(self, folder: Path) -> None:
        self._writer = guest_files.writer_for(folder)
        self._written: set[str] = set()
        self._bytes = 0
        self._members = 0

    def add(self, folder: str, crate: bytes, checksum: str) -> None:
        """Unpack one crate. Cargo packs all of its files in a folder that is called NAME-VERSION."""
        checksum_file = f"{folder}/{_CHECKSUM_FILE}"
        self._writer.file(checksum_file, [json.dumps({"files": {}, "package": checksum}).encode()])
        self._written.add(checksum_file)
        with tarfile.open(fileobj=io.BytesIO(crate), mode="r:gz") as archive:
            for member in members_of(archive):
                self._bytes += member.size
                self._members += 1
                _check_size(self._bytes, self._members)
                if member.isfile() and member.name.startswith(f"{folder}/") and member.name not in self._written:
                    self._write(archive, member)

    def _write(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        stream = archive.extractfile(member)
        assert stream is not None
        chunks = iter(lambda: stream.read(CHUNK_BYTES), b"")
        self._writer.file(member.name, chunks, executable=bool(member.mode & stat.S_IXUSR))
        self._written.add(member.name)


def _check_size(total_bytes: int, files: int) -> None:
    if total_bytes > _MAX_UNPACKED_BYTES or files > limits.MAX_PATHS:
        limit = f"{_MAX_UNPACKED_BYTES // limits.GIB} GiB or {limits.MAX_PATHS:,} files"
        raise CannotRun("bad-crate", f"the crates hold more than {limit}")
