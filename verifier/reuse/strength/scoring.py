"""Run the tests once on each mutant of the fix, for as long as the budget lasts."""

import dataclasses
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Entry, Files, lay_over
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.judge import results_in
from exhibit_format.rules.flip1.results import describe, interrupted_call, matches
from exhibit_format.rules.sides import Sides
from verifier.reuse.outcomes import Outcome, outcome_of
from verifier.reuse.retester import PreparedCode, Retester
from verifier.reuse.strength.mutants import Candidates, Mutant, Sieve, find_candidates
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import available_cores, run_all
from verifier.support.errors import NotProven
from verifier.support.progress import SILENT
from verifier.support.wording import counted, some_of
from verifier.trial.harness import Run
from verifier.verify.options import ReplayOptions

Fate = Literal["killed", "survived", "not-judged", "not-run"]

# A mutant that is merely slow, or that shares its core with others, must not pass for one that hangs.
_SLOWDOWN, _SLACK_SECONDS = 4, 3


@dataclass(frozen=True)
class Finding:
    mutant: Mutant
    fate: Fate
    detail: str = ""


@dataclass(frozen=True)
class Score:
    findings: Sequence[Finding]
    prose: Sequence[str]
    warnings: Sequence[str]
    budget_seconds: int
    independent: bool

    def those(self, fate: Fate) -> list[Finding]:
        return [finding for finding in self.findings if finding.fate == fate]

    def count(self, fate: Fate) -> int:
        return len(self.those(fate))

    @property
    def share_killed(self) -> float | None:
        judged = self.count("killed") + self.count("survived")
        return self.count("killed") / judged if judged else None


def score_exhibit(opened: Opened, options: ReplayOptions, context: Context, budget_seconds: int) -> Score:
    """The budget starts once the fix itself has passed. A run that has begun is finished."""
    retester = Retester(opened, options, context)
    if FIXED not in retester.case.sides.trees:
        raise UsageError("no-fix", "this exhibit is PARTIAL: it has no fix to mutate", "`exf retest --pack` adds one")
    trials = _Trials(retester)
    met = {path for trace in retester.case.records.traces for path in (*trace.loaded, *trace.called)}
    candidates = find_candidates(retester.case.sides, met)
    findings = trials.perform(candidates.mutants, budget_seconds)
    # A mutant's content holds on to the whole exhibit, and the scores of a collection are all kept.
    findings = [dataclasses.replace(each, mutant=dataclasses.replace(each.mutant, content=None)) for each in findings]
    return Score(findings, candidates.prose, _warnings(candidates, findings), budget_seconds, bool(options.python))


