"""Adding to a collection. Replacing the index is the one commit point: until then, nothing written is a member."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from exhibit_format import limits
from exhibit_format.atomic import replacing
from exhibit_format.contents import essential_blobs
from exhibit_format.envelope import container, in_toto
from exhibit_format.envelope.archive import Archive, open_file, read_archive, write_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError, Rejected, UsageError
from exhibit_format.model import collection as layout
from exhibit_format.model.blobs import Blob
from exhibit_format.model.collection import Entry, Index, IndexPredicate
from exhibit_format.reader import open_archive
from exhibit_format.rules.decoding import read_predicate
from exhibit_format.trust.attestations import read_statement_about
from exhibit_format.trust.policy import Grant, TrustPolicy
from exhibit_format.version import PRODUCER
from exhibit_format.writer import Draft, write_exhibit
from verifier.collection.blob_sources import BlobSources
from verifier.collection.reading import (
    Member,
    current_index,
    holds_blob,
    is_collection,
    listed_entries,
    members_of,
    trust_curator,
)
from verifier.support.cache import Cache
from verifier.support.outputs import growing_folder
from verifier.support.progress import SILENT, Progress
from verifier.support.scratch import scratch_folder
from verifier.support.systems import IS_WINDOWS
from verifier.verify.attach import add_attestations

LOCK = ".collection.lock"

# Errors with these reasons are about a path, and already name it.
_REASONS_WITH_A_PATH = frozenset({"missing-file", "not-a-file", "unreadable-file"})


@dataclass(frozen=True)
class Added:
    """What adding did. `members` has one for each exhibit given, and `new` those that were not members before."""

    index_id: str
    count: int
    members: Sequence[Member]
    new: Sequence[Member]
    attestations: int


def add_to_collection(
    folder: Path,
    exhibits: Iterable[tuple[Path, str | None]],
    signer: Signer,
    *,
    blob_folders: Sequence[Path] = (),
    cache: Cache | None = None,
    title: str | None = None,
    policy: TrustPolicy | None = None,
    now: datetime | None = None,
    rename: bool = False,
    progress: Progress = SILENT,
) -> Added:
    """Add all the exhibits or none, making the collection if need be. An existing member gains their attestations.

    Each exhibit has to meet `policy`, as has a curator other than `signer`. With no policy, the caller answers for
    the exhibits, which are only checked to be intact. With `rename`, a name that is taken gets a number.
    """
    sources = BlobSources(blob_folders, cache)
    with _extending(folder, signer, policy, now) as extension:
        for path, name in exhibits:
            with _errors_naming(path):
                member_name = extension.unused_name(name) if name and rename else name
                extension.add(path, member_name, sources)
            progress.advance()
        return extension.commit(title)


def add_draft(
    folder: Path,
    draft: Draft,
    name: str | None,
    signer: Signer,
    *,
    records_only: bool = False,
    policy: TrustPolicy | None = None,
) -> Member:
    """Sign a draft and add it. A collection that begins as `records_only` never holds environment blobs."""
    blobs = {file.blob.sha256: file for file in draft.blobs}
    with scratch_folder() as scratch:
        path = scratch / "draft.exf"
        write_exhibit(replace(draft, blobs=blobs.values()), path, scratch, signer=signer, thin=True)
        with _extending(folder, signer, policy, None, records_only=records_only) as extension:
            extension.add(path, name, BlobSources(known=blobs))
            return extension.commit(None).members[0]


def check_name(name: str) -> None:
    """Raise `UsageError` unless a member can have this name."""
    if not layout.NAME.fullmatch(name):
        hint = "use up to 200 ASCII letters, digits and . _ + -, and start with a letter, a digit or _"
        raise UsageError("bad-name", f"{name[:200]!r} cannot be the name of a member", hint)


class _Extension:
    """One change to a locked collection."""

    def __init__(
        self, folder: Path, signer: Signer, policy: TrustPolicy | None, now: datetime, *, records_only: bool
    ) -> None:
        self._folder = folder
        self._signer = signer
        self._policy = policy
        self._now = now
        self._index = self._trusted_index() if is_collection(folder) else None
        self._records_only = self._index.predicate.records_only if self._index else records_only
        listed = listed_entries(folder, self._index) if self._index else []
        self._entries = {entry.id: entry for entry in listed}
        self._names = {entry.name for entry in self._entries.values()}
        self._given: list[Entry] = []
        self._new: list[Entry] = []
        self._intact_blobs: set[tuple[str, int]] = set()
        self._attestations = 0
        self._uncommitted: list[Path] = []

    def add(self, path: Path, name: str | None, sources: BlobSources) -> None:
        """Write an exhibit's thin file and its blobs, or merge its attestations if it is a member already."""
        archive = read_archive(path)
        if self._policy:
            open_archive(archive, self._policy, self._now, keep_files=False)
        predicate = read_predicate(archive.statement, archive.header)
        carried = essential_blobs(predicate)
        absent = carried - archive.blobs.keys()
        if absent:
            raise Rejected("missing-member", f"the file lacks the blob {min(absent)}, which no exhibit may leave out")
        listed = self._entries.get(archive.signed.id)
        entry = listed or self._new_entry(archive.signed.id, name)
        for blob in predicate.blobs:
            if not self._records_only and blob.sha256 not in carried:
                self._store_blob(blob, archive, sources, needed_before=bool(listed))
        [member] = members_of(self._folder, [entry])
        if listed and _is_intact(member):
            merged = add_attestations(member.path, statements_in(archive), exhibit_id=member.id, policy=self._policy)
            self._attestations += len(merged.added)
        else:
            _write_thin(archive, carried, member.path)
            if not listed:
                self._uncommitted.append(member.path)
        self._given.append(entry)

    def unused_name(self, name: str) -> str:
        """Return the name, with a number after it if a member has it already."""
        candidate = name
        number = 1
        while candidate in self._names:
            number += 1
            candidate = f"{name[:190]}-{number}"  # the longest name leaves no room for a number
        return candidate

    def commit(self, title: str | None) -> Added:
        """Sign a new index if anything changed. A `title` of None keeps the old one, and an empty one removes it."""
        index = self._index
        old_title = index.predicate.title if index else None
        new_title = old_title if title is None else title or None
        if not index or self._new or new_title != old_title:
            index = self._write_index(new_title)
        given = members_of(self._folder, self._given)
        new = members_of(self._folder, self._new)
        return Added(index.id, len(self._entries), given, new, self._attestations)

    def abandon(self) -> None:
        """Remove the files that this change wrote and that no index needs."""
        for path in self._uncommitted:
            path.unlink(missing_ok=True)

    def _trusted_index(self) -> Index:
        """Return the current index, if its curator is the signer or meets the policy."""
        index = current_index(self._folder)
        policy = self._policy or TrustPolicy()
        own = Grant(self._signer.public_key.fingerprint, "author")
        trust_curator(self._folder, index, replace(policy, grants=(*policy.grants, own)), self._now)
        return index

    def _new_entry(self, exhibit_id: str, name: str | None) -> Entry:
        """Put an exhibit on the list, and return its entry."""
        if name is not None:
            check_name(name)
            if name in self._names:
                raise UsageError("name-taken", f"another member of {self._folder} has the name {name}")
        if len(self._entries) >= limits.MAX_COLLECTION_MEMBERS:
            raise UsageError("collection-full", f"{self._folder} has {len(self._entries):,} members", "begin another")
        entry = Entry(exhibit_id, name)
        self._entries[exhibit_id] = entry
        self._names.add(name)
        self._new.append(entry)
        return entry

    def _store_blob(self, blob: Blob, archive: Archive, sources: BlobSources, *, needed_before: bool) -> None:
        """Copy a blob into the collection unless it is there. `needed_before` keeps it if the change is abandoned."""
        # A copy that is there already is hashed too: the user may delete the only intact one after this.
        path = self._folder / layout.BLOBS / blob.sha256
        key = (blob.sha256, blob.size)
        if key not in self._intact_blobs and not holds_blob(path, *key):
            needed_before = needed_before or path.exists()
            with replacing(path) as file:
                file.writelines(sources.find(blob, archive).chunks())
            if not needed_before:
                self._uncommitted.append(path)
        self._intact_blobs.add(key)

    def _write_index(self, title: str | None) -> Index:
        """Write the list and the history, and then the index that commits them."""
        folder = self._folder
        previous = self._index
        entries = self._entries.values()
        if previous and len(os.listdir(folder / layout.INDEXES)) + 1 >= limits.MAX_COLLECTION_INDEXES:
            raise UsageError("collection-full", f"the history of {folder} is as long as one may be", "begin another")
        predicate = IndexPredicate(
            curator=self._signer.public_key.openssh,
            created=in_toto.timestamp(),
            producer=PRODUCER,
            count=len(entries),
            previous=previous.id if previous else None,
            title=title,
            records_only=self._records_only,
        )
        index = layout.read_index(layout.sign_index(predicate, entries, self._signer))
        if previous:
            _write(folder / layout.INDEXES / f"{previous.id}.json", previous.envelope)
        _write(folder / layout.LIST, b"".join(entry.line for entry in entries))
        for part in (layout.MEMBERS, layout.BLOBS, layout.INDEXES, "."):
            _flush_names(folder / part)  # so that a power cut cannot leave an index without what it pins
        self._uncommitted.clear()
        _write(folder / layout.INDEX, index.envelope)
        _flush_names(folder)
        return index


