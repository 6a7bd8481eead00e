"""The runners node:test, vitest, jest and mocha. They differ only in the probe and the command, in `guest/`.

Checking an exhibit without a replay loads this module, so the code that makes jobs is imported only where it is needed.
"""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from exhibit_format.git import paths
from exhibit_format.model.records2 import RecordGrade
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.node.runs import NodeRun
from exhibit_format.rules.node.test_files import node_test_files
from verifier.ecosystems.interfaces import RunRequest, RunSettings
from verifier.ecosystems.layered.runner import ToolRunner

if TYPE_CHECKING:
    from verifier.ecosystems.layered.syntax import Syntax
    from verifier.sandbox.job import Job
    from verifier.sandbox.job_output import JobOutput


class NodeRunner(ToolRunner):
    """A runner of JavaScript tests. `typed` is the command that starts it in a shell."""

    grade: RecordGrade = "phases"
    typed: tuple[str, ...]

    def __init__(self) -> None:
        self.rule = node_test_files(self.name)

    def syntaxes(self) -> Sequence["Syntax"]:
        from verifier.ecosystems.node.syntax import SYNTAXES

        return SYNTAXES

    def test_job(self, request: RunRequest) -> "Job":
        from verifier.ecosystems.node.jobs import job_for_tests

        return job_for_tests(request, self.name)

    def build_outputs(self, request: RunRequest) -> Sequence["JobOutput"]:
        from verifier.ecosystems.node.jobs import build_output

        output = build_output(request)
        return [output] if output else []

    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        from verifier.ecosystems.node.jobs import job_for_shell

        return job_for_shell(request, command)

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        assert isinstance(settings, NodeRun)
        files = [paths.relative(module, settings.directory) for module in dict.fromkeys(map(file_of, tests))]
        options = ["env", f"NODE_OPTIONS={' '.join(settings.node_args)}"] if settings.node_args else []
        return shlex.join([*options, *self.typed, *settings.args, *files])


class NodeTestRunner(NodeRunner):
    name = "node:test"
    typed = ("node", "--test")


class VitestRunner(NodeRunner):
    name = "vitest"
    typed = ("vitest", "run")


class JestRunner(NodeRunner):
    name = "jest"
    typed = ("jest", "--coverage=false")


class MochaRunner(NodeRunner):
    name = "mocha"
    typed = ("mocha",)
