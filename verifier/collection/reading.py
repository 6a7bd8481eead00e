"""Opening a collection's folder. Members are opened one at a time, so that memory does not grow with them."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from exhibit_format import limits
from exhibit_format.envelope.archive import Archive, open_file, read_archive
from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.errors import ExhibitError, Rejected, UsageError
from exhibit_format.model import collection as layout
from exhibit_format.model.collection import Entry, Index
from exhibit_format.reader import Opened, open_archive
from exhibit_format.trust.policy import Stamp, Trust, TrustPolicy
from exhibit_format.trust.timestamps import read_timestamps

_MIN_ID_PREFIX = 4
_FRESH_COPY = "ask the curator for a fresh copy"


@dataclass(frozen=True, slots=True)
class Member:
    """One exhibit of a collection, as the list names it. Its file may be absent."""

    id: str
    name: str | None
    path: Path

    @property
    def label(self) -> str:
        """What the member is called in messages."""
        return self.name or self.id[:12]


@dataclass(frozen=True, kw_only=True)
class Collection:
    """A collection whose index, list and history are intact, and whose curator is trusted. No member has been read."""

    folder: Path
    index_id: str
    curator: PublicKey
    trust: Trust
    title: str | None
    created: str
    records_only: bool
    members: Sequence[Member]
    policy: TrustPolicy
    now: datetime
    _blob_is_intact: dict[tuple[str, int], bool] = field(default_factory=dict, repr=False, compare=False)

    @property
    def blob_folder(self) -> Path:
        return self.folder / layout.BLOBS

    def opened(self, member: Member, *, keep_files: bool = True) -> Opened:
        """Open one member. Raises what `verify --no-replay` would report of its file, short of the verdict."""
        check_present(member)
        archive = read_archive(member.path)
        check_id(member, archive)
        return open_archive(archive, self.policy, self.now, keep_files=keep_files)

    def find(self, name_or_id_prefix: str) -> Member:
        """Return the member with this name, or else the only one whose id starts this way."""
        wanted = name_or_id_prefix
        found = [member for member in self.members if member.name == wanted]
        if not found and len(wanted) >= _MIN_ID_PREFIX:
            found = [member for member in self.members if member.id.startswith(wanted)]
        if len(found) > 1:
            raise UsageError("ambiguous-member", f"{len(found)} ids start with {wanted}", "give more of the id")
        if not found:
            hint = f"give a name, or the start of an id, from {self.folder / layout.LIST}"
            raise UsageError("unknown-member", f"{self.folder} has no member {wanted!r}", hint)
        return found[0]

    def check_blobs(self, archive: Archive) -> None:
        """Reject a member unless the collection has each blob that it leaves out. Each is hashed only once."""
        if self.records_only:
            return
        carried = archive.blobs
        for pin in archive.header.blobs:
            if pin.sha256 in carried:
                continue
            path = self.blob_folder / pin.sha256
            key = (pin.sha256, pin.size)
            if not path.is_file():
                raise Rejected("missing-member", f"the collection lacks {layout.BLOBS}/{pin.sha256}", _FRESH_COPY)
            if key not in self._blob_is_intact:
                self._blob_is_intact[key] = holds_blob(path, *key)
            if not self._blob_is_intact[key]:
                raise Rejected("digest-mismatch", f"{layout.BLOBS}/{pin.sha256} is not what was signed", _FRESH_COPY)

    def unlisted(self) -> list[str]:
        """Return the files among the members that are not listed. Hidden ones are temporary, or a file manager's."""
        folder = self.folder / layout.MEMBERS
        listed = {member.path.name for member in self.members}
        names = os.listdir(folder) if folder.is_dir() else []
        return sorted(name for name in names if name not in listed and not name.startswith("."))


def is_collection(path: Path) -> bool:
    """Return whether the folder has an index, intact or not."""
    return os.path.lexists(path / layout.INDEX)


def open_collection(folder: Path, policy: TrustPolicy, now: datetime, *, since: str | None = None) -> Collection:
    """Return the collection in a folder. `since` is the id of an index that its history has to include."""
    index = current_index(folder)
    trust = trust_curator(folder, index, policy, now)
    entries = listed_entries(folder, index)
    layout.check_history(index, entries, lambda index_id: _earlier_envelope(folder, index_id), since)
    return Collection(
        folder=folder,
        index_id=index.id,
        curator=index.curator,
        trust=trust,
        title=index.predicate.title,
        created=index.predicate.created,
        records_only=index.predicate.records_only,
        members=members_of(folder, entries),
        policy=policy,
        now=now,
    )


