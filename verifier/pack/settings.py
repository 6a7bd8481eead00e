"""A project's defaults for `exf pack`, from exf.toml or from `[tool.exf]` in pyproject.toml.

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

OWN_FILE = "exf.toml"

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
        # Each of these settles which toolchain is packed, so no setting may name another.
        if any(given[field] for field in ("toolchain", "python", "from_venv", "image")):
            values |= {"toolchain": given["toolchain"], "python": given["python"]}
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


def nearest_settings(tree: Tree, folder: str) -> Settings:
    """Return the settings of this folder, or else of the nearest one above it that has any."""
    for each in paths.folders_up_from(folder):
        settings = read_settings(tree, each)
        if settings != Settings() or paths.join(each, OWN_FILE) in tree.files:
            return settings
    return Settings()


def read_settings(tree: Tree, folder: str = "") -> Settings:
    """Return the settings in a folder's exf.toml or pyproject.toml, or raise UsageError if they are not valid."""
    own_path = paths.join(folder, OWN_FILE)
    shared_path = paths.join(folder, "pyproject.toml")
    own = _read_own_file(tree, own_path)
    shared = _read_table(tree, shared_path)
    if own and shared:
        message = f"both {own_path} and [tool.exf] in {shared_path} have settings"
        raise UsageError("bad-settings", message, "move them all into one of the two")
    values: dict[str, Any] = {}
    for key, value in (own or shared).items():
        field = _field_named(key, own_path if own else f"[tool.exf] in {shared_path}")
        try:
            if field in values:
                raise ValueError("given once, but it has two spellings here")
            values[field] = read_value(_OPTIONS[field], value, folder)
        except ValueError as error:
            place = own_path if own else f"[tool.exf] of {shared_path}"
            raise UsageError("bad-settings", f"{key} in {place} must be {error}", f"it is {value!r:.200}") from None
    return Settings(**values)


def convert_setting(key: str, value: object) -> tuple[str, Any]:
    """Return the field of `Settings` and its value, for another file that takes the same keys.

    Raises ValueError, whose text completes "it must be ...".
    """
    field = _FIELD_OF_KEY[key]
    return field, read_value(_OPTIONS[field], value, "")


def _read_own_file(tree: Tree, path: str) -> Mapping[str, object]:
    """Return the settings in an exf.toml. They may have kept the heading that they had in pyproject.toml."""
    document = _parse(read_text(tree, path) or "", path)
    if list(map(str.lower, document)) == ["tool"]:
        return _exf_table(document, path) or document
    return document


def _read_table(tree: Tree, path: str) -> Mapping[str, object]:
    """Return the `[tool.exf]` table of a file. A broken file is an error only if it seems to have that table."""
    text = read_text(tree, path) or ""
    try:
        document = _parse(text, path)
    except UsageError:
        if "tool.exf" not in text.lower():
            return {}
        raise
    return _exf_table(document, path)


def _parse(text: str, path: str) -> Mapping[str, object]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = paste_hint(text) or "correct the file"
        raise UsageError("bad-settings", f"{path} is not valid TOML: {error}", hint) from None


def _exf_table(document: Mapping[str, object], path: str) -> Mapping[str, object]:
    tools = table(document, "tool")
    found: object = next((value for name, value in tools.items() if name.lower() == "exf"), {})
    if not isinstance(found, dict):
        raise UsageError("bad-settings", f"tool.exf in {path} is not a table", "start it with the line [tool.exf]")
    return found


def _field_named(key: str, place: str) -> str:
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
    raise UsageError("bad-settings", f"{place} has no setting {key!r}", hint)
