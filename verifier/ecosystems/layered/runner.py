"""The part of a `Runner` that is the same for every runner in a `layers` environment.

Checking an exhibit without a replay loads a runner for its remarks, so the code that makes and reads jobs is imported
only by the methods that need it.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from exhibit_format.git.trees import Files
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import RecordGrade
from exhibit_format.rules.test_file_rules import TestFileRule
from verifier.ecosystems.interfaces import Reached, RunnerReport, RunRequest, RunSettings

if TYPE_CHECKING:
    from verifier.ecosystems.layered.syntax import Syntax
    from verifier.sandbox.job import Job
    from verifier.sandbox.job_output import JobOutput


class ToolRunner(ABC):
    """A `Runner` whose jobs send the events that `ecosystems/events.py` reads."""

    name: str
    grade: RecordGrade = "outcomes"
    rule: TestFileRule

    @abstractmethod
    def syntaxes(self) -> Sequence["Syntax"]:
        """Return the languages in whose files a traced run can tell which changed functions ran."""

    @abstractmethod
    def test_job(self, request: RunRequest) -> "Job":
        """Return the job that runs the tests on `request.tree`, which has marks in it if the run is traced."""

    @abstractmethod
    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        """Return a job that runs `command`, or else a shell, with the tools configured as they are in a replay."""

    @abstractmethod
    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        """Return what to type in that shell to run the tests."""

    def job(self, request: RunRequest, *, trace: bool = False) -> "Job":
        if not trace:
            return self.test_job(request)
        from verifier.ecosystems.layered.marks import marked

        return self.test_job(marked(request, self.syntaxes()))

    def record(self, output: "JobOutput") -> RunnerReport:
        from verifier.ecosystems.events2 import read_report2
        from verifier.ecosystems.layered.ceilings import ceiling_behind

        report = read_report2(output.events, self.grade)
        return dataclasses.replace(report, ceiling=report.ceiling or ceiling_behind(output))

    def trace(self, output: "JobOutput", request: RunRequest, is_test_file: Callable[[str], bool]) -> Reached:
        from verifier.ecosystems.layered.contacts import reached
        from verifier.ecosystems.layered.marks import marked

        builds = self.build_outputs(marked(request, self.syntaxes()))
        return reached(output, request, self.syntaxes(), builds)

    def build_outputs(self, request: RunRequest) -> Sequence["JobOutput"]:
        """Return what came of the jobs that `test_job` ran to build `request.tree`, if it runs any.

        Their events show which changed files the build read, and which changed code it ran.
        """
        return ()

    def continuing_after_load_errors(self, settings: RunSettings) -> RunSettings:
        """Return the settings as they are, since every driver goes on after a file that it cannot load."""
        return settings

    def remarks_on_failures(self, failures: Collection[Failure], is_test_file: Callable[[str], bool]) -> list[str]:
        return []

    def misnamed_test_files(self, test_files: Sequence[str], files: Files) -> list[str]:
        is_test_unless_named = self.rule.derive(files, (), None, (), ())
        return [path for path in test_files if not is_test_unless_named(path)]
