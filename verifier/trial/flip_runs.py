"""Make all the runs that a flip needs, and have them judged."""

import dataclasses
import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from exhibit_format.model.flip import BUGGY, EXPECT_TIMEOUT, FIXED, FlipClaim
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.records import Trace
from exhibit_format.model.test_ids import without_parameters
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.registry import rules_for
from verifier.sandbox.parallel import run_all
from verifier.support.progress import SILENT, Progress
from verifier.trial.harness import Harness, Run, logs_of, records_of
from verifier.trial.neighbour_runs import EarlierRuns, has_one_module, run_neighbours
from verifier.trial.observations import observe
from verifier.trial.step_texts import sides_text, tests_text

# No further run can take these back, and each further run could cost a whole timeout.
_FINAL_REASONS = ("tampered", "timeout", "crashed", "setup-error")
_REASONS_FROM_NEIGHBOURS = ("fails-on-fixed", "tampered", "breaks-tests")
TRACING_SLOWDOWN = 5  # a traced run gets this many times the usual time limit
_MAX_SUGGESTED_IDS = 3


@dataclass(frozen=True)
class Trial:
    """The runs of one flip, by side, with their records and the judgement on them.

    `neighbours` has each side's rounds of the neighbouring tests, each merged into one run.
    """

    runs: Mapping[str, Sequence[Run]]
    records: Records
    judgement: Judgement
    neighbours: Mapping[str, Sequence[Run]] = field(default_factory=dict)

    @property
    def objected_run(self) -> Run | None:
        """The run that the judge objected to, if it objected to one."""
        side, number = self.judgement.side, self.judgement.run
        if side and number:
            return self.runs[side][number - 1]
        if self.neighbours and self.judgement.reason in _REASONS_FROM_NEIGHBOURS:
            return self.neighbours[FIXED][0]
        return None

    def logs(self) -> Iterator[tuple[str, bytes]]:
        """Yield each run's log, with its path in the evidence."""
        yield from logs_of(self.runs)
        for side, rounds in self.neighbours.items():
            for number, run in enumerate(rounds, 1):
                if run.log:
                    yield f"neighbours/{side}/{number}.log", run.log


def run_trial(
    harness: Harness,
    claim: FlipClaim,
    progress: Progress,
    first: Mapping[str, Run] | None = None,
    earlier: EarlierRuns | None = None,
) -> Trial:
    """Run the claim's tests on each side as often as the claim asks, trace them, and judge the records.

    `first` has, by side, first runs that were already made with exactly the claim's tests. The neighbours count only
    if the rules have any and nothing else is amiss. They reuse what they can of `earlier`.
    """
    earlier = earlier or EarlierRuns()
    sides = list(harness.sides.trees)
    runs: dict[str, list[Run]] = {side: [] for side in sides}
    traces: list[Trace] = []
    neighbours: dict[str, list[Run]] = {}
    progress.event("trial", {"sides": sides, "reruns": claim.reruns})
    for side in sides:
        if first and side in first:
            runs[side].append(first[side])
            _report_run(harness, claim, first[side], progress)

    def run_once(side: str, seed: int) -> Run:
        run = harness.run(side, claim.tests, seed)
        _report_run(harness, claim, run, progress)
        progress.advance()
        return run

    def run_rounds(claim: Flip2Claim, progress: Progress) -> None:
        neighbours.update(run_neighbours(harness, claim, runs, earlier, progress))

    def run_up_to(
        last_seed: int, *, traced_sides: Sequence[str] = (), first_tasks: Sequence[Callable[[], None]] = ()
    ) -> Trial:
        """Make the runs that are still missing, and the traces, in parallel. Judge all that there is so far."""
        tasks: list[Callable[[], Run | Trace | None]] = list(first_tasks)
        tasks += [partial(_trace, harness, side, claim) for side in traced_sides]
        for seed in range(1, last_seed + 1):
            tasks += [partial(run_once, side, seed) for side in sides if seed > len(runs[side])]
        for result in run_all(tasks, harness.sandbox):
            if isinstance(result, Trace):
                traces.append(result)
            elif result:
                runs[result.record.side].append(result)
        return judged(harness, claim, runs, traces)

    runs_to_make = sum(claim.reruns - len(made) for made in runs.values())
    progress.step(f"Running and tracing {tests_text(claim.tests)} {sides_text(sides)}", total=runs_to_make)
    trial = run_up_to(1)
    if _is_final(trial):
        return trial
    first_tasks = []
    # The rounds of one module would leave the other cores idle, so they run beside the reruns.
    if isinstance(claim, Flip2Claim) and has_one_module(claim) and _first_runs_flip(harness, claim, runs):
        progress.step(_text_of_rest(harness, claim), total=len(sides) * (claim.reruns - 1))
        first_tasks.append(partial(run_rounds, claim, SILENT))
    trial = run_up_to(claim.reruns, traced_sides=sides[-1:], first_tasks=first_tasks)
    if trial.judgement.reason == "vacuous":
        # A fix that only deletes a file leaves nothing to reach on the fixed side.
        trial = run_up_to(claim.reruns, traced_sides=sides[:-1])
    if isinstance(claim, Flip2Claim) and FIXED in sides and _lacks_only_runs(trial):
        if not neighbours:
            run_rounds(claim, progress)
        records = dataclasses.replace(trial.records, neighbours=records_of(neighbours))
        trial = Trial(runs, records, rules_for(claim).judge(claim, harness.sides, records, harness.builds), neighbours)
        if trial.judgement.reason is None:
            observations = observe(harness, claim, runs[FIXED][0].record, progress)
            trial = dataclasses.replace(trial, records=dataclasses.replace(records, observations=observations))
    return trial


