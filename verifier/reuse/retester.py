"""An exhibit's tests, ready to be run on any code: laid over it, built, run, and judged."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from exhibit_format.errors import CannotRun, Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Files, changed_paths
from exhibit_format.model.flip import BUGGY
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.python.build_trees import describe_differences
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.analysis import runner_guard
from verifier.ecosystems.python.install.layers import importable_names
from verifier.reuse.outcomes import Outcome, could_not_run, outcome_of
from verifier.reuse.overlay import lay_tests_over
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import run_all
from verifier.support.errors import NotProven
from verifier.support.wording import some_of
from verifier.trial.harness import Harness, Run
from verifier.verify.options import ReplayOptions
from verifier.verify.replay import refuse_ceiling
from verifier.verify.replay_environment import ReplayEnvironment

_BUILD_SCRIPTS = ("setup.py", "build.py", "hatch_build.py", "pdm_build.py", "versioneer.py")


def admitted_flip(opened: Opened) -> FlipCase:
    """Only a flip that the judge admits says which failure to look for."""
    case = opened.contents.case
    if not isinstance(case, FlipCase):
        raise UsageError("not-a-flip", "this exhibit does not claim that a test fails on one state of some code")
    if case.judgement.reason:
        message = f"the exhibit is UNCERTAIN, so it shows no failure to look for: {case.judgement.detail}"
        raise NotProven(case.judgement.reason, message)
    return case


@dataclass(frozen=True)
class PreparedCode:
    """Code with the tests laid over it, built. Its bench has one side, `BUGGY`."""

    harness: Harness
    warnings: tuple[str, ...]
    new_plugins: tuple[str, ...]


class Retester:
    """Code is given as files whose blobs are in the exhibit's own store, `opened.contents.objects`."""

    def __init__(self, opened: Opened, options: ReplayOptions, context: Context) -> None:
        self.case = admitted_flip(opened)
        self.opened, self.options, self.context = opened, options, context
        self.reruns = options.reruns or self.case.claim.reruns

    @cached_property
    def stage(self) -> ReplayEnvironment:
        return ReplayEnvironment(self.opened, self.options, self.context)

    def attempt(self, code: Files, reruns: int | None = None, *, reuse_build: bool = False) -> Outcome:
        prepared = self.fit(code, reuse_build=reuse_build)
        return prepared if isinstance(prepared, Outcome) else self.run(prepared, reruns)

    def fit(self, code: Files, *, reuse_build: bool = False) -> PreparedCode | Outcome:
        """An outcome says why this code cannot be run. What would stop any code is raised.

        With `reuse_build`, code that differs from a state only within its Python modules gets that state's build.
        """
        overlay = lay_tests_over(self.opened, code)
        tracked = runner_guard.without_new_metadata(self.opened, overlay.sides.trees[BUGGY])
        tracked, plugins = runner_guard.without_new_plugins(self.opened, tracked)
        sides = dataclasses.replace(overlay.sides, trees={BUGGY: tracked})
        try:
            harness, warnings = self._harness(sides, reuse_build=reuse_build)
        except (CannotRun, Rejected) as error:
            if error.reason != "bad-build-tree" and not isinstance(error, BuildError):
                raise
            return could_not_run(CannotRun(error.reason, error.message, error.hint, error.details))
        if harness.builds:
            build, built_plugins = runner_guard.without_new_plugins(self.opened, harness.builds[BUGGY])
            plugins += built_plugins
            harness = dataclasses.replace(harness, builds={BUGGY: build}) if built_plugins else harness
        names = runner_guard.new_top_modules(self.opened, tracked.files, harness.environment)
        shadowed = names & importable_names(harness.system) if names else set()
        if runners := [name for name in shadowed if runner_guard.runs_tests(name)]:
            message = f"the code has its own {some_of(runners)}, which would take the place of what runs the tests"
            return Outcome("inconclusive", message, "shadows-runner")
        remarks = {
            "the exhibit's test files are used, and not the code's": overlay.set_aside,
            "pytest plugins that the code adds are not loaded": plugins,
            "start-up modules that the code adds are not run": runner_guard.startup_modules(names),
            "the code has modules of its own named like standard or installed ones": shadowed,
        }
        warnings += [f"{text}: {some_of(items)}" for text, items in remarks.items() if items]
        return PreparedCode(harness, tuple(warnings), tuple(plugins))

    def run(self, prepared: PreparedCode, reruns: int | None = None, *, seconds: int | None = None) -> Outcome:
        """`seconds` replaces the exhibit's time limit."""
        harness, count = prepared.harness, reruns or self.reruns
        if seconds:
            harness = dataclasses.replace(harness, settings=replace(harness.settings, timeout_seconds=seconds))
        self.context.progress.step("Running the tests", total=count)
        try:
            runs = [self._run_once(harness, 1)]
            outcome = outcome_of(self.case, harness.sides, runs)
            if count > 1 and not outcome.reason:  # no further run could take an objection back
                runs += run_all(
                    [partial(self._run_once, harness, seed) for seed in range(2, count + 1)], harness.sandbox
                )
                outcome = outcome_of(self.case, harness.sides, runs)
        except CannotRun as error:
            if error.reason != "ceiling-reached":
                raise
            outcome = could_not_run(error)
        return dataclasses.replace(outcome, warnings=prepared.warnings, new_plugins=prepared.new_plugins)

    def _run_once(self, harness: Harness, seed: int) -> Run:
        run = harness.run(BUGGY, self.case.claim.tests, seed)
        refuse_ceiling(run.ceiling)
        self.context.progress.advance()
        return run

    def _harness(self, sides: Sides, *, reuse_build: bool) -> tuple[Harness, list[str]]:
        """With a warning if the code could not be built and does without."""
        if reuse_build and not self.options.python and (side := self._built_alike(sides.trees[BUGGY].files)):
            return self._with_own_build(sides, side), []
        try:
            return self.stage.rebuilt_harness(sides), []
        except CannotRun as error:
            # Projects change their back end, and the exhibit carries only its own.
            if error.reason != "build-needs-requirement" or not self._build_hardly_matters():
                raise
            return self._with_own_build(sides, BUGGY), [f"the exhibit's own build is used, since {error.message}"]

    def _with_own_build(self, sides: Sides, side: str) -> Harness:
        stage, builds = self.stage, self.opened.contents.builds
        own = {BUGGY: builds[side]} if builds else {}
        return stage.harness_with_builds(sides, own)

    def _build_hardly_matters(self) -> bool:
        """It compiles nothing, and has no part in the flip."""
        builds = [build.files for build in self.opened.contents.builds.values()]
        if self.options.python or not builds or any(path.endswith(".so") for build in builds for path in build):
            return False
        return not describe_differences(builds[0], builds[-1])

    def _built_alike(self, code: Files) -> str | None:
        for side, tree in reversed(list(self.case.sides.trees.items())):
            differing = changed_paths(tree.files, code)
            # The copy of a shared configuration is no input to a build.
            if all(_is_plain_module(path) or paths.name(path).startswith(".exf.") for path in differing):
                return side
        return None


def _is_plain_module(path: str) -> bool:
    return path.endswith(".py") and paths.name(path) not in _BUILD_SCRIPTS
