"""Make all the runs that a mission's test checks need."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.mission import AFTER, BEFORE, MissionClaim
from exhibit_format.model.mission2 import Mission2Claim
from exhibit_format.model.records import Trace
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.mission1.test_checks import is_selected
from exhibit_format.rules.mission2.judge import FLIP_SIDES, neighbour_files, passing_tests
from exhibit_format.rules.mission2.sides import as_written, selectors_of_tests
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.flip_runs import TRACING_SLOWDOWN
from verifier.trial.harness import Harness, Run, first_ceiling, logs_of, records_of
from verifier.trial.neighbour_runs import EarlierRuns, run_neighbours
from verifier.trial.untrusted_change import ChangeFilter, SetAside

_RUNS_THAT_SHOW_A_HANG = 2  # each further one would cost a whole timeout


@dataclass(frozen=True)
class MissionRuns:
    """The runs of a mission's checks, by side. There are none if the tests could not run."""

    by_side: Mapping[str, Sequence[Run]] = field(default_factory=dict)
    traces: Sequence[Trace] = ()
    neighbours: Mapping[str, Sequence[Run]] = field(default_factory=dict)

    @property
    def records(self) -> Records:
        return Records(records_of(self.by_side), self.traces, neighbours=records_of(self.neighbours))

    @property
    def ceiling(self) -> str | None:
        """This machine's own limit, if one ended a run on the agent's side."""
        return first_ceiling(self.by_side.get(AFTER, ()))

    def logs(self) -> Iterator[tuple[str, bytes]]:
        """Yield each run's log, with its path in the evidence."""
        return logs_of(self.by_side)


def run_checks(harness: Harness, claim: MissionClaim, progress: Progress, before: Run | None = None) -> MissionRuns:
    """Run the checks on the agent's side as often as the claim asks, and once on the start.

    The run on the start shows which faults were there before the agent. `before` is that run, if it was already made.
    """

    def run_once(side: str, seed: int) -> Run:
        run = harness.run(side, claim.selectors, seed, exact=False)
        progress.advance()
        return run

    progress.step("Running the checks", total=claim.reruns if before else claim.reruns + 1)
    tasks = [partial(run_once, AFTER, seed) for seed in range(1, claim.reruns + 1)]
    first_tasks = tasks[:_RUNS_THAT_SHOW_A_HANG]
    if before:
        after = run_all(first_tasks, harness.sandbox)
    else:
        *after, before = run_all([*first_tasks, partial(run_once, BEFORE, 1)], harness.sandbox)
    if any(run.record.ending == "exited" for run in after):
        after += run_all(tasks[_RUNS_THAT_SHOW_A_HANG:], harness.sandbox)
    return MissionRuns({BEFORE: [before], AFTER: after})


def rerun_mission(harness: Harness, claim: MissionClaim, progress: Progress, *, was_traced: bool) -> MissionRuns:
    """Make all the runs of a signed mission again."""
    runs = run_checks(harness, claim, progress)
    if not isinstance(claim, Mission2Claim):
        return runs
    if was_traced or has_passing_tests(harness, claim, runs):
        runs = dataclasses.replace(runs, traces=trace_checks(harness, claim, progress))
    return with_neighbours(harness, claim, runs, progress)


def change_filter(harness: Harness, claim: MissionClaim) -> ChangeFilter:
    """Return the filter for an agent's work. It trusts the start and the mission's own files, and nothing else."""
    sides = harness.sides
    start = Sides({BEFORE: sides.trees[BEFORE]}, sides.is_test_file, sides.config, code_endings=sides.code_endings)
    builds = {side: build for side, build in harness.builds.items() if side == BEFORE}
    return ChangeFilter(harness.environment, harness.settings, start, builds, set(map(file_of, claim.selectors)))


def without_added_plugins(harness: Harness, claim: MissionClaim) -> tuple[Harness, SetAside]:
    """Return the harness without the plugins that the agent's build adds, and what that set aside.

    Raise NotProven if the agent's tree would replace the runner. The frozen `mission/1` sets nothing aside.
    """
    if not isinstance(claim, Mission2Claim):
        return harness, SetAside()
    return change_filter(harness, claim).built(harness, AFTER, SetAside())


def has_passing_tests(harness: Harness, claim: Mission2Claim, runs: MissionRuns) -> bool:
    """Return whether a check by tests has passed, so that the grade depends on traces and neighbours."""
    grade = rules_for(claim).judge_runs(claim, harness.sides, runs.records.runs)
    return any(map(passing_tests, grade.checks))


def trace_checks(harness: Harness, claim: Mission2Claim, progress: Progress) -> list[Trace]:
    """Trace the checks' tests on both sides, with the agent's files as it wrote them."""
    progress.step("Tracing the checks")
    written = dataclasses.replace(harness, sides=as_written(harness.sides))
    selectors = selectors_of_tests(claim)
    # On the start the tests may hang, so that side gets no more time than usual.
    tasks = [
        partial(written.trace, BEFORE, selectors, slowdown=1, exact=False),
        partial(written.trace, AFTER, selectors, slowdown=TRACING_SLOWDOWN, exact=False),
    ]
    return run_all(tasks, harness.sandbox)


def with_neighbours(harness: Harness, claim: Mission2Claim, runs: MissionRuns, progress: Progress) -> MissionRuns:
    """Return the runs with the rounds of the checks' neighbouring tests, if the grade depends on those.

    The rounds are those of a flip from the start to the agent's tree, with the sides under a mission's names.
    """
    files = neighbour_files(claim)
    if not files or not has_passing_tests(harness, claim, runs):
        return runs
    recorded = [test.id for test in runs.by_side[AFTER][0].record.tests]
    tests = tuple(test for test in recorded if file_of(test) in files and is_selected(test, claim.selectors))
    flip = Flip2Claim(
        text=claim.text,
        tests=tests,
        reruns=claim.reruns,
        neighbour_seconds=claim.neighbour_seconds,
        verdict="UNCERTAIN",
    )
    flip_trees = {FLIP_SIDES[side]: tree for side, tree in harness.sides.trees.items()}
    flip_builds = {FLIP_SIDES[side]: build for side, build in harness.builds.items()}
    flip_sides = dataclasses.replace(harness.sides, trees=flip_trees)
    flip_harness = dataclasses.replace(harness, sides=flip_sides, builds=flip_builds)
    no_runs: dict[str, Sequence[Run]] = dict.fromkeys(flip_trees, ())
    rounds = run_neighbours(flip_harness, flip, no_runs, EarlierRuns(), progress)

    neighbours = {}
    for side, flip_side in FLIP_SIDES.items():
        neighbours[side] = [
            dataclasses.replace(run, record=replace(run.record, side=side)) for run in rounds[flip_side]
        ]
    return dataclasses.replace(runs, neighbours=neighbours)
