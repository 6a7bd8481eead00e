"""Find an exhibit's environment blobs: in the file, in a folder, or in the cache. Each is hashed on arrival."""

from collections.abc import Collection, Sequence
from pathlib import Path

from exhibit_format.errors import CannotRun, Rejected, UsageError
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.collection import BLOBS, MEMBERS
from exhibit_format.reader import Opened
from verifier.ecosystems.registry import describe_environment
from verifier.support.cache import Cache
from verifier.support.wording import some_of


def gather_blobs(opened: Opened, wanted: Collection[str], folders: Sequence[Path], cache: Cache) -> dict[str, BlobFile]:
    """Return the exhibit's blobs that have the `wanted` digests. Raise CannotRun, naming all that are not found."""
    folders = [*folders, *blobs_beside(opened.archive.path)]
    found = {}
    missing = []
    for blob in opened.predicate.blobs:
        if blob.sha256 not in wanted:
            continue
        source = opened.blobs.get(blob.sha256) or in_folders(blob, folders) or cache.find_blob(blob)
        if source:
            found[blob.sha256] = source
        else:
            missing.append(blob.sha256)
    if missing:
        raise _missing_blobs_error(opened, missing)
    return found


def blobs_beside(exhibit: Path) -> list[Path]:
    """Return the blob folder of the collection that the file lies in, or an empty list if it lies in none."""
    folder = exhibit.resolve().parent
    blob_folder = folder.parent / BLOBS
    if folder.name == MEMBERS and blob_folder.is_dir():
        return [blob_folder]
    return []


def in_folders(blob: Blob, folders: Sequence[Path]) -> BlobFile | None:
    """Return the first file in the folders that is named for the blob. Raise Rejected if it has other bytes."""
    for folder in folders:
        if not folder.is_dir():
            raise UsageError("missing-file", f"the blob folder {folder} does not exist")
        for path in (folder / blob.sha256, folder / "blobs" / blob.sha256):
            if path.is_file():
                return _checked(blob, path)
    return None


def _checked(blob: Blob, path: Path) -> BlobFile:
    if path.stat().st_size != blob.size:
        raise Rejected("digest-mismatch", f"{path} does not have its signed size")
    source = BlobFile(blob, path)
    source.check()
    return source


def _missing_blobs_error(opened: Opened, missing: list[str]) -> CannotRun:
    summary = describe_environment(opened.predicate.environment)
    names = summary.blob_names if summary else {}
    listed = some_of(f"{names.get(digest, 'a blob')} ({digest[:12]})" for digest in missing)
    hint = "name the folder that has them with --blobs DIR, or check the records alone with --no-replay"
    return CannotRun("missing-blob", f"this thin exhibit needs {listed}", hint, {"missing": missing})
