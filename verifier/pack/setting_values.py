"""Read the value of one setting in `[tool.exf]`.

The repository may be a stranger's, so no reader accepts the name of a file or an image on the host. Programs are given
by name alone, and are looked for in the system's folders. A kind of value with no reader here cannot be a setting.
"""

import re
import shlex
from collections.abc import Callable
from datetime import datetime

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from exhibit_format.model.test_ids import file_of
from verifier.rootfs.program_names import is_program_name
from verifier.rootfs.services.requests import ServiceDescription, is_service_name
from verifier.source.config_files import items, locate
from verifier.support.command_words import command_words
from verifier.support.dates import parse_moment
from verifier.support.declared_options import Kind, Option

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tar|gz|bz2|xz)$")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=[^\0]*", re.ASCII)


def read_value(option: Option, value: object, folder: str) -> object:
    """Return the value of an option's field, from a TOML value in a file in `folder`.

    Raises ValueError, whose text completes "it must be ...".
    """
    if option.maximum:
        return _count(value, option.maximum)
    if option.kind in _PATH_READERS:
        return tuple(_PATH_READERS[option.kind](text, folder) for text in _texts(value))
    return _READERS[option.kind](value)


def requirement_name(text: str) -> str:
    """Return the normalized name of the package that a requirement asks for, or the text if it is no requirement."""
    requirement = _parse_requirement(text)
    return canonicalize_name(requirement.name) if requirement else text


def _parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text.strip())
    except InvalidRequirement:
        return None


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("a string")
    return value


def _texts(value: object) -> tuple[str, ...]:
    if not all(isinstance(item, str) and "\0" not in item for item in items(value)):
        raise ValueError("a string or a list of strings")
    return tuple(items(value))


def _version(value: object) -> str:
    # TOML reads a bare 3.10 as 3.1, so numbers are not taken.
    if not isinstance(value, str) or not re.fullmatch(r"[0-9]+(\.[0-9]+){0,2}", value.strip()):
        raise ValueError('a version in quotes, such as "3.12"')
    return value.strip()


def _index_requirements(value: object) -> tuple[str, ...]:
    texts = _texts(value)
    for requirement in map(_parse_requirement, texts):
        if not requirement or requirement.url or _ARCHIVE.search(requirement.name):
            raise ValueError('requirements by name, such as "pytest<9", and no paths or addresses')
    return texts


def _program_names(value: object) -> tuple[str, ...]:
    texts = _texts(value)
    if not all(map(is_program_name, texts)):
        raise ValueError('names of programs, such as ["git", "bash"], and no paths')
    return texts


def _moment(value: object) -> datetime:
    return parse_moment(value, end_of_day=True)


def _flag(value: object) -> bool:
    word = str(value).lower()
    if word not in ("true", "false"):
        raise ValueError("true or false")
    return word == "true"


def _count(value: object, maximum: int) -> int:
    digits = str(value)
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not 1 <= int(digits) <= maximum:
        raise ValueError(f"a whole number from 1 to {maximum}")
    return int(digits)


def _variables(value: object) -> dict[str, str]:
    if isinstance(value, dict) and all(type(item) in (str, int) for item in value.values()):
        value = [f"{name}={item}" for name, item in value.items()]
    if not all(isinstance(item, str) and _VARIABLE.fullmatch(item) for item in items(value)):
        raise ValueError('a table such as { NAME = "value" }, or a list of "NAME=value"')
    return dict(item.split("=", 1) for item in items(value))


def _arguments(value: object) -> tuple[str, ...]:
    """Return a list of arguments as it is, or split one string as a shell would."""
    try:
        return _texts(shlex.split(value) if isinstance(value, str) else value)
    except ValueError:
        raise ValueError("a list of arguments, or one string with its quotes closed") from None


def _services(value: object) -> tuple[str | ServiceDescription, ...]:
    """Return the services of a list of names and of tables with a `name`, or of a table that has one for each name."""
    if isinstance(value, dict) and "name" not in value:
        if not all(isinstance(table, dict) for table in value.values()):
            raise ValueError("a table for each service, such as [tool.exf.service.redis]")
        value = [{**table, "name": name} for name, table in value.items()]
    return tuple(map(_service, value if isinstance(value, list) else [value]))


def _service(value: object) -> str | ServiceDescription:
    if isinstance(value, str) and is_service_name(value.strip().lower()):
        return value.strip().lower()
    if not isinstance(value, dict):
        raise ValueError('names of services, such as ["postgres", "redis"], or tables that describe them, and no paths')
    try:
        fields = {key.lower().replace("_", "-"): item for key, item in value.items()}
        for key in fields.keys() & _SERVICE_READERS.keys():
            fields[key] = _SERVICE_READERS[key](fields[key])
        return msgspec.convert(fields, ServiceDescription, strict=False)
    except ValueError as error:
        raise ValueError(f"a valid description of a service ({error})") from None


def _commands(value: object) -> tuple[tuple[str, ...], ...]:
    """Return the commands of a list of lists. Anything else is one command."""
    if isinstance(value, list) and all(isinstance(item, list) for item in value):
        return tuple(map(_command, value))
    return (_command(value),)


def _command(value: object) -> tuple[str, ...]:
    """Return the words of one command. A shell would not split them at a no-break space, which looks like a space."""
    if isinstance(value, str) and "\N{NO-BREAK SPACE}" in value:
        raise ValueError("a command has a no-break space: type a plain one, or give the words as a list")
    return _arguments(value)


def _own_command(value: object) -> tuple[str, ...]:
    """Return the words of a command that is one string, or a list of words."""
    return command_words(value if isinstance(value, str) else _texts(value))


def _own_commands(value: object) -> tuple[tuple[str, ...], ...]:
    """Return the commands of a list, each of which is a string or a list of words. One string is one command."""
    return tuple(map(_own_command, value if isinstance(value, list) else [value]))


def _tree_path(text: str, folder: str) -> str:
    """Return a path, or a test's id, as seen from the root of the repository."""
    file = file_of(text)
    path = locate(folder, file)
    if path is None:
        raise ValueError("paths inside the repository")
    return (path or ".") + text.removeprefix(file)


def _test_file(text: str, folder: str) -> str:
    """Return a path from the root, and keep the leading `!` that takes it out of the test files."""
    if text.startswith("!"):
        return "!" + _tree_path(text[1:], folder)
    return _tree_path(text, folder)


_READERS: dict[Kind, Callable[[object], object]] = {
    Kind.FLAG: _flag,
    Kind.WORD: _text,
    Kind.DATE: _moment,
    Kind.NAMES: _texts,
    Kind.VARIABLES: _variables,
    Kind.ARGUMENTS: _arguments,
    Kind.COMMAND: _own_command,
    Kind.COMMANDS: _own_commands,
    Kind.TOOLCHAIN: _version,
    Kind.REQUIREMENTS: _index_requirements,
    Kind.PROGRAMS: _program_names,
    Kind.SERVICES: _services,
}
_SERVICE_READERS: dict[str, Callable[[object], object]] = {
    "programs": _program_names,
    "init": _commands,
    "start": _command,
    "ready": _command,
    "prepare": _commands,
    "env": _variables,
}
# Each of these reads one item of a list.
_PATH_READERS: dict[Kind, Callable[[str, str], str]] = {
    Kind.TESTS: _tree_path,
    Kind.TEST_FILES: _test_file,
    Kind.TREE_PATHS: _tree_path,
    Kind.FILES: _tree_path,
}
