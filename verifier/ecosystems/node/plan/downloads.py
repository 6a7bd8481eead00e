"""Fetch the tarballs of packages, and keep them in the cache."""

import hashlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun, Rejected
from verifier.ecosystems.node.locks.graph import Pinned
from verifier.ecosystems.node.manifests import Manifest
from verifier.ecosystems.node.npmrc import NpmSettings
from verifier.ecosystems.node.registry_client import PARALLEL_REQUESTS, RegistryClient
from verifier.ecosystems.node.tarballs import has_integrity, install_scripts, manifest_of, read_files
from verifier.rootfs.layers.libraries import needed_libraries
from verifier.sandbox.context import Context
from verifier.support.cache import cache_key, code_digest
from verifier.support.wording import counted

_TARBALL, _FACTS = "package.tgz", "facts.json"


class _Facts(msgspec.Struct):
    """What planning needs to know about a tarball, so that it is unpacked only once."""

    manifest: dict[str, object]
    has_install_scripts: bool
    libraries: list[str]


@dataclass(frozen=True)
class Download:
    """A tarball in the cache. `libraries` are those of the system that its addons load."""

    file: Path
    manifest: Manifest
    has_install_scripts: bool
    libraries: list[str]


class _NotPublished(Exception):
    """The registry does not have a package."""


class Downloads:
    """The tarballs of one project. `project_npmrc` is the text of its `.npmrc`."""

    def __init__(self, project_npmrc: str, context: Context) -> None:
        self._project_npmrc = project_npmrc
        self._context = context
        self._done: dict[tuple[str, str, str], Download | None] = {}

    @cached_property
    def settings(self) -> NpmSettings:
        return NpmSettings.of_user().with_project(self._project_npmrc)

    def fetch(self, packages: Collection[Pinned]) -> None:
        """Make these packages ready for `of`, several at a time."""
        new = list(
            {_identity(package): package for package in packages if _identity(package) not in self._done}.values()
        )
        if not new:
            return
        client = self._client
        self._context.progress.step(f"Fetching {counted(len(new), 'package')}", len(new))
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            downloads = pool.map(lambda package: self._download(package, client), new)
            self._done |= zip(map(_identity, new), downloads, strict=True)

    def of(self, package: Pinned) -> Download | None:
        """Return a package that was fetched, or None if the registry does not have it."""
        return self._done[_identity(package)]

    @cached_property
    def _client(self) -> RegistryClient:
        return RegistryClient(self.settings)

    def _download(self, package: Pinned, client: RegistryClient) -> Download | None:
        # Without a strong digest, only the registry says which bytes a version has.
        registry = None if "sha512-" in package.integrity else self.settings.registry_of(package.name)
        key = cache_key(code_digest(Path(__file__)), _identity(package), registry)
        try:
            folder = self._context.cache.entry("npm-tarballs", key, lambda folder: _save(package, client, folder))
        except _NotPublished:
            return None
        finally:
            self._context.progress.advance()
        facts = msgspec.json.decode((folder / _FACTS).read_bytes(), type=_Facts)
        return Download(folder / _TARBALL, Manifest("", facts.manifest), facts.has_install_scripts, facts.libraries)


def _identity(package: Pinned) -> tuple[str, str, str]:
    return package.name, package.version, package.integrity


def _save(package: Pinned, client: RegistryClient, folder: Path) -> None:
    tarball = client.tarball(package.name, package.version)
    if tarball is None:
        raise _NotPublished
    if not has_integrity(package.integrity, lambda algorithm: hashlib.new(algorithm, tarball).digest()):
        message = f"the registry's {package} does not have the digest that the lock gives for it"
        raise CannotRun("bad-package", message, "check that ~/.npmrc names the registry that the project uses")
    try:
        files = read_files(tarball, str(package))
    except Rejected as error:
        raise CannotRun("bad-package", f"the registry's {package} cannot be used: {error.message}") from None
    addons = [file.content for path, file in files.items() if path.endswith(".node") and "musl" not in path]
    libraries = sorted({library for addon in addons for library in needed_libraries(addon)})
    facts = _Facts(dict(manifest_of(files).data), bool(install_scripts(files)), libraries)
    (folder / _TARBALL).write_bytes(tarball)
    (folder / _FACTS).write_bytes(msgspec.json.encode(facts))
