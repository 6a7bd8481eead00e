"""The runners whose results come from JUnit XML: Maven's surefire, and a command that the author names."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from exhibit_format.git import paths
from exhibit_format.model.test_ids import TestId
from exhibit_format.rules.junit.runs import CommandRun, MavenRun
from exhibit_format.rules.junit.test_files import COMMAND_TEST_FILES, MAVEN_TEST_FILES
from verifier.ecosystems.interfaces import RunRequest, RunSettings
from verifier.ecosystems.layered.runner import ToolRunner

if TYPE_CHECKING:
    from verifier.ecosystems.layered.syntax import Syntax
    from verifier.sandbox.job import Job
    from verifier.sandbox.job_output import JobOutput


class _ReportRunner(ToolRunner):
    """What the two runners have in common."""

    def syntaxes(self) -> Sequence["Syntax"]:
        from verifier.ecosystems.junit.syntax import SYNTAXES

        return SYNTAXES

    def test_job(self, request: RunRequest) -> "Job":
        from verifier.ecosystems.junit.jobs import test_job

        return test_job(request)

    def build_outputs(self, request: RunRequest) -> Sequence["JobOutput"]:
        from verifier.ecosystems.junit.jobs import side_build

        return [side_build(request)]

    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        from verifier.ecosystems.junit.jobs import shell_job

        return shell_job(request, command)


class MavenRunner(_ReportRunner):
    """Builds each side once with Maven, and then starts only surefire for each run."""

    name = "Maven"
    rule = MAVEN_TEST_FILES

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        assert isinstance(settings, MavenRun)
        patterns = []
        for test in map(TestId.parse, tests):
            class_name, *method = test.names or [paths.name(test.file).removesuffix(".java")]
            patterns.append("#".join([class_name.replace(".", "$"), *(f"{name}*" for name in method)]))
        argv = ["mvn", "test", f"-Dtest={','.join(dict.fromkeys(patterns))}"]
        if settings.modules != (settings.directory,):
            folders = [paths.relative(module, settings.directory) or "." for module in settings.modules]
            argv += [
                "-am",
                "-pl",
                ",".join(folders),
                "-Dsurefire.failIfNoSpecifiedTests=false",
                "-DfailIfNoTests=false",
            ]
        return shlex.join(argv)


class CommandRunner(_ReportRunner):
    """Runs the author's build commands once for each side, and the author's test command for each run."""

    name = "the test command"
    rule = COMMAND_TEST_FILES

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        assert isinstance(settings, CommandRun)
        return " && ".join(map(shlex.join, [*settings.build, (*settings.command, *settings.args)]))
