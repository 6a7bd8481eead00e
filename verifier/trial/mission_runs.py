"""All the runs that a mission's test checks need."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from exhibit_format.model.mission import AFTER, BEFORE, MissionClaim
from exhibit_format.rules.evidence import Records, log_path
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.harness import Harness, Run

_RUNS_THAT_SHOW_A_HANG = 2  # each further one would cost a whole timeout


@dataclass(frozen=True)
class MissionRuns:
    by_side: Mapping[str, Sequence[Run]] = field(default_factory=dict)

    @property
    def records(self) -> Records:
        return Records({side: tuple(run.record for run in runs) for side, runs in self.by_side.items()})

    @property
    def ceiling(self) -> str | None:
        return next((run.ceiling for run in self.by_side.get(AFTER, ()) if run.ceiling), None)

    def logs(self) -> Iterator[tuple[str, bytes]]:
        for side, runs in self.by_side.items():
            yield from ((log_path(side, number), run.log) for number, run in enumerate(runs, 1))


def run_checks(harness: Harness, claim: MissionClaim, progress: Progress, before: Run | None = None) -> MissionRuns:
    """One run of the start, unless it is given, shows which faults were there before the agent."""

    def run(side: str, seed: int) -> Run:
        done = harness.run(side, claim.selectors, seed, exact=False)
        progress.advance()
        return done

    progress.step("Running the checks", total=claim.reruns + (before is None))
    tasks = [partial(run, AFTER, seed) for seed in range(1, claim.reruns + 1)]
    first, rest = tasks[:_RUNS_THAT_SHOW_A_HANG], tasks[_RUNS_THAT_SHOW_A_HANG:]
    after = run_all(first if before else [*first, partial(run, BEFORE, 1)], harness.sandbox)
    before = before or after.pop()
    if any(each.record.ending == "exited" for each in after):
        after += run_all(rest, harness.sandbox)
    return MissionRuns({BEFORE: [before], AFTER: after})
