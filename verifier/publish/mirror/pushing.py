"""Pushing a verified collection to a record. Whatever breaks, the same call again goes on with the same record."""

import secrets
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urlsplit

from exhibit_format.errors import CannotRun, Untrusted, UsageError
from verifier.collection import Collection
from verifier.publish.export.catalog import description, unproven_warnings
from verifier.publish.export.citation import Citation, default_title
from verifier.publish.export.inventory import take_inventory
from verifier.publish.mirror.deposit import MANIFEST, Deposit, Manifest, make_deposit
from verifier.publish.mirror.description import record_metadata
from verifier.publish.mirror.invenio import Invenio, OverQuota, Record
from verifier.publish.mirror.memory import Memory, State, remembering
from verifier.publish.mirror.transport import ATTEMPTS, Refused, Throttled, Transient, Transport
from verifier.support.progress import SILENT, Progress

_CHOOSE = "name its record with --record ID, or add --new-record to make another"
# What a record may hold unless the server's operators allow more.
_GB = 10**9
_ZENODO_HOSTS = ("zenodo.org", "sandbox.zenodo.org")
_ZENODO_QUOTA_GB = 50
_USUAL_QUOTA_GB = 10


@dataclass(frozen=True, kw_only=True)
class PushOptions:
    """How to describe a record, which record to use, and whether to publish it."""

    citation: Citation = field(default_factory=Citation)
    publish: bool = False
    record: str | None = None
    new_record: bool = False


@dataclass(kw_only=True)
class Pushed:
    """What a push did. `sha256` is the manifest's, and `uploaded` counts files."""

    state: Literal["draft", "published", "unchanged", "copied"]
    sha256: str
    warnings: list[str]
    uploaded: int = 0
    record: str | None = None
    doi: str | None = None
    url: str | None = None


def check_extends(deposit: Deposit, earlier: Manifest | None, where: str, hint: str) -> None:
    """Raise Untrusted unless the deposit's collection is, or grew from, the one that a mirror already holds."""
    if earlier and earlier.index_id not in deposit.history:
        message = f"{where} holds the index {earlier.index_id}, which this collection does not extend"
        raise Untrusted("history-diverged", message, hint)


def push_to_server(
    collection: Collection, server: str, token: str, options: PushOptions, progress: Progress = SILENT
) -> Pushed:
    """Verify a collection, and bring its record on a server up to date with it."""
    inventory = take_inventory(collection, progress)
    deposit = make_deposit(inventory, progress)
    verdicts = inventory.verdicts
    title = default_title(collection.title, collection.index_id)
    about = description(verdicts, collection.index_id)
    with closing(Transport(server, token, progress)) as http, remembering(server, deposit.history[-1]) as memory:
        pushed = _Push(Invenio(http), memory, deposit, options, title, about).run()
    pushed.warnings += [*options.citation.warnings(), *unproven_warnings(verdicts)]
    section = "uploads" if pushed.state == "draft" else "records"
    pushed.url = f"{server}/{section}/{pushed.record}"
    return pushed


