"""Make the jobs that run a side's tests and its shell."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.layered.jobs import DriverScript, side_job
from verifier.ecosystems.rust.building import GUEST, Build, SideBuilder
from verifier.ecosystems.rust.new_names import status_for
from verifier.ecosystems.rust.second_parser import check_splices
from verifier.ecosystems.rust.targets import Target, modules_of, target_for, workspace_of
from verifier.sandbox.job import Job, native_path
from verifier.sandbox.job_output import JobOutput

NO_HARNESS = "it has `harness = false`, so nothing but its own output and exit status says what its tests did"

# A target, as `guest/run_tests.py` reads it.
_Fields = dict[str, object]


def job_for_tests(request: RunRequest) -> Job:
    """Return the job that runs the wanted tests. Their targets are built first, unless that was done before."""
    check_splices(request.sides)
    builder = SideBuilder(request)
    files_by_target: dict[Target, list[str]] = defaultdict(list)
    described = []
    for file in dict.fromkeys(map(file_of, request.tests)):
        target = target_for(builder.tree, file) if file in builder.tree.files else None
        if file not in builder.tree.files:
            described.append(_not_built([file], {"message": "this side has no such file"}, new_name=file))
        elif target is None:
            described.append(_not_built([file], {"message": "it belongs to no target of a package"}))
        elif not target.has_harness:
            described.append(_not_built([file], {"message": NO_HARNESS}))
        else:
            files_by_target[target].append(file)

    built = {}
    for number, (target, files) in enumerate(files_by_target.items()):
        build = builder.build(target)
        described.append(_described(builder.tree, target, files, build))
        built[f"built/{number}"] = _programs_of(build)
    fields = {**builder.cargo_fields(), "targets": described}
    return side_job(request, DriverScript(folder=GUEST, module="run_tests", request=fields, trees=built))


def outputs_of_builds(request: RunRequest) -> list[JobOutput]:
    """Return what came of each build for `job_for_tests` that gave a test program."""
    builder = SideBuilder(request)
    files = [file for file in dict.fromkeys(map(file_of, request.tests)) if file in builder.tree.files]
    targets = dict.fromkeys(target_for(builder.tree, file) for file in files)
    builds = [builder.build(target) for target in targets if target and target.has_harness]
    return [build.output for build in builds if build.description.program]


def job_for_shell(request: RunRequest, command: Sequence[str]) -> Job:
    """Return the job that starts a command or a shell on the side as cargo gets it."""
    builder = SideBuilder(request)
    fields = {**builder.cargo_fields(), "command": list(command)}
    return side_job(replace(request, tree=builder.tree), DriverScript(folder=GUEST, module="shell", request=fields))


def _described(tree: Tree, target: Target, files: list[str], build: Build) -> _Fields:
    """Return what the driver has to know of a target, whose tests are wanted only from `files`."""
    description = build.description
    log = build.log.decode(errors="replace")
    if not description.program:
        return {**_not_built(files, _failure_of(build), new_name=next(iter(build.names), None)), "log": log}
    modules: dict[str, str] = {}
    for name, file in modules_of(tree, target):
        if file in description.own_sources:
            modules.setdefault(name, file)
    return {
        "files": files,
        "failure": None,
        "log": log if build.missing else "",
        "package": native_path(target.package),
        "workspace": native_path(workspace_of(tree, target.package)),
        "program": description.program,
        "variables": description.variables,
        "modules": modules,
        "missing_names": list(dict.fromkeys((each.place.file, each.name) for each in build.missing)),
        "name_by_status": {status_for(name, build.names): name for name in build.names},
    }


def _not_built(files: list[str], failure: _Fields, new_name: str | None = None) -> _Fields:
    return {"files": files, "failure": failure, "new_name": new_name, "log": ""}


def _failure_of(build: Build) -> _Fields:
    """Return the compiler's first error, or else cargo's, as the arguments of the driver's `failure`."""
    if not build.description.errors:
        return {"message": build.description.problem, "exception": "BuildError"}
    error = build.description.errors[0]
    if not error.places:  # it lies in a dependency, which cargo names
        return {"message": f"{error.message}; {build.description.problem}", "exception": "CompileError"}
    place = error.places[0]
    return {"message": error.message, "exception": "CompileError", "file": place.file, "line": place.line}


def _programs_of(build: Build) -> Tree:
    """Return the files of cargo's target folder that a build handed back."""
    outputs = build.output.outputs
    inside = [path for path in outputs.files if path.startswith("target/")]
    return Tree(outputs.objects, {paths.relative(path, "target"): outputs.files[path] for path in inside})
