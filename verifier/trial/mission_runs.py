"""Make all the runs that a mission's test checks need."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from exhibit_format.model.mission import AFTER, BEFORE, MissionClaim
from exhibit_format.rules.evidence import Records
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.harness import Harness, Run, first_ceiling, logs_of, records_of

_RUNS_THAT_SHOW_A_HANG = 2  # each further one would cost a whole timeout


@dataclass(frozen=True)
class MissionRuns:
    """The runs of a mission's checks, by side. There are none if the tests could not run."""

    by_side: Mapping[str, Sequence[Run]] = field(default_factory=dict)

    @property
    def records(self) -> Records:
        return Records(records_of(self.by_side))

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
