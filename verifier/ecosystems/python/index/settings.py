"""Where the user gets packages from, as they told uv or pip.

Only the user's and the system's settings are read, never a project's. Addresses may hold credentials, so whatever is
shown or stored goes through `redact`.
"""

import configparser
import dataclasses
import io
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from exhibit_format.errors import UsageError
from exhibit_format.text import decode_text
from verifier.ecosystems.python.index.keyring import with_keyring_password

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_TRUE = frozenset({"1", "true", "yes", "on", "y", "t"})


@dataclass(frozen=True, repr=False)
class IndexSettings:
    """Where to look for packages, and how to connect. It has no `repr`, since an address may hold a password.

    Every place is a URL. An `index` of None leaves the choice to the tool that asks.
    """

    index: str | None = None
    extra_indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    strategy: str = "unsafe-best-match"
    certificates: str | None = None
    client_certificate: str | None = None
    insecure_hosts: tuple[str, ...] = ()
    proxy: str | None = None
    keyring_provider: str = ""

    @property
    def places(self) -> tuple[str, ...]:
        """Every address that the settings name."""
        others = (*self.extra_indexes, *self.find_links)
        return (self.index, *others) if self.index else others


def read_index_settings() -> IndexSettings:
    """Return the user's settings.

    Each comes from the first of these that has it: uv's variables, uv.toml, pip's variables, pip.conf. Find-links and
    insecure hosts add up.
    """
    uv, pip = _uv_settings(), _pip_settings()
    settings = IndexSettings(
        index=uv.index or pip.index,
        extra_indexes=uv.extra_indexes or pip.extra_indexes,
        find_links=tuple(dict.fromkeys(uv.find_links + pip.find_links)),
        no_index=uv.no_index or (pip.no_index and not uv.index and not uv.extra_indexes),
        # Each tool's extra indexes keep that tool's rule: uv's lets a private index hide a public name.
        strategy=uv.strategy or ("first-index" if uv.extra_indexes else pip.strategy),
        certificates=pip.certificates or uv.certificates,
        client_certificate=uv.client_certificate or pip.client_certificate,
        insecure_hosts=uv.insecure_hosts + pip.insecure_hosts,
        proxy=pip.proxy,
        keyring_provider=uv.keyring_provider or pip.keyring_provider,
    )
    if settings.keyring_provider in ("", "disabled"):
        return settings
    return dataclasses.replace(
        settings,
        index=settings.index and with_keyring_password(settings.index),
        extra_indexes=tuple(map(with_keyring_password, settings.extra_indexes)),
        find_links=tuple(map(with_keyring_password, settings.find_links)),
    )


def local_path(url: str) -> Path | None:
    """Return the path in a `file:` URL, or None for any other address."""
    parts = urlsplit(url)
    return Path(unquote(parts.path)) if parts.scheme == "file" else None


def as_url(place: str, base: Path = Path()) -> str:
    """Return a place, which is a URL or a path, as a URL. A relative path starts at `base`."""
    if not re.match(r"(?i)[a-z+]+://|file:", place):
        return (base / os.path.expanduser(place)).absolute().as_uri()
    try:
        urlsplit(place).port  # noqa: B018 (reading it is what checks it)
    except ValueError:
        raise UsageError(
            "bad-index-settings",
            "the address of an index or a package is not a valid URL",
            "percent-encode special characters in its user name and password",
        ) from None
    return place


def _urls(places: Iterable[str], base: Path = Path()) -> tuple[str, ...]:
    """Return the places that are not blank as URLs, without any quotes around them."""
    unquoted = [place.strip().strip("\"'") for place in places]
    return tuple(as_url(place, base) for place in unquoted if place)


