"""The arguments of the `pack` tool, derived from the declarations in `PackRequest`.

A kind of value that is missing from `_ARGUMENTS` cannot be offered to a client at all.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta
from packaging.requirements import InvalidRequirement, Requirement

from exhibit_format.errors import UsageError
from verifier.cli.mcp.root import Root
from verifier.pack.request import options_for
from verifier.rootfs.program_names import is_program_name
from verifier.rootfs.services.requests import is_service_name
from verifier.support.declared_options import Kind, Option, Place

Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Texts = Annotated[tuple[Text, ...], Meta(max_length=200)]

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|tlz|txz|tar|gz|bz2|xz|lz|lzma|zst)$", re.IGNORECASE)


def pack_fields() -> list[tuple[str, Any, Any]]:
    """Return the name, type and default of each argument, as `msgspec.defstruct` takes them."""
    fields = []
    for name, option in options_for(Place.MCP).items():
        description = Meta(description=option.mcp_help or option.help)
        default = msgspec.field(default=_ARGUMENTS[option.kind].default, name=name.rstrip("_"))
        fields.append((name, Annotated[_type_of(option), description], default))
    return fields


def checked_options(arguments: msgspec.Struct, root: Root) -> dict[str, object]:
    """Return a client's arguments by the names of their flags. Raise UsageError for one that it may not give."""
    checked = {}
    for name, option in options_for(Place.MCP).items():
        check = _ARGUMENTS[option.kind].check
        checked[option.name] = check(root, name, getattr(arguments, name))
    return checked


def _type_of(option: Option) -> Any:
    if option.kind is Kind.COUNT:
        return Annotated[int, Meta(ge=1, le=option.maximum)] | None
    return _ARGUMENTS[option.kind].type


def _unchecked(root: Root, argument: str, value: object) -> object:
    return value


def _repository(root: Root, argument: str, name: str | None) -> object:
    """Check the named repository. With no name the root's own is used, so that one is checked."""
    return root.repository(name)


def _state(root: Root, argument: str, name: str | None) -> str | None:
    return root.state(name) if name else None


def _version(root: Root, argument: str, text: str | None) -> str | None:
    if text and not re.fullmatch(r"[0-9]+(\.[0-9]+){0,2}", text):
        raise UsageError("bad-option", f"{argument} takes a version such as 3.12, not {text!r}")
    return text


def _program_names(root: Root, argument: str, texts: tuple[str, ...]) -> tuple[str, ...]:
    for text in texts:
        if not is_program_name(text):
            raise UsageError("bad-option", f"{argument} takes names such as git, not {text!r}")
    return texts


def _service_names(root: Root, argument: str, texts: tuple[str, ...]) -> tuple[str, ...]:
    for text in texts:
        if not is_service_name(text):
            raise UsageError("bad-option", f"{argument} takes names such as redis, not {text!r}")
    return texts


def _index_requirements(root: Root, argument: str, texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_index_requirement, texts))


def _index_requirement(text: str) -> str:
    """Return a requirement in its normal spelling, unless it names a path or an address."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if not requirement or requirement.url or _ARCHIVE.search(requirement.name):
        hint = "write it as NAME or NAME==VERSION; paths and addresses are not taken"
        raise UsageError("bad-requirement", f"{text!r} is not a requirement from the package index", hint)
    return str(requirement)


class _Argument(NamedTuple):
    """How a client gives one kind of value. `check` returns what goes on the command line."""

    type: Any
    default: object
    check: Callable[[Root, str, Any], object] = _unchecked


_ARGUMENTS = {
    Kind.FLAG: _Argument(bool, False),
    Kind.COUNT: _Argument(int | None, None),
    Kind.WORD: _Argument(Text | None, None),
    Kind.PROSE: _Argument(Text | None, None),
    Kind.NAMES: _Argument(Texts, ()),
    Kind.VARIABLES: _Argument(Texts, ()),
    Kind.ARGUMENTS: _Argument(Texts, ()),
    Kind.COMMAND: _Argument(Text | None, None),
    Kind.COMMANDS: _Argument(Texts, ()),
    Kind.TESTS: _Argument(Texts, ()),
    Kind.TREE_PATHS: _Argument(Texts, ()),
    Kind.REPOSITORY: _Argument(Text | None, None, _repository),
    Kind.STATE: _Argument(Text | None, None, _state),
    Kind.TOOLCHAIN: _Argument(Text | None, None, _version),
    Kind.REQUIREMENTS: _Argument(Texts, (), _index_requirements),
    Kind.PROGRAMS: _Argument(Texts, (), _program_names),
    Kind.SERVICES: _Argument(Texts, (), _service_names),
}
