"""The user's own settings for npm's registries: their addresses, credentials, proxies and certificates."""

import base64
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.ecosystems.node.toolchain import tool_variables
from verifier.source.config_files import decode
from verifier.support.scratch import scratch_folder

_PREFIX = "npm_config_"
_VARIABLE = re.compile(r"\$\{([^${}?]+)\??\}")
_SCOPE_REGISTRY = re.compile(r"(?:@[\w.-]+:)?registry")
_NPM_SECONDS = 60


@dataclass(frozen=True)
class NpmSettings:
    """Settings by npm's names for them. `from_project` are those among them that a project's `.npmrc` gave."""

    values: Mapping[str, str]
    from_project: tuple[str, ...] = ()

    @classmethod
    def of_user(cls) -> "NpmSettings":
        """Return the settings of the variables, of `~/.npmrc` and of the machine's file, in that order of rank."""
        variables = _from_variables()
        values = _from_file(variables.get("userconfig") or "~/.npmrc") | variables
        defaults = {} if "registry" in values and "globalconfig" in values else _npm_defaults()
        global_file = values.get("globalconfig") or defaults.get("globalconfig")
        return cls(defaults | (_from_file(global_file) if global_file else {}) | values)

    def with_project(self, npmrc: str) -> "NpmSettings":
        """Return the settings with the registries that a project's `.npmrc` names, if the user has logged in to them.

        Nothing else is taken from that file, so it can neither read the user's variables nor send a request elsewhere.
        """
        added = {}
        for name, address in parse_npmrc(npmrc).items():
            is_free = name not in self.values or (name == "registry" and not self.authorization(self.registry_of("")))
            if _SCOPE_REGISTRY.fullmatch(name) and is_free and self._is_logged_in(address):
                added[name] = address
        return NpmSettings({**self.values, **added}, tuple(added))

    def registry_of(self, name: str) -> str:
        """Return the address of the registry that has a package, with a slash at its end."""
        scope = name.partition("/")[0]
        address = self.values.get(f"{scope}:registry") or self.values.get("registry")
        if not address:
            hint = "install npm, or set `registry` in ~/.npmrc"
            raise CannotRun("index-unreachable", "no registry for npm packages is configured", hint)
        return address.rstrip("/") + "/"

    def authorization(self, address: str) -> str | None:
        """Return the value of the header that logs in at an address, or None if the user has no login for it."""
        token = self.setting_at(address, "_authToken")
        if token:
            return f"Bearer {token}"
        encoded = self.setting_at(address, "_auth")
        user, password = self.setting_at(address, "username"), self.setting_at(address, "_password")
        if user and password and not encoded:
            try:
                encoded = base64.b64encode(user.encode() + b":" + base64.b64decode(password)).decode()
            except ValueError:
                hint = "log in again with `npm login`"
                raise CannotRun("index-unreachable", "a _password in your .npmrc is not base64", hint) from None
        return f"Basic {encoded}" if encoded else None

    def setting_at(self, address: str, name: str) -> str | None:
        """Return a setting such as `//host/path/:name`, for the longest path that leads to the address."""
        place = address.partition("://")[2]
        while place:
            place = place.rstrip("/")
            value = self.values.get(f"//{place}/:{name}") or self.values.get(f"//{place}:{name}")
            if value:
                return value
            place = place.rpartition("/")[0]
        return None

    def _is_logged_in(self, address: str) -> bool:
        """Return whether an address is a plain one at which the user has a login that would be sent encrypted."""
        is_plain = re.fullmatch(r"https://[\w.:-]+(?:/[\w@~%-][\w.@~-]*)*/?", address, re.ASCII) and "%" not in address
        return bool(is_plain and self.authorization(address))


def parse_npmrc(text: str) -> dict[str, str]:
    """Return the settings of an `.npmrc`. Variables in it are left as they are written."""
    settings = {}
    for line in text.splitlines():
        name, has_value, value = (part.strip() for part in line.partition("="))
        if not has_value or name.startswith(("#", ";")):
            continue
        quoted = re.match(r"""(["'])(.*?)\1""", value)
        settings[name.strip("\"'")] = quoted[2] if quoted else re.split("[#;]", value)[0].strip()
    return settings


def _from_variables() -> dict[str, str]:
    settings = {}
    for variable, value in os.environ.items():
        if variable.lower().startswith(_PREFIX) and value:
            name = variable[len(_PREFIX) :]
            settings[name if name.startswith("//") else re.sub("(?!^)_", "-", name).lower()] = value
    return settings


def _from_file(path: str) -> dict[str, str]:
    file = Path(path).expanduser()
    if not file.is_file():
        return {}

    def expanded(text: str) -> str:
        return _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), text)

    return {expanded(name): expanded(value) for name, value in parse_npmrc(decode(file.read_bytes())).items()}


def _npm_defaults() -> dict[str, str]:
    """Return the registry and the machine's settings file, as npm knows them, or nothing if there is no npm."""
    npm = shutil.which("npm")
    return _ask_npm(npm, tuple(sorted(tool_variables().items()))) if npm else {}


@cache
def _ask_npm(npm: str, variables: tuple[tuple[str, str], ...]) -> dict[str, str]:
    with scratch_folder() as folder:
        (folder / "package.json").write_text("{}")  # or npm would read the settings of a project further up
        argv = [npm, "config", "get", "registry", "globalconfig"]
        try:
            ended = subprocess.run(argv, cwd=folder, env=dict(variables), capture_output=True, timeout=_NPM_SECONDS)
        except subprocess.TimeoutExpired:
            return {}
    return parse_npmrc(os.fsdecode(ended.stdout))
