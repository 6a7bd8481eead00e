"""pytest as a runner.

Checking an exhibit without a replay loads this module for its remarks, so the code that makes and reads jobs is
imported only by the methods that need it.
"""

import shlex
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from exhibit_format.git.paths import is_within
from exhibit_format.git.trees import Files
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.records import Failure
from exhibit_format.rules.flip1.results import matches
from exhibit_format.rules.python.test_files import looks_like_test_module, test_folders
from verifier.ecosystems.interfaces import Reached, RunnerReport, RunRequest

if TYPE_CHECKING:
    from verifier.sandbox.job import Job
    from verifier.sandbox.job_output import JobOutput


class PytestRunner:
    """The `Runner` for runs of the kind `pytest`."""

    name = "pytest"

    def job(self, request: RunRequest, *, trace: bool = False) -> "Job":
        from verifier.ecosystems.python.runners.pytest_job import pytest_job

        return pytest_job(request, trace=trace)

    def record(self, output: "JobOutput") -> RunnerReport:
        from verifier.ecosystems.events import read_report

        return read_report(output.events)

    def trace(self, output: "JobOutput", request: RunRequest, is_test_file: Callable[[str], bool]) -> Reached:
        from verifier.ecosystems.events import read_trace

        return read_trace(output.events, request.tree, request.build, is_test_file)

    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        from verifier.ecosystems.python.runners.pytest_job import shell_job

        return shell_job(request, command)

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        if settings.directory:
            tests = [test.removeprefix(f"{settings.directory}/") for test in tests]
        return shlex.join(["pytest", *tests])

    def continuing_after_load_errors(self, settings: RunSettings) -> RunSettings:
        return replace(settings, args=(*settings.args, "--continue-on-collection-errors"))

    def remarks_on_failures(self, failures: Collection[Failure], is_test_file: Callable[[str], bool]) -> list[str]:
        remarks = []
        if any(matches(failure, "ModuleNotFoundError") for failure in failures):
            remarks.append("the buggy side fails for a missing module, which could be the environment's fault")
        in_tests = [failure for failure in failures if failure.file and is_test_file(failure.file)]
        if any(matches(failure, "AttributeError") for failure in in_tests):
            remarks.append(
                "the test itself meets an AttributeError on the buggy side, so it may show only that a name is new"
            )
        return remarks

    def misnamed_test_files(self, test_files: Sequence[str], files: Files) -> list[str]:
        misnamed = [path for path in test_files if not looks_like_test_module(path)]
        if not misnamed:
            return []
        folders = test_folders(files, test_files)
        return [path for path in misnamed if not any(is_within(path, folder) for folder in folders)]