def trust_curator(folder: Path, index: Index, policy: TrustPolicy, now: datetime) -> Trust:
    """Return why the policy trusts the curator, or raise `Untrusted`. The index's tokens lie in its last member."""
    timestamps: tuple[Stamp, ...] = ()
    if policy.tsa_roots and index.predicate.count:
        with suppress(ExhibitError):  # a damaged list or member is reported by its own check
            [last] = members_of(folder, listed_entries(folder, index)[-1:])
            timestamps = read_timestamps(read_archive(last.path), policy, of=index.envelope)
    return layout.trust_curator(index, policy, now, timestamps)


def own_members(folder: Path, signer: Signer) -> Sequence[Member]:
    """Return the members of a collection that `signer` curates, or none if there is no collection yet."""
    if not is_collection(folder):
        return ()
    index = current_index(folder)
    layout.trust_curator(index, TrustPolicy.of([signer.public_key]), datetime.now(UTC))
    return members_of(folder, listed_entries(folder, index))


def index_id_of(id_or_file: str) -> str:
    """Return the id of an index that a user names by its id, or by a copy of it or of its collection."""
    if re.fullmatch("[0-9a-fA-F]{64}", id_or_file):
        return id_or_file.lower()
    path = Path(id_or_file)
    if not os.path.exists(path):
        hint = f"give all 64 digits that `exf verify` printed, or a copy of {layout.INDEX}"
        raise UsageError("bad-option", f"{id_or_file!r} is neither the id of an index nor a file", hint)
    try:
        if path.is_dir():
            return current_index(path).id
        return layout.read_index(_envelope(path)).id
    except Rejected as error:
        raise UsageError("bad-option", f"{path} is not the index of a collection: {error.message}") from None


def current_index(folder: Path) -> Index:
    """Return the folder's newest index, with its signature checked but not its curator."""
    if not os.path.lexists(folder):
        raise UsageError("missing-file", f"{folder} does not exist")
    if not is_collection(folder):
        problem = f"it has no {layout.INDEX}" if folder.is_dir() else "it is not a folder"
        hint = "`exf collect FOLDER FILE...` makes one; loose exhibits are named one by one, as in FOLDER/*.exf"
        raise UsageError("not-a-collection", f"{folder} is not a collection: {problem}", hint)
    return layout.read_index(_envelope(folder / layout.INDEX))


def listed_entries(folder: Path, index: Index) -> list[Entry]:
    """Return the entries of the folder's list that the index pins."""
    if not (folder / layout.LIST).is_file():
        raise Rejected("list-mismatch", f"the collection lacks {layout.LIST}", _FRESH_COPY)
    with open_file(folder / layout.LIST) as file:
        return layout.read_entries(file, index)


def members_of(folder: Path, entries: Iterable[Entry]) -> list[Member]:
    """Return the entries as members, with the paths of their files."""
    below = folder / layout.MEMBERS
    return [Member(entry.id, entry.name, below / f"{entry.id}.exf") for entry in entries]


def check_present(member: Member) -> None:
    """Reject a member whose file is absent."""
    if not member.path.is_file():
        raise Rejected("missing-member", f"the collection lacks its member {member.label}", _FRESH_COPY)


def check_id(member: Member, archive: Archive) -> None:
    """Reject a member whose file holds another exhibit."""
    layout.check_member(Entry(member.id, member.name), archive.signed.id)


def holds_blob(path: Path, sha256: str, size: int) -> bool:
    """Return whether the path is a file with this digest and size."""
    if not path.is_file() or path.stat().st_size != size:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _earlier_envelope(folder: Path, index_id: str) -> bytes:
    path = folder / layout.INDEXES / f"{index_id}.json"
    if not path.is_file():
        raise Rejected("bad-history", f"the collection lacks its earlier index {index_id}", _FRESH_COPY)
    return _envelope(path)


def _envelope(path: Path) -> bytes:
    """Return an envelope's bytes, or just enough of a larger file for it to be refused."""
    with open_file(path) as file:
        return file.read(limits.MAX_ENVELOPE_BYTES + 1)
