"""Make the jobs that build a side, run its tests and open a shell in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from exhibit_format.git.trees import Tree, lay_over
from exhibit_format.rules.node.runs import NodeRun
from exhibit_format.rules.node.test_files import SOURCE_ENDINGS
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.layered.installation import LayeredInstallation
from verifier.ecosystems.layered.jobs import DriverScript, build_job, side_job
from verifier.ecosystems.node.changed_names import changed_names
from verifier.ecosystems.node.node_modules import module_links
from verifier.sandbox.base import SandboxInstance
from verifier.sandbox.job import Command, Job
from verifier.sandbox.job_output import JobOutput

_GUEST = Path(__file__).with_name("guest")
_END_OF_LOG_BYTES = 1500


@dataclass(frozen=True)
class _Built:
    """A side after its build, as trees that share no path. If the build failed, `error` says how."""

    trees: Sequence[Tree]
    error: str | None = None


def job_for_tests(request: RunRequest, runner: str) -> Job:
    """Return the job that runs the tests. The side is built first, unless it has been already."""
    settings = request.settings
    assert isinstance(settings, NodeRun)
    built = _built(request)
    is_test_file = request.sides.is_test_file
    fields = {
        "task": "test",
        "runner": runner,
        "node_args": settings.node_args,
        "compiled": msgspec.to_builtins(settings.compiled),
        "build_error": built.error,
        "test_files": [path for path in request.tree.files if path.endswith(SOURCE_ENDINGS) and is_test_file(path)],
        "differing": _differing_paths(request),
        "changed_names": changed_names(request.sides),
    }
    return _job_on(built, request, fields)


def job_for_shell(request: RunRequest, command: Sequence[str]) -> Job:
    return _job_on(_built(request), request, {"task": "shell", "command": list(command)})


def _differing_paths(request: RunRequest) -> list[str]:
    """Return the paths in which the sides differ, except those that the claim declares to be the product's."""
    sides = request.sides
    if len(sides.trees) < 2:
        return []
    return sorted(sides.changed - sides.is_test_file.removed)


def _job_on(built: _Built, request: RunRequest, fields: Mapping[str, object]) -> Job:
    job = side_job(request, DriverScript(folder=_GUEST, module="main", request=fields))
    return replace(_with_modules(job, request.tree), trees=built.trees)


def _with_modules(job: Job, tree: Tree) -> Job:
    """Return the job with the links that make its `node_modules`."""

    def command(instance: SandboxInstance) -> Command:
        original = job.command(instance)
        return replace(original, files=[*original.files, *module_links(job.system, instance.places, tree)])

    return replace(job, command=command)


def build_output(request: RunRequest) -> JobOutput | None:
    """Return what came of building the side, or None if the run has no build."""
    settings, installation = request.settings, request.installation
    assert isinstance(settings, NodeRun)
    assert isinstance(installation, LayeredInstallation)
    if not settings.build:
        return None
    script = DriverScript(folder=_GUEST, module="main", request={"task": "build"})
    key = (settings.build, tuple(sorted(settings.env.items())), request.comparison is not None)
    return installation.build_once(key, lambda: _with_modules(build_job(request, script), request.tree))


def _built(request: RunRequest) -> _Built:
    """Return the side as its build leaves it. A tracked file that the build writes is replaced, so none is stale."""
    tree = request.tree
    output = build_output(request)
    if output is None:
        return _Built([tree])
    if output.stopped or output.status != 0:
        how = f"was stopped at the ceiling on {output.stopped}" if output.stopped else "failed"
        return _Built([tree], f"the build {how}, as the log shows\n{_last_lines(output.log)}")
    shared = [path for path in output.changed if request.sides.is_test_file(path) or path == request.config]
    if shared:
        return _Built([tree], f"the build changed {shared[0]}, which has to be the same on both sides")
    made = output.outputs
    gone = set(output.changed)
    kept = lay_over({path: entry for path, entry in tree.files.items() if path not in gone}, made.files)
    untouched = {path: entry for path, entry in kept.items() if path not in made.files}
    return _Built([Tree(tree.objects, untouched, tree.withheld), made])


def _last_lines(log: bytes) -> str:
    end = log[-_END_OF_LOG_BYTES:]
    if len(end) < len(log):
        end = end.partition(b"\n")[2] or end
    return end.decode(errors="replace")
