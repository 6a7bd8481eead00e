"""Read a mission as its author wrote it. Nothing here looks at the start tree."""

import contextlib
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
from exhibit_format.model.test_ids import file_of
from exhibit_format.text import decode_text
from verifier.pack.request import options_for
from verifier.pack.settings import convert_setting
from verifier.source.config_files import items, locate
from verifier.support.declared_options import Place
from verifier.support.errors import naming
from verifier.support.wording import paste_hint

# A statement has to stay small.
_MAX_FILE_BYTES = 128 * 1024
_MAX_BRIEF_BYTES = 64 * 1024

# A mission takes a project's settings, except for those that choose a fix's tests.
_ONLY_FOR_A_FIX = ("test-file", "also")
_SETTINGS = [option.name for option in options_for(Place.SETTINGS).values() if option.name not in _ONLY_FOR_A_FIX]
_KEYS = ("brief", "start", "allow", "hidden", "check", "agent-timeout", *_SETTINGS)
_CHECK_KINDS = ("file", "tests", "function")
# The format of a mission has its functions in Python. One colon or two may stand before the name.
_FUNCTION = re.compile(r"(?P<file>.+\.py):{1,2}(?P<name>\w+)")


@dataclass(frozen=True)
class NamedTests:
    """A check by tests: ids, modules or folders, in the start tree or beside the mission."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class NamedFunction:
    """A check by a function in a file beside the mission."""

    file: str
    name: str


WrittenCheck = FileCheck | NamedTests | NamedFunction


@dataclass(frozen=True, kw_only=True)
class MissionFile:
    """A mission's file, checked. `settings` has fields of `Settings`, which replace the project's own."""

    path: Path
    brief: str
    start: Path
    allow: tuple[str, ...] | None
    hidden: tuple[str, ...]
    checks: tuple[WrittenCheck, ...]
    agent_seconds: int | None
    settings: Mapping[str, Any]


def read_mission(path: Path) -> MissionFile:
    """Return the mission in a TOML file, or raise a UsageError that names the file."""
    with naming(path):
        table = _with_known_keys(_load(path), _KEYS, "a mission")
        return _mission(path, table)


def bad_mission(message: str, hint: str | None = None) -> UsageError:
    """Return the error for a mistake in a mission."""
    return UsageError("bad-mission", message, hint)


def _load(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UsageError("missing-file", "there is no such file", "name a mission, which is a TOML file")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise bad_mission(f"a mission has room for {_MAX_FILE_BYTES:,} bytes")
    text = decode_text(path.read_bytes())
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        hint = paste_hint(text) or 'a line looks like: brief = "Fix the bug."'
        raise bad_mission(f"it is not valid TOML: {error}", hint) from None


def _mission(path: Path, table: dict[str, Any]) -> MissionFile:
    brief = _text(table, "brief")
    if len(brief.encode()) > _MAX_BRIEF_BYTES:
        raise bad_mission(f"the brief has room for {_MAX_BRIEF_BYTES:,} bytes", "put the rest in a file of the start")
    checks = []
    for number, written in enumerate(items(table.get("check")), 1):
        checks += _checks(written, number)
    if not checks:
        raise bad_mission("it has no check", "add a [[check]] with file, tests or function")

    start = os.path.expanduser(_text(table, "start").strip().replace("\\", "/"))
    allow = None
    if "allow" in table:
        allow = tuple(_tree_path(text) or "**" for text in _texts(table, "allow"))
    hidden = tuple(_path_below_root(text, "hidden") for text in _texts(table, "hidden"))
    agent_seconds = None
    if "agent-timeout" in table:
        _, agent_seconds = _setting(table, "agent-timeout", like="timeout")
    return MissionFile(
        path=path.absolute(),
        brief=brief,
        start=path.absolute().parent / start,
        allow=allow,
        hidden=hidden,
        checks=tuple(checks),
        agent_seconds=agent_seconds,
        settings=dict(_setting(table, key, like=key) for key in _SETTINGS if key in table),
    )


def _checks(written: object, number: int) -> list[WrittenCheck]:
    """Return the checks of one `[[check]]`, which may list several files, texts or functions."""
    if not isinstance(written, dict):
        raise bad_mission(f"check {number} is not a table", "start each check with the line [[check]]")
    table = _with_known_keys(written, (*_CHECK_KINDS, "contains"), f"check {number}")
    kinds = [kind for kind in _CHECK_KINDS if kind in table]
    if len(kinds) != 1 or ("contains" in table and "file" not in table):
        hint = "give each its own [[check]]; contains goes with file"
        raise bad_mission(f"check {number} must have exactly one of file, tests and function", hint)
    [kind] = kinds
    named = _texts(table, kind)
    if not named:
        raise bad_mission(f"{kind} in check {number} is empty")

    if kind == "tests":
        return [NamedTests(tuple(map(_selector, named)))]
    if kind == "function":
        return list(map(_function, named))
    texts: list[str | None] = [*_texts(table, "contains")] or [None]
    checks: list[WrittenCheck] = []
    for path in named:
        checks += [FileCheck(path=_path_below_root(path, "file"), contains=text) for text in texts]
    return checks


def _with_known_keys(table: Mapping[str, Any], keys: Collection[str], what: str) -> dict[str, Any]:
    """Return a table with its keys spelled as in `keys`. Letter case, `_` for `-` and a plural make no difference."""
    keys_by_stem = {key.removesuffix("s"): key for key in keys}
    found = {}
    for written, value in table.items():
        stem = written.strip().lower().replace("_", "-").removesuffix("s")
        key = keys_by_stem.get(stem)
        if key is None:
            raise bad_mission(f"{what} has no key {written!r}", _hint_for(stem, keys))
        if key in found:
            raise bad_mission(f"{what} has two spellings of {key}")
        found[key] = value
    return found


def _hint_for(stem: str, keys: Collection[str]) -> str:
    """Return a hint for an unknown key. TOML puts a mission's own key into a check if it stands below one."""
    if any(stem == key.removesuffix("s") for key in _KEYS):
        return "move it above the first [[check]]"
    close = difflib.get_close_matches(stem, keys, n=1)
    return f"did you mean {close[0]}?" if close else f"the keys are: {', '.join(keys)}"


