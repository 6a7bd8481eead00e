"""What the jobs of all Python runners share: the probe's input, and the environment in which it starts."""

from collections.abc import Mapping, Sequence

from exhibit_format.model.environment import PytestRun2, PythonEnvironment, UnittestRun
from exhibit_format.rules.python.test_files2 import doctest_copy
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.python.jobs import GuestScript, script_job
from verifier.ecosystems.python.runners.trace_job import with_contact_tracer
from verifier.sandbox.job import Job, native_path


def environment_of(request: RunRequest) -> PythonEnvironment:
    environment = request.installation.environment
    assert isinstance(environment, PythonEnvironment), "this runner works only in a Python environment"
    return environment


def probe_input(request: RunRequest, *, trace: bool) -> dict[str, object]:
    """Return the fields that every probe reads."""
    package_folders = environment_of(request).package_folders
    return {
        "select": list(request.tests),
        "exact": request.exact,
        "seed": request.seed,
        "trace": trace,
        "most_processes": request.max_processes,
        "package_folders": {name: native_path(folder) for name, folder in package_folders.items()},
        **_input_for_second_records(request),
    }


def job(
    request: RunRequest,
    module: str,
    script_input: Mapping[str, object],
    *,
    default_env: Mapping[str, str] | None = None,
    import_paths: Sequence[str] = (),
) -> Job:
    """Return the job that runs a module of `guest/`, under the tracer if its input asks for a trace."""
    settings = request.settings
    environment = environment_of(request)
    script = GuestScript(
        module=module,
        request=script_input,
        env={**(default_env or {}), **settings.env, "PYTHONHASHSEED": str(request.seed)},
        import_paths=list(dict.fromkeys([*environment.import_paths, settings.directory, *import_paths])),
        package_folders=environment.package_folders,
        startup="tracer" if script_input.get("trace") else None,
    )
    if request.comparison:
        script = with_contact_tracer(script, request)
    trees = [request.tree, request.build] if request.build else [request.tree]
    system = request.installation.system
    return script_job(system, trees, script, directory=settings.directory, seconds=settings.timeout_seconds)


def _input_for_second_records(request: RunRequest) -> dict[str, object]:
    """Return the further fields that records of the second version need, or none for the kind `pytest`."""
    if not isinstance(request.settings, PytestRun2 | UnittestRun):
        return {}
    files, sides = request.tree.files, request.sides
    doctest_modules = request.settings.doctest_modules
    return {
        "record_version": 2,
        "test_files": [path for path in files if path.endswith(".py") and sides.is_test_file(path)],
        "absent_modules": sorted(path for path in sides.changed if path.endswith(".py") and path not in files),
        "doctest_copies": {native_path(module): native_path(doctest_copy(module)) for module in doctest_modules},
    }
