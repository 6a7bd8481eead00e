"""Read which repositories the user's Maven would ask, and how, from its settings.xml files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

from exhibit_format.errors import CannotRun
from verifier.ecosystems.junit.toolchains import maven_home, maven_resource

_CENTRAL = "central"
_PLACEHOLDER = re.compile(r"\$\{(env\.\w+|user\.home)\}")
_ENCRYPTED = re.compile(r"\{[A-Za-z0-9+/=]{20,}\}")
_SETTINGS_OPTION = re.compile(r"(?:^|\s)(?:-s\s*|--settings[=\s]\s*)(\S+)")


@dataclass(frozen=True)
class Remote:
    """One repository, after mirrors. Its address may hold credentials too, so no field is shown."""

    url: str = field(repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    proxy: str | None = field(default=None, repr=False)


class MavenSettings:
    """The user's settings, and below them those of the installation."""

    def __init__(self) -> None:
        named = _SETTINGS_OPTION.search(os.environ.get("MAVEN_ARGS", ""))
        users_file = Path(named[1]) if named else Path.home() / ".m2" / "settings.xml"
        files = [users_file, maven_home() / "conf" / "settings.xml"]
        self._roots = [_parse(file) for file in files if file.is_file()]

    @property
    def local_repository(self) -> Path:
        """The folder in which the user's Maven keeps what it has downloaded or installed."""
        named = next(filter(None, map(_text, self._all("localRepository"))), None)
        return Path(named) if named else Path.home() / ".m2" / "repository"

    def remotes(self) -> list[Remote]:
        """Return the repositories of the active profiles and then the central one, each replaced by its mirror."""
        repositories: dict[str, str] = {}
        for profile in self._active_profiles():
            for repository in profile.findall("{*}repositories/*") + profile.findall("{*}pluginRepositories/*"):
                repositories.setdefault(_field(repository, "id"), _field(repository, "url"))
        if _CENTRAL not in repositories:
            repositories[_CENTRAL] = _central_address()
        remotes = [self._remote(name, url) for name, url in repositories.items()]
        return list(dict.fromkeys(filter(None, remotes)))

    def _remote(self, name: str, url: str) -> Remote | None:
        """Return how a repository is reached, or None if a mirror blocks it."""
        mirrors = list(self._all("mirrors/*"))
        exact = [mirror for mirror in mirrors if _field(mirror, "mirrorOf") == name]
        matching = exact or [mirror for mirror in mirrors if _is_mirrored(_field(mirror, "mirrorOf"), name, url)]
        if matching:
            if _field(matching[0], "blocked") == "true":
                return None
            name, url = _field(matching[0], "id"), _field(matching[0], "url")
        server = next((each for each in self._all("servers/*") if _field(each, "id") == name), None)
        if server is None:
            return Remote(url.rstrip("/"), proxy=self._proxy_for(url))
        header_elements = server.findall("{*}configuration/{*}httpHeaders/*")
        headers = tuple((_field(header, "name"), _field(header, "value")) for header in header_elements)
        return Remote(url.rstrip("/"), _login(server), headers, self._proxy_for(url))

    def _proxy_for(self, url: str) -> str | None:
        host = urlsplit(url).hostname or ""
        for proxy in self._all("proxies/*"):
            exempt = [pattern.strip() for pattern in re.split("[|,]", _field(proxy, "nonProxyHosts").lower())]
            is_exempt = any(fnmatchcase(host, pattern) for pattern in exempt)
            protocol_fits = (_field(proxy, "protocol") or "http") in ("http", urlsplit(url).scheme)
            if _field(proxy, "active") == "false" or is_exempt or not protocol_fits:
                continue
            login = _login(proxy)
            user = f"{quote(login[0], safe='')}:{quote(login[1], safe='')}@" if login else ""
            return f"http://{user}{_field(proxy, 'host')}:{_field(proxy, 'port') or 8080}"
        return None

    def _active_profiles(self) -> list[ElementTree.Element]:
        names = set(map(_text, self._all("activeProfiles/*")))
        profiles = list(self._all("profiles/*"))
        named = [profile for profile in profiles if _field(profile, "id") in names]
        by_default = [profile for profile in profiles if _field(profile, "activation/{*}activeByDefault") == "true"]
        return [*named, *by_default]

    def _all(self, path: str) -> Iterator[ElementTree.Element]:
        for root in self._roots:
            yield from root.findall(f"{{*}}{path}")


def _parse(file: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(file.read_bytes().lstrip())
    except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
        raise CannotRun("bad-settings", f"{file} cannot be read: {error}", "correct it, as Maven needs too") from None


def _text(element: ElementTree.Element | None) -> str:
    """Return an element's text, with the variables in it filled in."""

    def value_of(placeholder: re.Match[str]) -> str:
        if placeholder[1] == "user.home":
            return str(Path.home())
        return os.environ.get(placeholder[1].removeprefix("env."), placeholder[0])

    return _PLACEHOLDER.sub(value_of, (element.text or "").strip()) if element is not None else ""


def _field(element: ElementTree.Element, name: str) -> str:
    return _text(element.find(f"{{*}}{name}"))


def _login(element: ElementTree.Element) -> tuple[str, str] | None:
    user, password = _field(element, "username"), _field(element, "password")
    if _ENCRYPTED.search(password):
        message = f"the password for {_field(element, 'id')} in settings.xml is encrypted, which exf cannot read"
        raise CannotRun("bad-settings", message, "give it through a variable, as ${env.NAME}")
    return (user, password) if user else None


def _is_mirrored(patterns: str, name: str, url: str) -> bool:
    """Return whether a mirror's `mirrorOf` covers a repository."""
    address = urlsplit(url)
    is_external = address.scheme != "file" and address.hostname not in ("localhost", "127.0.0.1")
    covering = {"*", name}
    if is_external:
        covering.add("external:*")
    if is_external and address.scheme == "http":
        covering.add("external:http:*")
    listed = {pattern.strip() for pattern in patterns.split(",")}
    return f"!{name}" not in listed and not covering.isdisjoint(listed)


def _central_address() -> str:
    """Return the address that the pom at the root of all poms gives for the central repository."""
    root_pom = maven_resource("maven-model-builder", "org/apache/maven/model/pom-4.0.0.xml") or b"<project/>"
    return _text(ElementTree.fromstring(root_pom).find("{*}repositories/*/{*}url"))
