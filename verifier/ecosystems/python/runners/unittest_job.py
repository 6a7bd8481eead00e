"""Make the jobs that run a project's entry point under the unittest probe, or a shell with the same environment."""

from collections.abc import Sequence

from exhibit_format.model.environment import UnittestRun
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.python.runners import probe_job, unittest_command
from verifier.sandbox.job import Job, native_path

# The probe runs every test in one process, so Django need not prepare databases for others.
_ONE_PROCESS = {"DJANGO_TEST_PROCESSES": "1"}


def unittest_job(request: RunRequest, *, trace: bool) -> Job:
    """Return the job that runs the tests under the probe, and with `trace` also under the tracer."""
    settings = _settings_of(request)
    sides = request.sides
    import_paths = probe_job.environment_of(request).import_paths
    files = unittest_command.files_to_load(settings, request.tests, request.tree, sides.is_test_file)
    labels = unittest_command.labels_of(settings, files, import_paths)
    doctest_modules = sorted(set(settings.doctest_modules).intersection(map(file_of, request.tests)))
    doctest_names = unittest_command.labels_of(settings, doctest_modules, import_paths)
    script_input = {
        **probe_job.probe_input(request, trace=trace),
        "script": settings.script and native_path(settings.script),
        "arguments": [*settings.args, *map(native_path, labels)],
        "doctest_names": dict(zip(doctest_modules, doctest_names, strict=True)),
        "changed_files": sorted(sides.changed) if len(sides.trees) > 1 else [],
    }
    return _job(request, "run_unittest", script_input)


def shell_job(request: RunRequest, command: Sequence[str]) -> Job:
    """Return the job that runs `command`, or a shell if it is empty."""
    return _job(request, "shell", {"command": list(command)})


def _job(request: RunRequest, module: str, script_input: dict[str, object]) -> Job:
    label_root = unittest_command.label_root(_settings_of(request))
    return probe_job.job(request, module, script_input, default_env=_ONE_PROCESS, import_paths=[label_root])


def _settings_of(request: RunRequest) -> UnittestRun:
    assert isinstance(request.settings, UnittestRun), "the registry gives this runner only its own kind"
    return request.settings
