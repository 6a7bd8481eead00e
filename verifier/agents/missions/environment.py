"""The environment of a mission's tests. It is planned once, from the start, before any agent has run."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.mission import AFTER, BEFORE, MissionClaim
from exhibit_format.model.test_ids import file_of, selects
from exhibit_format.rules.flip1.results import result_of
from exhibit_format.rules.mission1.sides import covers
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from verifier.agents.missions.layout import Layout
from verifier.ecosystems.build_trees import pack_builds
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.planning import Feedback, Plan, PlanRequest, Rank
from verifier.ecosystems.registry import ecosystem_for
from verifier.pack.environment_search import find_environment
from verifier.pack.services import with_services
from verifier.sandbox.context import Context
from verifier.support.progress import Progress
from verifier.trial.harness import Harness, Run

_MAX_ID_BYTES = 48 * 1024  # a statement has to stay small
_JSON_BYTES_PER_ID = 3  # two quotation marks and a comma


@dataclass(frozen=True)
class MissionEnvironment:
    """A mission's plan, its harness for the start alone, and the run of the tests there."""

    plan: Plan
    harness: Harness
    baseline: Run


def find_mission_environment(
    claim: MissionClaim, run: RunSettings, layout: Layout, options: EnvironmentOptions, context: Context
) -> MissionEnvironment:
    """Return the environment in which most of the mission's tests run on the start."""

    def start_alone(settings: RunSettings) -> Sides:
        untouched = rules_for(claim).sides(claim, settings, layout.trees | {AFTER: layout.trees[BEFORE]})
        return dataclasses.replace(untouched, trees={BEFORE: untouched.trees[BEFORE]})

    def run_tests(plan: Plan, harness: Harness) -> tuple[MissionEnvironment, Feedback]:
        context.progress.step("Running the checks on the start")
        baseline = harness.run(BEFORE, claim.selectors, exact=False)
        return MissionEnvironment(plan, harness, baseline), _feedback(baseline)

    request = PlanRequest(
        tree=layout.own_tree,
        run=run,
        sides_for=start_alone,
        named_modules=layout.named_modules,
        modules=list(dict.fromkeys([*map(file_of, claim.selectors), *layout.function_sources])),
        is_under_test=lambda path: any(covers(pattern, path) for pattern in claim.allow or ()),
        options=options,
        date=layout.intake.date,
        version=layout.intake.version,
    )
    plans = with_services(layout.planner.plans(request, context), options, context)
    conclusion, environment = find_environment(plans, run_tests, context)
    if advice := conclusion.dependency_advice:
        context.progress.note(f"the checks may lack something, unless the agent is to supply it: {advice}")
    return environment


def known_tests(
    environment: MissionEnvironment, selectors: Sequence[str], layout: Layout, progress: Progress
) -> tuple[str, ...]:
    """Return the tests that the claim lists, so that the judge notices if one does not run on an agent's tree.

    The judge also demands each test of the baseline's record, so those come last and may be left off.
    """
    ran = [test.id for test in environment.baseline.record.tests]
    collected = [*environment.baseline.collected, *ran]
    written = []
    for module in sorted(set(map(file_of, selectors)) - set(map(file_of, collected))):
        written += layout.planner.discovery.tests_written_in(module, layout.own_tree, environment.plan.run)
    wanted = [test for test in dict.fromkeys(written + collected) if any(selects(each, test) for each in selectors)]

    has_run = set(ran)
    known = _as_many_as_fit(sorted(wanted, key=lambda test: test in has_run))
    unlisted = set(wanted).difference(known, ran)
    if unlisted:
        progress.note(
            f"{len(unlisted):,} tests that did not run on the start have no room in the mission's list of "
            f"{_MAX_ID_BYTES // 1024} KiB: each has to pass if it runs, but exf will not notice if it does not run"
        )
    return known


def plan_for_agent(environment: MissionEnvironment, sides: Sides, context: Context) -> tuple[Plan, CannotRun | None]:
    """Return the start's plan for these sides, with a build of the agent's tree, and the error if that failed.

    A failed build leaves an empty build tree, so that the tests still run.
    """
    plan = dataclasses.replace(environment.plan, sides=sides)
    if not environment.harness.builds:
        return plan, None
    start_build = environment.harness.builds[BEFORE]
    agent_side = dataclasses.replace(sides, trees={AFTER: sides.trees[AFTER]})
    build_error = None
    try:
        agent_build = environment.harness.installation.build(agent_side, keep_environment=True).builds[AFTER]
    except CannotRun as error:
        agent_build = Tree(start_build.objects, {})
        build_error = error

    references, pack = pack_builds({BEFORE: start_build, AFTER: agent_build}, context.cache)
    ecosystem = ecosystem_for(plan.environment)
    # The new pack of build trees replaces the start's, which is the only blob that the summary does not name.
    blobs = {digest: plan.blobs[digest] for digest in ecosystem.describe(plan.environment).blob_names}
    blobs[pack.blob.sha256] = pack
    with_builds = ecosystem.with_builds(plan.environment, references)
    return dataclasses.replace(plan, environment=with_builds, blobs=blobs), build_error


def _feedback(baseline: Run) -> Feedback:
    """Return what a run on the start tells the planner.

    A failing test is what a mission starts from, so the run counts as complete, and its tests do not misbehave. Only
    something that it names as missing leads to another plan.
    """
    record = baseline.record
    failures = [part.raised for part in record.collection if part.raised]
    skips = [part.note for part in record.collection if part.note]
    for test in record.tests:
        failures += [phase.raised for phase in test.phases() if phase.raised]
        skips += [phase.note for phase in test.phases() if phase.note]
    tests_run = sum(result_of(test).kind in ("passed", "failed") for test in record.tests)
    rank = Rank(is_complete=True, flips=0, tests_run=tests_run)
    return Feedback(rank=rank, failures=failures, skips=skips, suspect_logs=[baseline.log])


def _as_many_as_fit(tests: Sequence[str]) -> tuple[str, ...]:
    size = 0
    for count, test in enumerate(tests):
        size += len(test.encode()) + _JSON_BYTES_PER_ID
        if size > _MAX_ID_BYTES:
            return tuple(tests[:count])
    return tuple(tests)
