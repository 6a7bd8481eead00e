"""Read a package's tarball as npm does, and compare it with the digests of a lock."""

import base64
import io
import json
import tarfile
import zlib
from collections.abc import Callable
from typing import NamedTuple

from exhibit_format import limits
from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, Entry, Tree
from verifier.ecosystems.layered.packages import bad_dependencies
from verifier.ecosystems.node.manifests import MANIFEST, Manifest
from verifier.source.config_files import decode, table
from verifier.support.tar_files import TAR_ERRORS, members_of

MAX_TARBALL_BYTES = 512 * limits.MIB  # of one package, packed or not

_ALGORITHMS = ("sha512", "sha384", "sha256", "sha1")  # the strongest first
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_GZIP = 16 + zlib.MAX_WBITS


class PackageFile(NamedTuple):
    content: bytes
    is_executable: bool


PackageFiles = dict[str, PackageFile]


def read_files(tarball: bytes, label: str) -> PackageFiles:
    """Return a tarball's regular files, by their path below its top folder.

    As in npm, links and paths that lead elsewhere are left out, and the last of two entries for one path counts.
    """
    files = {}
    try:
        expanded = zlib.decompressobj(_GZIP).decompress(tarball, MAX_TARBALL_BYTES + 1)
        limits.enforce(len(expanded), MAX_TARBALL_BYTES, f"the unpacked size of {label}")
        with tarfile.open(fileobj=io.BytesIO(expanded), mode="r:", encoding="utf-8") as archive:
            for count, member in enumerate(members_of(archive), 1):
                limits.enforce(count, limits.MAX_PATHS, f"the number of files in {label}")
                path = _path_in_package(member.name)
                if path and member.isreg() and not member.issparse():
                    content = expanded[member.offset_data : member.offset_data + member.size]
                    files[path] = PackageFile(content, bool(member.mode & 0o111))
    except TAR_ERRORS:
        raise bad_dependencies(f"{label} is not a gzipped tar file") from None
    return files


def write_tarball(files: PackageFiles) -> bytes:
    """Return a tarball of these files. The same files give the same bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", encoding="utf-8") as archive:
        for path, file in sorted(files.items()):
            member = tarfile.TarInfo("package/" + paths.to_bytes(path).decode(errors="surrogateescape"))
            member.size = len(file.content)
            member.mode = 0o755 if file.is_executable else 0o644
            archive.addfile(member, io.BytesIO(file.content))
    return zlib.compress(buffer.getvalue(), wbits=_GZIP)


def as_tree(files: PackageFiles) -> Tree:
    objects = ObjectStore("sha1")
    entries = {}
    for path, file in files.items():
        entries[path] = Entry(EXECUTABLE if file.is_executable else FILE, objects.add("blob", file.content))
    return Tree(objects, entries)


def manifest_of(files: PackageFiles) -> Manifest:
    """Return a package's `package.json`. One that is absent or malformed reads as empty."""
    try:
        return Manifest("", table(json.loads(decode(files[MANIFEST].content))))
    except (KeyError, ValueError, RecursionError):
        return Manifest("", {})


def install_scripts(files: PackageFiles) -> dict[str, str]:
    """Return the scripts that npm would run on installing the package, by name and in order."""
    manifest = manifest_of(files)
    scripts = dict(manifest.scripts)
    has_own_build = "install" in scripts or "preinstall" in scripts or manifest.data.get("gypfile") is False
    if "binding.gyp" in files and not has_own_build:
        scripts["install"] = "node-gyp rebuild"
    return {name: scripts[name] for name in _INSTALL_SCRIPTS if name in scripts}


def has_integrity(integrity: str, digest_by: Callable[[str], bytes]) -> bool:
    """Return whether a file has one of the digests of the strongest algorithm. With no digest listed, any file has."""
    listed = [entry.partition("?")[0] for entry in integrity.split()]
    for algorithm in _ALGORITHMS:
        if any(entry.startswith(f"{algorithm}-") for entry in listed):
            return f"{algorithm}-{base64.b64encode(digest_by(algorithm)).decode()}" in listed
    return True


def _path_in_package(member_name: str) -> str | None:
    names = [name for name in member_name.split("/") if name not in ("", ".")]
    path = paths.to_text("/".join(names[1:]).encode(errors="surrogateescape"))
    try:
        paths.check(path)
    except Rejected:
        return None
    return path
