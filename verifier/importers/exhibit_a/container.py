"""The ZIP file of an `.eef` archive, within the limits that Exhibit A sets. Nothing is written to disk."""

import stat
import zipfile
from pathlib import Path

from exhibit_format import limits
from exhibit_format.errors import Rejected
from exhibit_format.git.trees import folders_of
from verifier.importers.exhibit_a.case import check_path

MAX_ENTRIES = 10_000
MAX_ENTRY_BYTES = 64 * limits.MIB
MAX_TOTAL_BYTES = 512 * limits.MIB
_MAX_HEADER_BYTES = 96 * limits.MIB  # room for the longest names, twice over
_ENCRYPTED = 0x1


def read_entries(path: Path) -> dict[str, bytes]:
    """Return the bytes of each entry of the archive, by its name."""
    limits.enforce(path.stat().st_size, MAX_TOTAL_BYTES + _MAX_HEADER_BYTES, "the size of the archive")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            limits.enforce(len(members), MAX_ENTRIES, "the number of entries")
            for member in members:
                _check_member(member)
            limits.enforce(sum(member.file_size for member in members), MAX_TOTAL_BYTES, "the size of all entries")
            _check_collisions([member.filename for member in members])
            return {member.filename: archive.read(member) for member in members}
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError, OverflowError, OSError) as error:
        raise Rejected("bad-container", f"the archive is damaged: {error}", "ask the sender for a fresh copy") from None


def _check_member(member: zipfile.ZipInfo) -> None:
    """Reject an entry unless it is an uncompressed regular file, with a safe name and within the limit."""
    check_path(member.orig_filename)  # `filename` is cut at the first NUL
    is_stored = member.compress_type == zipfile.ZIP_STORED and member.compress_size == member.file_size
    is_regular = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
    if not is_stored or not is_regular or member.flag_bits & _ENCRYPTED:
        raise Rejected("bad-container", f"{member.filename!r} is not a regular file, stored as it is")
    limits.enforce(member.file_size, MAX_ENTRY_BYTES, f"the size of {member.filename}")


def _check_collisions(names: list[str]) -> None:
    """Reject names that would be the same file or folder on a file system that ignores case."""
    taken = folders_of([name.casefold() for name in names])
    for name in names:
        if name.casefold() in taken:
            raise Rejected("path-collision", f"{name!r} collides with another name in the archive")
        taken.add(name.casefold())
