"""Download from the Maven repositories that the user's settings name."""

from collections.abc import Generator, Iterable
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from exhibit_format import limits
from exhibit_format.errors import CannotRun
from verifier.ecosystems.interfaces import Download
from verifier.ecosystems.junit.layout import artifact_at
from verifier.ecosystems.junit.maven_settings import MavenSettings, Remote
from verifier.ecosystems.layered.packages import Package
from verifier.support.credentials import redact
from verifier.support.downloading import read_within, retrying_session

PARALLEL_REQUESTS = 8
MAX_FILE_BYTES = 512 * limits.MIB

_TIMEOUT_SECONDS = 60
_HINT = "check the network, and the mirrors, proxies and servers in ~/.m2/settings.xml"


class RepositoryClient:
    """Downloads files by their path in a repository."""

    def __init__(self, settings: MavenSettings) -> None:
        self._settings = settings
        self._session = retrying_session()

    @cached_property
    def remotes(self) -> list[Remote]:
        return self._settings.remotes()

    def download(self, path: str) -> bytes | None:
        """Return a file from the first repository that has it, or None. Raise CannotRun if one could not say."""
        problem = None
        for remote in self.remotes:
            try:
                content = self._download_from(remote, path)
            except (OSError, ValueError) as error:
                problem = problem or _unreachable(remote, path, error)
                continue
            if content is not None:
                return content
        if problem:
            raise problem
        return None

    def _download_from(self, remote: Remote, path: str) -> bytes | None:
        if remote.url.startswith("file:"):
            file = Path(url2pathname(urlsplit(remote.url).path), path)
            return file.read_bytes() if file.is_file() else None
        with self._session.get(
            f"{remote.url}/{path}",
            auth=remote.login,
            headers=dict(remote.headers),
            proxies={"http": remote.proxy, "https": remote.proxy} if remote.proxy else None,
            timeout=_TIMEOUT_SECONDS,
            stream=True,
        ) as response:
            if response.status_code == HTTPStatus.NOT_FOUND:
                return None
            response.raise_for_status()
            content = read_within(response, MAX_FILE_BYTES)
        if content is None:
            message = f"{path} is larger than {MAX_FILE_BYTES // limits.MIB} MiB"
            raise CannotRun("too-large", message, "name the tests of a module that does not need it, with --test")
        return content


def downloader() -> Download:
    """Return the `Download` for jars and poms. It looks in the user's local repository first."""
    settings = MavenSettings()
    client = RepositoryClient(settings)

    def download(package: Package) -> Generator[Iterable[bytes], None, None]:
        if not artifact_at(package.path):
            return
        local = settings.local_repository / package.path
        if local.is_file():
            yield [local.read_bytes()]
        published = client.download(package.path)
        if published is not None:
            yield [published]

    return download


def _unreachable(remote: Remote, path: str, error: Exception) -> CannotRun:
    """Return the error for a failed download. The library's own message may quote credentials."""
    response = getattr(error, "response", None)
    cause = type(error).__name__ if response is None else f"HTTP status {response.status_code}"
    return CannotRun("index-unreachable", f"could not read {redact(f'{remote.url}/{path}')}: {cause}", _HINT)
