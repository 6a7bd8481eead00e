"""`[tool.exf]` in pyproject.toml: a project's defaults for `exf pack`.

The repository may be a stranger's, so no setting can name a file, an image or a key on the host, or have a program run
there. `program` takes names alone, which are looked for in the system's folders.
"""

import dataclasses
import difflib
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from exhibit_format import limits
from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.plan.declared.model import name_of, parse
from verifier.rootfs.program_names import is_program_name
from verifier.source.config_files import items, locate, read_text, table
from verifier.support.dates import parse_moment
from verifier.support.wording import paste_hint

_HOST_ONLY = ("from-venv", "image", "key", "sandbox", "output", "repo")
_LONGEST_TIMEOUT = 86_400


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Paths are from the root of the repository, wherever the file is."""

    python: str | None = None
    with_: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    requirement_files: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    exclude_newer: datetime | None = None
    no_build: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    pytest_args: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    reruns: int | None = None
    timeout: int | None = None
    also: tuple[str, ...] = ()

    def fill(self, options: EnvironmentOptions) -> EnvironmentOptions:
        """The command line wins. Its `--with` and `--program` replace only the settings' entries of the same name."""
        named = {_name(text) for text in options.with_}
        return dataclasses.replace(
            options,
            python=options.python or (None if options.from_venv or options.image else self.python),
            with_=(*(text for text in self.with_ if _name(text) not in named), *options.with_),
            programs=(*self.programs, *options.programs),
            extras=options.extras or self.extras,
            groups=options.groups or self.groups,
            requirement_files=options.requirement_files or self.requirement_files,
            projects=options.projects or self.projects,
            exclude_newer=options.exclude_newer or self.exclude_newer,
            no_build=options.no_build or self.no_build,
        )


def read_settings(tree: Tree, folder: str = "") -> Settings:
    path = paths.join(folder, "pyproject.toml")
    values: dict[str, Any] = {}
    for key, value in _read_table(tree, path).items():
        name, convert = _KEYS[_known_key(key, path)]
        try:
            if name in values:
                raise ValueError("given once, but it has two spellings here")
            values[name] = convert(value, folder)
        except ValueError as error:
            message = f"{key} in [tool.exf] of {path} must be {error}"
            raise UsageError("bad-settings", message, f"it is {value!r:.200}") from None
    return Settings(**values)


def convert_setting(key: str, value: object) -> tuple[str, Any]:
    """A field of `Settings` and its value, for another file that takes these keys. A ValueError says what is wanted."""
    name, convert = _KEYS[key]
    return name, convert(value, "")


def _read_table(tree: Tree, path: str) -> Mapping[str, object]:
    text = read_text(tree, path) or ""
    try:
        tools = table(tomllib.loads(text), "tool")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if "tool.exf" not in text.lower():
            return {}
        hint = paste_hint(text) or "correct the file"
        raise UsageError("bad-settings", f"{path} is not valid TOML: {error}", hint) from None
    found: object = next((value for name, value in tools.items() if name.lower() == "exf"), {})
    if not isinstance(found, dict):
        raise UsageError("bad-settings", f"tool.exf in {path} is not a table", "start it with the line [tool.exf]")
    return found


def _known_key(key: str, path: str) -> str:
    spelled = key.strip().lower().replace("_", "-").lstrip("-")
    for known in _KEYS:
        if spelled.removesuffix("s") in (known.removesuffix("s"), _ALIASES.get(known)):
            return known
    if spelled in _HOST_ONLY:
        hint = f"it concerns your machine, not the project: give --{spelled} on the command line"
    elif close := difflib.get_close_matches(spelled, _KEYS, n=1):
        hint = f"did you mean {close[0]}?"
    else:
        hint = f"the settings are: {', '.join(_KEYS)}"
    raise UsageError("bad-settings", f"[tool.exf] in {path} has no setting {key!r}", hint)


