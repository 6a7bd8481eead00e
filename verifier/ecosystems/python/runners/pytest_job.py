"""Make the jobs that run pytest, or a shell in which pytest is configured the same way."""

from collections.abc import Mapping, Sequence

from exhibit_format.model.environment import PytestRun2, PythonEnvironment
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.python.test_files2 import doctest_copy
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.python.jobs import GuestScript, script_job
from verifier.ecosystems.python.runners.pytest_sessions import importable_groups
from verifier.ecosystems.python.runners.trace_job import with_contact_tracer
from verifier.sandbox.job import Job, native_path


def pytest_job(request: RunRequest, *, trace: bool) -> Job:
    """Return the job that runs the tests under the probe, and with `trace` also under the tracer."""
    startup = "tracer" if trace else None
    return _job(request, "run_pytest", _script_input(request, trace=trace), startup)


def shell_job(request: RunRequest, command: Sequence[str]) -> Job:
    """Return the job that runs `command`, or a shell if it is empty."""
    return _job(request, "shell", {**_script_input(request, trace=False), "command": list(command)}, None)


def _environment_of(request: RunRequest) -> PythonEnvironment:
    environment = request.installation.environment
    assert isinstance(environment, PythonEnvironment), "pytest runs only in a Python environment"
    return environment


def _script_input(request: RunRequest, *, trace: bool) -> dict[str, object]:
    """Return the fields from which the guest script builds pytest's command line."""
    package_folders = _environment_of(request).package_folders
    test_files = dict.fromkeys(map(file_of, request.tests))
    return {
        "config": request.config and native_path(request.config),
        "directory": native_path(request.settings.directory),
        "args": request.settings.args,
        "files": [native_path(path) for path in test_files],
        "select": list(request.tests),
        "exact": request.exact,
        "seed": request.seed,
        "trace": trace,
        "most_processes": request.max_processes,
        "package_folders": {name: native_path(folder) for name, folder in package_folders.items()},
        **_probe2_input(request),
    }


def _probe2_input(request: RunRequest) -> dict[str, object]:
    """Return the further fields that the probe of `pytest/2` needs, or none for the kind `pytest`."""
    if not isinstance(request.settings, PytestRun2):
        return {}
    files, sides = request.tree.files, request.sides
    doctest_modules = request.settings.doctest_modules
    last_tree = list(sides.trees.values())[-1]  # so that every side has the same groups
    groups = importable_groups(dict.fromkeys(map(file_of, request.tests)), last_tree)
    return {
        "record_version": 2,
        "file_groups": [list(map(native_path, group)) for group in groups],
        "test_files": [path for path in files if path.endswith(".py") and sides.is_test_file(path)],
        "absent_modules": sorted(path for path in sides.changed if path.endswith(".py") and path not in files),
        "doctest_copies": {native_path(module): native_path(doctest_copy(module)) for module in doctest_modules},
    }


def _job(request: RunRequest, module: str, script_input: Mapping[str, object], startup: str | None) -> Job:
    settings = request.settings
    environment = _environment_of(request)
    script = GuestScript(
        module=module,
        request=script_input,
        env={**settings.env, "PYTHONHASHSEED": str(request.seed)},
        import_paths=list(dict.fromkeys([*environment.import_paths, settings.directory])),
        package_folders=environment.package_folders,
        startup=startup,
    )
    if request.comparison:
        script = with_contact_tracer(script, request)
    trees = [request.tree, request.build] if request.build else [request.tree]
    system = request.installation.system
    return script_job(system, trees, script, directory=settings.directory, seconds=settings.timeout_seconds)
