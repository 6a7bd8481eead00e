"""Make the jobs that build a side and run its tests, with Maven or with the author's commands."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.junit.runs import CommandRun, MavenRun
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.layered.installation import LayeredInstallation
from verifier.ecosystems.layered.jobs import DriverScript, build_job, driver_job, guest_digest, side_job
from verifier.sandbox.base import System
from verifier.sandbox.job import Job, native_path
from verifier.sandbox.job_output import JobOutput

GUEST = Path(__file__).with_name("guest")

# A report comes only when its tests have ended, so the time limit covers them all, and the start of their runner too.
_START_SECONDS = 60
_BUILD_VARIABLES = {"CMAKE_PREFIX_PATH": "/opt/cc"}  # so that CMake finds the C library's parts


def test_job(request: RunRequest) -> Job:
    """Return the job that runs the tests. The side is built first, unless it has been."""
    built = side_build(request)
    system, driver, fields = _driver_for(request)
    fields["build_fault"] = _fault_of(built, request.sides)
    script = DriverScript(folder=GUEST, module=f"{driver}_tests", request=fields, trees={"build": built.outputs})
    job = side_job(request, script, system=system)
    return replace(job, seconds=job.seconds + _START_SECONDS)


def side_build(request: RunRequest) -> JobOutput:
    """Return what came of building the side. It is built once, whichever tests are wanted."""
    system, driver, fields = _driver_for(request)
    script = DriverScript(folder=GUEST, module=f"{driver}_build", request=fields, env=_BUILD_VARIABLES)
    key = (repr(request.settings), request.comparison is None)
    return _installation(request).build_once(key, lambda: build_job(request, script, system=system))


def shell_job(request: RunRequest, command: Sequence[str]) -> Job:
    """Return the job that runs `command`, or else a shell, on a side that is not built."""
    system, driver, fields = _driver_for(request)
    fields["command"] = list(command)
    script = DriverScript(folder=GUEST, module=f"{driver}_shell", request=fields, env=_BUILD_VARIABLES)
    return side_job(request, script, system=system)


def maven_system(installation: LayeredInstallation) -> System:
    """Return the installation's system with exf's Maven extension."""
    return _with_compiled_helper(installation, "maven-extension", "maven_extension")


def maven_fields(run: MavenRun, test_files: Iterable[str]) -> dict[str, object]:
    """Return what every Maven driver is told. A test file belongs to the innermost of the run's modules around it."""
    files_by_module: dict[str, list[str]] = {}
    for file in dict.fromkeys(test_files):
        around = [module for module in run.modules if paths.is_within(file, module)]
        if around and file.endswith(".java"):
            files_by_module.setdefault(native_path(max(around, key=len)), []).append(native_path(file))
    return {
        "modules": list(map(native_path, run.modules)),
        "skipped_plugins": run.skipped_plugins,
        "files_by_module": files_by_module,
    }


def source_fields(tree: Tree, sides: Sides) -> dict[str, object]:
    """Return the lists of a side's source files, in which a driver looks up errors and frames."""
    sources = [path for path in tree.files if path.endswith(sides.code_endings)]
    product_sources = [path for path in sources if not sides.is_test_file(path)]
    return {
        "test_files": [native_path(path) for path in sources if sides.is_test_file(path)],
        "java_files": [native_path(path) for path in product_sources if path.endswith(".java")],
    }


def _driver_for(request: RunRequest) -> tuple[System, str, dict[str, object]]:
    """Return a run's system, how the names of its drivers begin, and what they are told."""
    run = request.settings
    installation = _installation(request)
    fields = source_fields(request.tree, request.sides)
    if isinstance(run, MavenRun):
        return maven_system(installation), "maven", fields | maven_fields(run, map(file_of, request.tests))
    assert isinstance(run, CommandRun)
    fields |= {"test_command": run.command, "reports": list(map(native_path, run.reports)), "file": run.file}
    if paths.name(run.command[0]) == "ctest":
        return _with_compiled_helper(installation, "main-guard", "ctest"), "command", fields
    return installation.system, "command", fields


def _fault_of(built: JobOutput, sides: Sides) -> str | None:
    """Return why a build's files may not be used, or None. The judge never sees what a build does to the sources."""
    if built.stopped:
        return f"the build reached the ceiling on {built.stopped}"
    if built.status or not built.outputs.files:
        last_line = built.log.decode(errors="replace").strip().rpartition("\n")[2]
        return f"the build ended early with the status {built.status}: {last_line}"
    edited = _code_and_tests_among(built.touched, sides)
    return f"the build wrote to {edited[0]}" if edited else None


def _code_and_tests_among(files: Collection[str], sides: Sides) -> list[str]:
    return [path for path in files if path.endswith(sides.code_endings) or sides.is_test_file(path)]


def _with_compiled_helper(installation: LayeredInstallation, name: str, driver: str) -> System:
    """Return the system with what a driver compiles from exf's own source at /opt/NAME."""
    script = DriverScript(folder=GUEST, module=driver)
    layer = installation.prebuilt(name, guest_digest(GUEST), lambda: driver_job(installation.toolchain_system, script))
    return installation.system_with(layer)


def _installation(request: RunRequest) -> LayeredInstallation:
    assert isinstance(request.installation, LayeredInstallation)
    return request.installation