def _pip_settings() -> IndexSettings:
    values = _pip_values()
    return IndexSettings(
        index=next(iter(_urls([values.get("index-url", "")])), None),
        extra_indexes=_urls(values.get("extra-index-url", "").split()),
        find_links=_urls(values.get("find-links", "").split()),
        no_index=values.get("no-index", "").lower() in _TRUE,
        certificates=os.path.expanduser(values.get("cert", "")) or None,
        client_certificate=os.path.expanduser(values.get("client-cert", "")) or None,
        insecure_hosts=tuple(values.get("trusted-host", "").split()),
        proxy=_proxy_url(values.get("proxy", "").strip("\"'")),
        keyring_provider=values.get("keyring-provider", ""),
    )


def _proxy_url(proxy: str) -> str | None:
    """Return pip's proxy as a URL. Its scheme may be left out."""
    if not proxy:
        return None
    return as_url(proxy if "://" in proxy else f"http://{proxy}")


def _pip_values() -> dict[str, str]:
    """Return pip's options as `pip install` sees them.

    A later file wins within a section, [install] wins over [global], and a variable wins over both.
    """
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in _pip_files():
        parser = configparser.RawConfigParser(inline_comment_prefixes=("#", ";"))
        try:
            parser.read_file(io.StringIO(decode_text(path.read_bytes()), newline=None))
        except OSError:
            continue  # pip, too, passes over a file that it cannot open
        except configparser.Error as error:
            raise _unreadable(path, error) from None
        for name in sections.keys() & parser.sections():
            sections[name] |= {_pip_name(key): value for key, value in parser.items(name) if value}
    variables = {_pip_name(key[4:]): value for key, value in os.environ.items() if key.startswith("PIP_") and value}
    return sections["global"] | sections["install"] | variables


def _pip_name(key: str) -> str:
    return key.lower().replace("_", "-").removeprefix("--")


def _pip_files() -> Iterator[Path]:
    """Yield pip's configuration files in the order in which it reads them. They need not exist."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return
    on_mac = sys.platform == "darwin"
    if on_mac:
        yield Path("/Library/Application Support/pip/pip.conf")
    yield from (folder / "pip/pip.conf" for folder in _system_folders())
    yield Path("/etc/pip.conf")
    if not (chosen and os.path.exists(chosen)):
        yield Path(os.path.expanduser("~/.pip/pip.conf"))
        yield _user_folder() / "pip/pip.conf"
        if on_mac:
            yield Path(os.path.expanduser("~/Library/Application Support/pip/pip.conf"))
    yield Path(sys.prefix, "pip.conf")
    if chosen:
        yield Path(chosen)


def _uv_settings() -> IndexSettings:
    """Return uv's settings. Its lists of places add up, and of any other setting the first value counts."""
    layers = [(_uv_variables(), Path())]  # each table, with the folder at which its relative paths start
    for path in _uv_files():
        layers += _uv_tables(path)
    defaults: list[str] = []
    extras: list[str] = []
    links: list[str] = []
    first: dict[str, Any] = {}
    for table, base in layers:
        for index in table.get("index", ()):
            if index.get("explicit") and not index.get("default"):
                continue  # it serves only the packages that a project assigns to it
            url = _with_credentials(as_url(index["url"], base), index.get("name", ""))
            if index.get("format") == "flat":
                links.append(url)
            elif index.get("default"):
                defaults.append(url)
            else:
                extras.append(url)
        defaults += _urls([table.get("index-url", "")], base)
        extras += _urls(table.get("extra-index-url", ()), base)
        links += _urls(table.get("find-links", ()), base)
        for key, value in table.items():
            if value not in ("", []):
                first.setdefault(key, value)
    certificates = os.environ.get("SSL_CERT_FILE") or None
    wants_system = first.get("system-certs") or first.get("native-tls")
    if wants_system and not certificates:
        certificates = _system_certificates()
    return IndexSettings(
        index=next(iter(defaults), None),
        extra_indexes=tuple(dict.fromkeys(extras)),
        find_links=tuple(links),
        no_index=bool(first.get("no-index")),
        strategy=first.get("index-strategy", ""),
        certificates=certificates,
        client_certificate=os.environ.get("SSL_CLIENT_CERT") or None,
        insecure_hosts=tuple(first.get("allow-insecure-host", ())),
        keyring_provider=first.get("keyring-provider", ""),
    )


