"""Ask the user's own registries for packages. No address is ever taken from a project's lock."""

import json
import ssl
from http import HTTPStatus
from urllib.parse import urlsplit

import requests
from requests.utils import should_bypass_proxies

from exhibit_format.errors import CannotRun
from verifier.ecosystems.node.npmrc import NpmSettings
from verifier.ecosystems.node.tarballs import MAX_TARBALL_BYTES
from verifier.source.config_files import Table, string, table
from verifier.support.credentials import redact
from verifier.support.downloading import read_within, retrying_session

PARALLEL_REQUESTS = 12

_SECONDS = 60
_SHORT_LISTING = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"


class RegistryClient:
    """Downloads packages and their listings. Several threads may use one client."""

    def __init__(self, settings: NpmSettings) -> None:
        self._settings = settings
        self._session = retrying_session(connect_retries=1)

    def tarball(self, name: str, version: str) -> bytes | None:
        """Return a package as it was published, or None if the registry does not have it."""
        usual_address = f"{self._settings.registry_of(name)}{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        content = self._get(usual_address)
        if content is not None:
            return content
        listed_address = string(self.published(name, version).get("tarball"))
        if listed_address is None or listed_address == usual_address:
            return None
        return self._get(listed_address)

    def published(self, name: str, version: str) -> Table:
        """Return the address and the digests that the registry lists for a version. It is empty if there is none."""
        registry = self._settings.registry_of(name)
        listing = self._get(registry + name.replace("/", "%2f"), _SHORT_LISTING)
        try:
            return table(json.loads(listing or "{}"), "versions", version, "dist")
        except (ValueError, RecursionError):
            raise _unreachable(registry, "did not answer as a registry does") from None

    def _get(self, address: str, accept: str = "*/*") -> bytes | None:
        authorization = self._settings.authorization(address)

        def log_in(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = authorization or ""
            return request

        try:
            with self._session.get(
                address,
                headers={"Accept": accept},
                auth=log_in if authorization else None,  # a redirect to another host goes without it
                proxies=self._proxies(address),
                verify=self._certificates(),
                cert=self._own_certificate(address),
                timeout=_SECONDS,
                stream=True,
            ) as response:
                return _content(response, address)
        except (requests.exceptions.SSLError, ssl.SSLError):
            raise _unreachable(address, "has a certificate that is not trusted; `cafile` can name its issuer") from None
        except (OSError, ValueError):  # the library's own message may quote a credential
            raise _unreachable(address, "cannot be reached") from None

    def _proxies(self, address: str) -> dict[str, str]:
        values = self._settings.values
        proxy = values.get("https-proxy") or values.get("proxy")
        if proxy in (None, "null", "false") or should_bypass_proxies(address, values.get("noproxy")):
            return {}
        return {"http": str(proxy), "https": str(proxy)}

    def _certificates(self) -> bool | str:
        if self._settings.values.get("strict-ssl") == "false":
            return False
        return self._settings.values.get("cafile") or True

    def _own_certificate(self, address: str) -> tuple[str, str] | None:
        certificate = self._settings.setting_at(address, "certfile")
        key = self._settings.setting_at(address, "keyfile")
        return (certificate, key) if certificate and key else None


def _content(response: requests.Response, address: str) -> bytes | None:
    if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return None
    if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise _unreachable(address, f"refused access to {urlsplit(address).path} ({response.status_code})")
    if not response.ok:
        raise _unreachable(address, f"answered with the status {response.status_code}")
    content = read_within(response, MAX_TARBALL_BYTES)
    if content is None:
        raise _unreachable(address, "sent more than a package may hold")
    return content


def _unreachable(address: str, problem: str) -> CannotRun:
    host = redact(address).partition("://")[2].partition("/")[0]
    hint = "check your network, and the registry and its login in ~/.npmrc"
    return CannotRun("index-unreachable", f"the npm registry at {host} {problem}", hint)
