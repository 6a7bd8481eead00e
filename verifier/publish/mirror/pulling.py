"""Fetching a collection from a mirror. A mirror is not trusted: what it gave is verified before it is put in place."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from exhibit_format.errors import CannotRun, ExhibitError, Rejected, UsageError
from exhibit_format.model import collection as layout
from exhibit_format.trust.policy import TrustPolicy
from verifier.collection import open_collection
from verifier.collection.reading import holds_blob
from verifier.publish.export.catalog import unproven_warnings
from verifier.publish.export.citation import plain_doi
from verifier.publish.export.inventory import take_inventory
from verifier.publish.mirror.deposit import MANIFEST, Manifest, Part
from verifier.publish.mirror.folders import manifest_in, read_from
from verifier.publish.mirror.invenio import RECORD_ID, Invenio, Record
from verifier.publish.mirror.refreshing import COLLECTION, holding_copy, keep_local_additions
from verifier.publish.mirror.transport import Transient, Transport
from verifier.publish.mirror.unpacking import unpack_part
from verifier.support import home
from verifier.support.cache import cache_key, locked
from verifier.support.files import FolderWriter, real_path
from verifier.support.outputs import check_folder, naming_full_disk, writing_folder
from verifier.support.progress import SILENT, Progress
from verifier.support.wording import size_text, some_of

_FRESH_COPY = "ask the curator to push it again"


@dataclass(frozen=True, kw_only=True)
class PullOptions:
    """Where a pulled collection goes, and what it has to meet. `since` is an index that it has to extend."""

    output: Path
    policy: TrustPolicy
    now: datetime
    max_bytes: float
    since: str | None = None
    overwrite: bool = False


@dataclass(frozen=True)
class Pulled:
    """The collection that was put in place. `sha256` is its manifest's, and `count` that of its members."""

    index_id: str
    curator: str
    count: int
    sha256: str
    warnings: list[str]
    record: str | None = None
    doi: str | None = None


def pull_from_folder(folder: Path, options: PullOptions, progress: Progress = SILENT) -> Pulled:
    """Pull the collection of a mirror in a folder."""
    _check_output(options, source=folder)
    manifest = manifest_in(folder)
    if not manifest:
        raise UsageError("not-a-mirror", f"there is no {folder / MANIFEST}", "`exf mirror push` makes a mirror")

    def fetch(part: Part, path: Path) -> None:
        if not (folder / part.name).is_file():
            raise Rejected("bad-mirror", f"the mirror lacks {part.name}", _FRESH_COPY)
        _append(part, path, partial(read_from, folder / part.name))

    return _pull(manifest, fetch, options, progress)


def pull_from_server(
    server: str, record_or_doi: str, token: str | None, options: PullOptions, progress: Progress = SILENT
) -> Pulled:
    """Pull the collection of a record. With a token, that may be a draft."""
    _check_output(options)
    with closing(Transport(server, token, progress)) as http:
        api = Invenio(http)
        record = _find(api, record_or_doi, drafts_too=token is not None)
        manifest = api.manifest(record.id, draft=not record.is_published)
        if not manifest:
            raise UsageError("not-a-mirror", f"the record {record.id} holds no {MANIFEST}")
        files = f"/records/{record.id}/files" if record.is_published else f"/records/{record.id}/draft/files"

        def attempt(part: Part, path: Path) -> None:
            _append(part, path, partial(http.download, f"{files}/{part.name}/content"))
            if path.stat().st_size < part.size:
                raise Transient(f"the download of {part.name} ended early")

        pulled = _pull(manifest, lambda part, path: http.retrying(partial(attempt, part, path)), options, progress)
    return replace(pulled, record=record.id, doi=record.doi)


def _check_output(options: PullOptions, source: Path | None = None) -> None:
    check_folder(options.output, COLLECTION, overwrite=options.overwrite, source=source, unwritable="cannot-access")


def _find(api: Invenio, wanted: str, *, drafts_too: bool) -> Record:
    """Return the record that an id or a DOI names."""
    doi = plain_doi(wanted)
    if doi:
        found = api.by_doi(doi)
    elif re.fullmatch(RECORD_ID, wanted):
        found = api.record(wanted)
        if not found and drafts_too:
            found = api.draft(wanted)
    else:
        raise UsageError("bad-option", "RECORD is neither the id of a record nor a DOI")
    if not found:
        hint = "a draft can be pulled only by its id, and with --token-file"
        raise UsageError("unknown-record", f"{api.http.base} has no record {wanted}", hint)
    return found


