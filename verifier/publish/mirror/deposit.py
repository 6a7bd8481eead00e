"""A collection as the few files that an archive takes: tar parts, a manifest that pins them, and a note.

The same collection always gives the same bytes, so parts are streamed and never stored, and a push can resume.
Blobs have parts of their own, which a later version with more witnesses shares.
"""

import hashlib
import itertools
import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from exhibit_format.envelope import strict_json
from exhibit_format.envelope.in_toto import UPGRADE
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.limits import KIB, MIB
from exhibit_format.model.fields import Count, Sha256
from verifier.publish.export.inventory import Inventory, Item
from verifier.support.progress import Progress

MANIFEST = "exf-mirror.json"
NOTE = "exf-mirror.txt"
MAX_MANIFEST_BYTES = 256 * KIB
PART_BYTES = 64 * MIB  # about what one broken upload costs

_FORMAT = 1
_PARTS_PER_GROUP = 45  # Zenodo allows 100 files in a record
_PART_NAME = r"exf-(records|blobs)-[0-9a-f]{16}\.tar"
_NOTE = """\
This is a collection of exhibits: signed records of source code, tests and their runs.
`exf mirror pull`, from the Python package exhibit-format, fetches and verifies it.
Or unpack every exf-*.tar into one new folder with any tar program, and run `exf verify FOLDER`.
exf-mirror.json has the SHA-256 of each part.

Index:   {index}
Curator: {curator}

Nothing here gives trust by itself: compare these two with a source of your own.
"""


class Part(Struct, frozen=True):
    """One tar file of a mirror."""

    name: Annotated[str, Meta(pattern=rf"^{_PART_NAME}\Z")]
    size: Count
    sha256: Sha256


class Manifest(Struct, frozen=True):
    """The list of a mirror's parts."""

    format: int
    index_id: Sha256
    parts: tuple[Part, ...]

    @property
    def sha256(self) -> str:
        """A digest of every byte of the collection, witnesses included, which the id of its index is not."""
        return hashlib.sha256(strict_json.encode(self)).hexdigest()


class _Version(Struct):
    format: int


@dataclass(frozen=True)
class Upload:
    """A file to send. `content` is a small file, or the members of a tar part. The server reports an MD5."""

    name: str
    size: int
    sha256: str
    md5: str
    content: Item | Sequence[Item]

    def chunks(self) -> Iterator[bytes]:
        return _chunks(self.content)


@dataclass(frozen=True)
class Deposit:
    """All the files of one version of a mirror. The manifest is the last of `files`."""

    manifest: Manifest
    files: Sequence[Upload]
    history: Sequence[str]

    def is_stale(self, name: str) -> bool:
        """Return whether a file is a part of another version. Files that someone else added are left alone."""
        return bool(re.fullmatch(_PART_NAME, name)) and all(part.name != name for part in self.manifest.parts)


def make_deposit(inventory: Inventory, progress: Progress) -> Deposit:
    """Divide a collection into parts, hash them, and add the note and the manifest."""
    groups = {"blobs": inventory.blobs, "records": inventory.records}
    shares: list[tuple[str, list[Item]]] = []
    for group, items in groups.items():
        shares += [(group, share) for share in _divided(items)]
    progress.step("Hashing the parts", total=len(shares))
    parts = []
    for group, share in shares:
        size, sha256, md5 = _digests(share)
        parts.append(Upload(f"exf-{group}-{sha256[:16]}.tar", size, sha256, md5, share))
        progress.advance()
    collection = inventory.collection
    manifest = Manifest(_FORMAT, collection.index_id, tuple(Part(each.name, each.size, each.sha256) for each in parts))
    note = _NOTE.format(index=collection.index_id, curator=collection.curator.fingerprint)
    small = [Item.of(NOTE, note.encode()), Item.of(MANIFEST, strict_json.encode(manifest))]
    return Deposit(manifest, [*parts, *(Upload(each.name, *_digests(each), each) for each in small)], inventory.history)


def read_manifest(data: bytes) -> Manifest:
    """Decode a manifest that came from a mirror, and check it."""
    if len(data) > MAX_MANIFEST_BYTES:
        raise Rejected("bad-mirror", f"{MANIFEST} is too large")
    version = strict_json.decode(data, _Version, "bad-mirror", MANIFEST).format
    if version != _FORMAT:
        raise CannotRun("unsupported-kind", f"this exf does not know the mirror format {version}", UPGRADE)
    manifest = strict_json.decode(data, Manifest, "bad-mirror", MANIFEST)
    if len({part.name for part in manifest.parts}) < len(manifest.parts):
        raise Rejected("bad-mirror", f"{MANIFEST} lists a part twice")
    return manifest


def padding(size: int) -> int:
    """Return the number of zero bytes that follow a file of this size in a tar."""
    return -size % tarfile.BLOCKSIZE


def _divided(items: Sequence[Item]) -> Iterable[list[Item]]:
    """Divide files among parts. Each goes, whole, to the part in which it starts."""
    starts = [0, *itertools.accumulate(item.size for item in items)]
    span = PART_BYTES
    while starts[-1] > span * _PARTS_PER_GROUP:  # doubling, so that a little growth moves no boundary
        span *= 2
    shares: dict[int, list[Item]] = {}
    for start, item in zip(starts, items, strict=False):
        shares.setdefault(start // span, []).append(item)
    return shares.values()


def _chunks(content: Item | Sequence[Item]) -> Iterator[bytes]:
    """Yield the bytes of one file, or of a tar of several."""
    if isinstance(content, Item):
        yield from content.chunks()
        return
    for item in content:
        header = tarfile.TarInfo(item.name)
        header.size = item.size
        header.mtime = 1  # GNU tar warns of a time of 0
        yield header.tobuf(tarfile.GNU_FORMAT)
        yield from item.chunks()
        yield bytes(padding(item.size))
    yield bytes(2 * tarfile.BLOCKSIZE)


def _digests(content: Item | Sequence[Item]) -> tuple[int, str, str]:
    """Return the size, the SHA-256 and the MD5 of an upload."""
    size = 0
    sha256 = hashlib.sha256()
    md5 = hashlib.md5(usedforsecurity=False)
    for chunk in _chunks(content):
        size += len(chunk)
        sha256.update(chunk)
        md5.update(chunk)
    return size, sha256.hexdigest(), md5.hexdigest()
