"""The silence ledger: what could not be proven, kept in private so that a yield has an honest denominator.

It is a collection of the UNCERTAIN packs, with a file of notes beside its index. Keeping it is never worth a pack's
result, so the functions that write to it raise nothing.
"""

import os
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
_LONGEST_TEXT = 2000
# These reasons say nothing of the fix, so they get no entry.
_ABOUT_THE_CALL = frozenset({"bad-option", "output-exists", "cannot-write", "agent-not-started"})
_USER_INFO = re.compile(r"(?<=://)\S*@")  # a password may hold a slash


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """`id` is that of the signed record, which a failure before the judge does not have."""

    created: str
    kind: Literal["uncertain", "failure"]
    reason: str
    what: str
    message: str
    id: str | None = None

    @property
    def record(self) -> Path | None:
        return ledger_folder() / "members" / f"{self.id}.exf" if self.id else None


def ledger_folder() -> Path:
    return home.data_folder() / "ledger"


def keep_silence(draft: Draft, signer: Signer, message: str) -> Path | None:
    """Returns the path of the signed record, or None if it could not be kept."""
    member = None
    with suppress(Exception), _writing() as folder:
        with suppress(Exception):  # it still counts, even without its record
            # The folder is the user's alone, so whichever of their keys signed last is the curator.
            member = add_draft(folder, draft, None, signer, records_only=True, policy=TrustPolicy(any_signer=True))
        what = _what(draft.name, draft.claim.text)
        _note(folder, "uncertain", draft.claim.reason or "uncertain", what, message, member.id if member else None)
    return member.path if member else None


def note_failure(error: ExhibitError, *, what: str) -> None:
    """For a pack that never reached the judge. `what` names the fix."""
    with suppress(Exception), _writing() as folder:
        _note(folder, "failure", error.reason, what, error.message, None)


@contextmanager
def noting_failures(*, what: str) -> Iterator[None]:
    try:
        yield
    except ExhibitError as error:
        if error.reason not in _ABOUT_THE_CALL:
            note_failure(error, what=what)
        raise


def read_ledger() -> tuple[list[Entry], list[str]]:
    """The entries, oldest first, and warnings about what could not be read."""
    folder, entries, torn = ledger_folder(), [], 0
    notes = b"" if is_absent(folder / _NOTES) else (folder / _NOTES).read_bytes()
    for line in notes.splitlines():
        try:
            entries += [msgspec.json.decode(line, type=Entry)] if line else []
        except (msgspec.DecodeError, UnicodeDecodeError):
            torn += 1
    warnings = [f"{torn} of its notes cannot be read"] if torn else []
    try:
        noted = {entry.id for entry in entries}
        members = members_of(folder, listed_entries(folder, current_index(folder))) if is_collection(folder) else ()
        entries += [_from_record(member) for member in members if member.id not in noted]
    except ExhibitError as error:
        warnings.append(f"its records are damaged ({error.message}); `exf ledger --clear` starts afresh")
    return sorted(entries, key=lambda entry: entry.created), warnings


def clear_ledger() -> None:
    if not is_absent(ledger_folder()):
        with _writing() as folder:
            for path in list(folder.iterdir()):
                remove(path)


@contextmanager
def _writing() -> Iterator[Path]:
    folder = ledger_folder()
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    with locked(folder.with_suffix(".lock")):  # outside the folder, so that clearing does not remove it
        yield folder


def _note(
    folder: Path, kind: Literal["uncertain", "failure"], reason: str, what: str, message: str, record: str | None
) -> None:
    entry = Entry(
        created=in_toto.timestamp(), kind=kind, reason=reason, what=_clean(what), message=_clean(message), id=record
    )
    with (folder / _NOTES).open("a+b") as file:
        torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
        file.write((b"\n" if torn else b"") + msgspec.json.encode(entry) + b"\n")


def _clean(text: str) -> str:
    if holds_private_key(text):
        return "(left out, since it held a private key)"
    return redact(_USER_INFO.sub("", text))[:_LONGEST_TEXT].encode(errors="backslashreplace").decode()


def _what(project: str | None, claim: str) -> str:
    return ": ".join(filter(None, [project, claim.strip().partition("\n")[0]]))


def _from_record(member: Member) -> Entry:
    """For a pack that was killed between its record and its note."""
    archive = read_archive(member.path)
    said = read_predicate(archive.statement, archive.header)
    what, reason = _what(said.source.name, said.claim.text), said.claim.reason or "uncertain"
    return Entry(created=said.created, kind="uncertain", reason=reason, what=what, message="", id=member.id)