@contextmanager
def _extending(
    folder: Path, signer: Signer, policy: TrustPolicy | None, now: datetime | None, *, records_only: bool = False
) -> Iterator[_Extension]:
    """Lock the collection for one change, which is abandoned if the block raises."""
    _check_folder(folder)
    with growing_folder(folder, LOCK):
        extension = _Extension(folder, signer, policy, now or datetime.now(UTC), records_only=records_only)
        for part in (layout.MEMBERS, layout.BLOBS, layout.INDEXES):
            if (folder / part).is_symlink():
                raise UsageError("cannot-write", f"{folder / part} is a link, which exf does not write through")
            (folder / part).mkdir(exist_ok=True)
        try:
            yield extension
        except BaseException:
            extension.abandon()
            raise


def _check_folder(folder: Path) -> None:
    """Refuse a folder that is not a collection and in which making one would replace files."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError("not-a-collection", f"{folder} is not a folder", "name the collection's folder first")
    # A first writer that was killed leaves a list too, but with members beside it and no history.
    has_foreign_list = (folder / layout.LIST).exists() and not (folder / layout.MEMBERS).is_dir()
    has_history = any((folder / layout.INDEXES).glob("*.json"))
    if (has_foreign_list or has_history) and not is_collection(folder):
        message = f"{folder} has no {layout.INDEX}, but has files that a new collection would replace"
        raise UsageError("not-a-collection", message, "put the index back, or name another folder")


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Put the path before the message of an error, since there may be hundreds of files."""
    try:
        yield
    except ExhibitError as error:
        if error.reason in _REASONS_WITH_A_PATH:
            raise
        raise type(error)(error.reason, f"{path}: {error.message}", error.hint, error.details) from None


