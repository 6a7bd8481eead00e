"""The one loop that tries environments, for packs and missions alike."""

from collections.abc import Callable
from typing import TypeVar

from exhibit_format.contents import read_builds
from exhibit_format.errors import CannotRun
from verifier.ecosystems.planning import Conclusion, Feedback, Plan, Plans
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.sandbox.context import Context
from verifier.trial.harness import Harness

Runs = TypeVar("Runs")


def find_environment(
    plans: Plans, run_tests: Callable[[Plan, Harness], tuple[Runs, Feedback]], context: Context
) -> tuple[Conclusion, Runs]:
    """Run the tests in each plan that a planner offers. Return its conclusion, and the runs of the plan it chose.

    An error in running a plan is raised inside the planner, which may go on with another.
    """
    runs_by_plan: dict[Plan, Runs] = {}
    try:
        plan = next(plans)
        while True:
            try:
                runs_by_plan[plan], feedback = run_tests(plan, harness_for(plan, context))
            except CannotRun as error:
                plan = plans.throw(error)
            else:
                plan = plans.send(feedback)
    except StopIteration as finished:
        conclusion: Conclusion = finished.value
    return conclusion, runs_by_plan[conclusion.plan]


def harness_for(plan: Plan, context: Context) -> Harness:
    """Install a plan's environment, and return the harness that runs tests on its sides."""
    installation = ecosystem_for(plan.environment).install(plan.environment, lambda digests: plan.blobs, context)
    builds = read_builds(plan.environment, plan.sides, plan.blobs)
    return Harness(context.sandbox, installation, runner_for(plan.run), plan.run, plan.sides, builds)
