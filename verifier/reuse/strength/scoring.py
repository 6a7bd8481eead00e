"""Run the tests once on each mutant of the fix, for as long as the budget lasts."""

import dataclasses
import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Entry, Files, lay_over
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.records import Failure
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.results import describe, interrupted_call
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.capabilities import Mutator
from verifier.reuse.results import RetestResult, judge_retest
from verifier.reuse.retester import PreparedCode, Retester, run_one_side
from verifier.reuse.strength.mutants import Candidates, Mutant, MutantFilter, find_candidates
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import available_cores, run_all
from verifier.support.errors import NotProven
from verifier.support.progress import SILENT
from verifier.support.wording import counted, emulation_note, some_of
from verifier.trial.harness import Run
from verifier.verify.options import ReplayOptions

MutantOutcome = Literal["killed", "survived", "not-judged", "not-run"]

# A mutant gets this many times the time of the fix's own run, and some seconds more. One that is merely slow, or that
# shares its core with others, must not pass for one that hangs.
_SLOWDOWN = 4
_SLACK_SECONDS = 3


@dataclass(frozen=True)
class Finding:
    """What the tests made of one mutant."""

    mutant: Mutant
    outcome: MutantOutcome
    detail: str = ""


@dataclass(frozen=True)
class Score:
    """The findings for all the mutants of a fix. Its `prose` files were not mutated."""

    findings: Sequence[Finding]
    prose: Sequence[str]
    warnings: Sequence[str]
    budget_seconds: int
    independent: bool

    def with_outcome(self, outcome: MutantOutcome) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome == outcome]

    def count(self, outcome: MutantOutcome) -> int:
        return len(self.with_outcome(outcome))

    @property
    def share_killed(self) -> float | None:
        """The share of the judged mutants that were killed, or None if none was judged."""
        judged = self.count("killed") + self.count("survived")
        return self.count("killed") / judged if judged else None


def score_exhibit(opened: Opened, options: ReplayOptions, context: Context, budget_seconds: int) -> Score:
    """Run the tests on the mutants of an exhibit's fix.

    The budget starts once the fix itself has passed. A run that has begun is finished.
    """
    retester = Retester(opened, options, context)
    if not retester.has_fix:
        raise UsageError("no-fix", "this exhibit is PARTIAL: it has no fix to mutate", "`exf retest --pack` adds one")
    mutator = retester.capabilities.mutator()
    tester = _MutantTester(retester, mutator)
    loaded: set[str] = set()
    for trace in opened.flip.records.traces:
        loaded.update(trace.loaded, trace.called)
    candidates = find_candidates(retester.sides, loaded, mutator)
    findings = [_without_content(finding) for finding in tester.test_all(candidates.mutants, budget_seconds)]
    is_independent = bool(retester.options.toolchain)
    warnings = _warnings(candidates, findings)
    if tester.emulated:
        warnings.append(emulation_note(tester.emulated))
    return Score(findings, candidates.prose, warnings, budget_seconds, is_independent)


