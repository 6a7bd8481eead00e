"""Give the buggy side the versions that its own commit pins, for a fix that changes a pin."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from exhibit_format.model.environment import PerSidePythonEnvironment, PythonEnvironment, Wheel
from verifier.ecosystems.planning import Plan
from verifier.ecosystems.python.plan import assembly
from verifier.ecosystems.python.plan.declared.model import distribution_of


class PerSidePlan(NamedTuple):
    """A plan in which each side has its own wheels, and the distributions whose versions differ."""

    plan: Plan
    differing: list[str]


def with_buggy_pins(
    shared: Plan, environment: PythonEnvironment, of_buggy: assembly.Plan, of_fixed: assembly.Plan
) -> PerSidePlan | None:
    """Return the shared plan with the buggy commit's versions on its side, or None if the commits agree.

    `of_buggy` and `of_fixed` were each planned from one side alone, for the same date. So only what the commits
    declare can make them differ.
    """
    buggy = _by_distribution(of_buggy.environment.wheels)
    fixed = _by_distribution(of_fixed.environment.wheels)
    differing = sorted(name for name in buggy.keys() & fixed.keys() if buggy[name] != fixed[name])
    if not differing:
        return None
    buggy_wheels = _by_distribution(environment.wheels)
    blobs = dict(shared.blobs)
    # An older version may need a package that the newer one has dropped.
    for name in (*differing, *sorted(buggy.keys() - buggy_wheels.keys())):
        wheel = buggy_wheels[name] = buggy[name]
        blobs[wheel.sha256] = of_buggy.blobs[wheel.sha256]
    per_side = PerSidePythonEnvironment(**structs.asdict(environment), buggy_wheels=tuple(buggy_wheels.values()))
    return PerSidePlan(dataclasses.replace(shared, environment=per_side, blobs=blobs), differing)


def _by_distribution(wheels: Sequence[Wheel]) -> dict[str, Wheel]:
    return {distribution_of(wheel): wheel for wheel in wheels}
