"""The runner for `go-test` runs."""

import posixpath
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from exhibit_format.git import paths
from exhibit_format.model.test_ids import TestId
from exhibit_format.rules.go.runs import go_test_files
from verifier.ecosystems.interfaces import RunRequest, RunSettings
from verifier.ecosystems.layered.runner import ToolRunner

if TYPE_CHECKING:  # checking an exhibit without a replay must not pay for these imports
    from verifier.ecosystems.go.jobs import GoJobs
    from verifier.ecosystems.layered.syntax import Syntax
    from verifier.sandbox.job import Job
    from verifier.sandbox.job_output import JobOutput


class GoTestRunner(ToolRunner):
    """Builds each package's test binary once for each side, with a probe in it, and then reruns the binary."""

    name = "go test"
    rule = go_test_files()

    def syntaxes(self) -> Sequence["Syntax"]:
        from verifier.ecosystems.go.syntax import SYNTAXES

        return SYNTAXES

    def test_job(self, request: RunRequest) -> "Job":
        return _jobs(request).test_job()

    def build_outputs(self, request: RunRequest) -> Sequence["JobOutput"]:
        return _jobs(request).builds()

    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        return _jobs(request).shell_job(command)

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        ids = list(map(TestId.parse, tests))
        folders = dict.fromkeys(paths.parent(each.file) for each in ids)
        packages = [_from_directory(folder, settings.directory) for folder in folders]
        argv = ["go", "test", "-vet=off", *packages]
        if all(each.names for each in ids):
            functions = dict.fromkeys(each.names[0] for each in ids)
            argv += ["-run", f"^({'|'.join(functions)})$"]
        return shlex.join([*argv, *settings.args])


def _jobs(request: RunRequest) -> "GoJobs":
    from verifier.ecosystems.go.jobs import GoJobs

    return GoJobs(request)


def _from_directory(folder: str, directory: str) -> str:
    """Return a package's folder as `go` takes it in the run's directory."""
    relative = posixpath.relpath(f"/{folder}", f"/{directory}")
    return relative if relative.partition("/")[0] in (".", "..") else f"./{relative}"
