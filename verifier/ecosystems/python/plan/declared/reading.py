"""Configuration files in a tree. One that is absent or malformed reads as empty, and `syntax_error` says why."""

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

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_MAX_LINKS = 8
_SYNTAX_ERRORS = (ValueError, RecursionError, configparser.Error)


def decode(data: bytes) -> str:
    return decode_text(data).replace("\r\n", "\n")


def locate(folder: str, relative: str) -> str | None:
    """Where a path written in `folder` leads, unless that is outside the tree."""
    path = posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))
    if path.startswith("/") or path.split("/")[0] == "..":
        return None
    return "" if path == "." else path


def read_text(tree: Tree, path: str) -> str | None:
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
    try:
        return _parse_toml(read_text(tree, path) or "")
    except _SYNTAX_ERRORS:
        return {}


def read_json(tree: Tree, path: str) -> Table:
    try:
        return table(json.loads(read_text(tree, path) or "{}"))
    except _SYNTAX_ERRORS:
        return {}


def read_ini(tree: Tree, path: str) -> dict[str, dict[str, str]]:
    return parse_ini(read_text(tree, path) or "")


def parse_ini(text: str) -> dict[str, dict[str, str]]:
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
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data if isinstance(data, Mapping) else {}


def items(value: object) -> list[Any]:
    """A list's items, or a lone value as the only one."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def tables(value: object) -> list[Table]:
    return [item for item in items(value) if isinstance(item, Mapping)]


def strings(value: object) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]


def string(value: object) -> str | None:
    return (value.strip() or None) if isinstance(value, str) else None
