"""An exhibit's tests, ready to be run on any code: laid over it, built, run, and judged."""

import copy
import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from exhibit_format.errors import CannotRun, Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Files, Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import waivers_of
from exhibit_format.model.test_ids import file_of
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.registry import capabilities_for
from verifier.reuse.results import RetestResult, could_not_run, judge_retest
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import run_all
from verifier.sandbox.services import SERVICE_FAILED
from verifier.support.errors import NotProven
from verifier.support.progress import ProgressWithSubject
from verifier.support.wording import emulation_note
from verifier.trial.harness import Harness, Run
from verifier.trial.untrusted_change import ChangeFilter
from verifier.verify.emulated_runs import INCONCLUSIVE, refuse_claim_of_hang_or_crash, refuse_unfinished_runs
from verifier.verify.options import ReplayOptions
from verifier.verify.replay import refuse_ceiling, replay
from verifier.verify.replay_environment import ReplayEnvironment
from verifier.verify.supplying import supply

_CONFIG_COPY_PREFIX = ".exf."  # of the copy of a shared configuration file, which no build reads


def admitted_flip(opened: Opened) -> FlipCase:
    """Return the exhibit's flip, if the judge admits it. Only then does it say which failure to look for."""
    case = opened.contents.case
    if not isinstance(case, FlipCase):
        raise UsageError("not-a-flip", "this exhibit does not claim that a test fails on one state of some code")
    if case.judgement.reason:
        message = f"the exhibit is UNCERTAIN, so it shows no failure to look for: {case.judgement.detail}"
        raise NotProven(case.judgement.reason, message)
    if "dependency-change" in waivers_of(case.claim):
        message = (
            "the exhibit's sides have different dependencies, and exf cannot tell which ones other code should get"
        )
        raise CannotRun("missing-capability", message, "pack that code as a fix of its own")
    return case


def change_filter_for(opened: Opened) -> ChangeFilter:
    """Return what sets aside the parts of other code that may have no effect on this exhibit's tests."""
    case = opened.flip
    recorded = [*case.records.also.values(), *case.records.neighbours.get(FIXED, ())]
    tests = [*case.claim.tests, *(test.id for run in recorded for test in run.tests)]
    predicate = opened.predicate
    modules = set(map(file_of, tests))
    return ChangeFilter(predicate.environment, predicate.run, case.sides, opened.contents.builds, modules)


@dataclass(frozen=True)
class PreparedCode:
    """Code with the tests laid over it, built.

    Its harness has one side, `BUGGY`, since only there can a hang or a crash be the failure that was signed.
    `code` has the code's own tests still. `side` is the exhibit's side whose dependencies it runs with.
    """

    harness: Harness
    warnings: tuple[str, ...]
    new_plugins: tuple[str, ...]
    code: Tree
    side: str = BUGGY

    @cached_property
    def harness_to_run(self) -> Harness:
        """The harness with its one side named `side`."""
        harness = self.harness
        if self.side == BUGGY:
            return harness
        sides = dataclasses.replace(harness.sides, trees={self.side: harness.sides.trees[BUGGY]})
        builds = {self.side: harness.builds[BUGGY]} if harness.builds else {}
        return dataclasses.replace(harness, sides=sides, builds=builds)


def run_one_side(harness: Harness, tests: Sequence[str], seed: int = 1) -> Run:
    """Run the tests on the harness's only side, and return a run of the side `BUGGY`, whatever that side is named."""
    [side] = harness.sides.trees
    run = harness.run(side, tests, seed)
    return dataclasses.replace(run, record=replace(run.record, side=BUGGY))


