"""The runner `cargo-test`: build each wanted target once, and run its test program."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from exhibit_format.git.trees import Files
from exhibit_format.model.test_ids import TestId
from exhibit_format.rules.rust.runs import CargoTestRun, cargo_test_files
from verifier.ecosystems.interfaces import RunRequest, RunSettings
from verifier.ecosystems.layered.runner import ToolRunner

if TYPE_CHECKING:
    from verifier.ecosystems.layered.syntax import Syntax
    from verifier.sandbox.job import Job
    from verifier.sandbox.job_output import JobOutput


class CargoTestRunner(ToolRunner):
    """Runs the tests of Rust's own harness."""

    name = "cargo test"
    rule = cargo_test_files()

    def syntaxes(self) -> Sequence["Syntax"]:
        from verifier.ecosystems.rust.syntax import SYNTAXES

        return SYNTAXES

    def test_job(self, request: RunRequest) -> "Job":
        from verifier.ecosystems.rust.jobs import job_for_tests

        return job_for_tests(request)

    def build_outputs(self, request: RunRequest) -> Sequence["JobOutput"]:
        from verifier.ecosystems.rust.jobs import outputs_of_builds

        return outputs_of_builds(request)

    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        from verifier.ecosystems.rust.jobs import job_for_shell

        return job_for_shell(request, command)

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        assert isinstance(settings, CargoTestRun)
        features = ["--features", ",".join(settings.features)] if settings.features else []
        names = dict.fromkeys(TestId.parse(test).name for test in tests)
        filters = ["--", *names] if names and all(names) else []
        return shlex.join(["cargo", "test", "--tests", "--no-fail-fast", *features, *settings.args, *filters])

    def misnamed_test_files(self, test_files: Sequence[str], files: Files) -> list[str]:
        """Return none, since naming a test never makes its file a test file."""
        return []
