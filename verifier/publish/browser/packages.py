"""The npm packages that the complete page holds. They come from the user's registry, by pinned hash."""

import hashlib
import tarfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun
from verifier.ecosystems.registry import download_npm_package
from verifier.support.cache import Cache
from verifier.support.progress import Progress

_TARBALL = "package.tgz"


class Package(msgspec.Struct, frozen=True):
    """One version of a package, with the digest of its tarball."""

    name: str
    version: str
    sha256: str


class Library(Package, frozen=True):
    """A package whose `script` the page runs."""

    script: str


class Interpreter(Package, frozen=True):
    """The package whose `files` a replay needs. It has no file with its license, so `notice` names that."""

    files: list[str]
    notice: str


class Pins(msgspec.Struct, frozen=True):
    """The contents of embedded.json, which the page's build reads too."""

    libraries: list[Library]
    interpreter: Interpreter


def read_pins() -> Pins:
    return msgspec.json.decode(Path(__file__).with_name("embedded.json").read_bytes(), type=Pins)


def package_files(package: Package, names: Sequence[str], cache: Cache, progress: Progress) -> dict[str, bytes]:
    """Return some files of a package, by name. The package is downloaded unless the cache has it."""

    def download(folder: Path) -> None:
        progress.step(f"Downloading {package.name} {package.version}")
        (folder / _TARBALL).write_bytes(_checked_tarball(package))

    folder = cache.entry("page-packages", package.sha256, download)
    files = {}
    with tarfile.open(folder / _TARBALL) as archive:
        for name in names:
            member = archive.extractfile(f"package/{name}")
            assert member, "the pinned tarball has this file"
            files[name] = member.read()
    return files


def _checked_tarball(package: Package) -> bytes:
    title = f"{package.name} {package.version}"
    hint = "set `registry` in ~/.npmrc to one that has the package as it was published"
    tarball = download_npm_package(package.name, package.version)
    if tarball is None:
        raise CannotRun("package-unavailable", f"your npm registry does not have {title}", hint)
    if hashlib.sha256(tarball).hexdigest() != package.sha256:
        raise CannotRun("package-unavailable", f"your npm registry's {title} is not the file that exf pins", hint)
    return tarball
