"""Plan on the Python that keeps the project's pins, where the usual one would lose some."""

import dataclasses

from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.plan.planner import Planner
from verifier.ecosystems.python.plan.python_needs import NeedsAnotherPython, PythonNeed
from verifier.ecosystems.python.plan.request import PlannerRequest
from verifier.ecosystems.python.plan.resolve import ResolveError
from verifier.sandbox.context import Context

_MAX_TRIES = 2


def planner_that_keeps_pins(request: PlannerRequest, context: Context) -> Planner:
    """Return a planner on the usual Python, or on the nearest installed one that meets more of the requirements."""
    try:
        usual = Planner(request, context)
    except NeedsAnotherPython as error:
        other = _on_suitable_python(error.need, request, context, unmet_before=None)
        if other is None:
            raise
        return other
    if usual.python_need is None:
        return usual
    return _on_suitable_python(usual.python_need, request, context, unmet_before=len(usual.unmet)) or usual


def _on_suitable_python(
    need: PythonNeed, request: PlannerRequest, context: Context, *, unmet_before: int | None
) -> Planner | None:
    """Return a planner that leaves fewer requirements unmet, or None. A Python that the author chose stays."""
    options = request.options
    if options.python or options.image or options.from_venv:
        return None
    for minor in need.installed[:_MAX_TRIES]:
        context.progress.note(f"{need.problem}; trying 3.{minor}")
        other_request = dataclasses.replace(request, options=dataclasses.replace(options, python=f"3.{minor}"))
        try:
            planner = Planner(other_request, context)
        except (ResolveError, BuildError) as error:
            context.progress.note(f"that environment cannot be made: {error.message}")
            continue
        if unmet_before is None or len(planner.unmet) < unmet_before:
            return planner
    return None
