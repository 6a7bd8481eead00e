"""The environment of a mission's tests. It is planned once, from the start, before any agent has run."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from exhibit_format.contents import read_builds
from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.mission import AFTER, BEFORE, MissionClaim
from exhibit_format.model.test_ids import file_of, selects
from exhibit_format.rules.flip1.results import matches, result_of
from exhibit_format.rules.mission1.sides import covers
from exhibit_format.rules.sides import Sides
from verifier.agents.missions.python_source import CHECKS_FOLDER, tests_written_in
from verifier.ecosystems.build_trees import pack_builds
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.install.layers import importable_names, prepare_system
from verifier.ecosystems.python.plan.diagnosis import read_trouble
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.planner import Plan, Planner, PlannerRequest
from verifier.ecosystems.python.runners.pytest_config import PytestConfig
from verifier.ecosystems.python.wheels import BuiltState, build_state, drop_offenders
from verifier.pack.environment_search import harness_for
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.support.progress import Progress
from verifier.trial.harness import Run

_MOST_ID_BYTES = 48 * 1024  # a statement has to stay small


@dataclass(frozen=True)
class MissionEnvironment:
    """`sides` has the start alone, and `baseline` is the run of the tests there."""

    plan: Plan
    sides: Sides
    baseline: Run

    @property
    def merit(self) -> int:
        return sum(result_of(test).kind in ("passed", "failed") for test in self.baseline.record.tests)


def find_mission_environment(
    claim: MissionClaim,
    run: PytestRun,
    sides: Sides,
    intake: Intake,
    options: EnvironmentOptions,
    context: Context,
    *,
    native_toml: bool,
) -> MissionEnvironment:
    """A test that merely fails is what a mission starts from, so only a named lack widens the environment."""
    files = sides.trees[BEFORE].files
    sources = [path for path in files if path.startswith(f"{CHECKS_FOLDER}/source/")]
    request = PlannerRequest(
        trees=sides.trees,
        test_modules=list(dict.fromkeys([*map(file_of, claim.selectors), *sources])),
        changed=[path for path in sides.changed if any(covers(pattern, path) for pattern in claim.allow or ())],
        is_test_file=sides.is_test_file,
        date=intake.date,
        version=intake.version,
        options=options,
        native_toml=native_toml,
    )
    planner = Planner(request, context)
    plan: Plan | None = planner.first()
    tries = []
    while plan:
        harness = harness_for(plan, run, sides, context)
        context.progress.step("Running the checks on the start")
        tries.append(MissionEnvironment(plan, sides, harness.run(BEFORE, claim.selectors, exact=False)))
        trouble = _lack(tries[-1].baseline)
        plan = planner.widen(trouble) if trouble else None
        if trouble and not plan and (advice := planner.advice(trouble)):
            context.progress.note(f"the checks may lack something, unless the agent is to supply it: {advice}")
    best = max(tries, key=lambda each: each.merit)
    return best if best.merit and trouble else tries[-1]


def known_tests(
    grounds: MissionEnvironment, selectors: Sequence[str], config: PytestConfig, progress: Progress
) -> tuple[str, ...]:
    """The judge also demands each test of the baseline's record, so those come last and may be left off."""
    ran = [test.id for test in grounds.baseline.record.tests]
    collected = [*grounds.baseline.collected, *ran]
    unloaded = sorted(set(map(file_of, selectors)) - set(map(file_of, collected)))
    by_default = not {"python_functions", "python_classes"} & config.options.keys()
    tree = grounds.sides.trees[BEFORE]
    written = [test for module in unloaded if by_default for test in tests_written_in(module, tree.read(module))]
    wanted = [test for test in dict.fromkeys(written + collected) if any(selects(each, test) for each in selectors)]
    known = tuple(_as_many_as_fit(sorted(wanted, key=set(ran).__contains__)))
    unlisted = set(wanted).difference(known, ran)
    if unlisted:
        progress.note(
            f"{len(unlisted):,} tests that did not run on the start have no room in the mission's list of "
            f"{_MOST_ID_BYTES // 1024} KiB: each has to pass if it runs, but exf will not notice if it does not run"
        )
    return known


def plan_for(grounds: MissionEnvironment, sides: Sides, context: Context) -> tuple[Plan, CannotRun | None]:
    """The start's plan with a build of the agent's tree, which is empty if the error says why."""
    plan, environment = grounds.plan, grounds.plan.environment
    if not environment.builds:
        return plan, None
    runtime, start = environment.runtime, read_builds(environment, grounds.sides, plan.blobs)[BEFORE]
    tests = prepare_system(runtime, environment.wheels, plan.blobs, context.sandbox, context.cache, context.progress)
    tools = prepare_system(
        runtime, environment.build_wheels, plan.blobs, context.sandbox, context.cache, context.progress, toolchain=True
    )
    tree, failure = sides.trees[AFTER], None
    context.progress.step("Building the agent's tree")
    try:
        built = build_state(
            tree, environment.projects, tools, context.sandbox, context.cache, is_test_file=sides.is_test_file
        )
    except CannotRun as error:
        built, failure = _as_built(Tree(start.objects, {})), error
    after = drop_offenders(
        dataclasses.replace(built, import_paths=environment.import_paths, package_folders=environment.package_folders),
        tree,
        sides.is_test_file,
        taken_names=importable_names(tests),
        wheel_names=[wheel.filename for wheel in environment.wheels],
    )
    builds, pack = pack_builds({BEFORE: _as_built(start).tree, AFTER: after.tree}, context.cache)
    blobs = {digest: blob for digest, blob in plan.blobs.items() if digest != environment.builds[BEFORE].pack}
    blobs[pack.blob.sha256] = pack
    return dataclasses.replace(plan, environment=replace(environment, builds=builds), blobs=blobs), failure


def _as_built(tree: Tree) -> BuiltState:
    return BuiltState(tree, (), {}, {}, ())


def _lack(run: Run) -> MissingDependencies | None:
    record = run.record
    phases = [phase for test in record.tests for phase in test.phases()]
    raised = [*(part.raised for part in record.collection), *(phase.raised for phase in phases)]
    messages = [each.message for each in raised if each and matches(each, "ImportError")]
    skips = [*(part.note for part in record.collection), *(phase.note for phase in phases)]
    trouble = read_trouble(messages, list(filter(None, skips)), [run.log])
    return trouble if trouble.modules or trouble.fixtures or trouble.options or trouble.marks else None


def _as_many_as_fit(tests: Sequence[str]) -> Iterator[str]:
    size = 0
    for test in tests:
        if (size := size + len(test.encode()) + 3) <= _MOST_ID_BYTES:
            yield test