def _text(table: Mapping[str, Any], key: str) -> str:
    texts = _texts(table, key)
    if len(texts) != 1:
        raise bad_mission(f"it needs one {key}", f'write {key} = "..." above the first [[check]]')
    return texts[0]


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    """Return the text or the list of texts that a key has, if any."""
    values = items(table.get(key))
    if not all(isinstance(value, str) and value.strip() and "\0" not in value for value in values):
        raise bad_mission(f"{key} must be text in quotes, and not empty", f"it is {table[key]!r:.200}")
    return values


def _setting(table: Mapping[str, Any], key: str, *, like: str) -> tuple[str, Any]:
    """Return a field of `Settings` and its value, for a key that is read like the setting `like`."""
    try:
        return convert_setting(like, table[key])
    except ValueError as error:
        raise bad_mission(f"{key} must be {error}", f"it is {table[key]!r:.200}") from None


def _tree_path(text: str) -> str:
    """Return a typed path as a path of the tree. The root is the empty path."""
    path = locate("", text.strip())
    if path == "":
        return path
    if path is not None:
        with contextlib.suppress(Rejected):
            paths.check(path)
            return path
    raise bad_mission(f"{text!r} is not a relative path inside the tree")


def _path_below_root(text: str, key: str) -> str:
    path = _tree_path(text)
    if not path:
        raise bad_mission(f"{key} cannot be the whole tree")
    return path


def _selector(text: str) -> str:
    """Return a typed selector with its file as a path of the tree."""
    selector = text.strip()
    file = file_of(selector)
    return _tree_path(file) + selector.removeprefix(file)


def _function(text: str) -> NamedFunction:
    found = _FUNCTION.fullmatch(text.strip())
    if not found:
        raise bad_mission(f"{text!r} does not name a function", 'write function = "checks.py:name"')
    return NamedFunction(_path_below_root(found["file"], "function"), found["name"])