def _name(text: str) -> str:
    requirement = parse(text)
    return name_of(requirement) if requirement else text


def _texts(value: object, folder: str = "") -> tuple[str, ...]:
    if not all(isinstance(item, str) and "\0" not in item for item in items(value)):
        raise ValueError("a string or a list of strings")
    return tuple(items(value))


def _python(value: object, folder: str) -> str:
    # TOML reads a bare 3.10 as 3.1, so numbers are not taken.
    if not isinstance(value, str) or not re.fullmatch(r"3(\.\d+){0,2}", value.strip()):
        raise ValueError('a version in quotes, such as "3.12"')
    return value.strip()


def _requirements(value: object, folder: str) -> tuple[str, ...]:
    for requirement in map(parse, _texts(value)):
        if not requirement or requirement.url or re.search(r"\.(whl|zip|tgz|tar|gz|bz2|xz)$", requirement.name):
            raise ValueError('requirements by name, such as "pytest<9", and no paths or addresses')
    return _texts(value)


def _programs(value: object, folder: str) -> tuple[str, ...]:
    if not all(map(is_program_name, _texts(value))):
        raise ValueError('names of programs, such as ["git", "bash"], and no paths')
    return _texts(value)


def _paths(value: object, folder: str) -> tuple[str, ...]:
    found = []
    for text in _texts(value):
        written, separator, test = text.partition("::")
        path = locate(folder, written)
        if path is None:
            raise ValueError("paths inside the repository")
        found.append((path or ".") + separator + test)
    return tuple(found)


def _test_files(value: object, folder: str) -> tuple[str, ...]:
    """A leading `!` takes a path out of the test files."""
    return tuple("!" * text.startswith("!") + _paths(text.removeprefix("!"), folder)[0] for text in _texts(value))


def _moment(value: object, folder: str) -> datetime:
    return parse_moment(value, end_of_day=True)


def _flag(value: object, folder: str) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError("true or false")
    return str(value).lower() == "true"


def _count(most: int) -> Callable[[object, str], int]:
    def convert(value: object, folder: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", str(value)) or not 1 <= int(str(value)) <= most:
            raise ValueError(f"a whole number from 1 to {most}")
        return int(str(value))

    return convert


def _variables(value: object, folder: str) -> dict[str, str]:
    if isinstance(value, dict) and all(type(item) in (str, int) for item in value.values()):
        value = [f"{name}={item}" for name, item in value.items()]
    if not all(isinstance(item, str) and re.fullmatch(r"[A-Za-z_]\w*=[^\0]*", item, re.ASCII) for item in items(value)):
        raise ValueError('a table such as { NAME = "value" }, or a list of "NAME=value"')
    return dict(item.split("=", 1) for item in items(value))


def _arguments(value: object, folder: str) -> tuple[str, ...]:
    """One string is split as pytest splits `addopts`."""
    try:
        return _texts(shlex.split(value) if isinstance(value, str) else value)
    except ValueError:
        raise ValueError("a list of arguments, or one string with its quotes closed") from None


_KEYS: dict[str, tuple[str, Callable[[object, str], object]]] = {
    "python": ("python", _python),
    "with": ("with_", _requirements),
    "program": ("programs", _programs),
    "extra": ("extras", _texts),
    "group": ("groups", _texts),
    "requirements": ("requirement_files", _paths),
    "project": ("projects", _paths),
    "exclude-newer": ("exclude_newer", _moment),
    "no-build": ("no_build", _flag),
    "env": ("env", _variables),
    "pytest-arg": ("pytest_args", _arguments),
    "test-file": ("test_files", _test_files),
    "reruns": ("reruns", _count(limits.MAX_RERUNS)),
    "timeout": ("timeout", _count(_LONGEST_TIMEOUT)),
    "also": ("also", _paths),
}
_ALIASES = {"requirements": "r", "pytest-arg": "pytest-argument", "env": "environment"}
