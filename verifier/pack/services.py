"""Give each of a planner's plans the services that the author asked for. No planner has to know about them."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Service, layers_of
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.planning import Conclusion, Feedback, Plan, Plans
from verifier.pack.service_hints import lacks_a_server
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.rootfs.services.requests import settle_services
from verifier.sandbox.context import Context
from verifier.sandbox.services import require_own_network


def with_services(plans: Plans, options: EnvironmentOptions, context: Context) -> Plans:
    """Yield the same plans with the services added, and pass each one's feedback or error back to the planner."""
    services, layers = _capture(options, context)
    extended: dict[Plan, Plan] = {}
    try:
        plan = next(plans)
        while True:
            extended[plan] = _extend(plan, services, layers)
            try:
                feedback = yield extended[plan]
            except CannotRun as error:
                plan = plans.throw(error)
            else:
                plan = plans.send(_for_planner(feedback, services))
    except StopIteration as finished:
        conclusion: Conclusion = finished.value
    return dataclasses.replace(conclusion, plan=extended[conclusion.plan])


def _capture(options: EnvironmentOptions, context: Context) -> tuple[list[Service], list[CapturedLayer]]:
    wanted = settle_services(options.services)
    if not wanted:
        return [], []
    from verifier.rootfs.services.capturing import capture_service  # it needs the ELF reader, which is slow to import

    require_own_network(context.sandbox)
    layers = [capture_service(each, context) for each in wanted]
    return [each.service for each in wanted], [layer for layer in layers if layer]


def _extend(plan: Plan, services: Sequence[Service], layers: Sequence[CapturedLayer]) -> Plan:
    if not services:
        return plan
    all_layers = (*layers_of(plan.environment), *(each.layer for each in layers))
    environment = replace(plan.environment, layers=all_layers, services=tuple(services))
    blobs = {**plan.blobs, **{each.layer.pack: each.blob for each in layers}}
    return dataclasses.replace(plan, environment=environment, blobs=blobs)


def _for_planner(feedback: Feedback, services: Sequence[Service]) -> Feedback:
    """Return the feedback without blame for the dependencies, if a missing server explains what the tests did.

    The planner still adds a package that a run names as missing.
    """
    failures = [*(failure.message for failure in feedback.failures), *feedback.load_errors]
    if feedback.tests_misbehave and lacks_a_server(failures, feedback.skips, feedback.suspect_logs, services):
        return dataclasses.replace(feedback, tests_misbehave=False)
    return feedback
