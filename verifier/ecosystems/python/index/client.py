"""List and download files from the user's indexes and find-links."""

import hashlib
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import CHUNK_BYTES
from verifier.ecosystems.python.index.settings import IndexSettings, local_path
from verifier.support.credentials import redact

if TYPE_CHECKING:
    import requests

PARALLEL_REQUESTS = 8
UNREACHABLE_HINT = (
    "check the network, and the index settings and credentials that you gave pip or uv "
    "(a keyring is asked through the `keyring` command, and only if the index's address has a user name)"
)
_TIMEOUT_SECONDS = 60
_JSON = "application/vnd.pypi.simple.v1+json"
_ACCEPT = f"{_JSON}, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_NOT_LISTED = (403, 404, 410)  # an index kept in an object store answers 403 for a name that it lacks


@dataclass(frozen=True)
class IndexFile:
    """A file that an index lists, with what the index says about it."""

    url: str
    sha256: str | None = None
    uploaded: datetime | None = None
    requires_python: str | None = None
    yanked: bool = False

    @property
    def filename(self) -> str:
        return unquote(urlsplit(self.url).path).rpartition("/")[2]

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")

    @cached_property
    def release(self) -> tuple[str, Version] | None:
        """The project's name and version, if this is a wheel or an sdist."""
        try:
            if self.is_wheel:
                return parse_wheel_filename(self.filename)[:2]
            return parse_sdist_filename(self.filename)
        except ValueError:
            return None


Releases = dict[Version, list[IndexFile]]


class IndexClient:
    """Reads the places that the settings name. It fetches each page only once."""

    def __init__(self, settings: IndexSettings) -> None:
        self.settings = settings
        self._pages: dict[str, list[IndexFile]] = {}

    def releases(self, name: str) -> Releases:
        """Return a project's wheels and sdists, by version."""
        name = canonicalize_name(name)
        files = []
        for place in self.settings.find_links:
            files += self._links(place)
        for index in self._indexes():
            listed = self._page(f"{index.rstrip('/')}/{name}/")
            files += listed
            if listed and self.settings.strategy == "first-index":
                break
        releases: Releases = {}
        for file in files:
            if file.release and file.release[0] == name:
                releases.setdefault(file.release[1], []).append(file)
        return releases

    def release_date(self, name: str, version: Version) -> datetime | None:
        """Return when the first file of a release was uploaded, if the index says."""
        files = self.releases(name).get(Version(version.public), [])
        return min((file.uploaded for file in files if file.uploaded), default=None)

    def download(self, file: IndexFile, target: BinaryIO) -> None:
        """Write the file to `target`. Raise CannotRun if it does not have the hash that is listed for it."""
        digest = hashlib.sha256()
        for chunk in self.chunks(file.url):
            digest.update(chunk)
            target.write(chunk)
        if file.sha256 and digest.hexdigest() != file.sha256:
            raise CannotRun(
                "download-mismatch",
                f"{redact(file.url)} does not have the SHA-256 that is listed for it",
                "try again; if it stays so, tell whoever runs the index",
            )

    def chunks(self, url: str) -> Iterator[bytes]:
        """Yield the bytes at an address, which may be that of a local file."""
        with _reaching(url):
            path = local_path(url)
            if path:
                with path.open("rb") as file:
                    yield from iter(lambda: file.read(CHUNK_BYTES), b"")
            else:
                # Some servers label a .tar.gz as gzip-encoded, and decoding it would change its hash.
                with self._get(url, {"Accept-Encoding": "identity"}) as response:
                    response.raise_for_status()
                    yield from response.raw.stream(CHUNK_BYTES, decode_content=False)

    def _indexes(self) -> tuple[str, ...]:
        if self.settings.no_index:
            return ()
        return (*self.settings.extra_indexes, self.settings.index or public_index())

    def _links(self, place: str) -> list[IndexFile]:
        """Return the files of one find-links entry, which is a folder, a single file or a page."""
        path = local_path(place)
        if path and os.path.isdir(path):
            with _reaching(place):
                return [IndexFile(child.as_uri()) for child in sorted(path.iterdir())]
        return [IndexFile(place)] if IndexFile(place).release else self._page(place)

    def _page(self, url: str) -> list[IndexFile]:
        if url not in self._pages:
            with _reaching(url):
                self._pages[url] = _parse_page(*self._read_page(url))
        return self._pages[url]

    def _read_page(self, url: str) -> tuple[str, bytes, str]:
        """Return a page's final address, its bytes and their type. A page that does not exist is empty."""
        path = local_path(url)
        if path:
            page = path / "index.html" if path.is_dir() else path
            content = page.read_bytes() if page.is_file() else b""
            return page.as_uri(), content, "text/html"
        with self._get(url, {"Accept": _ACCEPT}) as response:
            if response.status_code in _NOT_LISTED:
                return url, b"", "text/html"
            response.raise_for_status()
            return response.url, response.content, response.headers.get("Content-Type", "")

    def _get(self, url: str, headers: dict[str, str]) -> "requests.Response":
        parts = urlsplit(url)
        insecure = {host.rpartition("://")[2] for host in self.settings.insecure_hosts}
        verify: bool | str = self.settings.certificates or True
        if insecure & {parts.hostname, f"{parts.hostname}:{parts.port}"}:
            verify = False
        return self._session.get(
            url,
            headers=headers,
            auth=self._credentials(url),
            verify=verify,
            cert=self.settings.client_certificate,
            proxies=dict.fromkeys(("http", "https"), self.settings.proxy) if self.settings.proxy else None,
            timeout=_TIMEOUT_SECONDS,
            stream=True,
        )

    def _credentials(self, url: str) -> tuple[str, str] | None:
        """Return the user and password of the nearest configured place on the same server.

        If there are none, requests looks in netrc.
        """
        wanted = urlsplit(url)
        known = []
        for parts in map(urlsplit, (url, *self.settings.places)):
            if not parts.username and not parts.password:
                continue
            if (parts.scheme, parts.hostname, parts.port) == (wanted.scheme, wanted.hostname, wanted.port):
                known.append(parts)
        if not known:
            return None
        nearest = max(known, key=lambda parts: _shared_depth(parts.path, wanted.path))
        # requests sends text as Latin-1, so this keeps the very bytes that were percent-encoded.
        return unquote(nearest.username or "", "latin-1"), unquote(nearest.password or "", "latin-1")

    @cached_property
    def _session(self) -> "requests.Session":
        from verifier.support.downloading import retrying_session  # requests is slow to import

        return retrying_session(backoff_seconds=0.2)