@dataclass(frozen=True)
class _Push:
    """One push of a deposit to a server."""

    api: Invenio
    memory: Memory
    deposit: Deposit
    options: PushOptions
    title: str
    about: str

    def run(self) -> Pushed:
        """Find or make the draft and fill it, unless the latest published version is up to date."""
        known = self._record_id()
        draft = self.api.draft(known)
        if draft is None:
            latest, unchanged = self._published(known)
            if unchanged:
                self.memory.save(State(latest.id))
                unused = ["no new version was made, so the citation options were not applied"]
                warnings = unused if self.options.citation != Citation() else []
                sha256 = self.deposit.manifest.sha256
                return Pushed(state="unchanged", sha256=sha256, warnings=warnings, record=latest.id, doi=latest.doi)
            draft = self.api.new_version(latest.id)
        files = self.api.files(draft.id)
        if MANIFEST in files and files[MANIFEST].status == "completed":
            check_extends(self.deposit, self.api.manifest(draft.id, draft=True), f"the draft {draft.id}", _CHOOSE)
        self.memory.save(State(draft.id))
        if not files and draft.id != known:
            self.api.import_files(draft.id)
            draft = self.api.draft(draft.id) or draft  # the choice of a preview comes with the files
        return self._fill(draft)

    def _fill(self, draft: Record) -> Pushed:
        """Describe the draft, upload its files, and publish it if that was asked for."""
        metadata = self._metadata(draft.metadata, self.about)
        self._check_citable(metadata)
        pushed = Pushed(state="draft", sha256=self.deposit.manifest.sha256, record=draft.id, warnings=[])
        # The DOI comes first, since a server may find fault with a new version that has none yet.
        try:
            pushed.doi = self.api.reserve_doi(draft.id)
        except Refused as error:  # not every server gives DOIs
            pushed.warnings.append(f"no DOI was reserved: {error.message}")
        remarks = self.api.describe(draft, metadata)
        pushed.warnings += [f"the server remarks on {each.text}" for each in remarks]
        pushed.uploaded = self._upload(draft.id)
        if self.options.publish:
            # The server leaves out a field that it finds fault with, and publishing cannot be undone.
            faults = [remark.text for remark in remarks if not remark.advice]
            if faults:
                message = f"the draft {draft.id} was not published: the server remarks on {faults[0]}"
                raise UsageError("mirror-refused", message, "correct it and push again, or publish on its pages")
            pushed.doi = self.api.publish(draft.id).doi or pushed.doi
            pushed.state = "published"
        return pushed

    def _published(self, known: str) -> tuple[Record, bool]:
        """Return the latest version, and whether it holds this very deposit."""
        latest = self.api.latest(known)
        if not latest:
            raise UsageError("unknown-record", f"the server has no record or draft {known}", _CHOOSE)
        earlier = self.api.manifest(latest.id)
        if not earlier:
            raise UsageError("not-a-mirror", f"the record {latest.id} holds no {MANIFEST}", _CHOOSE)
        check_extends(self.deposit, earlier, f"the record {latest.id}", _CHOOSE)
        return latest, earlier == self.deposit.manifest

    def _record_id(self) -> str:
        """Return the id of the record that was named or is remembered, or else of a new draft."""
        if self.options.record:
            return self.options.record
        state = State() if self.options.new_record else self.memory.load()
        if state.record:
            record = state.record
        elif state.creating:
            record = self._recover(state.creating)
        else:
            record = self._create()
        self.memory.save(State(record))
        return record

    def _create(self) -> str:
        """Make a draft, and return its id. A random word in its description finds it if the answer is lost."""
        word = secrets.token_hex(16)
        # Between spaces, since an index that strips punctuation would join it to the next tag.
        metadata = self._metadata({}, f"{self.about} Deposit {word} is under way.")
        self._check_citable(metadata)
        self.api.own_records(word)  # so that a bad token or address fails while it is certain that nothing was made
        for attempt in range(ATTEMPTS):
            self.memory.save(State(creating=word))
            try:
                return self.api.create(metadata).id
            except (Refused, Throttled) as error:
                self.memory.save(State())
                if isinstance(error, Refused) or attempt == ATTEMPTS - 1:
                    raise
                self.api.http.back_off(attempt, error.message)
            except Transient:
                break
        return self._recover(word)

    def _recover(self, word: str) -> str:
        """Return the id of the draft that has this word in its description.

        A search index lags, so finding nothing never proves that there is no draft.
        """
        for attempt in range(ATTEMPTS):
            if attempt:
                self.api.http.back_off(attempt - 1, "the draft that was asked for is not listed yet")
            found = self.api.own_records(word)
            if found:
                return found[0].id
        message = "a draft was asked for, but no answer came and the server lists none"
        hint = "push again later; if your uploads on the server still show no such draft, add --new-record"
        raise CannotRun("draft-unconfirmed", message, hint)

    def _upload(self, record: str) -> int:
        """Make the draft's files those of the deposit, and return how many had to be sent."""
        present = self.api.files(record)
        for name in filter(self.deposit.is_stale, present):
            self.api.remove_file(record, name)
        wanted = [each for each in self.deposit.files if not (each.name in present and present[each.name].holds(each))]
        size = sum(each.size for each in self.deposit.files)
        if wanted:
            self._warn_of_quota(size)
        self.api.http.progress.step("Uploading", total=len(wanted))
        for upload in wanted:
            try:
                self.api.upload(record, upload)
            except OverQuota as error:
                message = f"the draft {record} has no room for the collection's {size:,} bytes: {error.message}"
                hint = "ask the server's operators to raise the quota of that draft, then push again to resume"
                raise UsageError(error.reason, message, hint) from None
            self.api.http.progress.advance()
        return len(wanted)

    def _warn_of_quota(self, size: int) -> None:
        """Say so now if the upload is likely to be refused, which could otherwise take hours to find out."""
        on_zenodo = urlsplit(self.api.http.base).hostname in _ZENODO_HOSTS
        quota_gb = _ZENODO_QUOTA_GB if on_zenodo else _USUAL_QUOTA_GB
        if size > quota_gb * _GB:
            self.api.http.progress.note(
                f"the collection has {size / _GB:,.1f} GB, and a record's quota is usually {quota_gb} GB; "
                "you may have to ask the server's operators for more"
            )

    @cached_property
    def _license_id(self) -> str | None:
        """The server's id for the licence that was given, if it has one."""
        citation = self.options.citation
        if not citation.license or not citation.license_is_one_id:
            return None
        identifier = citation.license.lower()
        return identifier if self.api.knows_license(identifier) else None

    def _metadata(self, earlier: dict[str, Any], about: str) -> dict[str, Any]:
        return record_metadata(
            earlier,
            self.options.citation,
            title=self.title,
            about=about,
            server=self.api.http.base,
            license_id=self._license_id,
        )

    def _check_citable(self, metadata: dict[str, Any]) -> None:
        if self.options.publish and not metadata.get("creators"):
            raise UsageError("bad-option", "a published record needs a creator", 'add --creator "Family, Given"')
