"""A built wheel, sorted into what an installer would put where."""

import csv
import io
import stat
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from exhibit_format.errors import Rejected
from exhibit_format.model.wheels import open_wheel, wheel_blob
from verifier.ecosystems.interfaces import BuildError

# Nothing reads these at run time, and they change with every build or release.
_NEEDLESS_METADATA = ("RECORD", "direct_url.json", "licenses/", "license_files/", "sboms/")


@dataclass
class WheelContents:
    """The files of a wheel that a build tree can use, with their content by path."""

    metadata_folder: str
    metadata: dict[str, bytes] = field(default_factory=dict)  # relative to that folder
    library: dict[str, bytes] = field(default_factory=dict)  # relative to site-packages
    scripts: dict[str, bytes] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)  # of the library


def read_contents(wheel: Path) -> WheelContents:
    """Read a wheel that a build made. Raise BuildError if it is malformed."""
    try:
        with open_wheel(wheel_blob(wheel), wheel.name) as archive:
            contents = WheelContents(_metadata_folder(archive))
            for member in archive.infolist():
                if not member.is_dir():
                    _sort_member(contents, archive, member)
    except Rejected as error:
        raise BuildError("build-failed", f"the build made a broken wheel: {error.message}") from None
    contents.metadata["RECORD"] = _record(contents)
    return contents


def _metadata_folder(archive: zipfile.ZipFile) -> str:
    names = (name.partition("/") for name in archive.namelist())
    folders = [top for top, _, rest in names if top.endswith(".dist-info") and rest == "METADATA"]
    if len(folders) != 1:
        raise zipfile.BadZipFile(f"it has {len(folders)} METADATA files")
    return folders[0]


def _sort_member(contents: WheelContents, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Add a member to the part of `contents` in which it belongs. Headers and other data are left out."""
    path = member.filename
    top, _, rest = path.partition("/")
    if top == contents.metadata_folder:
        if rest and not rest.startswith(_NEEDLESS_METADATA):
            contents.metadata[rest] = archive.read(member)
        return
    if top.endswith(".data") and rest:
        scheme, _, path = rest.partition("/")
        if scheme == "scripts" and path:
            contents.scripts[path] = archive.read(member)
        if scheme not in ("purelib", "platlib") or not path:
            return
    contents.library[path] = archive.read(member)
    mode = member.external_attr >> 16
    if mode & stat.S_IXUSR:
        contents.executables.add(path)


def _record(contents: WheelContents) -> bytes:
    """Return a RECORD without hashes, so that both sides agree. pytest reads it to rewrite a plugin's asserts."""
    names = [*contents.library, *(f"{contents.metadata_folder}/{name}" for name in contents.metadata)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows((name, "", "") for name in sorted(names))
    return text.getvalue().encode()
