"""What every reader of a stranger's tar file needs, since `tarfile` trusts the sizes that it finds."""

import gzip
import tarfile
import zlib
from collections.abc import Iterator

TAR_ERRORS = (
    *(tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError),
    *(OverflowError, MemoryError),  # it seeks or reads as far as a header says
    IndexError,  # the map of a sparse file is cut short
    RecursionError,  # each extended header calls for the next
)


def members_of(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Yield the members. Raise `TarError` for a negative size, which would lower a total or lead back to a header."""
    for member in archive:
        if member.size < 0 or archive.offset < member.offset_data:
            raise tarfile.ReadError(f"{member.name!r} has a negative size")
        yield member
