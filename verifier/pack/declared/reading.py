"""Configuration files in a tree. One that is absent or malformed reads as empty: its own tool can complain."""

import configparser
import posixpath
import tomllib
from collections.abc import Mapping
from typing import Any

from exhibit_format import paths
from exhibit_format.text import decode_text
from exhibit_format.trees import SYMLINK, Tree

Table = Mapping[str, Any]

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_MAX_LINKS = 8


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


def read_toml(tree: Tree, path: str) -> Table:
    try:
        return tomllib.loads(read_text(tree, path) or "")
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def read_ini(tree: Tree, path: str) -> dict[str, dict[str, str]]:
    return parse_ini(read_text(tree, path) or "")


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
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
