"""Make the folders `node_modules` from an exhibit's tarballs, with no package manager. No code of a package runs."""

import json
import posixpath
from collections import defaultdict
from pathlib import Path

from exhibit_format import limits
from exhibit_format.git import paths
from verifier.ecosystems.layered.packages import Dependencies
from verifier.ecosystems.node.layout import Layout, is_in_package, location_in, split_location
from verifier.ecosystems.node.manifests import texts
from verifier.ecosystems.node.node_modules import FOLDER_LIST
from verifier.ecosystems.node.tarballs import PackageFiles, manifest_of, read_files
from verifier.ecosystems.node.versions import is_name
from verifier.sandbox.base import Places
from verifier.source.config_files import locate, string, table
from verifier.support import guest_files
from verifier.support.files import FolderWriter

_MAX_TOTAL_BYTES = 4 * limits.GIB
# Every import of such a package leads to a file that does not exist, and so fails as if there were no package.
_ABSENT_MANIFEST = json.dumps({"main": "absent", "exports": {".": "./absent", "./*": "./absent"}}).encode()


def unpack(dependencies: Dependencies, layout: Layout, folder: Path) -> None:
    """Fill an empty folder, which then has `node_modules` wherever the tree is to have it."""
    writer = guest_files.writer_for(folder)
    _write_packages(dependencies, layout, writer)
    for location, target in layout.links.items():
        writer.link(location, paths.to_bytes(paths.join(Places().work, target)))
    for location in layout.absent:
        writer.file(f"{location}/package.json", [_ABSENT_MANIFEST])
    holders = {split_location(location)[0] for location in layout.locations()}
    folders = sorted(holder for holder in holders if not is_in_package(holder))
    writer.file(FOLDER_LIST, [paths.to_bytes(each) + b"\0" for each in folders])


def programs_of(files: PackageFiles) -> dict[str, str]:
    """Return the file that each of a package's programs starts, by the program's name."""
    manifest = manifest_of(files)
    declared = texts(manifest.data, "bin")
    only_program = string(manifest.data.get("bin"))
    folder = locate("", string(table(manifest.data, "directories").get("bin")) or "..")
    if only_program and manifest.name:
        declared = {manifest.name: only_program}
    elif folder and not declared:
        declared = {path: path for path in files if paths.parent(path) == folder}
    located = {posixpath.basename(name): locate("", path) for name, path in declared.items()}
    return {name: path for name, path in located.items() if path and path in files and is_name(name)}


def _write_packages(dependencies: Dependencies, layout: Layout, writer: FolderWriter) -> None:
    locations_by_tarball = defaultdict(list)
    for location, tarball in sorted(layout.packages.items()):
        locations_by_tarball[tarball].append(location)
    taken = set(layout.locations())
    program_links: dict[str, str] = {}
    file_count = byte_count = 0
    for tarball, locations in locations_by_tarball.items():
        files = read_files(dependencies.read(tarball), tarball)
        if tarball in layout.overlays:
            files |= read_files(dependencies.read(layout.overlays[tarball]), layout.overlays[tarball])
        file_count += len(files) * len(locations)
        byte_count += sum(len(file.content) for file in files.values()) * len(locations)
        limits.enforce(file_count, limits.MAX_PATHS, "the number of files in node_modules")
        limits.enforce(byte_count, _MAX_TOTAL_BYTES, "the size of node_modules")
        programs = programs_of(files)
        for location in locations:
            _write_package(location, files, set(programs.values()), taken, writer)
            holder, alias = split_location(location)
            for name, path in programs.items():
                link = location_in(holder, f".bin/{name}")
                if link not in program_links or name == alias:
                    program_links[link] = f"../{alias}/{path}"
    for link, target in program_links.items():
        writer.link(link, paths.to_bytes(target))


def _write_package(
    location: str, files: PackageFiles, programs: set[str], taken: set[str], writer: FolderWriter
) -> None:
    """Write one package. What it bundles gives way to whatever the layout puts in the same place."""
    writer.folder(location)
    for path, file in files.items():
        if path.startswith("node_modules/"):
            places = {f"{location}/{folder}" for folder in paths.ancestors(path)}
            if path.startswith("node_modules/.bin/") or not taken.isdisjoint(places):
                continue
        writer.file(f"{location}/{path}", [file.content], executable=file.is_executable or path in programs)
