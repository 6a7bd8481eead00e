"""The ledger: a private list of what could not be proven, so that successes can be counted against all attempts.

It is a collection of the UNCERTAIN packs, with a file of notes beside its index. A pack must not fail because of
the ledger, so the functions that add to it raise nothing.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec

from exhibit_format.envelope import in_toto
from exhibit_format.envelope.archive import read_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError
from exhibit_format.rules.decoding import read_predicate
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.writer import Draft
from verifier.collection import Member, add_draft, is_collection
from verifier.collection.reading import current_index, listed_entries, members_of
from verifier.keys.sources import holds_private_key
from verifier.support import home
from verifier.support.cache import locked
from verifier.support.credentials import redact
from verifier.support.files import remove
from verifier.support.presence import is_absent

_NOTES = "notes.jsonl"
_MAX_TEXT_LENGTH = 2000
# These reasons say nothing of the fix, so they get no entry.
_ABOUT_THE_CALL = frozenset({"bad-option", "output-exists", "cannot-write", "agent-not-started"})
_USER_INFO = re.compile(r"(?<=://)\S*@")  # a password may hold a slash


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """One attempt that proved nothing. `id` is that of its signed record, which a failure before the judge lacks."""

    created: str
    kind: Literal["uncertain", "failure"]
    reason: str
    what: str
    message: str
    id: str | None = None

    @property
    def record(self) -> Path | None:
        """The path of the signed record, if there is one."""
        return ledger_folder() / "members" / f"{self.id}.exf" if self.id else None


def ledger_folder() -> Path:
    return home.data_folder() / "ledger"


def keep_silence(draft: Draft, signer: Signer, message: str) -> Path | None:
    """Sign an UNCERTAIN draft into the ledger. Return the record's path, or None if it could not be kept."""
    member = None
    with suppress(Exception), _writing() as folder:
        with suppress(Exception):  # it still counts, even without its record
            # The folder is the user's alone, so whichever of their keys signed last is the curator.
            member = add_draft(folder, draft, None, signer, records_only=True, policy=TrustPolicy(any_signer=True))
        what = _what(draft.name, draft.claim.text)
        _note(folder, "uncertain", draft.claim.reason or "uncertain", what, message, member.id if member else None)
    return member.path if member else None


def note_failure(error: ExhibitError, *, what: str) -> None:
    """Add an entry for a pack that never reached the judge. `what` names the fix."""
    with suppress(Exception), _writing() as folder:
        _note(folder, "failure", error.reason, what, error.message, None)


@contextmanager
def noting_failures(*, what: str) -> Iterator[None]:
    """Add an entry for an error in the block, unless it is about the call and not the fix, and raise it again."""
    try:
        yield
    except ExhibitError as error:
        if error.reason not in _ABOUT_THE_CALL:
            note_failure(error, what=what)
        raise


def read_ledger() -> tuple[list[Entry], list[str]]:
    """Return the entries, oldest first, and warnings about what could not be read."""
    folder = ledger_folder()
    entries = []
    unreadable = 0
    notes = b"" if is_absent(folder / _NOTES) else (folder / _NOTES).read_bytes()
    for line in filter(None, notes.splitlines()):
        try:
            entries.append(msgspec.json.decode(line, type=Entry))
        except (msgspec.DecodeError, UnicodeDecodeError):
            unreadable += 1
    warnings = [f"{unreadable} of its notes cannot be read"] if unreadable else []
    try:
        noted = {entry.id for entry in entries}
        members = members_of(folder, listed_entries(folder, current_index(folder))) if is_collection(folder) else ()
        entries += [_from_record(member) for member in members if member.id not in noted]
    except ExhibitError as error:
        warnings.append(f"its records are damaged ({error.message}); `exf ledger --clear` starts afresh")
    return sorted(entries, key=lambda entry: entry.created), warnings


def clear_ledger() -> None:
    """Remove every entry and record."""
    if not is_absent(ledger_folder()):
        with _writing() as folder:
            for path in list(folder.iterdir()):
                remove(path)


@contextmanager
def _writing() -> Iterator[Path]:
    """Lock the ledger and provide its folder, which only the user can read."""
    folder = ledger_folder()
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    with locked(folder.with_suffix(".lock")):  # outside the folder, so that clearing does not remove it
        yield folder


def _note(
    folder: Path, kind: Literal["uncertain", "failure"], reason: str, what: str, message: str, record: str | None
) -> None:
    """Append an entry to the file of notes."""
    entry = Entry(
        created=in_toto.timestamp(), kind=kind, reason=reason, what=_clean(what), message=_clean(message), id=record
    )
    with (folder / _NOTES).open("a+b") as file:
        line = msgspec.json.encode(entry) + b"\n"
        size = file.tell()
        file.seek(max(0, size - 1))
        if size and file.read(1) != b"\n":  # the last writer was killed within its line
            line = b"\n" + line
        file.write(line)


def _clean(text: str) -> str:
    """Return the text without secrets, and short enough for a note."""
    if holds_private_key(text):
        return "(left out, since it held a private key)"
    shortened = redact(_USER_INFO.sub("", text))[:_MAX_TEXT_LENGTH]
    return shortened.encode(errors="backslashreplace").decode()  # JSON cannot hold a lone surrogate


def _what(project: str | None, claim: str) -> str:
    """Return what an entry is about: the project and the claim's first line."""
    return ": ".join(filter(None, [project, claim.strip().partition("\n")[0]]))


def _from_record(member: Member) -> Entry:
    """Return the entry for a pack that was killed between writing its record and its note."""
    archive = read_archive(member.path)
    predicate = read_predicate(archive.statement, archive.header)
    what = _what(predicate.source.name, predicate.claim.text)
    reason = predicate.claim.reason or "uncertain"
    return Entry(created=predicate.created, kind="uncertain", reason=reason, what=what, message="", id=member.id)