class _MutantTester:
    """Runs the tests on mutants, several at a time. Making one checks that they pass on the fix itself."""

    def __init__(self, retester: Retester, mutator: Mutator) -> None:
        self._retester = retester
        self._mutator = mutator
        self._case = retester.case
        self._context = retester.context
        self._fixed = retester.states[FIXED]
        self._buggy = retester.states[BUGGY]
        self._filter = MutantFilter(retester.sides.trees[FIXED], mutator)
        self._lock = threading.Lock()  # only one thread may add objects or build
        self._unmutated, self._seconds = self._run_unmutated()
        self.emulated = self._unmutated.harness.emulated

    def test_all(self, mutants: Sequence[Mutant], budget_seconds: int) -> list[Finding]:
        """Return a finding for each mutant that the filter admits, and then for each that there was no time for."""
        waiting = deque(enumerate(mutants))
        findings: dict[int, Finding] = {}
        deadline = time.monotonic() + budget_seconds
        failed = threading.Event()
        progress = self._context.progress

        def work() -> None:
            try:
                while time.monotonic() < deadline and not failed.is_set():
                    with self._lock:
                        if not waiting:
                            return
                        number, mutant = waiting.popleft()
                        admitted = self._filter.admits(mutant)
                    if admitted:
                        findings[number] = self._test(mutant)
                    progress.advance()
            except BaseException:
                failed.set()
                raise

        progress.step("Running the tests on mutants", total=len(mutants))
        self._context.progress = SILENT  # or each build would replace that step
        try:
            run_all([work] * available_cores(), self._context.sandbox)
        finally:
            self._context.progress = progress
        tested = [findings[number] for number in sorted(findings)]
        return tested + [Finding(mutant, "not-run") for _, mutant in waiting]

    def _run_unmutated(self) -> tuple[PreparedCode, int]:
        """Check that the tests pass on the fix. Return it as prepared, and the seconds that a mutant's run may take."""
        prepared = self._retester.prepare(self._fixed.files, reuse_build=True)
        started = time.monotonic()
        result = self._retester.run(prepared, 1) if isinstance(prepared, PreparedCode) else prepared
        if result.kind != "passes" or not isinstance(prepared, PreparedCode):
            log = str(self._context.cache.save_log("strength", result.log))
            message = f"the tests do not pass on the fix itself here, so mutants would show nothing: {result.message}"
            raise result.cannot_run or NotProven("fix-does-not-pass", message, f"the log is {log}", {"log": log})
        # If the fix's own run was emulated, so that it took longer, the sandbox must not stretch its time again.
        seconds_taken = (time.monotonic() - started) / prepared.harness.time_factor
        seconds = math.ceil(_SLOWDOWN * seconds_taken) + _SLACK_SECONDS
        return prepared, min(seconds, self._retester.settings.timeout_seconds)

    def _test(self, mutant: Mutant) -> Finding:
        with self._lock:
            prepared = self._retester.prepare(self._files_with(mutant), reuse_build=True)
            if isinstance(prepared, RetestResult):
                return Finding(mutant, "not-judged", prepared.message)
            has_new_build = _built_files(prepared) != _built_files(self._unmutated)
            if has_new_build and self._fix_built_afresh.kind != "passes":
                detail = f"built afresh here, the fix itself does not pass: {self._fix_built_afresh.message}"
                return Finding(mutant, "not-judged", detail)
        settings = replace(prepared.harness.settings, timeout_seconds=self._seconds)
        harness = dataclasses.replace(prepared.harness_to_run, settings=settings)
        return self._judge(mutant, prepared.harness.sides, run_one_side(harness, self._case.claim.tests))

    @cached_property
    def _fix_built_afresh(self) -> RetestResult:
        """How the fix does when it is built here. Without this check, a missing compiler would kill mutants."""
        return self._retester.attempt(self._fixed.files, 1)

    def _files_with(self, mutant: Mutant) -> Files:
        """Return the files of the fixed state, with the mutant in place of its file."""
        files = dict(self._fixed.files)
        if mutant.content:
            files[mutant.path] = Entry(files[mutant.path].mode, self._fixed.objects.add("blob", mutant.content()))
            return files
        files.pop(mutant.path, None)
        if mutant.path in self._buggy.files:
            return lay_over(files, {mutant.path: self._buggy.files[mutant.path]})
        return files

    def _judge(self, mutant: Mutant, sides: Sides, run: Run) -> Finding:
        """Return what a run says of a mutant. Only what happens while a test's own body runs can kill it."""
        if run.ceiling:
            return Finding(mutant, "not-judged", f"the run was stopped at this machine's ceiling on {run.ceiling}")
        retest = judge_retest(self._case, sides, [run])
        if retest.kind == "passes":
            return Finding(mutant, "survived")
        if retest.reason == "tampered":
            return Finding(mutant, "not-judged", retest.message)
        claim = replace(self._case.claim, expect=None)
        # Read as a fix's run, in which a test that could not be set up or defined has not failed.
        record = replace(run.record, side=FIXED) if isinstance(claim, Flip2Claim) else run.record
        results = rules_for(claim).results_in(claim, sides, record, claim.tests).values()
        failures = [result.failure for result in results if result.kind == "failed" and result.failure]
        for failure in failures:
            if not self._only_breaks_import(failure):
                return Finding(mutant, "killed", describe(failure))
        interrupted = interrupted_call(run.record)
        if interrupted and self.emulated:
            return Finding(mutant, "not-judged", f"{interrupted} did not finish, which the emulator may have caused")
        if interrupted:
            how = "ran out of time" if run.record.ending == "timeout" else "crashed"
            return Finding(mutant, "killed", f"{interrupted} {how}")
        if failures:
            return Finding(mutant, "not-judged", f"it breaks an import: {describe(failures[0])}")
        return Finding(mutant, "not-judged", retest.message)

    def _only_breaks_import(self, failure: Failure) -> bool:
        """Return whether an import in a test's body failed, although failing to import was not the bug."""
        signed_failures = self._case.judgement.failures.values()
        bug_was_import = any(map(self._mutator.is_import_failure, signed_failures))
        return self._mutator.is_import_failure(failure) and not bug_was_import


def _built_files(prepared: PreparedCode) -> list[Files]:
    return [build.files for build in prepared.harness.builds.values()]


def _without_content(finding: Finding) -> Finding:
    """Drop the mutant's content, which holds on to the whole exhibit. The scores of a collection are all kept."""
    return dataclasses.replace(finding, mutant=dataclasses.replace(finding.mutant, content=None))


def _warnings(candidates: Candidates, findings: Sequence[Finding]) -> list[str]:
    warnings = []
    if candidates.unparsed:
        warnings.append(f"exf cannot parse {some_of(candidates.unparsed)}, so it only reverts hunks there")
    not_run = [finding for finding in findings if finding.outcome == "not-run"]
    if not_run:
        warnings.append(f"the budget ran out with {counted(len(not_run), 'mutant')} to go; --budget raises it")
    return warnings
