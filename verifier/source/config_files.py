"""Reading TOML, INI and JSON files from a tree, and taking values of the expected type from them.

A file that is absent or malformed reads as empty, and `syntax_error` says what is wrong with it.
"""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Tree
from exhibit_format.text import decode_text

Table = Mapping[str, Any]

_MAX_LINKS = 8
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SYNTAX_ERRORS = (ValueError, RecursionError, configparser.Error)


def decode(data: bytes) -> str:
    """Return a file's text, with Windows line endings made plain."""
    return decode_text(data).replace("\r\n", "\n")


def locate(folder: str, relative: str) -> str | None:
    """Return where a path written in `folder` leads, or None if that is outside the tree."""
    path = posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))
    if path.startswith("/") or path.split("/")[0] == "..":
        return None
    return "" if path == "." else path


def read_text(tree: Tree, path: str) -> str | None:
    """Return a file's text, following symbolic links within the tree, or None if there is no such file."""
    for _ in range(_MAX_LINKS):
        if tree.is_file(path):
            return decode(tree.read(path))
        if path not in tree.files or tree.files[path].mode != SYMLINK:
            break
        path = locate(paths.parent(path), paths.to_text(tree.read(path))) or ""
    return None


def line_of(tree: Tree, path: str, entry: str) -> int | None:
    """Return the number of the first line of a file that holds this text as a whole word."""
    pattern = re.compile(rf"(?<![\w-]){re.escape(entry)}(?![\w-])")
    text = read_text(tree, path) or ""
    found = pattern.search(text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def read_toml(tree: Tree, path: str) -> Table:
    """Return the top table of a TOML file."""
    return parse_toml(read_text(tree, path) or "")


def parse_toml(text: str) -> Table:
    """Return the top table of TOML text."""
    try:
        return _parse_toml(text)
    except _SYNTAX_ERRORS:
        return {}


def read_json(tree: Tree, path: str) -> Table:
    """Return the top object of a JSON file."""
    try:
        return table(load_json(read_text(tree, path) or "{}"))
    except _SYNTAX_ERRORS:
        return {}


def load_json(text: str) -> Any:
    """Return the value of JSON text, with `?` for each half of a surrogate pair that stands alone.

    An escape can spell such a half, but no path, address or message can hold one. Malformed text raises as usual.
    """
    value = json.loads(text)
    if not _SURROGATE_ESCAPE.search(text):
        return value
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def read_ini(tree: Tree, path: str) -> dict[str, dict[str, str]]:
    """Return the settings of an INI file, by section."""
    return parse_ini(read_text(tree, path) or "")


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    """Return the settings in INI text, by section."""
    try:
        return _parse_ini(text)
    except _SYNTAX_ERRORS:
        return {}


def syntax_error(tree: Tree, path: str) -> str | None:
    """Return the parser's complaint about a malformed TOML, INI or JSON file, which names the line."""
    text = read_text(tree, path)
    if not text:
        return None
    try:
        if path.endswith((".ini", ".cfg")):
            _parse_ini(text)
        elif paths.name(path) == "Pipfile.lock":
            json.loads(text)
        else:
            _parse_toml(text)
    except configparser.ParsingError as error:  # its own message quotes the line, which may hold a password
        number = getattr(error, "lineno", None) or error.errors[0][0]
        return f"line {number} is neither a section nor a setting"
    except _SYNTAX_ERRORS as error:
        return str(error)
    return None


@lru_cache(maxsize=8)  # a large lock is asked for once by each member of a workspace
def _parse_toml(text: str) -> Table:
    return tomllib.loads(text)


def _parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def table(data: object, *keys: str) -> Table:
    """Return the table that the keys lead to, or an empty one if they lead to anything else."""
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data if isinstance(data, Mapping) else {}


def items(value: object) -> list[Any]:
    """Return a list's items, or a lone value as the only item."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def tables(value: object) -> list[Table]:
    """Return the items that are tables."""
    return [item for item in items(value) if isinstance(item, Mapping)]


def strings(value: object) -> list[str]:
    """Return the items that are strings."""
    return [item for item in items(value) if isinstance(item, str)]


def string(value: object) -> str | None:
    """Return the value without surrounding spaces, or None if it is blank or no string."""
    if not isinstance(value, str):
        return None
    return value.strip() or None
