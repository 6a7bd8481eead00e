"""Unpacking a stranger's tar part. Only plain files with a collection's own names get out, and never more bytes."""

import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from exhibit_format.errors import Rejected
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.model import collection as layout
from verifier.publish.mirror.deposit import padding
from verifier.support.files import FolderWriter

_DIGEST = "[0-9a-f]{64}"
_NAMES = re.compile(
    rf"{re.escape(layout.INDEX)}|{re.escape(layout.LIST)}|{layout.BLOBS}/{_DIGEST}"
    rf"|{layout.MEMBERS}/{_DIGEST}\.exf|{layout.INDEXES}/{_DIGEST}\.json"
)
MAX_FILES = 1_000_000  # the largest collection, with its history and some blobs for each member


def unpack_part(path: Path, writer: FolderWriter, names: set[str]) -> None:
    """Write the files of a part, and add their names to `names`, which has those written so far.

    Headers are read one by one, so no link, sparse file or extension is obeyed.
    """
    with path.open("rb") as file:
        while True:
            block = file.read(tarfile.BLOCKSIZE)
            if not any(block):  # a tar ends with blocks of zeros
                return
            try:
                header = tarfile.TarInfo.frombuf(block, "ascii", "replace")
            except tarfile.HeaderError:
                raise Rejected("bad-mirror", f"{path.name} is not a tar file") from None
            if header.type != tarfile.REGTYPE or header.size < 0 or not _NAMES.fullmatch(header.name):
                raise Rejected("bad-mirror", f"{path.name} holds {header.name!r}, which is no file of a collection")
            if header.name in names or len(names) >= MAX_FILES:
                raise Rejected("bad-mirror", f"the mirror holds {header.name} twice, or too many files")
            names.add(header.name)
            writer.file(header.name, _content(file, header.size, path.name))
            file.read(padding(header.size))


def _content(file: BinaryIO, left: int, part: str) -> Iterator[bytes]:
    """Yield the next `left` bytes of a part."""
    while left:
        chunk = file.read(min(left, CHUNK_BYTES))
        if not chunk:
            raise Rejected("bad-mirror", f"{part} ends in the middle of a file")
        left -= len(chunk)
        yield chunk
