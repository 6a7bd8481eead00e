"""Signing what the workers found, and putting each result in the collection or the ledger exactly once.

A checkpoint is written before that step and marked `filed` after it. For one without the mark, the collection and the
ledger themselves say whether the step took place.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.envelope import in_toto
from exhibit_format.envelope.archive import read_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import CannotRun, ExhibitError, Rejected, Untrusted, UsageError
from exhibit_format.model.collection import MEMBERS
from exhibit_format.rules.decoding import read_predicate
from verifier.batch.attempt import Attempt
from verifier.batch.checkpoints import Checkpoints, Result
from verifier.batch.manifest import Fix
from verifier.collection import add_draft, ledger, own_members
from verifier.sandbox.processes import TIME_LIMIT, Ended
from verifier.support.credentials import redact
from verifier.support.wording import some_of


class Filer:
    """Files results in the collection or the ledger. With no signer, as in a probe, it keeps only checkpoints."""

    def __init__(self, folder: Path, checkpoints: Checkpoints, signer: Signer | None) -> None:
        self._folder, self._checkpoints, self._signer = folder, checkpoints, signer

    def recover(self, fixes: Sequence[Fix]) -> dict[str, Result]:
        """Return the results of earlier runs that still apply, by name, and finish filing any that was cut short."""
        members = self._members()
        results = {}
        for fix in fixes:
            result = self._checkpoints.load(fix)
            if not result:
                continue
            if self._signer and result.is_member and not result.filed and fix.name not in members:
                self._remove_unlisted(result, set(members.values()))
            if not fix.has_digest(result.digest):
                continue
            if confirmed := self._confirmed(result, members.get(fix.name)):
                results[fix.name] = confirmed
        taken = [fix.name for fix in fixes if fix.name in members and fix.name not in results]
        if taken:
            message = f"{self._folder} already has a member that was packed with other options: {some_of(taken)}"
            hint = "a collection only grows: put the row and the options back, give it a new id, or use another folder"
            raise UsageError("name-taken", message, hint)
        return results

    def file(self, fix: Fix, ended: Ended[Attempt], seconds: float) -> Result:
        """Save an attempt's log and checkpoint, and put it in the collection or the ledger."""
        self._checkpoints.log(fix.name).write_bytes(ended.output + _explanation(ended.error))
        blank = Result(name=fix.name, digest=fix.digest, finished=in_toto.timestamp(), seconds=round(seconds, 1))
        result = _judged(blank, ended.value) if ended.value else _failed(blank, ended.error)
        if not self._signer:
            return self._mark_filed(result)
        self._checkpoints.save(result)
        if not ended.value:
            return self._note_failure(result)
        if not result.is_member:
            record = ledger.keep_silence(ended.value.draft(), self._signer, result.message)
            return self._mark_filed(result, record.stem if record else None)
        try:
            # This opens what it signs: the states, the records and the verdict are checked as a verifier would.
            member = add_draft(self._folder, ended.value.draft(), fix.name, self._signer)
            return self._mark_filed(result, member.id)
        except Rejected as error:
            self._members()  # raises if it is the collection that is at fault
            return self._note_failure(self._checkpoints.save(_failed(blank, error)))

    def _members(self) -> dict[str | None, str]:
        """Return the ids of the collection's members, by name."""
        if not self._signer:
            return {}
        try:
            return {each.name: each.id for each in own_members(self._folder, self._signer)}
        except Untrusted:
            message = f"the collection in {self._folder} was signed with another key"
            raise UsageError("batch-changed", message, "give that key with --key, or name another folder") from None

    def _confirmed(self, result: Result, member: str | None) -> Result | None:
        """Return the result, marked as filed, if the collection or the ledger agrees with it.

        `member` is the id of the collection's member of that name. None means that the fix has to be packed again.
        """
        if not self._signer:
            return result
        if result.is_member or member:
            if not (member and result.is_member and result.id in (None, member)):
                return None
            return result if result.filed else self._mark_filed(result, member)
        if result.filed:
            return result
        for entry in reversed(ledger.read_ledger()[0]):
            if _is_about(entry, result):
                return self._mark_filed(result, entry.id)
        return None if result.verdict else self._note_failure(result)

    def _remove_unlisted(self, result: Result, listed: set[str]) -> None:
        """Delete the file of a member that was written, but never reached the index."""
        for path in (self._folder / MEMBERS).glob("*.exf"):
            if path.stem not in listed and _has_salt(path, result.salt):
                path.unlink()

    def _note_failure(self, result: Result) -> Result:
        """Note in the ledger that a fix failed before the judge."""
        if result.reason != "agent-not-started":  # that says nothing of the fix
            ledger.note_failure(CannotRun(result.reason or "", result.message), what=result.name)
        return self._mark_filed(result)

    def _mark_filed(self, result: Result, exhibit_id: str | None = None) -> Result:
        return self._checkpoints.save(replace(result, id=exhibit_id, filed=True))


def _judged(blank: Result, attempt: Attempt) -> Result:
    return replace(
        blank,
        verdict=attempt.claim.verdict,
        reason=attempt.claim.reason,
        message=_clean(attempt.message),
        hint=attempt.hint and _clean(attempt.hint),
        tests=attempt.claim.tests,
        warnings=tuple(map(_clean, attempt.warnings)),
        secrets=tuple(secret.path for secret in attempt.secrets),
        platform=attempt.host.platform,
        sandbox=attempt.host.sandbox,
        salt=attempt.parts["salt"],
    )


def _failed(blank: Result, error: ExhibitError | None) -> Result:
    assert error
    hint = "raise --time-limit, and add --retry" if error.reason == TIME_LIMIT else error.hint
    return replace(blank, reason=error.reason, message=_clean(error.message), hint=hint and _clean(hint))


def _explanation(error: ExhibitError | None) -> bytes:
    """Return what an error adds to the fix's log."""
    lines = [str(error), *error.details.get("lines", ())] if error else []
    return "".join(f"{_clean(line)}\n" for line in lines).encode()


def _clean(text: str) -> str:
    """Return text without credentials, and with what is not valid text escaped."""
    return redact(text).encode(errors="backslashreplace").decode()


def _is_about(entry: ledger.Entry, result: Result) -> bool:
    """Return whether an entry of the ledger was written for this result."""
    if not entry.record:
        return (entry.what, entry.reason) == (result.name, result.reason) and entry.created >= result.finished
    return entry.reason == result.reason and _has_salt(entry.record, result.salt)


def _has_salt(exhibit: Path, salt: str | None) -> bool:
    """Return whether an exhibit has this salt. Each attempt has its own, which is known before the id is."""
    with suppress(ExhibitError):
        archive = read_archive(exhibit)
        return bool(salt) and read_predicate(archive.statement, archive.header).salt == salt
    return False
