"""Adding to a collection. Replacing the index is the one commit point: until then, nothing written is a member."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from exhibit_format import limits
from exhibit_format.atomic import replacing
from exhibit_format.contents import essential_blobs
from exhibit_format.envelope import container, in_toto
from exhibit_format.envelope.archive import Archive, open_file, read_archive, write_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import CannotRun, ExhibitError, Rejected, UsageError
from exhibit_format.model import collection as layout
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.collection import Entry, Index, IndexPredicate
from exhibit_format.reader import open_archive
from exhibit_format.rules.decoding import read_predicate
from exhibit_format.trust.attestations import read_statement_about
from exhibit_format.trust.policy import Grant, TrustPolicy
from exhibit_format.version import PRODUCER
from exhibit_format.writer import Draft, build_exhibit
from verifier.collection.reading import Member, current_index, holds_blob, is_collection, listed_entries, members_of
from verifier.support.cache import Cache
from verifier.support.outputs import growing_folder
from verifier.support.progress import SILENT, Progress
from verifier.support.scratch import scratch_folder
from verifier.verify.attach import add_attestations
from verifier.verify.blobs import blobs_beside, in_folders

LOCK = ".collection.lock"


@dataclass(frozen=True)
class Added:
    """`members` has one for each exhibit given, and `new` those that were not members before."""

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
    """Adds all or none, making the collection if there is none. One that is a member already gives its attestations.

    Each exhibit has to meet `policy`, as has a curator other than `signer`. With no policy, the caller answers for
    the exhibits, which are only checked to be intact. With `rename`, a name that is taken gets a number.
    """
    with _extending(folder, signer, policy, now) as extension:
        for path, name in exhibits:
            with _naming(path):
                extension.add(path, extension.free(name) if name and rename else name, _Supplies(blob_folders, cache))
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
    blobs = {each.blob.sha256: each for each in draft.blobs}
    with scratch_folder() as scratch:
        path = scratch / "draft.exf"
        build_exhibit(replace(draft, blobs=blobs.values()), path, signer=signer, thin=True)
        with _extending(folder, signer, policy, None, records_only=records_only) as extension:
            extension.add(path, name, _Supplies(at_hand=blobs))
            return extension.commit(None).members[0]


def check_name(name: str) -> None:
    if not layout.NAME.fullmatch(name):
        hint = "use up to 200 ASCII letters, digits and . _ + -, and start with a letter, a digit or _"
        raise UsageError("bad-name", f"{name[:200]!r} cannot be the name of a member", hint)


@dataclass(frozen=True)
class _Supplies:
    folders: Sequence[Path] = ()
    cache: Cache | None = None
    at_hand: dict[str, BlobFile] = field(default_factory=dict)

    def find(self, blob: Blob, archive: Archive) -> BlobFile:
        if member := archive.blobs.get(blob.sha256):
            return BlobFile(blob, archive.path, member.offset)
        found = self.at_hand.get(blob.sha256) or in_folders(blob, [*self.folders, *blobs_beside(archive.path)])
        if found := found or (self.cache.find_blob(blob) if self.cache else None):
            return found
        hint = "name the folder that has it with --blobs DIR"
        raise CannotRun("missing-blob", f"this thin exhibit needs the blob {blob.sha256}", hint)


class _Extension:
    """One change to a locked collection."""

    def __init__(
        self, folder: Path, signer: Signer, policy: TrustPolicy | None, now: datetime, *, records_only: bool
    ) -> None:
        self._folder, self._signer, self._policy, self._now = folder, signer, policy, now
        self._index = self._trusted_index() if is_collection(folder) else None
        self._records_only = self._index.predicate.records_only if self._index else records_only
        self._entries = {entry.id: entry for entry in (listed_entries(folder, self._index) if self._index else ())}
        self._names = {entry.name for entry in self._entries.values()}
        self._given: list[Entry] = []
        self._new: list[Entry] = []
        self._sound_blobs: set[tuple[str, int]] = set()
        self._attestations = 0
        self._uncommitted: list[Path] = []

    def add(self, path: Path, name: str | None, supplies: _Supplies) -> None:
        archive = read_archive(path)
        if self._policy:
            open_archive(archive, self._policy, self._now, keep_files=False)
        predicate = read_predicate(archive.statement, archive.header)
        carried = essential_blobs(predicate)
        if absent := carried - archive.blobs.keys():
            raise Rejected("missing-member", f"the file lacks the blob {min(absent)}, which no exhibit may leave out")
        listed = self._entries.get(archive.signed.id)
        entry = listed or self._list(archive.signed.id, name)
        for blob in () if self._records_only else predicate.blobs:
            if blob.sha256 not in carried:
                self._share(blob, archive, supplies, needed_before=bool(listed))
        [member] = members_of(self._folder, [entry])
        if listed and _is_intact(member):
            merged = add_attestations(member.path, statements_in(archive), exhibit_id=member.id, policy=self._policy)
            self._attestations += len(merged.added)
        else:
            _write_thin(archive, carried, member.path)
            self._uncommitted += [] if listed else [member.path]
        self._given.append(entry)

    def free(self, name: str) -> str:
        numbered = (f"{name[:190]}-{number}" for number in itertools.count(2))
        return next(each for each in itertools.chain([name], numbered) if each not in self._names)

    def commit(self, title: str | None) -> Added:
        index, folder = self._index, self._folder
        if not index or self._new or title not in (None, index.predicate.title or ""):
            index = self._write_index(index.predicate.title if index and title is None else title or None)
        given, new = members_of(folder, self._given), members_of(folder, self._new)
        return Added(index.id, len(self._entries), given, new, self._attestations)

    def abandon(self) -> None:
        for path in self._uncommitted:
            path.unlink(missing_ok=True)

    def _trusted_index(self) -> Index:
        index, policy = current_index(self._folder), self._policy or TrustPolicy()
        own = Grant(self._signer.public_key.fingerprint, "author")
        layout.trust_curator(index, replace(policy, grants=(*policy.grants, own)), self._now)
        return index

    def _list(self, exhibit_id: str, name: str | None) -> Entry:
        if name is not None:
            check_name(name)
            if name in self._names:
                raise UsageError("name-taken", f"another member of {self._folder} has the name {name}")
        if len(self._entries) >= limits.MAX_COLLECTION_MEMBERS:
            raise UsageError("collection-full", f"{self._folder} has {len(self._entries):,} members", "begin another")
        entry = self._entries[exhibit_id] = Entry(exhibit_id, name)
        self._names.add(name)
        self._new.append(entry)
        return entry

    def _share(self, blob: Blob, archive: Archive, supplies: _Supplies, *, needed_before: bool) -> None:
        # A copy that is there already is hashed too: the user may delete the only sound one after this.
        path, key = self._folder / layout.BLOBS / blob.sha256, (blob.sha256, blob.size)
        if key not in self._sound_blobs and not holds_blob(path, *key):
            needed_before = needed_before or path.exists()
            with replacing(path) as file:
                file.writelines(supplies.find(blob, archive).chunks())
            self._uncommitted += [] if needed_before else [path]
        self._sound_blobs.add(key)

    def _write_index(self, title: str | None) -> Index:
        folder, previous, entries = self._folder, self._index, self._entries.values()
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
    _check_place(folder)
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


def _check_place(folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError("not-a-collection", f"{folder} is not a folder", "name the collection's folder first")
    # A first writer that was killed leaves a list too, but with members beside it and no history.
    foreign = (folder / layout.LIST).exists() and not (folder / layout.MEMBERS).is_dir()
    if (foreign or any((folder / layout.INDEXES).glob("*.json"))) and not is_collection(folder):
        message = f"{folder} has no {layout.INDEX}, but has files that a new collection would replace"
        raise UsageError("not-a-collection", message, "put the index back, or name another folder")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Among hundreds of files, an error has to say which."""
    try:
        yield
    except ExhibitError as error:
        if str(path) in error.message:
            raise
        raise type(error)(error.reason, f"{path}: {error.message}", error.hint, error.details) from None


def _is_intact(member: Member) -> bool:
    try:
        return member.path.is_file() and read_archive(member.path).signed.id == member.id
    except Rejected:
        return False


def statements_in(archive: Archive) -> list[bytes]:
    """The attestations that are signed statements about the exhibit, of whatever kind."""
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
    blobs, attestations = archive.blobs, container.below(archive.members, container.ATTESTATIONS)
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
    descriptor = os.open(folder, os.O_RDONLY)
    with suppress(OSError):  # not every file system can
        os.fsync(descriptor)
    os.close(descriptor)
