"""Wheels in the cache's blob store, and resolutions remembered beside them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.environment import Wheel
from exhibit_format.model.wheels import wheel_blob
from verifier.ecosystems.python.index.client import IndexClient, IndexFile
from verifier.ecosystems.python.index.settings import IndexSettings, local_path
from verifier.support.cache import Cache
from verifier.support.scratch import scratch_folder

_RECORD = "resolution.json"


@dataclass(frozen=True)
class Resolved:
    wheels: tuple[Wheel, ...] = ()
    blobs: dict[str, BlobFile] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class Resolution(msgspec.Struct, frozen=True):
    """It holds no address. One that made do after a failed build is not `lasting`."""

    wheels: tuple[Wheel, ...]
    blobs: tuple[Blob, ...]
    warnings: tuple[str, ...]
    lasting: bool


def remembered(cache: Cache, key: str, resolve: Callable[[], Resolution]) -> Resolved:
    """Call `resolve` unless the cache has its result and every wheel in it."""
    fresh: list[Resolution] = []

    def make(folder: Path) -> None:
        fresh.append(resolve())
        (folder / _RECORD).write_bytes(msgspec.json.encode(fresh[0]))

    while True:
        record = cache.entry("resolutions", key, make) / _RECORD
        resolution = fresh[0] if fresh else _usable(record, cache)
        if resolution is None or not resolution.lasting:
            record.unlink(missing_ok=True)  # the cache takes this for damage, and makes the entry again
        if resolution:
            blobs = {blob.sha256: BlobFile(blob, cache.blob_path(blob.sha256)) for blob in resolution.blobs}
            return Resolved(resolution.wheels, blobs, resolution.warnings)


def _usable(record: Path, cache: Cache) -> Resolution | None:
    try:
        resolution = msgspec.json.decode(record.read_bytes(), type=Resolution)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return resolution if all(map(cache.find_blob, resolution.blobs)) else None


def keep_wheel(file: IndexFile, client: IndexClient, cache: Cache) -> Blob:
    """Store a wheel as it was published, downloading it only if the cache lacks it."""
    if file.sha256 and (kept := _kept(file.sha256, cache)):
        return kept
    with scratch_folder() as folder:
        path = download(file, client, folder)
        try:
            return cache.keep_blob(wheel_blob(path)).blob
        except Rejected as error:
            details = {"packages": [file.release[0]] if file.release else []}
            hint = "choose another version of it with --with"
            raise CannotRun("bad-wheel", f"{file.filename} cannot be packed: {error.message}", hint, details) from None


def download(file: IndexFile, client: IndexClient, folder: Path) -> Path:
    path = folder / file.filename
    with path.open("wb") as target:
        client.download(file, target)
    return path


def _kept(sha256: str, cache: Cache) -> Blob | None:
    if not sha256.isalnum():
        return None
    try:
        blob = wheel_blob(cache.blob_path(sha256)).blob
    except (OSError, Rejected):
        return None
    return blob if blob.sha256 == sha256 else None


def local_listing(settings: IndexSettings, files: Iterable[str]) -> list[object]:
    """Changes when a local index, a find-links folder or one of `files` (URLs) does."""
    paths = [path for url in (*settings.places, *files) if (path := local_path(url))]
    listing: list[object] = []
    for path in paths:
        listing.append(_stamp(str(path)))
        if os.path.isdir(path) and os.access(path, os.R_OK):
            listing += [(ascii(name), _stamp(os.path.join(path, name))) for name in sorted(os.listdir(path))]
    return listing


def _stamp(path: str) -> tuple[int, int] | None:
    for place in (os.path.join(path, "index.html"), path):
        try:
            facts = os.stat(place)
        except OSError:
            continue
        return facts.st_size, facts.st_mtime_ns
    return None
