"""A collection's signed index, its list of members and its history (spec §15). Nothing here opens a member."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, BinaryIO, NamedTuple

from msgspec import Meta, Struct

from exhibit_format import limits
from exhibit_format.envelope import dsse, in_toto, strict_json
from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.errors import Rejected, Untrusted
from exhibit_format.model.fields import Count, Sha256, Timestamp, moment
from exhibit_format.trust.policy import Stamp, Trust, TrustPolicy, decide

COLLECTION_TYPE = "urn:exhibit-format:collection:v1"

# What a collection's folder holds.
INDEX = "index.dsse.json"
LIST = "members.txt"
INDEXES = "indexes"
MEMBERS = "members"
BLOBS = "blobs"

# A name can serve as a file's name, an argument or a spreadsheet's cell without quoting.
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._+-]{0,199}")
_LINE = re.compile(rf"([0-9a-f]{{64}})(?: ({NAME.pattern}))?\n".encode())
_MAX_LINE_BYTES = 64 + 1 + 200 + 1  # an id, a space, a name and the line's end


class IndexPredicate(Struct, frozen=True, kw_only=True):
    """`records_only` says that the members' environment blobs were left out on purpose."""

    curator: str
    created: Timestamp
    producer: str
    count: Count
    previous: Sha256 | None
    title: Annotated[str, Meta(min_length=1)] | None = None
    records_only: bool = False

    def __post_init__(self) -> None:
        moment(self.created)


class Entry(NamedTuple):
    """One line of the list: a member's id, and its name if it has one."""

    id: str
    name: str | None

    @property
    def line(self) -> bytes:
        return f"{self.id} {self.name}\n".encode() if self.name else f"{self.id}\n".encode()


@dataclass(frozen=True)
class Index:
    """An index whose signature holds. `digest` is that of the first `predicate.count` lines of the list."""

    id: str
    envelope: bytes
    curator: PublicKey
    predicate: IndexPredicate
    digest: str


class _Summary(NamedTuple):
    """What is kept in memory of an earlier index, of which there can be very many."""

    id: str
    member_count: int
    digest: str


def sign_index(predicate: IndexPredicate, entries: Iterable[Entry], signer: Signer) -> bytes:
    """Return the envelope of a new index, which pins the list of these entries."""
    digest = hashlib.sha256(b"".join(entry.line for entry in entries)).hexdigest()
    return in_toto.sign_statement(COLLECTION_TYPE, (in_toto.Subject(LIST, {"sha256": digest}),), predicate, signer)


def read_index(envelope: bytes) -> Index:
    """Return the index in an envelope. Raise `Rejected` unless it is intact."""
    signed = dsse.unseal(envelope)
    statement = in_toto.read_statement(signed, COLLECTION_TYPE)
    predicate = strict_json.convert(statement.predicate, IndexPredicate, "bad-statement", "the index")
    in_toto.check_signer(signed, predicate.curator)
    digest = statement.subject[0].digest.get("sha256", "")
    if statement.subject != (in_toto.Subject(LIST, {"sha256": digest}),):
        raise Rejected("subject-mismatch", f"the index's subject is not {LIST} alone")
    limits.enforce(predicate.count, limits.MAX_COLLECTION_MEMBERS, "the number of members")
    return Index(signed.id, envelope, signed.signer, predicate, digest)


def trust_curator(index: Index, policy: TrustPolicy, now: datetime, timestamps: tuple[Stamp, ...] = ()) -> Trust:
    """Return why the policy trusts the index's curator, or raise `Untrusted`. `timestamps` date its signature.

    Witnesses speak of members, so they neither vouch for a curator nor are demanded of one.
    """
    try:
        return decide(replace(policy, min_witnesses=0, vouch=False), index.curator, (), now, timestamps)
    except Untrusted as error:
        raise Untrusted(error.reason, f"the collection's index: {error.message}", error.hint) from None


def read_entries(file: BinaryIO, index: Index) -> list[Entry]:
    """Return the entries that the index pins. Later lines are from a writer that has not committed, and are ignored."""
    lines = [file.readline(_MAX_LINE_BYTES) for _ in range(index.predicate.count)]
    if hashlib.sha256(b"".join(lines)).hexdigest() != index.digest:
        message = f"{LIST} is not the list that was signed: a member was removed, moved, renamed or replaced"
        raise Rejected("list-mismatch", message, "ask the curator for a fresh copy")
    entries = [_entry(line, number) for number, line in enumerate(lines, 1)]
    names = [entry.name for entry in entries if entry.name]
    if len({entry.id for entry in entries}) < len(entries) or len(set(names)) < len(names):
        raise Rejected("bad-list", f"{LIST} has an id or a name twice")
    return entries


def check_history(index: Index, entries: Sequence[Entry], load: Callable[[str], bytes], since: str | None) -> None:
    """Check that the list begins with the list of each earlier index, and that `since` is in the history.

    `load` gives the envelope that is kept under an id. `since` is the id of an index that was seen before.
    """
    history = [_Summary(each.id, each.predicate.count, each.digest) for each in _earlier(index, load)]
    digest = hashlib.sha256()
    hashed_count = 0
    for earlier in reversed(history):
        digest.update(b"".join(entry.line for entry in entries[hashed_count : earlier.member_count]))
        hashed_count = earlier.member_count
        if digest.hexdigest() != earlier.digest:
            raise Rejected("bad-history", f"the list does not begin with the members of the earlier index {earlier.id}")
    if since not in (None, index.id) and not any(earlier.id == since for earlier in history):
        message = f"its history does not include the index {since}: it is older than that, rewritten, or another one"
        raise Untrusted("history-diverged", message, "ask the curator why, and keep the copy that you saw before")


def check_member(entry: Entry, found_id: str) -> None:
    """Reject a member's file that holds another exhibit than the list says."""
    if found_id != entry.id:
        message = f"another exhibit has taken the place of {entry.name or entry.id[:12]}"
        raise Rejected("member-mismatch", message, "ask the curator for a fresh copy")


def _earlier(index: Index, load: Callable[[str], bytes]) -> Iterator[Index]:
    """Yield the earlier indexes, newest first. Their curators need no trust, since each is pinned by the next."""
    length = 1
    while index.predicate.previous:
        previous = index.predicate.previous
        length += 1
        limits.enforce(length, limits.MAX_COLLECTION_INDEXES, "the number of indexes")
        later = index
        index = read_index(load(previous))
        if index.id != previous:
            raise Rejected("bad-history", f"{INDEXES}/{previous}.json is not the index that it is named after")
        if index.predicate.count > later.predicate.count:
            raise Rejected("bad-history", f"the index {later.id} has fewer members than the one before it")
        yield index


def _entry(line: bytes, number: int) -> Entry:
    match = _LINE.fullmatch(line)
    if not match:
        raise Rejected("bad-list", f"line {number} of {LIST} is not an exhibit's id with an optional name")
    return Entry(match[1].decode(), match[2].decode() if match[2] else None)
