"""The command line's flags for the options of `pack`, derived from their declarations in `PackRequest`."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from exhibit_format.errors import UsageError
from verifier.cli.options import OptionGroup, moment
from verifier.pack.request import PackRequest, check_rules, options_for
from verifier.support.command_words import command_words
from verifier.support.declared_options import Kind, Option, Place

# What typer parses a flag as, for each kind of value.
_TYPES: dict[Kind, Any] = {
    Kind.FLAG: bool,
    Kind.COUNT: int | None,
    Kind.WORD: str | None,
    Kind.PROSE: str | None,
    Kind.DATE: str | None,
    Kind.REPOSITORY: str | None,
    Kind.STATE: str | None,
    Kind.TOOLCHAIN: str | None,
    Kind.IMAGE: str | None,
    Kind.HOST_FOLDER: Path | None,
    Kind.NAMES: list[str] | None,
    Kind.VARIABLES: list[str] | None,
    Kind.ARGUMENTS: list[str] | None,
    Kind.COMMAND: str | None,
    Kind.COMMANDS: list[str] | None,
    Kind.TESTS: list[str] | None,
    Kind.TEST_FILES: list[str] | None,
    Kind.TREE_PATHS: list[str] | None,
    Kind.REQUIREMENTS: list[str] | None,
    Kind.PROGRAMS: list[str] | None,
    Kind.SERVICES: list[str] | None,
    Kind.FILES: list[str] | None,
}


@dataclass(frozen=True)
class GivenOptions:
    """The options of `pack` as typer parsed them, by the names of their fields."""

    parsed: Mapping[str, Any]

    def request(self, **fields: Any) -> PackRequest:
        """Return the request that the options make, together with fields that the command fills in itself."""
        options = options_for(Place.PACK)
        values = {name: _read(options[name], value) for name, value in self.parsed.items() if value is not None}
        request = PackRequest(**fields).with_options(values)
        check_rules(request)
        return request


def _group(place: Place) -> OptionGroup:
    parameters = [_parameter(name, option) for name, option in options_for(place).items()]
    return OptionGroup(parameters, build=lambda **parsed: GivenOptions(parsed))


def _parameter(field: str, option: Option) -> inspect.Parameter:
    """Return the function parameter from which typer makes an option's flag."""
    flags = [f"--{option.name}"]
    if option.short_flag:
        flags.append(option.short_flag)
    flag = typer.Option(
        *flags,
        metavar=option.placeholder,
        help=option.help,
        rich_help_panel=option.panel,
        show_default=False,
        min=1 if option.kind is Kind.COUNT else None,
        max=option.maximum,
    )
    default = False if option.kind is Kind.FLAG else None
    parsed_type = _TYPES[option.kind]
    annotation = Annotated[parsed_type, flag]  # type: ignore[valid-type]
    return inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _read(option: Option, parsed: Any) -> object:
    """Return the value of an option's field, from what typer parsed."""
    if option.kind is Kind.VARIABLES:
        return dict(_variable(option, text) for text in parsed)
    if option.kind is Kind.COMMAND:
        return _command(option, parsed)
    if option.kind is Kind.COMMANDS:
        return tuple(_command(option, text) for text in parsed)
    if option.kind is Kind.FILES:
        return tuple(map(Path, parsed))
    if option.kind is Kind.DATE:
        return moment(parsed, f"--{option.name}", end_of_day=True) if parsed else None
    if isinstance(parsed, list):
        return tuple(parsed)
    return parsed


def _command(option: Option, text: str) -> tuple[str, ...]:
    try:
        return command_words(text)
    except ValueError as error:
        raise UsageError("bad-option", f"--{option.name} must be {error}", f"it is {text!r:.200}") from None


def _variable(option: Option, text: str) -> tuple[str, str]:
    found = re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", text, re.DOTALL)
    if not found:
        hint = "spell the value out: exf never copies a variable from your shell into an exhibit"
        raise UsageError("bad-option", f"--{option.name} takes NAME=VALUE, not {text!r}", hint)
    return found[1], found[2]


# A command takes one parameter of either type, and gets a flag for each of the options.
AllPackOptions = Annotated[GivenOptions, _group(Place.PACK)]
SharedPackOptions = Annotated[GivenOptions, _group(Place.OTHER_COMMANDS)]