def judged(
    harness: Harness, claim: FlipClaim, runs: Mapping[str, Sequence[Run]], traces: Sequence[Trace] = ()
) -> Trial:
    """Return the trial that these runs and traces make."""
    records = Records(records_of(runs), tuple(traces))
    return Trial(runs, records, rules_for(claim).judge(claim, harness.sides, records, harness.builds))


def missing_ids_note(tests: Sequence[str], run: Run) -> str:
    """Return a clause that names the ids nearest to the first test that a run did not find, or "" if it found all.

    An id goes stale if it holds a date or a version.
    """
    missing = [test for test in tests if test not in run.collected]
    if not missing or not run.collected:
        return ""
    function = without_parameters(missing[0])
    similar = [test for test in run.collected if without_parameters(test) == function and test not in tests]
    if not similar:
        similar = difflib.get_close_matches(missing[0], run.collected, n=_MAX_SUGGESTED_IDS, cutoff=0.8)
    if not similar:
        return "; no test has that id"
    return f"; no test has that id here, but there is {', '.join(similar[:_MAX_SUGGESTED_IDS])}"


def _report_run(harness: Harness, claim: FlipClaim, run: Run, progress: Progress) -> None:
    """Report how the claim's tests fared in one run: the result that they share, or `mixed`."""
    results = rules_for(claim).results_in(claim, harness.sides, run.record, claim.tests)
    kinds = {result.kind for result in results.values()}
    outcome = kinds.pop() if len(kinds) == 1 else "mixed"
    progress.event("ran", {"side": run.record.side, "outcome": outcome})


def _is_final(trial: Trial) -> bool:
    """Return whether the first runs already settle that the claim is not proven."""
    if trial.judgement.reason == "not-run":
        return not _lacks_only_runs(trial)
    return trial.judgement.reason in _FINAL_REASONS


def _first_runs_flip(harness: Harness, claim: Flip2Claim, runs: Mapping[str, Sequence[Run]]) -> bool:
    """Return whether one run a side shows a fix's flip, so that the neighbours will probably be needed."""
    trial = judged(harness, replace(claim, reruns=1), runs)
    lacks_only_a_trace = trial.judgement.reason == "vacuous"
    if FIXED not in runs or not (lacks_only_a_trace or _lacks_only_runs(trial)):
        return False
    # The judge looks for a new name only once it has a trace.
    results = rules_for(claim).results_in(claim, harness.sides, runs[BUGGY][0].record, claim.tests)
    return "new-name" in claim.waivers or all(result.new_name is None for result in results.values())


def _text_of_rest(harness: Harness, claim: Flip2Claim) -> str:
    seconds = harness.time_factor * claim.neighbour_seconds
    return f"Making the other runs, and running the neighbouring tests (at most {seconds} s a round)"


def _lacks_only_runs(trial: Trial) -> bool:
    """Return whether the judge objects to no run, and only misses those that are still to come."""
    return trial.judgement.reason == "not-run" and trial.objected_run is None


def _trace(harness: Harness, side: str, claim: FlipClaim) -> Trace:
    is_meant_to_hang = side == BUGGY and claim.expect == EXPECT_TIMEOUT
    return harness.trace(side, claim.tests, slowdown=1 if is_meant_to_hang else TRACING_SLOWDOWN)