def _pull(manifest: Manifest, fetch: Callable[[Part, Path], None], options: PullOptions, progress: Progress) -> Pulled:
    """Fetch the parts, verify their collection, and put it in place.

    Parts wait in a hidden folder beside the output, which outlasts only a pull that could be resumed.
    """
    output = real_path(options.output)
    key = cache_key(os.fsencode(output).decode(errors="backslashreplace"))[:16]
    locks = home.data_folder() / "mirrors"
    parts = output.with_name(f".exf-pull-{key}")
    _check_room(manifest, parts, options.max_bytes)
    locks.mkdir(parents=True, exist_ok=True)
    with locked(locks / f"pull-{key}.lock"):
        if parts.is_symlink():
            parts.unlink()
        parts.mkdir(mode=0o700, exist_ok=True)
        try:
            _gather(manifest, fetch, parts, progress)
            with (
                holding_copy(output),
                writing_folder(options.output, COLLECTION, overwrite=options.overwrite) as staging,
            ):
                pulled = _unpack_and_verify(manifest, parts, staging, options, progress)
        except ExhibitError as error:
            if isinstance(error, Rejected) or error.reason == "history-diverged":
                shutil.rmtree(parts)
            raise
        shutil.rmtree(parts)
    return pulled


def _check_room(manifest: Manifest, parts: Path, max_bytes: float) -> None:
    """Raise an error if the mirror is larger than allowed, or the disk has no room for it twice."""
    total = sum(part.size for part in manifest.parts)
    if not total <= max_bytes:
        raise UsageError("mirror-too-large", f"the mirror holds {size_text(total)}", "allow that with --max-gb")
    needed = 2 * total - sum(path.lstat().st_size for path in parts.glob("*.tar"))
    if needed > shutil.disk_usage(parts.parent).free:
        raise CannotRun("no-space", f"pulling needs {size_text(needed)} free in {parts.parent}")


def _gather(manifest: Manifest, fetch: Callable[[Part, Path], None], parts: Path, progress: Progress) -> None:
    """Fetch each part, and check its digest."""
    progress.step("Fetching", total=len(manifest.parts))
    for part in manifest.parts:
        path = parts / part.name
        for _ in range(2):  # the second time from its start, in case it was an earlier piece that was bad
            fetch(part, path)
            if holds_blob(path, part.sha256, part.size):
                break
            path.unlink()
        else:
            raise Rejected("digest-mismatch", f"{part.name} is not what {MANIFEST} says", _FRESH_COPY)
        progress.advance()


def _append(part: Part, path: Path, read: Callable[[int], Iterator[bytes]]) -> None:
    """Add what is missing to a part's file, and stop once it is past the size that was declared."""
    with naming_full_disk(path, path.parent), path.open("ab") as file:
        if file.tell() < part.size:
            for chunk in read(file.tell()):
                file.write(chunk)
                if file.tell() > part.size:
                    break


def _unpack_and_verify(
    manifest: Manifest, parts: Path, staging: Path, options: PullOptions, progress: Progress
) -> Pulled:
    """Unpack the parts into `staging`, and check that they hold the named collection and nothing else."""
    writer = FolderWriter(staging)
    names: set[str] = set()
    for part in manifest.parts:
        unpack_part(parts / part.name, writer, names)
    if layout.INDEX not in names:
        raise Rejected("bad-mirror", f"the mirror lacks {layout.INDEX}", _FRESH_COPY)
    collection = open_collection(staging, options.policy, options.now, since=options.since)
    if collection.index_id != manifest.index_id:
        raise Rejected("bad-mirror", f"the collection is not the one that {MANIFEST} names", _FRESH_COPY)
    inventory = take_inventory(collection, progress)
    unsigned = names - {item.name for item in inventory.items}
    if unsigned:
        raise Rejected("bad-mirror", f"the mirror holds what no one signed: {some_of(unsigned)}", _FRESH_COPY)
    keep_local_additions(options.output, collection)
    curator = collection.curator.fingerprint
    count = len(collection.members)
    return Pulled(collection.index_id, curator, count, manifest.sha256, unproven_warnings(inventory.verdicts))
