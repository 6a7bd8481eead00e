"""The files that make up a collection, found by verifying it. Nothing else in its folder is ever published."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from exhibit_format import limits
from exhibit_format.envelope.archive import open_file
from exhibit_format.errors import CannotRun, ExhibitError, UsageError
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.model import collection as layout
from exhibit_format.reader import Opened
from verifier.collection import Collection, Member
from verifier.collection.reading import current_index
from verifier.support.errors import naming
from verifier.support.progress import SILENT, Progress


@dataclass(frozen=True, slots=True)
class Item:
    """A file as it was when it was verified. `name` is its place in the collection."""

    name: str
    size: int
    sha256: str
    source: Path | bytes

    @classmethod
    def of(cls, name: str, data: bytes) -> "Item":
        """Return an item that holds its own bytes."""
        return cls(name, len(data), hashlib.sha256(data).hexdigest(), data)

    def chunks(self) -> Iterator[bytes]:
        """Yield the file's bytes, and raise at the end if they are not those that were verified."""
        if isinstance(self.source, bytes):
            yield self.source
            return
        digest = hashlib.sha256()
        left = self.size
        with open_file(self.source) as file:
            while chunk := file.read(min(left, CHUNK_BYTES)):
                digest.update(chunk)
                left -= len(chunk)
                yield chunk
        if digest.hexdigest() != self.sha256:
            raise _changed(self.name)


@dataclass(frozen=True)
class Inventory:
    """All the files of a verified collection. `history` has the ids of its indexes, newest first."""

    collection: Collection
    history: tuple[str, ...]
    records: tuple[Item, ...]
    blobs: tuple[Item, ...]
    verdicts: Counter[str]

    @property
    def items(self) -> tuple[Item, ...]:
        return self.records + self.blobs


def checked(collection: Collection, member: Member, *, keep_files: bool) -> Opened:
    """Open a member that is intact and trusted, with all its blobs in place. Its verdict is the caller's concern."""
    with naming(member.label, ExhibitError):
        opened = collection.opened(member, keep_files=keep_files)
        collection.check_blobs(opened.archive)
    return opened


def require_members(collection: Collection) -> None:
    """Raise UsageError if the collection is empty."""
    if not collection.members:
        raise UsageError("nothing-to-export", f"{collection.folder} has no members", "add some with `exf collect`")


def take_inventory(
    collection: Collection, progress: Progress = SILENT, visit: Callable[[Member, Opened], None] | None = None
) -> Inventory:
    """Verify every member, and return the collection's files. `visit` sees each member while it is open."""
    require_members(collection)
    history, records = _indexes(collection)
    listing = b"".join(layout.Entry(member.id, member.name).line for member in collection.members)
    records.append(Item.of(layout.LIST, listing))
    blobs: dict[str, Item] = {}
    verdicts: Counter[str] = Counter()
    progress.step("Verifying the collection", total=len(collection.members))
    for member in collection.members:
        # Hashed before it is verified, and again as it is copied, so that no change in between goes unseen.
        item = _measured(f"{layout.MEMBERS}/{member.path.name}", member.path) if member.path.is_file() else None
        opened = checked(collection, member, keep_files=False)
        if item is None:
            raise _changed(member.label)
        records.append(item)
        verdicts[opened.contents.case.judgement.verdict] += 1
        for pin in opened.predicate.blobs:
            if not collection.records_only and pin.sha256 not in opened.blobs:
                name = f"{layout.BLOBS}/{pin.sha256}"
                blobs.setdefault(name, Item(name, pin.size, pin.sha256, collection.folder / name))
        if visit:
            visit(member, opened)
        progress.advance()
    return Inventory(collection, tuple(history), tuple(records), tuple(blobs.values()), verdicts)


def _indexes(collection: Collection) -> tuple[list[str], list[Item]]:
    """Return the ids and the files of all the collection's indexes, newest first."""
    index = current_index(collection.folder)
    if index.id != collection.index_id:
        raise _changed(layout.INDEX)
    history = [index.id]
    items = [Item.of(layout.INDEX, index.envelope)]
    while index.predicate.previous:
        previous = index.predicate.previous
        name = f"{layout.INDEXES}/{previous}.json"
        with open_file(collection.folder / name) as file:
            index = layout.read_index(file.read(limits.MAX_ENVELOPE_BYTES + 1))
        if index.id != previous:
            raise _changed(name)
        history.append(previous)
        items.append(Item.of(name, index.envelope))
    return history, items


def _measured(name: str, path: Path) -> Item:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Item(name, file.tell(), digest, path)


def _changed(name: str) -> CannotRun:
    hint = "wait until whatever writes to the collection has finished, and try again"
    return CannotRun("collection-changed", f"{name} changed while it was being read", hint)