def _is_intact(member: Member) -> bool:
    try:
        return member.path.is_file() and read_archive(member.path).signed.id == member.id
    except Rejected:
        return False


def statements_in(archive: Archive) -> list[bytes]:
    """Return the envelopes of the attestations that are signed statements about the exhibit, of any kind."""
    found = []
    with open_file(archive.path) as file:
        for member in container.below(archive.members, container.ATTESTATIONS).values():
            with suppress(ExhibitError):
                limits.enforce(member.size, limits.MAX_ENVELOPE_BYTES, "the size of the envelope")
                envelope = b"".join(container.chunks(file, member))
                read_statement_about(envelope, archive.signed.id)
                found.append(envelope)
    return found


def _write_thin(archive: Archive, carried: set[str], path: Path) -> None:
    """Write a copy of an exhibit that has all its attestations and only the `carried` blobs."""
    blobs = archive.blobs
    attestations = container.below(archive.members, container.ATTESTATIONS)
    with open_file(archive.path) as source, replacing(path) as file:
        write_archive(
            file,
            archive.envelope,
            {digest: container.chunks(source, blobs[digest]) for digest in carried},
            {digest: container.chunks(source, member) for digest, member in attestations.items()},
        )


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def _flush_names(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    if IS_WINDOWS:  # which cannot open a folder as a file
        return
    descriptor = os.open(folder, os.O_RDONLY)
    with suppress(OSError):  # not every file system can
        os.fsync(descriptor)
    os.close(descriptor)
