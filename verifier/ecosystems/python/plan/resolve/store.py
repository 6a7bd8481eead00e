"""Keep wheels in the cache's blob store, and resolutions beside them."""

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

_RESOLUTION_FILE = "resolution.json"


@dataclass(frozen=True)
class Resolved:
    """The wheels that satisfy some requirements, with their files by SHA-256."""

    wheels: tuple[Wheel, ...] = ()
    blobs: dict[str, BlobFile] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class StoredResolution(msgspec.Struct, frozen=True):
    """A resolution as the cache keeps it. It holds no address."""

    wheels: tuple[Wheel, ...]
    blobs: tuple[Blob, ...]
    warnings: tuple[str, ...]
    lasting: bool  # False if a failed build shaped it, so that it is not used again


def cached_resolution(cache: Cache, key: str, resolve: Callable[[], StoredResolution]) -> Resolved:
    """Return the cached resolution if all its wheels are still there, or else call `resolve` and cache that."""
    fresh: list[StoredResolution] = []

    def make(folder: Path) -> None:
        fresh.append(resolve())
        (folder / _RESOLUTION_FILE).write_bytes(msgspec.json.encode(fresh[0]))

    while True:
        record = cache.entry("resolutions", key, make) / _RESOLUTION_FILE
        resolution = fresh[0] if fresh else _read_if_complete(record, cache)
        if resolution is None or not resolution.lasting:
            record.unlink(missing_ok=True)  # the cache takes this for damage, and makes the entry again
        if resolution:
            blobs = {blob.sha256: BlobFile(blob, cache.blob_path(blob.sha256)) for blob in resolution.blobs}
            return Resolved(resolution.wheels, blobs, resolution.warnings)


def _read_if_complete(record: Path, cache: Cache) -> StoredResolution | None:
    """Return a stored resolution, or None if it is damaged or one of its wheels is gone."""
    try:
        resolution = msgspec.json.decode(record.read_bytes(), type=StoredResolution)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return resolution if all(map(cache.find_blob, resolution.blobs)) else None


def keep_wheel(file: IndexFile, client: IndexClient, cache: Cache) -> Blob:
    """Store a wheel as it was published and return its blob, downloading it only if the cache lacks it."""
    cached = _find_cached_wheel(file.sha256, cache) if file.sha256 else None
    if cached:
        return cached
    with scratch_folder() as folder:
        path = download(file, client, folder)
        try:
            return cache.keep_blob(wheel_blob(path)).blob
        except Rejected as error:
            details = {"packages": [file.release[0]] if file.release else []}
            hint = "choose another version of it with --with"
            raise CannotRun("bad-wheel", f"{file.filename} cannot be packed: {error.message}", hint, details) from None


def download(file: IndexFile, client: IndexClient, folder: Path) -> Path:
    """Download a file into a folder, and return its path."""
    path = folder / file.filename
    with path.open("wb") as target:
        client.download(file, target)
    return path


def _find_cached_wheel(sha256: str, cache: Cache) -> Blob | None:
    """Return the blob of the cached wheel with this digest, if there is an intact one."""
    if not sha256.isalnum():  # an index supplied it, and it becomes part of a path
        return None
    try:
        blob = wheel_blob(cache.blob_path(sha256)).blob
    except (OSError, Rejected):
        return None
    return blob if blob.sha256 == sha256 else None


def local_files_fingerprint(settings: IndexSettings, files: Iterable[str]) -> list[object]:
    """Return a value that changes when a local index, a find-links folder or one of `files` (URLs) does."""
    listing: list[object] = []
    for url in (*settings.places, *files):
        path = local_path(url)
        if not path:
            continue
        listing.append(_size_and_time(str(path)))
        if os.path.isdir(path) and os.access(path, os.R_OK):
            listing += [(ascii(name), _size_and_time(os.path.join(path, name))) for name in sorted(os.listdir(path))]
    return listing


def _size_and_time(path: str) -> tuple[int, int] | None:
    """Return the size and modification time of a folder's index page, or else of the path itself."""
    for place in (os.path.join(path, "index.html"), path):
        try:
            facts = os.stat(place)
        except OSError:
            continue
        return facts.st_size, facts.st_mtime_ns
    return None