def _uv_variables() -> dict[str, Any]:
    """Return uv's environment variables in the shape of a uv.toml. A setting that is not made is empty or absent."""

    def variable(name: str) -> str:
        return os.environ.get(f"UV_{name}", "")

    def indexes(name: str, **marks: bool) -> Iterator[dict[str, Any]]:
        for word in variable(name).split():
            named = re.fullmatch(r"([\w.-]+)=(.+)", word)
            if named:
                yield {"name": named[1], "url": named[2], **marks}
            else:
                yield {"name": "", "url": word, **marks}

    table: dict[str, Any] = {
        "index": [*indexes("DEFAULT_INDEX", default=True), *indexes("INDEX")],
        "index-url": variable("INDEX_URL"),
        "extra-index-url": variable("EXTRA_INDEX_URL").split(),
        "find-links": variable("FIND_LINKS").split(","),
        "index-strategy": variable("INDEX_STRATEGY"),
        "keyring-provider": variable("KEYRING_PROVIDER"),
        "allow-insecure-host": variable("INSECURE_HOST").split(),
    }
    if variable("NO_INDEX").lower() in _TRUE:
        table["no-index"] = True
    if variable("SYSTEM_CERTS").lower() in _TRUE or variable("NATIVE_TLS").lower() in _TRUE:
        table["system-certs"] = True
    return table


def _uv_files() -> list[Path]:
    """Return the files that uv would read: the user's, and then the first of the system's that exists."""
    chosen = os.environ.get("UV_CONFIG_FILE")
    if chosen:
        return [Path(chosen)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        return []
    system = [folder / "uv/uv.toml" for folder in (*_system_folders(), Path("/etc"))]
    existing_system = [path for path in system if os.path.isfile(path)]
    return [path for path in (_user_folder() / "uv/uv.toml", *existing_system[:1]) if os.path.isfile(path)]


def _uv_tables(path: Path) -> list[tuple[dict[str, Any], Path]]:
    """Return the `[pip]` table of a uv.toml and then its top level, each with the file's folder."""
    try:
        table = tomllib.loads(decode_text(path.read_bytes()))
        tables = [table.get("pip", {}), table]
        for each in tables:
            _check_shape(each)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise _unreadable(path, error) from None
    return [(each, path.parent) for each in tables]


def _check_shape(table: dict[str, Any]) -> None:
    """Raise TypeError unless each setting that exf reads is a string, or a list of strings, as uv demands."""
    lists = [table.get(key, []) for key in ("extra-index-url", "find-links", "allow-insecure-host")]
    lists.append([table.get("index-url", ""), table.get("index-strategy", ""), table.get("keyring-provider", "")])
    lists += [[index["url"], index.get("name", "")] for index in table.get("index", [])]
    if not all(isinstance(texts, list) and all(isinstance(text, str) for text in texts) for texts in lists):
        raise TypeError


def _with_credentials(url: str, name: str) -> str:
    """Return the address of a named index with the user and password that uv's variables give for it, if any."""
    prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", name.upper())
    user = quote(os.environ.get(f"{prefix}_USERNAME", ""), safe="")
    password = quote(os.environ.get(f"{prefix}_PASSWORD", ""), safe="")
    if not name or not (user or password):
        return url
    return _CREDENTIALS.sub("", url).replace("://", f"://{user}:{password}@", 1)


def _system_certificates() -> str | None:
    import ssl

    paths = ssl.get_default_verify_paths()
    return paths.cafile or paths.capath


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


def _system_folders() -> list[Path]:
    return [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep) if folder]


def _unreadable(path: Path, error: Exception) -> UsageError:
    # A parser's own message quotes the line, which may hold a password.
    cause = error.strerror if isinstance(error, OSError) else "it is malformed"
    return UsageError("bad-index-settings", f"cannot read the index settings in {path}: {cause}", "correct that file")
