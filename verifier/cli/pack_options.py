"""The options that say what to pack, and in which environment."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exhibit_format.errors import UsageError
from verifier.cli.options import Reruns, moment
from verifier.ecosystems.options import EnvironmentOptions


def _in(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_STATES, _TESTS, _ENVIRONMENT = "Which code", "Which tests", "Environment (an ordinary project needs none of these)"
Many = list[str] | None


@dataclass(frozen=True)
class StateOptions:
    repo: Annotated[str | None, _in(_STATES, "PATH|URL", "The repository, if not the one you are in.")] = None
    buggy: Annotated[
        str | None, _in(_STATES, "STATE", "A revision, folder or sdist. By default, the fix's first parent.")
    ] = None
    fixed: Annotated[
        str | None, _in(_STATES, "STATE", "By default HEAD. With --buggy alone there is no fix, only a failure.")
    ] = None
    base: Annotated[str | None, _in(_STATES, "REV", "Pack the whole branch, from where it left this one.")] = None
    worktree: Annotated[bool, _in(_STATES, None, "The fix is what you have not committed.", "--worktree")] = False


@dataclass(frozen=True)
class RunOptions:
    expect: Annotated[
        str | None, _in(_TESTS, "EXCEPTION", "How the buggy side fails: a class, `timeout` or `crash`.")
    ] = None
    reruns: Reruns = None
    timeout: Annotated[
        int | None,
        Option(
            min=1,
            max=86_400,
            metavar="SECONDS",
            help="For each phase of a test. By default 120.",
            rich_help_panel=_TESTS,
        ),
    ] = None
    env: Annotated[Many, _in(_TESTS, "NAME=VALUE", "A variable for the tests. Its value is packed.")] = None
    pytest_arg: Annotated[Many, _in(_TESTS, "ARG", "One more argument for pytest.")] = None
    test_file: Annotated[Many, _in(_TESTS, "PATH", "Count this as a test file, or with '!PATH' as product.")] = None
    also: Annotated[Many, _in(_TESTS, "PATH", "Record which of these tests pass on both sides.")] = None

    def request_fields(self) -> dict[str, Any]:
        return {
            "expect": self.expect,
            "reruns": self.reruns,
            "timeout": self.timeout,
            "env": dict(map(_variable, self.env or ())),
            "pytest_args": tuple(self.pytest_arg or ()),
            "test_files": tuple(self.test_file or ()),
            "also": tuple(self.also or ()),
        }


@dataclass(frozen=True)
class EnvironmentChoices:
    python: Annotated[str | None, _in(_ENVIRONMENT, "VERSION|PATH", "The interpreter to pack.")] = None
    image: Annotated[str | None, _in(_ENVIRONMENT, "NAME", "Take it from a local Docker image, and build there.")] = (
        None
    )
    with_: Annotated[Many, _in(_ENVIRONMENT, "REQUIREMENT", "Install this too.", "--with")] = None
    program: Annotated[
        Many, _in(_ENVIRONMENT, "NAME|PATH", "Carry this program, such as git or bash, for the tests to start.")
    ] = None
    extra: Annotated[Many, _in(_ENVIRONMENT, "NAME", "Install this extra of the project.")] = None
    group: Annotated[Many, _in(_ENVIRONMENT, "NAME", "Install this dependency group.")] = None
    requirements: Annotated[
        Many, _in(_ENVIRONMENT, "FILE", "Install what this file lists.", "--requirements", "-r")
    ] = None
    project: Annotated[Many, _in(_ENVIRONMENT, "PATH", "A folder of the repository to build.")] = None
    from_venv: Annotated[Path | None, _in(_ENVIRONMENT, "DIR", "Use the versions in this virtual environment.")] = None
    exclude_newer: Annotated[
        str | None, _in(_ENVIRONMENT, "DATE", "Resolve as of this date, in place of the fix's.")
    ] = None
    no_build: Annotated[bool, _in(_ENVIRONMENT, None, "Run the sources as they are.", "--no-build")] = False

    def options(self) -> EnvironmentOptions:
        return EnvironmentOptions(
            python=self.python,
            image=self.image,
            with_=tuple(self.with_ or ()),
            programs=tuple(self.program or ()),
            extras=tuple(self.extra or ()),
            groups=tuple(self.group or ()),
            requirement_files=tuple(map(Path, self.requirements or ())),
            projects=tuple(self.project or ()),
            from_venv=self.from_venv,
            exclude_newer=moment(self.exclude_newer, "--exclude-newer", end_of_day=True)
            if self.exclude_newer
            else None,
            no_build=self.no_build,
        )


def _variable(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", text, re.DOTALL)):
        hint = "spell the value out: nothing of your shell's goes into an exhibit"
        raise UsageError("bad-option", f"--env takes NAME=VALUE, not {text!r}", hint)
    return found[1], found[2]
