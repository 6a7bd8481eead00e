"""All the runs that a flip needs, and the judge's word on them."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from exhibit_format.model.flip import BUGGY, EXPECT_TIMEOUT, FlipClaim
from exhibit_format.model.records import Trace
from exhibit_format.rules.evidence import Records, log_path
from exhibit_format.rules.flip1.case import judge_records
from exhibit_format.rules.flip1.judge import Judgement
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.harness import Harness, Run

# No further run can take these back, and each further run could cost a whole timeout.
_FINAL_REASONS = ("tampered", "timeout", "crashed", "setup-error")
TRACING_SLOWDOWN = 5
_NAMED_IDS = 3


@dataclass(frozen=True)
class Trial:
    runs: Mapping[str, Sequence[Run]]
    records: Records
    judgement: Judgement

    @property
    def telling_run(self) -> Run | None:
        """The run that the judge objected to."""
        side, number = self.judgement.side, self.judgement.run
        return self.runs[side][number - 1] if side and number else None

    def logs(self) -> Iterator[tuple[str, bytes]]:
        for side, runs in self.runs.items():
            yield from ((log_path(side, number), run.log) for number, run in enumerate(runs, 1))


def run_trial(harness: Harness, claim: FlipClaim, progress: Progress, first: Mapping[str, Run] | None = None) -> Trial:
    """`first` has first runs that were already made with exactly the claim's tests."""
    sides = list(harness.sides.trees)
    runs: dict[str, list[Run]] = {side: [first[side]] if first and side in first else [] for side in sides}
    traces: list[Trace] = []

    def perform(last_seed: int, traced: Sequence[str] = ()) -> Trial:
        wanted = [(side, seed) for seed in range(1, last_seed + 1) for side in sides if seed > len(runs[side])]
        slowdown = {side: 1 if (side, claim.expect) == (BUGGY, EXPECT_TIMEOUT) else TRACING_SLOWDOWN for side in traced}
        tasks = [partial(_traced, harness, side, claim, slowdown[side]) for side in traced]
        tasks += [partial(_counted, harness, side, claim, seed, progress) for side, seed in wanted]
        for done in run_all(tasks, harness.sandbox):
            if isinstance(done, Trace):
                traces.append(done)
            else:
                runs[done.record.side].append(done)
        return judged(harness, claim, runs, traces)

    progress.step("Running the tests", total=sum(claim.reruns - len(each) for each in runs.values()))
    trial = perform(1)
    if trial.judgement.reason in _FINAL_REASONS or (trial.judgement.reason == "not-run" and trial.telling_run):
        return trial
    trial = perform(claim.reruns, traced=sides[-1:])
    # A fix that only deletes a file leaves nothing to reach on the fixed side.
    return perform(claim.reruns, traced=sides[:-1]) if trial.judgement.reason == "vacuous" else trial


def judged(
    harness: Harness, claim: FlipClaim, runs: Mapping[str, Sequence[Run]], traces: Sequence[Trace] = ()
) -> Trial:
    records = Records({side: tuple(run.record for run in each) for side, each in runs.items()}, tuple(traces))
    return Trial(runs, records, judge_records(claim, harness.sides, records, harness.builds))


def missing_ids_note(tests: Sequence[str], run: Run) -> str:
    """Ids that hold a date or a version go stale. Say what pytest has in their place."""
    missing = [test for test in tests if test not in run.collected]
    if not missing or not run.collected:
        return ""
    function = missing[0].partition("[")[0]
    near = [test for test in run.collected if test.partition("[")[0] == function and test not in tests]
    near = near or difflib.get_close_matches(missing[0], run.collected, n=_NAMED_IDS, cutoff=0.8)
    return (
        f"; no test has that id here, but there is {', '.join(near[:_NAMED_IDS])}" if near else "; no test has that id"
    )


def _counted(harness: Harness, side: str, claim: FlipClaim, seed: int, progress: Progress) -> Run | Trace:
    run = harness.run(side, claim.tests, seed)
    progress.advance()
    return run


def _traced(harness: Harness, side: str, claim: FlipClaim, slowdown: int) -> Run | Trace:
    return harness.trace(side, claim.tests, slowdown=slowdown)
