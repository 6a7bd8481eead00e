"""The one way that tests are run: by pack, verify, witness and everything that reuses an exhibit."""

import dataclasses
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from exhibit_format.git.trees import Tree
from exhibit_format.model.layers import services_of
from exhibit_format.model.records import RunRecord, Trace
from exhibit_format.model.records2 import RunRecord2, Trace2
from exhibit_format.rules.evidence import log_path
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Comparison, Environment, Installation, Runner, RunRequest, RunSettings
from verifier.sandbox.base import Sandbox, System
from verifier.sandbox.clock import ShiftedClock
from verifier.sandbox.emulation import emulated_platform, time_factor
from verifier.sandbox.job import Job, run_job
from verifier.sandbox.job_output import JobOutput

_MAX_CHANGED_PATHS = 200


@dataclass(frozen=True)
class Run:
    """A finished run: its record for the judge, and what else helps to explain it."""

    record: RunRecord
    log: bytes
    collected: Sequence[str]  # the ids of all the tests in the files, before any was left out
    ceiling: str | None  # this machine's own limit, if one ended the run


@dataclass(frozen=True)
class Harness:
    """Runs tests on any of some sides, each time in a fresh sandbox. Making one checks the build trees."""

    sandbox: Sandbox
    installation: Installation
    runner: Runner
    settings: RunSettings
    sides: Sides
    builds: Mapping[str, Tree]
    clock: ShiftedClock | None = None  # by default, the tests see the present date

    def __post_init__(self) -> None:
        self.installation.check_builds(self.sides, self.builds)

    @property
    def environment(self) -> Environment:
        return self.installation.environment

    @property
    def system(self) -> System:
        return self.installation.system

    @property
    def emulated(self) -> str | None:
        """The platform of the tests, if it is emulated."""
        return emulated_platform(self.sandbox, self.system)

    @property
    def time_factor(self) -> int:
        """How many times their stated length the time limits of these tests last."""
        return time_factor(self.sandbox, self.system)

    def run(
        self, side: str, tests: Sequence[str], seed: int = 1, *, exact: bool = True, budget_seconds: float | None = None
    ) -> Run:
        """Run the tests once. Unless `exact`, each of `tests` selects all the tests below it.

        A run that outlasts `budget_seconds` is stopped between two phases, as if by a ceiling.
        """
        started = time.monotonic()
        job = self.runner.job(self._request(side, tests, seed, exact=exact))
        output = self._run_job(dataclasses.replace(job, budget_seconds=budget_seconds))
        report = self.runner.record(output)
        ceiling = _ceiling_that_ended(output) or report.ceiling
        changed = frozenset(output.changed)
        restored = [path for path in output.touched if path not in changed]
        make_record: Callable[..., RunRecord] = RunRecord
        if report.grade:
            make_record = partial(RunRecord2, grade=report.grade, missing_imports=tuple(report.missing_imports))
        record = make_record(
            side=side,
            tree=self.sides.ids[side],
            hash_seed=seed,
            ending=_ending(output, ceiling),
            exit_status=output.status,
            reported_status=report.status,
            collection=tuple(report.collection),
            tests=tuple(report.tests),
            changed=self.paths_to_record(output.changed),
            restored=self.paths_to_record(restored),
            milliseconds=round(1000 * (time.monotonic() - started)),
        )
        return Run(record, output.log, report.collected, ceiling)

    def trace(self, side: str, tests: Sequence[str], *, slowdown: int, exact: bool = True) -> Trace:
        """Run the tests once, with `slowdown` times the usual time limit, and return the code that they reach."""
        request = self._request(side, tests, exact=exact)
        has_contacts = run_kind(self.settings).record_version == 2
        if has_contacts:
            request = dataclasses.replace(request, comparison=self._comparison(side))
        job = self.runner.job(request, trace=True)
        output = self._run_job(dataclasses.replace(job, seconds=job.seconds * slowdown))
        reached = self.runner.trace(output, request, self.sides.is_test_file)
        make_trace: Callable[..., Trace] = Trace
        if has_contacts:
            make_trace = partial(Trace2, contacts=reached.contacts, assertions_not_passed=reached.assertions_not_passed)
        return make_trace(side=side, tree=self.sides.ids[side], called=reached.called, loaded=reached.loaded)

    def shell_job(self, side: str, tests: Sequence[str], command: Sequence[str]) -> Job:
        """Return a job that runs `command`, or else a shell, where the tests of this side would run."""
        return self._with_services(self.runner.shell_job(self._request(side, tests), command))

    def _run_job(self, job: Job) -> JobOutput:
        job = self._with_services(job)
        return run_job(self.sandbox, self.clock.apply(job) if self.clock else job)

    def _with_services(self, job: Job) -> Job:
        return dataclasses.replace(job, services=services_of(self.environment))

    def _comparison(self, side: str) -> Comparison:
        other = next((name for name in self.sides.trees if name != side), "")
        return Comparison(
            tree=self.sides.trees.get(other),
            build=self.builds.get(other),
            changed=self.sides.changed,
            is_test_file=self.sides.is_test_file,
        )

    def _request(self, side: str, tests: Sequence[str], seed: int = 1, *, exact: bool = True) -> RunRequest:
        return RunRequest(
            installation=self.installation.for_side(side),
            settings=self.settings,
            tree=self.sides.trees[side],
            build=self.builds.get(side),
            config=self.sides.config,
            tests=tests,
            exact=exact,
            seed=seed,
            max_processes=self.sandbox.ceilings.processes,
            sides=self.sides,
        )

    def paths_to_record(self, changed: Sequence[str]) -> tuple[str, ...]:
        """Return as many of the paths as a record has room for.

        Those that the judge counts as tampering come first, so that harmless ones cannot crowd them out.
        """

        def rank(path: str) -> tuple[bool, bool]:
            is_code = path.endswith(self.sides.code_endings)
            is_part_of_claim = self.sides.is_test_file(path) or path in self.sides.changed
            return not is_code, not is_part_of_claim

        return tuple(sorted(changed, key=rank)[:_MAX_CHANGED_PATHS])


def records_of(runs: Mapping[str, Sequence[Run]]) -> dict[str, tuple[RunRecord, ...]]:
    """Return the records of some runs, by side."""
    return {side: tuple(run.record for run in side_runs) for side, side_runs in runs.items()}


def logs_of(runs: Mapping[str, Sequence[Run]]) -> Iterator[tuple[str, bytes]]:
    """Yield the log of each of some runs, with its path in the evidence."""
    for side, side_runs in runs.items():
        for number, run in enumerate(side_runs, 1):
            yield log_path(side, number), run.log


def first_ceiling(runs: Iterable[Run]) -> str | None:
    """Return the first of this machine's limits that ended one of the runs, if any did."""
    return next((run.ceiling for run in runs if run.ceiling), None)


def _ceiling_that_ended(output: JobOutput) -> str | None:
    """Return this machine's limit that ended a job, if one did. The exhibit's own time limit is not one of these."""
    if not output.supervised:
        return output.stopped or "sandbox"
    if output.stopped == "time":
        return None
    return output.stopped


def _ending(output: JobOutput, ceiling: str | None) -> Literal["exited", "timeout", "stopped"]:
    if ceiling:
        return "stopped"
    if output.stopped == "time":
        return "timeout"
    return "exited"
