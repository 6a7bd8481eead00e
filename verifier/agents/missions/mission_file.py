"""A mission as its author wrote it. Nothing here looks at the start tree."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.model.mission import FileCheck
from exhibit_format.text import decode_text
from verifier.pack.settings import convert_setting
from verifier.source.config_files import items, locate
from verifier.support.errors import naming
from verifier.support.wording import paste_hint

_LONGEST_FILE, _LONGEST_BRIEF = 128 * 1024, 64 * 1024  # a statement has to stay small
_SETTINGS = ("python", "with", "program", "extra", "group", "requirements", "project", "exclude-newer", "no-build")
_RUN_SETTINGS = ("env", "pytest-arg", "reruns", "timeout")
_KEYS = ("brief", "start", "allow", "hidden", "check", "agent-timeout", *_SETTINGS, *_RUN_SETTINGS)
_KINDS = ("file", "tests", "function")


@dataclass(frozen=True)
class NamedTests:
    """Node ids, modules or folders, in the start tree or beside the mission."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class NamedFunction:
    file: str
    name: str


WrittenCheck = FileCheck | NamedTests | NamedFunction


@dataclass(frozen=True, kw_only=True)
class MissionFile:
    """`settings` has fields of `Settings`, which outrank the project's own."""

    path: Path
    brief: str
    start: Path
    allow: tuple[str, ...] | None
    hidden: tuple[str, ...]
    checks: tuple[WrittenCheck, ...]
    agent_seconds: int | None
    settings: Mapping[str, Any]


def read_mission(path: Path) -> MissionFile:
    with naming(path):
        return _mission(path, _known(_load(path), _KEYS, "a mission"))


def bad_mission(message: str, hint: str | None = None) -> UsageError:
    return UsageError("bad-mission", message, hint)


def _load(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UsageError("missing-file", "there is no such file", "name a mission, which is a TOML file")
    if path.stat().st_size > _LONGEST_FILE:
        raise bad_mission(f"a mission has room for {_LONGEST_FILE:,} bytes")
    text = decode_text(path.read_bytes())
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        hint = paste_hint(text) or 'a line looks like: brief = "Fix the bug."'
        raise bad_mission(f"it is not valid TOML: {error}", hint) from None


def _mission(path: Path, table: dict[str, Any]) -> MissionFile:
    brief, folder = _text(table, "brief"), path.absolute().parent
    if len(brief.encode()) > _LONGEST_BRIEF:
        raise bad_mission(f"the brief has room for {_LONGEST_BRIEF:,} bytes", "put the rest in a file of the start")
    checks = [check for number, each in enumerate(items(table.get("check")), 1) for check in _checks(each, number)]
    if not checks:
        raise bad_mission("it has no check", "add a [[check]] with file, tests or function")
    return MissionFile(
        path=path.absolute(),
        brief=brief,
        start=folder / os.path.expanduser(_text(table, "start").strip().replace("\\", "/")),
        allow=tuple(_inside(text) or "**" for text in _texts(table, "allow")) if "allow" in table else None,
        hidden=tuple(_place(text, "hidden") for text in _texts(table, "hidden")),
        checks=tuple(checks),
        agent_seconds=_setting(table, "agent-timeout", like="timeout")[1] if "agent-timeout" in table else None,
        settings=dict(_setting(table, key, like=key) for key in (*_SETTINGS, *_RUN_SETTINGS) if key in table),
    )


def _checks(written: object, number: int) -> list[WrittenCheck]:
    if not isinstance(written, dict):
        raise bad_mission(f"check {number} is not a table", "start each check with the line [[check]]")
    table = _known(written, (*_KINDS, "contains"), f"check {number}")
    if sum(kind in table for kind in _KINDS) != 1 or ("contains" in table and "file" not in table):
        hint = "give each its own [[check]]; contains goes with file"
        raise bad_mission(f"check {number} must have exactly one of file, tests and function", hint)
    kind = next(kind for kind in _KINDS if kind in table)
    if not (named := _texts(table, kind)):
        raise bad_mission(f"{kind} in check {number} is empty")
    if kind == "tests":
        return [NamedTests(tuple(map(_test, named)))]
    if kind == "function":
        return list(map(_function, named))
    texts: list[str | None] = [*_texts(table, "contains")]
    return [FileCheck(path=_place(path, "file"), contains=text) for path in named for text in texts or [None]]


def _known(table: Mapping[str, Any], keys: Collection[str], what: str) -> dict[str, Any]:
    """Letter case, `_` for `-` and a plural make no difference."""
    stems, found = {key.removesuffix("s"): key for key in keys}, {}
    for written, value in table.items():
        stem = written.strip().lower().replace("_", "-").removesuffix("s")
        if stem not in stems:
            raise bad_mission(f"{what} has no key {written!r}", _hint_for(stem, keys))
        if stems[stem] in found:
            raise bad_mission(f"{what} has two spellings of {stems[stem]}")
        found[stems[stem]] = value
    return found


def _hint_for(stem: str, keys: Collection[str]) -> str:
    if any(stem == key.removesuffix("s") for key in _KEYS):
        return "move it above the first [[check]]"
    close = difflib.get_close_matches(stem, keys, n=1)
    return f"did you mean {close[0]}?" if close else f"the keys are: {', '.join(keys)}"


def _text(table: Mapping[str, Any], key: str) -> str:
    if len(texts := _texts(table, key)) != 1:
        raise bad_mission(f"it needs one {key}", f'write {key} = "..." above the first [[check]]')
    return texts[0]


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    values = items(table.get(key))
    if not all(isinstance(value, str) and value.strip() and "\0" not in value for value in values):
        raise bad_mission(f"{key} must be text in quotes, and not empty", f"it is {table[key]!r:.200}")
    return values


def _setting(table: Mapping[str, Any], key: str, *, like: str) -> tuple[str, Any]:
    try:
        return convert_setting(like, table[key])
    except ValueError as error:
        raise bad_mission(f"{key} must be {error}", f"it is {table[key]!r:.200}") from None


def _inside(text: str) -> str:
    """The empty path is the root."""
    path = locate("", text.strip())
    try:
        if path != "":
            paths.check(path or "..")
    except Rejected:
        raise bad_mission(f"{text!r} is not a relative path inside the tree") from None
    return path or ""


def _place(text: str, key: str) -> str:
    if not (path := _inside(text)):
        raise bad_mission(f"{key} cannot be the whole tree")
    return path


def _test(text: str) -> str:
    file, separator, name = text.strip().partition("::")
    return _inside(file) + separator + name


def _function(text: str) -> NamedFunction:
    found = re.fullmatch(r"(.+\.py)::?(\w+)", text.strip())
    if not found:
        raise bad_mission(f"{text!r} does not name a function", 'write function = "checks.py:name"')
    return NamedFunction(_place(found[1], "function"), found[2])
