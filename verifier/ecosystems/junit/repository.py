"""Download from the Maven repositories that the user's settings name."""

from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from exhibit_format import limits
from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import CHUNK_BYTES
from verifier.ecosystems.junit.maven_settings import MavenSettings, Remote
from verifier.support.credentials import redact

PARALLEL_REQUESTS = 8
MAX_FILE_BYTES = 512 * limits.MIB

_TIMEOUT_SECONDS = 60
_HINT = "check the network, and the mirrors, proxies and servers in ~/.m2/settings.xml"


class RepositoryClient:
    """Downloads files by their path in a repository."""

    def __init__(self, settings: MavenSettings) -> None:
        self._settings = settings
        self._session = requests.Session()
        retries = Retry(total=3, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False)
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retries))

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
            content = bytearray()
            for chunk in response.iter_content(CHUNK_BYTES):
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise CannotRun("too-large", f"{path} is larger than {MAX_FILE_BYTES // limits.MIB} MiB")
            return bytes(content)


def _unreachable(remote: Remote, path: str, error: Exception) -> CannotRun:
    """Return the error for a failed download. The library's own message may quote credentials."""
    response = getattr(error, "response", None)
    cause = type(error).__name__ if response is None else f"HTTP status {response.status_code}"
    return CannotRun("index-unreachable", f"could not read {redact(f'{remote.url}/{path}')}: {cause}", _HINT)
