"""`[tool.exf]` in pyproject.toml: a project's defaults for `exf pack`.

The settings are the options that are declared with `Place.SETTINGS`. `setting_values` reads their values, and keeps a
stranger's repository from naming anything on the host.
"""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.options import EnvironmentOptions
from verifier.pack.request import PackRequest, RunOptions, options_for
from verifier.pack.setting_values import read_value, requirement_name
from verifier.source.config_files import read_text, table
from verifier.support.declared_options import Kind, Option, Place
from verifier.support.wording import paste_hint

_OPTIONS = options_for(Place.SETTINGS)
_FIELD_OF_KEY = {option.name: field for field, option in _OPTIONS.items()}

# Someone who tries one of these as a setting is told to give it on the command line.
_HOST_KINDS = (Kind.REPOSITORY, Kind.HOST_FOLDER, Kind.IMAGE)
_HOST_OPTIONS = [option.name for option in options_for(Place.PACK).values() if option.kind in _HOST_KINDS]
_HOST_FLAGS = ("key", "sandbox", "output", *_HOST_OPTIONS)
_PACK_FLAGS = {option.name for option in options_for(Place.PACK).values()}


@dataclass(frozen=True, kw_only=True)
class Settings(RunOptions, EnvironmentOptions):
    """A project's settings. Paths are from the root of the repository, wherever the file is.

    The field of an option that is not a setting always has its default.
    """

    def complete(self, request: PackRequest) -> PackRequest:
        """Return the request with these settings filled in. What the request gives replaces a setting or adds to it."""
        given = request.option_values()
        values = {field: _combine(option, getattr(self, field), given[field]) for field, option in _OPTIONS.items()}
        if request.environment.from_venv or request.environment.image:  # either brings its own interpreter
            values["python"] = request.environment.python
        return request.with_options(values)

    def fill(self, options: EnvironmentOptions) -> EnvironmentOptions:
        """Return the environment's options with these settings filled in."""
        return self.complete(PackRequest(environment=options)).environment


def _combine(option: Option, setting: Any, given: Any) -> object:
    """Return an option's value, from its setting and from what the author gave."""
    if not option.adds_to_setting:
        return given or setting
    if option.kind is Kind.VARIABLES:
        return {**setting, **given}
    if option.kind is Kind.REQUIREMENTS:
        replaced = set(map(requirement_name, given))
        setting = [text for text in setting if requirement_name(text) not in replaced]
    return (*setting, *given)


def read_settings(tree: Tree, folder: str = "") -> Settings:
    """Return the settings in a folder's pyproject.toml, or raise UsageError if they are not valid."""
    path = paths.join(folder, "pyproject.toml")
    values: dict[str, Any] = {}
    for key, value in _read_table(tree, path).items():
        field = _field_named(key, path)
        try:
            if field in values:
                raise ValueError("given once, but it has two spellings here")
            values[field] = read_value(_OPTIONS[field], value, folder)
        except ValueError as error:
            message = f"{key} in [tool.exf] of {path} must be {error}"
            raise UsageError("bad-settings", message, f"it is {value!r:.200}") from None
    return Settings(**values)


def convert_setting(key: str, value: object) -> tuple[str, Any]:
    """Return the field of `Settings` and its value, for another file that takes the same keys.

    Raises ValueError, whose text completes "it must be ...".
    """
    field = _FIELD_OF_KEY[key]
    return field, read_value(_OPTIONS[field], value, "")


def _read_table(tree: Tree, path: str) -> Mapping[str, object]:
    """Return the `[tool.exf]` table of a file. A broken file is an error only if it seems to have that table."""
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


def _field_named(key: str, path: str) -> str:
    """Return the field that a key names, in any case, with dashes or underscores, and in the singular or plural."""
    spelled = key.strip().lower().replace("_", "-").lstrip("-")
    for field, option in _OPTIONS.items():
        if spelled.removesuffix("s") in (option.name.removesuffix("s"), option.setting_alias):
            return field
    if spelled in _HOST_FLAGS:
        hint = f"it concerns your machine, not the project: give --{spelled} on the command line"
    elif spelled in _PACK_FLAGS:
        hint = f"only whoever packs can choose that: give --{spelled} on the command line"
    elif close := difflib.get_close_matches(spelled, _FIELD_OF_KEY, n=1):
        hint = f"did you mean {close[0]}?"
    else:
        hint = f"the settings are: {', '.join(_FIELD_OF_KEY)}"
    raise UsageError("bad-settings", f"[tool.exf] in {path} has no setting {key!r}", hint)
