"""Where the blobs that a collection needs can be found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from exhibit_format.envelope.archive import Archive
from exhibit_format.errors import CannotRun
from exhibit_format.model.blobs import Blob, BlobFile
from verifier.support.cache import Cache
from verifier.verify.blobs import blobs_beside, in_folders


@dataclass(frozen=True)
class BlobSources:
    """The places to look in for a blob that a thin exhibit leaves out. `known` has blobs by their digest."""

    folders: Sequence[Path] = ()
    cache: Cache | None = None
    known: Mapping[str, BlobFile] = field(default_factory=dict)

    def find(self, blob: Blob, archive: Archive) -> BlobFile:
        """Return a blob from the exhibit itself, or else from the first place that has it."""
        member = archive.blobs.get(blob.sha256)
        if member:
            return BlobFile(blob, archive.path, member.offset)
        found = self.known.get(blob.sha256) or in_folders(blob, [*self.folders, *blobs_beside(archive.path)])
        if not found and self.cache:
            found = self.cache.find_blob(blob)
        if not found:
            hint = "name the folder that has it with --blobs DIR"
            raise CannotRun("missing-blob", f"this thin exhibit needs the blob {blob.sha256}", hint)
        return found
