"""Make the jobs that run pytest, or a shell in which pytest is configured the same way."""

from collections.abc import Sequence

from exhibit_format.model.environment import PytestRun2
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.python.runners import probe_job
from verifier.ecosystems.python.runners.pytest_sessions import importable_groups
from verifier.sandbox.job import Job, native_path


def pytest_job(request: RunRequest, *, trace: bool) -> Job:
    """Return the job that runs the tests under the probe, and with `trace` also under the tracer."""
    return probe_job.job(request, "run_pytest", _script_input(request, trace=trace))


def shell_job(request: RunRequest, command: Sequence[str]) -> Job:
    """Return the job that runs `command`, or a shell if it is empty."""
    return probe_job.job(request, "shell", {**_script_input(request, trace=False), "command": list(command)})


def _script_input(request: RunRequest, *, trace: bool) -> dict[str, object]:
    """Return the fields from which the guest script builds pytest's command line."""
    test_files = dict.fromkeys(map(file_of, request.tests))
    script_input: dict[str, object] = {
        "config": request.config and native_path(request.config),
        "directory": native_path(request.settings.directory),
        "args": request.settings.args,
        "files": [native_path(path) for path in test_files],
        **probe_job.probe_input(request, trace=trace),
    }
    if isinstance(request.settings, PytestRun2):
        last_tree = list(request.sides.trees.values())[-1]  # so that every side has the same groups
        groups = importable_groups(test_files, last_tree)
        script_input["file_groups"] = [list(map(native_path, group)) for group in groups]
    return script_input
