"""The calls of InvenioRDM's REST API that a mirror needs. Addresses are built here, never taken from `links`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Meta, Struct, field

from exhibit_format.errors import CannotRun, UsageError
from verifier.publish.mirror.deposit import MANIFEST, MAX_MANIFEST_BYTES, Manifest, Upload, read_manifest
from verifier.publish.mirror.transport import Refused, Remark, Transient, Transport

T = TypeVar("T")

RECORD_ID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"

# The server answers 400 to an upload for either cause, and only its words tell them apart.
_BROKEN_TRANSFER = ("transfer failed", "does not match file size")
_OVER_QUOTA = ("quota exceeded", "size exceeded", "size limit exceeded")


class OverQuota(UsageError):
    """The server has no room for a file in this record."""


class Pid(Struct):
    """A persistent identifier, such as a DOI."""

    identifier: str | None = None


class Identified(Struct):
    """A record, or its parent, with its persistent identifiers."""

    pids: dict[str, Pid] = {}

    @property
    def doi(self) -> str | None:
        return self.pids["doi"].identifier if "doi" in self.pids else None


class FileOptions(Struct):
    default_preview: str | None = None


class Record(Identified, kw_only=True):
    """A record or a draft. Its `parent` stands for all versions."""

    id: Annotated[str, Meta(pattern=rf"^{RECORD_ID}\Z")]
    is_published: bool = False
    metadata: dict[str, Any] = {}
    access: dict[str, Any] = {}
    custom_fields: dict[str, Any] = {}
    files: FileOptions = field(default_factory=FileOptions)
    parent: Identified = field(default_factory=Identified)


class File(Struct):
    """A file of a draft, as the server lists it."""

    key: str
    status: str = "completed"
    checksum: str | None = None
    size: float | None = None

    def holds(self, upload: Upload) -> bool:
        """Return whether the server has all of this upload under this name."""
        return (self.status, self.checksum, self.size) == ("completed", f"md5:{upload.md5}", upload.size)


class Invenio:
    """One server's API. Records are named by their ids."""

    def __init__(self, transport: Transport) -> None:
        self.http = transport

    def record(self, record: str) -> Record | None:
        """Return a record, or None if the server has none with this id."""
        return self._record(f"/records/{record}")

    def draft(self, record: str) -> Record | None:
        """Return a draft that was never published. A published record has a draft too while its owner edits it."""
        found = self._record(f"/records/{record}/draft")
        return None if found is None or found.is_published else found

    def latest(self, record: str) -> Record | None:
        """Return the latest version of a record."""
        return self._record(f"/records/{record}/versions/latest")

    def own_records(self, word: str) -> list[Record]:
        """Return the token owner's records and drafts that have the word in their description."""
        found = self._search("/user/records", q=f'metadata.description:"{word}"', sort="newest")
        return [each for each in found if word in str(each.metadata.get("description"))]

    def by_doi(self, doi: str) -> Record | None:
        """Return the record that has this DOI. The DOI that stands for all versions gives the latest."""
        quoted = doi.replace("\\", "\\\\")
        query = f'pids.doi.identifier:"{quoted}" OR parent.pids.doi.identifier:"{quoted}"'
        for found in self._search("/records", q=query, allversions="true"):
            if (found.doi or "").lower() == doi.lower():
                return found
            if (found.parent.doi or "").lower() == doi.lower():
                return self.latest(found.id)
        return None

    def knows_license(self, identifier: str) -> bool:
        """Return whether the id is in the server's vocabulary. It refuses a record that has any other."""
        return self.http.get(f"/vocabularies/licenses/{quote(identifier)}") is not None

    def create(self, metadata: Mapping[str, Any]) -> Record:
        """Make a draft. There is one attempt only, since a second could make a second record."""
        body = {"access": {"record": "public", "files": "public"}, "files": {"enabled": True}, "metadata": metadata}
        return _read(self.http.call("POST", "/records", body), Record)

    def new_version(self, record: str) -> Record:
        """Return the draft of a new version. The server returns the open one if there is one."""
        return _read(self.http.retrying(lambda: self.http.call("POST", f"/records/{record}/versions")), Record)

    def describe(self, draft: Record, metadata: Mapping[str, Any]) -> list[Remark]:
        """Set a draft's metadata, and return the server's remarks on it.

        The server clears whatever is not sent, except `pids`, so a reserved DOI stays.
        """
        access = {name: value for name, value in draft.access.items() if name != "status"}
        body = {
            "access": access,
            "files": {"enabled": True, "default_preview": draft.files.default_preview},
            "metadata": metadata,
            "custom_fields": draft.custom_fields,
        }
        answer = self.http.retrying(lambda: self.http.call("PUT", f"/records/{draft.id}/draft", body))
        return [each for each in self.http.remarks(answer) if not each.text.startswith("files")]

    def reserve_doi(self, record: str) -> str | None:
        """Return a draft's DOI, which is reserved if it has none yet."""

        def attempt() -> str | None:
            draft = _read(self.http.call("GET", f"/records/{record}/draft"), Record)
            return draft.doi or _read(self.http.call("POST", f"/records/{record}/draft/pids/doi"), Record).doi

        return self.http.retrying(attempt)

    def publish(self, record: str) -> Record:
        """Publish a draft, and return the record.

        A gateway may give up on a request that then succeeds, so the record is read after any failure.
        """

        def attempt() -> Record:
            published = self._if_published(record)
            if published:
                return published
            try:
                return _read(self.http.call("POST", f"/records/{record}/draft/actions/publish"), Record)
            except (Refused, Transient):
                published = self._if_published(record)
                if published:
                    return published
                raise

        return self.http.retrying(attempt)

    def files(self, record: str) -> dict[str, File]:
        """Return the files of a draft, by name."""
        listing = self.http.retrying(lambda: self.http.call("GET", f"/records/{record}/draft/files"))
        return {each.key: each for each in _read(listing.get("entries") or [], list[File])}

    def import_files(self, record: str) -> None:
        """Ask for the files of the version before. That only saves uploads, so the server is free to refuse."""
        with suppress(Refused):
            self.http.retrying(lambda: self.http.call("POST", f"/records/{record}/draft/actions/files-import"))

    def remove_file(self, record: str, name: str) -> None:
        """Remove a file from a draft, if it is there."""
        try:
            self.http.retrying(lambda: self.http.call("DELETE", f"/records/{record}/draft/files/{name}"))
        except Refused as error:
            if error.code != 404:
                raise

    def upload(self, record: str, upload: Upload) -> None:
        """Add a file to a draft. Each attempt starts from what the server has, since any answer may have been lost."""
        folder = f"/records/{record}/draft/files"

        def attempt() -> None:
            present = self.files(record).get(upload.name)
            if present:
                if present.holds(upload):
                    return
                self.remove_file(record, upload.name)
            self.http.call("POST", folder, [{"key": upload.name}])
            try:
                sent = self.http.call("PUT", f"{folder}/{upload.name}/content", content=upload)
            except Refused as error:
                if error.code == 413 or any(words in error.said for words in _OVER_QUOTA):
                    raise OverQuota("mirror-refused", error.message) from None
                if any(words in error.said for words in _BROKEN_TRANSFER):  # as an older server reports it
                    raise Transient(error.message) from None
                raise
            if sent.get("errors"):  # a newer one answers 200, and forgets the file
                raise Transient(f"the server says that the transfer of {upload.name} broke")
            if not _read(self.http.call("POST", f"{folder}/{upload.name}/commit"), File).holds(upload):
                raise Transient(f"the server's checksum of {upload.name} is not that of what was sent")

        self.http.retrying(attempt)

    def manifest(self, record: str, *, draft: bool = False) -> Manifest | None:
        """Return the manifest of a record or a draft, or None if it has none."""
        place = f"/records/{record}/draft" if draft else f"/records/{record}"

        def attempt() -> bytes:
            data = bytearray()
            for chunk in self.http.download(f"{place}/files/{MANIFEST}/content"):
                data += chunk
                if len(data) > MAX_MANIFEST_BYTES:
                    break
            return bytes(data)

        try:
            return read_manifest(self.http.retrying(attempt))
        except Refused as error:
            if error.code == 404:
                return None
            raise

    def _if_published(self, record: str) -> Record | None:
        found = self.record(record)
        return found if found and found.is_published else None

    def _record(self, path: str) -> Record | None:
        found = self.http.get(path)
        return None if found is None else _read(found, Record)

    def _search(self, path: str, **query: str) -> list[Record]:
        found = self.http.get(f"{path}?{urlencode({**query, 'size': 25})}")
        if found is None:
            raise UsageError("mirror-refused", f"{self.http.base} has no InvenioRDM API", "check the address")
        return _read(_read(found.get("hits"), dict[str, Any]).get("hits"), list[Record])


def _read(answer: object, model: type[T]) -> T:
    """Return a part of the server's answer as this type."""
    try:
        return msgspec.convert(answer, model)
    except msgspec.ValidationError as error:
        raise CannotRun("bad-reply", f"the server's answer is not as InvenioRDM's should be: {error}") from None
