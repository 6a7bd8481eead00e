"""A project's own entry point for unittest's tests as a runner."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from exhibit_format.model.environment import RunSettings, UnittestRun
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.python.runners.pytest2_runner import Pytest2Runner
from verifier.ecosystems.python.runners.unittest_command import typed_command

if TYPE_CHECKING:
    from verifier.sandbox.job import Job


class UnittestRunner(Pytest2Runner):
    """The `Runner` for runs of the kind `unittest`. Its probe sends the same events as that of `pytest/2`."""

    name = "unittest"

    def job(self, request: RunRequest, *, trace: bool = False) -> "Job":
        from verifier.ecosystems.python.runners.unittest_job import unittest_job

        return unittest_job(request, trace=trace)

    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        from verifier.ecosystems.python.runners.unittest_job import shell_job

        return shell_job(request, command)

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        assert isinstance(settings, UnittestRun), "the registry gives this runner only its own kind"
        return shlex.join(typed_command(settings, tests))

    def continuing_after_load_errors(self, settings: RunSettings) -> RunSettings:
        return settings  # the probe always goes on
