"""Targets for dependency archives. An input is a JSON list of members, or else the archive itself."""

import hashlib
import json
import struct
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from conformance.generator.edits import to_json
from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.model.environment import DependencyTree
from fuzz.mutate import mutate_json
from fuzz.seeds import archives as seeds
from fuzz.target import Target
from fuzz.targets.files import decoded, tree_of
from verifier.ecosystems.go.modules import write_module_cache
from verifier.ecosystems.layered.packages import PACKAGE_LIST, Dependencies
from verifier.ecosystems.node.tarballs import install_scripts, read_files, write_tarball
from verifier.ecosystems.node.unpacking import programs_of
from verifier.toolchains.crates import unpack_into

T = TypeVar("T")


def npm_tarball(data: bytes) -> None:
    """Read a package. Every path has to be safe, and the files have to read back when they are written again."""
    files = read_files(_archive(data, list[seeds.TarMember], seeds.tarball_of), "left.tgz")
    for path in files:
        assert {"", ".", ".."}.isdisjoint(path.split("/"))
    install_scripts(files)
    assert set(programs_of(files).values()) <= files.keys()
    assert read_files(write_tarball(files), "left.tgz") == files


def crate(data: bytes) -> None:
    """Unpack a crate. It has to stay in its own folder, and may not give itself a checksum."""
    archive = _archive(data, list[seeds.TarMember], seeds.tarball_of)
    with _folder_for_files_below(seeds.CRATE) as folder:
        unpack_into({f"{seeds.CRATE}.crate": archive}, folder)
        stated = json.loads((folder / seeds.CRATE / ".cargo-checksum.json").read_bytes())
        assert stated["package"] == hashlib.sha256(archive).hexdigest()


def go_module(data: bytes) -> None:
    """Hash and unpack a Go module. It has to stay in its own folder."""
    path = f"{seeds.GO_MODULE}/@v/{seeds.GO_VERSION}.zip"
    listed = [{"name": seeds.GO_MODULE, "version": seeds.GO_VERSION, "path": path}]
    dependencies = Dependencies(DependencyTree("0" * 64, "0" * 64, 1, False), {}.__getitem__)
    archive = _archive(data, list[seeds.ZipMember], seeds.zip_of)
    dependencies.tree = tree_of({PACKAGE_LIST: to_json(listed), path: archive})
    with _folder_for_files_below(f"{seeds.GO_MODULE}@{seeds.GO_VERSION}", f"cache/download/{path}hash") as folder:
        write_module_cache(dependencies, folder)


def _archive(data: bytes, model: type[T], write: Callable[[T], bytes]) -> bytes:
    if not data.startswith(b"["):
        return data
    try:
        with warnings.catch_warnings(action="ignore"):  # zipfile warns of a name that comes twice
            return write(decoded(data, model))
    except (ValueError, OverflowError, struct.error) as error:
        raise Rejected("bad-input", f"no archive can hold these members: {error}") from None


@contextmanager
def _folder_for_files_below(*places: str) -> Iterator[Path]:
    """Yield an empty folder. Fail if it then has a link, or a file outside these places, even after a refusal."""
    with tempfile.TemporaryDirectory(prefix="exf-fuzz-") as name:
        try:
            yield Path(name)
        finally:
            for path in Path(name).rglob("*"):
                assert not path.is_symlink()
                assert path.is_dir() or any(paths.is_within(str(path), f"{name}/{place}") for place in places)


TARGETS = {
    "npm-tarball": Target(npm_tarball, seeds.tarballs, 20_000, mutate_json),
    "crate": Target(crate, seeds.tarballs, 10_000, mutate_json),
    "go-module": Target(go_module, seeds.module_zips, 10_000, mutate_json),
}
