"""Put a plan together from a toolchain and dependencies, in the same way for every language."""

from collections.abc import Sequence

from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.rules.kinds import run_kind
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.layered.capturing import capture_base
from verifier.ecosystems.layered.packages import PackedDependencies
from verifier.ecosystems.planning import Plan, PlanRequest
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.sandbox.context import Context


def layered_plan(
    request: PlanRequest,
    context: Context,
    *,
    layers: Sequence[CapturedLayer],
    dependencies: PackedDependencies | None = None,
    project: str = "",
    run: RunSettings | None = None,
    programs: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> Plan:
    """Return the plan with these layers and dependencies. `run` replaces the settings that were proposed.

    The base gets the author's programs, and `programs` too.
    """
    run = run or request.run
    base = capture_base(list(dict.fromkeys([*request.options.programs, *programs])), context)
    blobs = {base.runtime.pack: base.blob, **{each.layer.pack: each.blob for each in layers}}
    if dependencies:
        blobs[dependencies.reference.pack] = dependencies.blob
    environment = LayersEnvironment(
        ecosystem=run_kind(run).ecosystem,
        runtime=base.runtime,
        layers=tuple(each.layer for each in layers),
        project=project,
        dependencies=dependencies.reference if dependencies else None,
    )
    return Plan(environment=environment, blobs=blobs, run=run, sides=request.sides_for(run), warnings=tuple(warnings))
