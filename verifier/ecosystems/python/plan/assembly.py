"""Put a runtime, resolved wheels and built projects together into an environment with its blobs."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from msgspec import structs

from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PythonEnvironment
from verifier.ecosystems.build_trees import pack_builds
from verifier.ecosystems.python.install.capture import CapturedRuntime
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.ecosystems.python.plan.projects.preparation import ProjectCode
from verifier.ecosystems.python.plan.request import PlannerRequest
from verifier.ecosystems.python.plan.resolve import Resolved
from verifier.ecosystems.python.wheels.states import finish_builds
from verifier.sandbox.context import Context
from verifier.toolchains.crates import pack_crates


@dataclass(frozen=True)
class Plan:
    """An environment to try, with all that is needed to install it."""

    environment: PythonEnvironment
    blobs: dict[str, BlobFile]  # the runtime, the wheels, the build wheels, the crates and the build pack, by SHA-256
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Solution:
    """The repository's own code, the wheels that it needs, and what the author should know about the choice."""

    code: ProjectCode
    resolved: Resolved
    warnings: tuple[str, ...]

    def with_warnings(self, *warnings: str) -> Self:
        """Return a copy that has these warnings too."""
        return dataclasses.replace(self, warnings=(*self.warnings, *warnings))


def assemble_plan(solution: Solution, captured: CapturedRuntime, request: PlannerRequest, context: Context) -> Plan:
    """Return the plan for a solution, with its build trees finished and stored."""
    code = solution.code
    built = code.built
    resolved = solution.resolved
    runtime = captured.runtime
    blobs = {runtime.pack: captured.blob, **built.tools.blobs, **resolved.blobs}
    warnings = list(built.warnings)

    environment = PythonEnvironment(
        runtime=runtime,
        wheels=resolved.wheels,
        build_wheels=built.tools.wheels,
        projects=built.projects,
        import_paths=code.import_paths,
        package_folders=code.package_folders,
        builds={},
    )

    if built.crates:
        crates, crates_pack = pack_crates(built.crates, context.cache)
        blobs[crates.pack] = crates_pack
        environment = structs.replace(environment, crates=crates)

    if built.states:
        system = prepare_system(runtime, resolved.wheels, blobs, context.sandbox, context.cache, context.progress)
        finished = finish_builds(built.states, request.trees, request.is_test_file, environment, system)
        for state in finished.values():
            warnings += state.warnings
        builds, pack = pack_builds({side: state.tree for side, state in finished.items()}, context.cache)
        blobs[pack.blob.sha256] = pack
        environment = structs.replace(environment, builds=builds)

    warnings += [*solution.warnings, *resolved.warnings]
    return Plan(environment, blobs, tuple(dict.fromkeys(warnings)))