class Retester:
    """Runs one exhibit's tests on other code, which is given as files whose blobs are in the exhibit's own store."""

    def __init__(self, opened: Opened, options: ReplayOptions, context: Context) -> None:
        self.opened = opened
        self.progress = ProgressWithSubject(context.progress)
        self.context = copy.copy(context)  # with its sandbox, if that has been chosen
        self.context.progress = self.progress
        self.case = admitted_flip(opened)
        self.options = supply(opened, options, self.context)
        self.claim = self.case.claim
        self.sides = self.case.sides
        self.states = opened.contents.states
        self.source = opened.predicate.source
        self.settings = opened.predicate.run
        self.reruns = options.reruns or self.claim.reruns
        self.capabilities = capabilities_for(opened.predicate.environment)
        self._builds = opened.contents.builds

    @property
    def has_fix(self) -> bool:
        return FIXED in self.states

    @cached_property
    def replay_environment(self) -> ReplayEnvironment:
        """The exhibit's environment, which is installed when it is first needed."""
        environment = ReplayEnvironment(self.opened, self.options, self.context)
        if environment.remark:
            self.progress.note(environment.remark)
        if environment.unasked_differences:
            # With other versions the bug may not show, and then any code would pass. This raises CannotRun if so.
            replay(self.opened, dataclasses.replace(self.options, reruns=1), self.context)
        return environment

    @cached_property
    def change_filter(self) -> ChangeFilter:
        return change_filter_for(self.opened)

    def attempt(self, code: Files, reruns: int | None = None, *, reuse_build: bool = False) -> RetestResult:
        """Prepare the code and run the tests on it."""
        prepared = self.prepare(code, reuse_build=reuse_build)
        if isinstance(prepared, RetestResult):
            return prepared
        return self.run(prepared, reruns)

    def prepare(
        self, code: Files, *, reuse_build: bool = False, opened_by_tests: Collection[str] = ()
    ) -> PreparedCode | RetestResult:
        """Lay the tests over the code and build it, or return a result that says why this code cannot be run.

        What would stop any code is raised. With `reuse_build`, code that differs from a side in no input of the build
        gets that side's build. `opened_by_tests` is for `ChangeFilter.source`.
        """
        sides, set_aside = self.change_filter.source(code, BUGGY, opened_by_tests)
        try:
            harness, warnings = self._build(sides, reuse_build=reuse_build)
        except (CannotRun, Rejected) as error:
            if error.reason != "bad-build-tree" and not isinstance(error, BuildError):
                raise
            return could_not_run(CannotRun(error.reason, error.message, error.hint, error.details))
        try:
            harness, set_aside = self.change_filter.built(harness, BUGGY, set_aside)
        except NotProven as error:
            return RetestResult("inconclusive", error.message, error.reason)
        warnings += set_aside.warnings(harness.runner.name)
        side = self._side_with_same_pins(code)
        if side == BUGGY and "dependency-change" in waivers_of(self.claim):
            warnings.append("the code does not pin what the fix pins, so it runs with the buggy side's dependencies")
        return PreparedCode(harness, tuple(warnings), set_aside.plugins, Tree(self.opened.contents.objects, code), side)

    def run(self, prepared: PreparedCode, reruns: int | None = None, *, seconds: int | None = None) -> RetestResult:
        """Run the tests on prepared code and judge the runs. `seconds` replaces the exhibit's time limit."""
        harness = prepared.harness_to_run
        sides = prepared.harness.sides
        count = reruns or self.reruns
        if seconds:
            harness = dataclasses.replace(harness, settings=replace(harness.settings, timeout_seconds=seconds))
        warnings = prepared.warnings
        if harness.emulated:
            refuse_claim_of_hang_or_crash(self.claim, harness.emulated)
            warnings += (emulation_note(harness.emulated),)
        self.context.progress.step("Running the tests", total=count)
        try:
            runs = [self._run_once(harness, 1)]
            result = judge_retest(self.case, sides, runs)
            if count > 1 and not result.reason:  # no further run could take an objection back
                reruns_left = [partial(self._run_once, harness, seed) for seed in range(2, count + 1)]
                runs += run_all(reruns_left, harness.sandbox)
                result = judge_retest(self.case, sides, runs)
        except CannotRun as error:
            if error.reason not in ("ceiling-reached", SERVICE_FAILED, INCONCLUSIVE):
                raise
            result = could_not_run(error)
        return dataclasses.replace(
            result, warnings=warnings, new_plugins=prepared.new_plugins, emulated=harness.emulated
        )

    def _run_once(self, harness: Harness, seed: int) -> Run:
        run = run_one_side(harness, self.claim.tests, seed)
        refuse_ceiling(run.ceiling)
        if harness.emulated:
            refuse_unfinished_runs([run], harness.emulated)
        self.context.progress.advance()
        return run

    def _side_with_same_pins(self, code: Files) -> str:
        """Return the side whose dependencies suit the code. It gets the fixed side's by taking over the fix's pins."""
        if "dependency-change" not in waivers_of(self.claim):
            return BUGGY
        fixed = self.states[FIXED].files
        pins = filter(self._is_build_input, self.sides.changed)
        return FIXED if all(code.get(path) == fixed.get(path) for path in pins) else BUGGY

    def _build(self, sides: Sides, *, reuse_build: bool) -> tuple[Harness, list[str]]:
        """Return the harness for some code, with a warning if the exhibit's build had to stand in for its own."""
        is_sealed = not self.options.toolchain
        if reuse_build and is_sealed:
            side = self._side_with_same_build(sides.trees[BUGGY].files)
            if side:
                return self._with_build_of(side, sides), []
        try:
            return self.replay_environment.rebuilt_harness(sides), []
        except CannotRun as error:
            # Projects change their back end, and the exhibit carries only its own.
            if (
                error.reason == "build-needs-requirement"
                and is_sealed
                and self.change_filter.guard.is_build_incidental()
            ):
                return self._with_build_of(BUGGY, sides), [f"the exhibit's own build is used, since {error.message}"]
            raise

    def _with_build_of(self, side: str, sides: Sides) -> Harness:
        builds = {BUGGY: self._builds[side]} if self._builds else {}
        return self.replay_environment.harness_with_builds(sides, builds)

    def _side_with_same_build(self, code: Files) -> str | None:
        """Return the last of the exhibit's sides from which the code differs in no input of the build."""
        for side, tree in reversed(list(self.sides.trees.items())):
            if not any(map(self._is_build_input, changed_paths(tree.files, code))):
                return side
        return None

    def _is_build_input(self, path: str) -> bool:
        return self.change_filter.guard.is_build_input(path) and not paths.name(path).startswith(_CONFIG_COPY_PREFIX)
