"""Ask the verifier's own registry for an exhibit's tarballs: to compare them, or to supply them."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from verifier.ecosystems.interfaces import Download, IndexResult
from verifier.ecosystems.layered.packages import Dependencies, Package
from verifier.ecosystems.node.npmrc import NpmSettings
from verifier.ecosystems.node.registry_client import PARALLEL_REQUESTS, RegistryClient
from verifier.ecosystems.node.versions import is_name, is_version


def check_index(dependencies: Dependencies) -> dict[str, IndexResult]:
    """Return how each package compares, by its path in the dependency tree.

    The tarballs themselves are compared. Most are smaller than the registry's list of their versions, and for old ones
    that list has only SHA-1.
    """
    packages = dependencies.packages
    compare = partial(_compare, RegistryClient(NpmSettings.of_user()), dependencies)
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return {package.path: result for package, result in zip(packages, pool.map(compare, packages), strict=True)}


def downloader() -> Download:
    """Return the `Download` for tarballs."""
    client = RegistryClient(NpmSettings.of_user())

    def download(package: Package) -> Generator[Iterable[bytes], None, None]:
        published = _published(client, package)
        if published is not None:
            yield [published]

    return download


def _published(client: RegistryClient, package: Package) -> bytes | None:
    if not (is_name(package.name) and is_version(package.version)):
        return None
    return client.tarball(package.name, package.version)


def _compare(client: RegistryClient, dependencies: Dependencies, package: Package) -> IndexResult:
    if package.built:
        return "built"
    published = _published(client, package)
    if published is None:
        return "not-listed"
    return "matches" if published == dependencies.read(package.path) else "differs"