class _Trials:
    def __init__(self, retester: Retester) -> None:
        self._rig, self._progress = retester, retester.context.progress
        self._states = retester.opened.contents.states
        self._sieve = Sieve(retester.case.sides.trees[FIXED])
        self._lock = threading.Lock()  # only one thread may add objects or build
        self._baseline, self._seconds = self._pass_unmutated()

    def perform(self, mutants: Sequence[Mutant], budget_seconds: int) -> list[Finding]:
        waiting, findings = iter(enumerate(mutants)), dict[int, Finding]()
        deadline = time.monotonic() + budget_seconds
        failed = threading.Event()

        def work() -> None:
            try:
                while time.monotonic() < deadline and not failed.is_set():
                    with self._lock:
                        number, mutant = next(waiting, (0, None))
                        if not mutant:
                            return
                        admitted = self._sieve.admits(mutant)
                    if admitted:
                        findings[number] = Finding(mutant, *self._try(mutant))
                    self._progress.advance()
            except BaseException:
                failed.set()
                raise

        context = self._rig.context
        self._progress.step("Running the tests on mutants", total=len(mutants))
        context.progress = SILENT  # or each build would replace that step
        try:
            run_all([work] * available_cores(), context.sandbox)
        finally:
            context.progress = self._progress
        return [*(findings[number] for number in sorted(findings)), *(Finding(each, "not-run") for _, each in waiting)]

    def _pass_unmutated(self) -> tuple[PreparedCode, int]:
        retester = self._rig
        prepared = retester.fit(self._states[FIXED].files, reuse_build=True)
        started = time.monotonic()
        outcome = retester.run(prepared, 1) if isinstance(prepared, PreparedCode) else prepared
        if outcome.kind != "passes" or not isinstance(prepared, PreparedCode):
            log = str(retester.context.cache.save_log("strength", outcome.log))
            message = f"the tests do not pass on the fix itself here, so mutants would show nothing: {outcome.message}"
            raise outcome.trouble or NotProven("fix-does-not-pass", message, f"the log is {log}", {"log": log})
        seconds = math.ceil(_SLOWDOWN * (time.monotonic() - started)) + _SLACK_SECONDS
        return prepared, min(seconds, retester.opened.predicate.run.timeout_seconds)

    def _try(self, mutant: Mutant) -> tuple[Fate, str]:
        with self._lock:
            prepared = self._rig.fit(self._files(mutant), reuse_build=True)
            if isinstance(prepared, Outcome):
                return "not-judged", prepared.message
            if _products(prepared) != _products(self._baseline) and (fresh := self._fresh_build).kind != "passes":
                return "not-judged", f"built afresh here, the fix itself does not pass: {fresh.message}"
        settings = replace(prepared.harness.settings, timeout_seconds=self._seconds)
        harness = dataclasses.replace(prepared.harness, settings=settings)
        return _fate(self._rig.case, harness.sides, harness.run(BUGGY, self._rig.case.claim.tests))

    @cached_property
    def _fresh_build(self) -> Outcome:
        """Otherwise a compiler that this machine lacks could kill every mutant that has to be built."""
        return self._rig.attempt(self._states[FIXED].files, 1)

    def _files(self, mutant: Mutant) -> Files:
        fixed, path = self._states[FIXED], mutant.path
        if mutant.content:
            return {**fixed.files, path: Entry(fixed.files[path].mode, fixed.objects.add("blob", mutant.content()))}
        old = self._states[BUGGY].files.get(path)
        return lay_over(
            {each: entry for each, entry in fixed.files.items() if each != path}, {path: old} if old else {}
        )


def _products(prepared: PreparedCode) -> list[Files]:
    return [build.files for build in prepared.harness.builds.values()]


def _fate(case: FlipCase, sides: Sides, run: Run) -> tuple[Fate, str]:
    """Only what happens while a test's own body runs is to the test's credit."""
    if run.ceiling:
        return "not-judged", f"the run was stopped at this machine's ceiling on {run.ceiling}"
    outcome = outcome_of(case, sides, [run])
    if outcome.kind == "passes":
        return "survived", ""
    if outcome.reason == "tampered":
        return "not-judged", outcome.message
    results = results_in(run.record, case.claim.tests, None, sides).values()
    failures = [result.failure for result in results if result.kind == "failed" and result.failure]
    if noticed := [failure for failure in failures if not _breaks_import(failure, case)]:
        return "killed", describe(noticed[0])
    if test := interrupted_call(run.record):
        return "killed", f"{test} {'ran out of time' if run.record.ending == 'timeout' else 'crashed'}"
    return "not-judged", f"it breaks an import: {describe(failures[0])}" if failures else outcome.message


def _breaks_import(failure: Failure, case: FlipCase) -> bool:
    """As an import in a test's body may. That counts only if failing to import was the bug."""

    def while_importing(each: Failure) -> bool:
        return each.function == "<module>" or matches(each, "builtins.ImportError")

    return while_importing(failure) and not any(map(while_importing, case.judgement.failures.values()))


def _warnings(candidates: Candidates, findings: Sequence[Finding]) -> list[str]:
    found = []
    if candidates.unparsed:
        found.append(f"exf's own Python cannot parse {some_of(candidates.unparsed)}, so it only reverts hunks there")
    if left := sum(finding.fate == "not-run" for finding in findings):
        found.append(f"the budget ran out with {counted(left, 'mutant')} to go; --budget raises it")
    return found
