"""The kinds of run whose results are read from JUnit XML (spec §27.1)."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from exhibit_format.model.environment import ToolRun
from exhibit_format.model.fields import Argument
from exhibit_format.model.layers import Argv
from exhibit_format.rules.junit.test_files import COMMAND_TEST_FILES, MAVEN_TEST_FILES
from exhibit_format.rules.run_kinds import RunKind

MAX_REPORT_PATTERNS = 16

ArtifactId = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.-]{1,200}$(?!\n)")]


class MavenRun(ToolRun, frozen=True, kw_only=True, tag_field="kind", tag="maven"):
    """A run of Maven's surefire plugin. Maven starts in `directory`, and gets `args`.

    `modules` are the folders of the modules whose tests may run, from the top of the tree. They are built with the
    modules that they depend on. The plugins in `skipped_plugins` are left out of the build.
    """

    modules: Annotated[tuple[str, ...], Meta(min_length=1, max_length=256)]
    skipped_plugins: Annotated[tuple[ArtifactId, ...], Meta(max_length=256)] = ()


class CommandRun(ToolRun, frozen=True, kw_only=True, tag_field="kind", tag="junit"):
    """A run of `command` and then `args`, which has to write JUnit XML to files that match one of `reports`.

    The patterns start at the top of the tree. Such reports seldom say where a test is written, so the id of every test
    begins with `file`.
    """

    command: Argv
    reports: Annotated[tuple[Argument, ...], Meta(min_length=1, max_length=MAX_REPORT_PATTERNS)]
    file: str


def _for_maven(kind: RunKind, run: MavenRun) -> RunKind:
    return replace(kind, paths=tuple(module for module in run.modules if module))


def _for_command(kind: RunKind, run: CommandRun) -> RunKind:
    return replace(kind, paths=(run.file, *run.reports))


JUNIT_RUN_KINDS = {
    "maven": RunKind(MavenRun, MAVEN_TEST_FILES, record_version=2, ecosystem="maven", for_settings=_for_maven),
    "junit": RunKind(CommandRun, COMMAND_TEST_FILES, record_version=2, ecosystem="command", for_settings=_for_command),
}