def _shared_depth(first: str, second: str) -> int:
    """Return a number that grows with how many leading folders two URL paths share."""
    return len(posixpath.commonpath([f"/{first}", f"/{second}"]).rstrip("/").split("/"))


@cache
def public_index() -> str:
    """Return the address of the index that pip and uv use unless they are told another."""
    from unearth import PackageFinder

    return PackageFinder().sources[0]["url"]


def _parse_page(url: str, content: bytes, content_type: str) -> list[IndexFile]:
    """Return the files on a page of the simple repository API, in HTML or in JSON."""
    from unearth import Link
    from unearth.collector import IndexPage, parse_html_page, parse_json_response

    parse = parse_json_response if content_type.lower().startswith(_JSON) else parse_html_page
    files = []
    for link in parse(IndexPage(Link(url), content, None, content_type)):
        sha256 = (link.hashes or {}).get("sha256")
        if not sha256 and link.hash_name == "sha256":
            sha256 = link.hash
        uploaded = link.upload_time
        if uploaded and not uploaded.tzinfo:
            uploaded = uploaded.replace(tzinfo=UTC)
        file = IndexFile(
            url=link.url_without_fragment,
            sha256=sha256.lower() if sha256 else None,
            uploaded=uploaded,
            requires_python=link.requires_python,
            yanked=link.yank_reason is not None,
        )
        if local_path(url) or not link.is_file:  # a server has no say over files on this machine
            files.append(file)
    return files


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    """Turn any failure to read or parse an address into a CannotRun that shows no credentials."""
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (OSError, HTTPError, ValueError, TypeError, AttributeError) as error:
        # The libraries' own messages quote the address, credentials included.
        response = getattr(error, "response", None)
        if response is None:
            cause = getattr(error, "strerror", None) or type(error).__name__
        else:
            cause = f"HTTP status {response.status_code}"
        raise CannotRun("index-unreachable", f"could not read {redact(url)}: {cause}", UNREACHABLE_HINT) from None
