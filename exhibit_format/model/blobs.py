"""Blobs: what the statement pins, and where the bytes lie (spec §4.2)."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from exhibit_format.errors import Rejected
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.model.fields import Count, Sha256

BlobFormat = Literal["sha1", "sha256", "wheel"]


class Blob(Struct, frozen=True, kw_only=True):
    """A blob as the statement pins it. `format` is a pack's hash format, or `wheel`."""

    sha256: Sha256
    size: Count
    expanded_size: Count
    format: BlobFormat


@dataclass(frozen=True)
class BlobFile:
    """A blob on disk, as a file of its own or as a member of an exhibit."""

    blob: Blob
    path: Path
    offset: int = 0

    def chunks(self) -> Iterator[bytes]:
        """Yield the blob's bytes, and raise `Rejected` at the end if they are not those that were signed.

        The file can change at any time, so every reading is hashed. Use the bytes only once it has ended.
        """
        digest = hashlib.sha256()
        left = self.blob.size
        with self.path.open("rb") as file:
            file.seek(self.offset)
            while chunk := file.read(min(left, CHUNK_BYTES)):
                digest.update(chunk)
                left -= len(chunk)
                yield chunk
        if digest.hexdigest() != self.blob.sha256:
            raise Rejected("digest-mismatch", f"the blob {self.blob.sha256} in {self.path} is not what was signed")

    def check(self) -> None:
        """Raise `Rejected` unless the bytes on disk are those that were signed."""
        for _ in self.chunks():
            pass
