"""Go modules in a dependency tree: their paths, their hashes, and the module cache made from them (spec §25.4).

The tree is laid out as a module proxy is. It has `NAME/@v/VERSION.zip` for each package of `packages.json`, and
`NAME/@v/VERSION.mod` for each go.mod that Go reads.
"""

import base64
import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from exhibit_format import limits
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.git.trees import Tree
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.layered.packages import PACKAGE_LIST, Dependencies, bad_dependencies, pin_mismatch
from verifier.support import guest_files

_FILE_PATH = re.compile(r"((?:[a-z0-9._~/-]|![a-z])+)/@v/(v(?:[a-z0-9.+-]|![a-z])+)\.(zip|mod)")
_MAX_MODULE_BYTES = 500 * limits.MIB  # Go's own limits
_MAX_GO_MOD_BYTES = 16 * limits.MIB

_hashes: dict[str, str] = {}  # by the object id of the file, since every harness checks the pins again


@dataclass(frozen=True)
class ModuleFile:
    """The archive or the go.mod of one version of a module."""

    path: str
    module: str
    version: str
    is_archive: bool

    @classmethod
    def at(cls, path: str) -> "ModuleFile | None":
        """Return the file that a proxy has at this path, or None if it is neither an archive nor a go.mod."""
        match = _FILE_PATH.fullmatch(path)
        if not match:
            return None
        return cls(path, _unescaped(match[1]), _unescaped(match[2]), match[3] == "zip")

    @property
    def sum_key(self) -> tuple[str, str]:
        """The first two words of its line in a go.sum."""
        return self.module, self.version if self.is_archive else f"{self.version}/go.mod"


def module_files(dependencies: Dependencies) -> list[ModuleFile]:
    """Return every file of the tree. Raise Rejected unless the archives are just those that its list names."""
    files = []
    for path in dependencies.tree.files:
        file = ModuleFile.at(path)
        if file:
            files.append(file)
        elif path != PACKAGE_LIST:
            raise bad_dependencies(f"{path!r} is no file of a Go module")
    archives = {(file.module, file.version, file.path) for file in files if file.is_archive}
    if archives != {(package.name, package.version, package.path) for package in dependencies.packages}:
        raise bad_dependencies(f"{PACKAGE_LIST} does not list the modules that the tree holds")
    return files


def hash_of(file: ModuleFile, dependencies: Dependencies) -> str:
    """Return a file's hash as a go.sum has it."""
    if not file.is_archive:
        limits.enforce(dependencies.tree.size(file.path), _MAX_GO_MOD_BYTES, f"the size of {file.path}")
        return _hash_of_listing([("go.mod", dependencies.digest(file.path).hex())])
    assert dependencies.reference
    key = f"{dependencies.reference.pack} {dependencies.tree.files[file.path].oid}"
    if key not in _hashes:
        with _opened(file, dependencies) as archive:
            listing = [(member.filename, _sha256(archive, member)) for member in archive.infolist()]
        _hashes[key] = _hash_of_listing(listing)
    return _hashes[key]


def write_module_cache(dependencies: Dependencies, folder: Path) -> None:
    """Write what Go would have in GOMODCACHE after downloading the modules. Go compares each hash with go.sum too."""
    writer = guest_files.writer_for(folder)
    written_bytes = 0
    for file in module_files(dependencies):
        downloaded = f"cache/download/{file.path}"
        if not file.is_archive:
            writer.file(downloaded, [dependencies.read(file.path)])
            continue
        writer.file(f"{downloaded}hash", [hash_of(file, dependencies).encode()])
        unpacked = file.path.removesuffix(".zip").replace("/@v/", "@")
        with _opened(file, dependencies) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            written_bytes += sum(member.file_size for member in members)
            limits.enforce(written_bytes, limits.MAX_EXPANDED_BYTES, "the size of the unpacked modules")
            for member in members:
                path = f"{unpacked}/{member.filename.removeprefix(f'{file.module}@{file.version}/')}"
                paths.check(path)
                writer.file(path, _chunks(archive, member))


def check_sums(dependencies: Dependencies, project: str, sides: Sides) -> None:
    """Raise Rejected if a module has another hash than a side's go.sum or go.work.sum gives for it."""
    files = {file.sum_key: file for file in module_files(dependencies)}
    if not files:
        return
    for tree in sides.trees.values():
        for sum_file in _sum_files(tree, project, sides):
            for line in tree.read(sum_file).decode(errors="replace").splitlines():
                words = line.split()
                file = files.get((words[0], words[1])) if len(words) == 3 else None
                if file and words[2].startswith("h1:") and words[2] != hash_of(file, dependencies):
                    raise pin_mismatch(" ".join(file.sum_key), sum_file)


def nearest_file(tree: Tree, folder: str, name: str) -> str | None:
    """Return the path of the file of this name in a folder, or else in the nearest one above it."""
    places = (paths.join(each, name) for each in paths.folders_up_from(folder))
    return next((place for place in places if place in tree.files), None)


def _sum_files(tree: Tree, project: str, sides: Sides) -> list[str]:
    """Return the project's go.sum, and in a workspace all those below its go.work."""
    found = [paths.join(project, "go.sum")]
    workspace = nearest_file(tree, project, "go.work")
    if workspace:
        below = [path for path in tree.files if paths.is_within(path, paths.parent(workspace))]
        found += [path for path in below if paths.name(path) == "go.sum" and not sides.is_test_file(path)]
        found.append(f"{workspace}.sum")
    return [path for path in dict.fromkeys(found) if tree.is_file(path)]


@contextmanager
def _opened(file: ModuleFile, dependencies: Dependencies) -> Iterator[zipfile.ZipFile]:
    """Open a module's archive, and raise Rejected for one that Go would refuse."""
    limits.enforce(dependencies.tree.size(file.path), _MAX_MODULE_BYTES, f"the size of {file.path}")
    try:
        with zipfile.ZipFile(dependencies.open(file.path)) as archive:
            members = archive.infolist()
            limits.enforce(len(members), limits.MAX_PATHS, f"the number of files in {file.path}")
            limits.enforce(sum(each.file_size for each in members), _MAX_MODULE_BYTES, f"the content of {file.path}")
            names = {member.filename for member in members}
            is_inside = all(name.startswith(f"{file.module}@{file.version}/") and "\n" not in name for name in names)
            if not is_inside or len(names) < len(members):
                raise bad_dependencies(f"{file.path} has a file twice, or one outside its module")
            if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
                raise bad_dependencies(f"{file.path} is compressed in a way that Go cannot read")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError) as error:
        raise bad_dependencies(f"{file.path} cannot be read: {error}") from None


def _chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(member) as content:
        yield from iter(partial(content.read, CHUNK_BYTES), b"")


def _sha256(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(archive, member):
        digest.update(chunk)
    return digest.hexdigest()


def _hash_of_listing(files: Iterable[tuple[str, str]]) -> str:
    """Return Go's hash `h1` of some files, each given by its name and its SHA-256."""
    listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(files))
    return "h1:" + base64.b64encode(hashlib.sha256(listing.encode()).digest()).decode()


def _unescaped(text: str) -> str:
    """Return a path or a version with its capital letters, which a proxy spells as `!` and the small letter."""
    return re.sub(r"!([a-z])", lambda match: match[1].upper(), text)
