"""Options that several commands share, so that each has one name and one meaning everywhere."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from exhibit_format import limits
from exhibit_format.errors import UsageError
from verifier.cli.inputs import inputs_among
from verifier.sandbox.choose import SandboxName
from verifier.support import protected_files
from verifier.support.dates import parse_moment
from verifier.verify.options import ReplayOptions

ExhibitFile = Annotated[Path, Argument(metavar="FILE", help="An exhibit.", readable=False, show_default=False)]
ExhibitOrCollection = Annotated[
    Path,
    Argument(metavar="FILE", help="An exhibit, or the folder of a collection.", readable=False, show_default=False),
]
CollectionFolder = Annotated[Path, Argument(metavar="FOLDER", help="A collection.", readable=False, show_default=False)]
Json = Annotated[bool, Option("--json", help="Print each result as one line of JSON.")]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists.")]
OutputFile = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Thin = Annotated[bool, Option("--thin", help="Leave out the toolchain and the dependencies.")]
NoRuntime = Annotated[
    bool, Option("--no-runtime", help="Leave out the interpreter or toolchain. A verifier then uses their own.")
]
SandboxOption = Annotated[
    SandboxName, Option("--sandbox", case_sensitive=False, help="Where code runs. `auto` never means `none`.")
]
Key = Annotated[
    str | None, Option("--key", metavar="KEY", help="The private key to sign with.", show_default="your own")
]
Reruns = Annotated[int | None, Option("--reruns", min=1, max=limits.MAX_RERUNS, metavar="N", help="Runs on each side.")]
HashSeeds = Annotated[
    list[int] | None,
    Option("--hash-seed", min=0, max=2**32 - 1, metavar="N", help="Add a run on each side with this hash seed."),
]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, max=1024, metavar="N", help="How many at once.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Use the workers of this Dask cluster, which you trust.")
]
Strict = Annotated[bool, Option("--strict", help="Take any concern for a failure.")]

_REPLAY = "Replay"


class Acceptable(StrEnum):
    """The verdicts short of VERIFIED that `--accept` takes."""

    PARTIAL = "partial"
    QUALIFIED = "qualified"


@dataclass(frozen=True)
class EnvironmentSource:
    """Where a replay gets its environment."""

    toolchain: Annotated[
        str | None,
        Option(
            metavar="VERSION|PATH|local",
            help="Replay independently: with your own toolchain, and both states built again. "
            "`local` takes the installed one that is nearest to the exhibit's.",
            rich_help_panel=_REPLAY,
        ),
    ] = None
    python: Annotated[
        str | None,
        Option(metavar="VERSION|PATH", help="Another name for --toolchain.", rich_help_panel=_REPLAY),
    ] = None
    blobs: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A folder with the blobs that a thin exhibit leaves out.", rich_help_panel=_REPLAY),
    ] = None
    fetch: Annotated[
        bool,
        Option(
            "--fetch",
            help="Download the dependencies that a thin exhibit leaves out from your own registry. Uses the network.",
            rich_help_panel=_REPLAY,
        ),
    ] = False

    @property
    def is_independent(self) -> bool:
        return bool(self.toolchain or self.python)

    def replay_options(self, reruns: int | None = None, hash_seeds: Sequence[int] | None = None) -> ReplayOptions:
        """Return the options of a replay that gets its environment this way."""
        if self.toolchain and self.python:
            raise UsageError("bad-option", "--python and --toolchain both name the toolchain", "leave one out")
        return ReplayOptions(
            reruns=reruns,
            toolchain=self.toolchain or self.python,
            blob_folders=tuple(self.blobs or ()),
            fetch=self.fetch,
            hash_seeds=tuple(hash_seeds or ()),
        )


def moment(text: str, option: str, *, end_of_day: bool) -> datetime:
    """Return the date or time that was given to an option, or raise UsageError."""
    try:
        return parse_moment(text, end_of_day=end_of_day)
    except ValueError as error:
        raise UsageError("bad-option", f"{option} takes {error}, not {text!r}") from None


@dataclass(frozen=True, eq=False)
class OptionGroup:
    """Options that a command takes as one parameter. `build` makes that parameter's value from theirs."""

    parameters: Sequence[inspect.Parameter]
    build: Callable[..., object]


def spread_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a group of options as one parameter, while typer sees each of them.

    The files that the arguments name are protected from the command's outputs while it runs.
    """
    groups: dict[str, OptionGroup] = {}
    spread: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if group := _group_of(parameter.annotation):
            groups[name] = group
            spread += group.parameters
        else:
            spread.append(parameter)
    placeholders = {each.name: _placeholder(each) for each in spread}

    @functools.wraps(command)
    def call(**given: Any) -> None:
        inputs = inputs_among(given, placeholders)
        for name, group in groups.items():
            members = {each.name: given.pop(each.name) for each in group.parameters}
            given[name] = group.build(**members)
        with protected_files.reading(inputs):
            command(**given)

    vars(call)["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in spread])
    call.__annotations__ = {each.name: each.annotation for each in spread}
    return call


def _group_of(annotation: Any) -> OptionGroup | None:
    """Return the group that a parameter stands for, if its type is annotated with one or is a dataclass of options."""
    for note in getattr(annotation, "__metadata__", ()):
        if isinstance(note, OptionGroup):
            return note
    if isinstance(annotation, type) and is_dataclass(annotation):
        return OptionGroup(list(inspect.signature(annotation).parameters.values()), build=annotation)
    return None


def _placeholder(parameter: inspect.Parameter) -> str:
    """Return the word that stands for the parameter's value in --help, such as FILE."""
    return "".join(each.metavar or "" for each in getattr(parameter.annotation, "__metadata__", ()))
