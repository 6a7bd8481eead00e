"""Sort the flags of `go test` into those for the build and those for the test binary (spec §25.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.errors import UsageError

# Whether each takes a value. Any other flag could choose tests, or replace the code that is built.
_FOR_BUILD = {"tags": True, "race": False}
_FOR_BINARY = {"short": False, "v": False, "parallel": True}


@dataclass(frozen=True)
class Flags:
    """Flags as `go build` and as a test binary take them."""

    build: tuple[str, ...]
    binary: tuple[str, ...]

    @property
    def has_tags(self) -> bool:
        return any(flag.startswith("-tags=") for flag in self.build)

    @property
    def detects_races(self) -> bool:
        return "-race" in self.build or "-race=true" in self.build


class UnknownFlag(UsageError):
    """An argument that a `go-test` run cannot have."""

    def __init__(self, argument: str) -> None:
        hint = "exf passes on -tags, -race, -short, -v and -parallel, and the test's own flags after -args"
        super().__init__("bad-option", f"go test cannot be given {argument[:80]!r}", hint)


def split_flags(args: Sequence[str]) -> Flags:
    """Return the flags for the build and for the binary. Raise `UnknownFlag` for any that is neither."""
    build = []
    binary = []
    remaining = iter(args)
    for argument in remaining:
        name, equals, value = argument.removeprefix("-").removeprefix("-").partition("=")
        if not argument.startswith("-") or name not in (*_FOR_BUILD, *_FOR_BINARY, "args"):
            raise UnknownFlag(argument)
        if name == "args":
            binary += _own_flags(list(remaining))
            break
        if not equals and (_FOR_BUILD | _FOR_BINARY)[name]:
            equals, value = "=", next(remaining, "")
        if name in _FOR_BUILD:
            build.append(f"-{name}{equals}{value}")
        else:
            binary.append(f"-test.{name}{equals}{value}")
    return Flags(tuple(build), tuple(binary))


def _own_flags(arguments: list[str]) -> list[str]:
    for argument in arguments:
        if argument.lstrip("-").startswith("test."):
            raise UnknownFlag(argument)
    return arguments
