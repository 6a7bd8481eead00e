"""Find the tests for a fix that changes no test module, but only data or other files that serve the tests.

The runner lists the tests with the new data, and again with the old data or without it. The difference is the cases
that are made from the data. Tests that read it only as they run do not show in that way, so the modules are then run.
"""

import dataclasses
import posixpath
from collections.abc import Collection, Sequence
from functools import partial

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Files, changed_paths, lay_over
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure
from exhibit_format.model.test_ids import TestId, file_of
from exhibit_format.rules.flip1.results import Result, describe
from exhibit_format.rules.registry import rules_for
from verifier.ecosystems.interfaces import MAX_COLLECTED_IDS
from verifier.ecosystems.planning import Feedback, Plan, Rank
from verifier.pack.candidate_search import plan_request
from verifier.pack.discovery import Discovered
from verifier.pack.environment_search import find_environment
from verifier.pack.proposal import Proposal, propose
from verifier.pack.request import PackRequest
from verifier.pack.services import with_services
from verifier.sandbox.context import Context
from verifier.sandbox.parallel import run_all
from verifier.source.intake import Intake
from verifier.support.progress import Progress
from verifier.support.wording import counted, some_of
from verifier.trial.harness import Harness, Run
from verifier.trial.module_runs import Budget

_SECONDS = 300  # of searching, in each environment
_MODULES_AT_ONCE = 25
_NO_TEST = "-"  # a name that selects nothing, so that a run only lists its tests


def with_data_cases(proposal: Proposal, request: PackRequest, intake: Intake, context: Context) -> Proposal:
    """Return the proposal for the tests that use changed test data, if the fix changes that and no test module."""
    data = _changed_data(proposal)
    batches = module_batches(proposal, data) if data else []
    if not batches:
        return proposal
    context.progress.note(f"the fix changes no test module; looking for the tests that use {some_of(data)}")
    nearest = propose(request, intake, Discovered(batches[0]))
    search = _Search(nearest, data, batches, context.progress)

    def run_tests(plan: Plan, harness: Harness) -> tuple[Harness, Feedback]:
        return harness, search.in_environment(harness)

    plans = nearest.planner.plans(plan_request(nearest, intake), context)
    _, harness = find_environment(with_services(plans, nearest.environment, context), run_tests, context)
    search.finish(harness)

    if search.found:
        modules = list(dict.fromkeys(map(file_of, search.found)))
        guess = f"the fix changes no test module, so exf tried {counted(len(search.found), 'test')} {search.evidence}"
        return propose(request, intake, Discovered(modules, search.found, guess))
    modules = list(proposal.claim.tests or batches[0][:1])
    outcome = "ran out of time looking for the tests that use" if search.is_out_of_time else "found no case made from"
    guess = f"the fix changes no test module, and exf {outcome} {some_of(data)}, so it guessed {some_of(modules)}"
    return propose(request, intake, Discovered(modules, guess=guess))


def module_batches(proposal: Proposal, data: Sequence[str]) -> list[list[str]]:
    """Return all test modules of the data's project, in batches from one folder each, the likeliest first.

    The modules that spell out a changed file's whole name lead, and then those in the folders above the data.
    """
    tree = proposal.states[FIXED]
    discovery = proposal.planner.discovery
    project = discovery.working_directory(tree, data)
    file_names = {paths.to_bytes(paths.name(path)) for path in data}
    data_folders = {paths.parent(path) for path in data}

    def rank(module: str) -> tuple[bool, bool, int, str]:
        source = tree.read(module)
        folder = paths.parent(module)
        names_a_file = any(name in source for name in file_names)
        is_above_data = any(paths.is_within(each, folder) for each in data_folders)
        shared_length = max(len(posixpath.commonpath([folder, each])) for each in data_folders)
        return not names_a_file, not is_above_data, -shared_length, folder

    by_rank: dict[tuple[bool, bool, int, str], list[str]] = {}
    for module in discovery.test_modules(tree, [path for path in tree.files if paths.is_within(path, project)]):
        by_rank.setdefault(rank(module), []).append(module)
    batches = []
    for _, modules in sorted(by_rank.items()):
        batches += [modules[start : start + _MODULES_AT_ONCE] for start in range(0, len(modules), _MODULES_AT_ONCE)]
    return batches


def _changed_data(proposal: Proposal) -> list[str]:
    """Return the test files that the fix adds or changes, or none if it is already known which tests to try."""
    if proposal.is_named:
        return []
    tree = proposal.states[FIXED]
    changed = sorted(filter(tree.is_file, changed_paths(proposal.states[BUGGY].files, tree.files)))
    if proposal.planner.discovery.test_modules(tree, changed):
        return []
    sides = proposal.sides()
    return [path for path in changed if sides.is_test_file(path) and path not in (sides.config, *proposal.claim.tests)]


class _Search:
    """Goes through batches of modules until it finds tests. Those that do not work wait for a wider environment."""

    def __init__(
        self, proposal: Proposal, data: Sequence[str], batches: Sequence[list[str]], progress: Progress
    ) -> None:
        self.found: list[str] = []
        self.evidence = ""  # why those were taken, as the end of a sentence
        self.is_out_of_time = False
        self._proposal = proposal
        self._data = data
        self._progress = progress
        self._waiting = list(batches)
        self._not_working: list[str] = []  # modules
        self._bad_runs: list[Run] = []  # of those modules

    def in_environment(self, harness: Harness) -> Feedback:
        """Search until tests are found or some modules do not work, and return what to tell the planner."""
        if self._not_working:
            self._waiting.insert(0, self._not_working)
        self._not_working = []
        self._bad_runs = []
        budget = Budget(_SECONDS)
        while not self._not_working and self._can_go_on(budget):
            self._search_next_batch(harness, budget)
        return self._feedback()

    def finish(self, harness: Harness) -> None:
        """Search the remaining batches, in the last environment that there will be."""
        budget = Budget(_SECONDS)
        while self._can_go_on(budget):
            self._search_next_batch(harness, budget)

    def _can_go_on(self, budget: Budget) -> bool:
        self.is_out_of_time = self.is_out_of_time or budget.seconds_left() <= 0
        return bool(self._waiting) and not self.found and not self.is_out_of_time

    def _search_next_batch(self, harness: Harness, budget: Budget) -> None:
        modules = self._waiting.pop(0)
        self._progress.step(f"Listing the tests of {some_of(modules)}, with and without the new data")
        self.found = self._cases_from_data(harness, modules)
        self.evidence = f"made from {some_of(self._data)}"
        if self.found:
            return
        self._progress.step(f"Running {some_of(modules)} to see what fails without the fix", total=len(modules))
        for module in modules:
            self.found = self._flipping_tests(harness, module, budget)
            self._progress.advance()
            if self.found:
                self.evidence = f"that it found by running the modules nearest to {some_of(self._data)}"
                return

    def _cases_from_data(self, harness: Harness, modules: Sequence[str]) -> list[str]:
        """Return the tests that are listed with the new data, and not with the old data or else without it."""
        files = harness.sides.trees[FIXED].files
        before = self._proposal.states[BUGGY].files
        old_data = {path: before[path] for path in self._data if path in before}
        without_data = {path: entry for path, entry in files.items() if path not in self._data}
        variants = [files, lay_over(without_data, old_data)]
        now, earlier = run_all([partial(_listed_tests, harness, each, modules) for each in variants], harness.sandbox)
        cases = _added_tests(now, earlier)
        if not cases and old_data:
            cases = _added_tests(now, _listed_tests(harness, without_data, modules))
        return cases

    def _flipping_tests(self, harness: Harness, module: str, budget: Budget) -> list[str]:
        """Return the tests of a module that fail on the buggy side and pass on the fixed side."""
        seconds = budget.seconds_left()
        if seconds <= 0:
            return []
        last_run = harness.run(BUGGY, [module], exact=False, budget_seconds=seconds)
        on_buggy = self._results(harness, last_run)
        suspects = [test for test, result in on_buggy.items() if result.kind in ("failed", "setup-error")]
        if suspects:
            last_run = harness.run(FIXED, suspects)
            passing = [test for test, result in self._results(harness, last_run).items() if result.kind == "passed"]
            if passing:
                return passing
        if suspects or last_run.record.collection:
            self._not_working.append(module)
            self._bad_runs.append(last_run)
        return []

    def _results(self, harness: Harness, run: Run) -> dict[str, Result]:
        claim = self._proposal.claim
        return rules_for(claim).results_in(claim, harness.sides, run.record, [test.id for test in run.record.tests])

    def _feedback(self) -> Feedback:
        """Return the planner's feedback. Only what the runs name as missing leads to a wider environment."""
        runs = [] if self.found or self.is_out_of_time else self._bad_runs
        failures: list[Failure] = []
        load_failures: list[Failure] = []
        skips = []
        for run in runs:
            load_failures += [part.raised for part in run.record.collection if part.raised]
            skips += [part.note for part in run.record.collection if part.note]
            for test in run.record.tests:
                failures += [phase.raised for phase in test.phases() if phase.raised]
        logs = [run.log for run in runs]
        return Feedback(
            rank=Rank(is_complete=bool(self.found), flips=len(self.found), tests_run=0),
            failures=failures,
            skips=skips,
            suspect_logs=logs,
            all_logs=logs,
            load_errors=list(map(describe, load_failures)),
            collection_failures=load_failures,
            failures_by_side={side: [*load_failures, *failures] for side in (BUGGY, FIXED)},
        )


def _listed_tests(harness: Harness, files: Files, modules: Sequence[str]) -> list[str]:
    """Return the ids of the tests that some modules have when the fixed side consists of these files."""
    tree = dataclasses.replace(harness.sides.trees[FIXED], files=files)
    try:
        lister = dataclasses.replace(
            harness,
            sides=dataclasses.replace(harness.sides, trees={**harness.sides.trees, FIXED: tree}),
            settings=harness.runner.continuing_after_load_errors(harness.settings),
        )
    except Rejected:  # the build's files do not suit this tree
        return []
    listed = lister.run(FIXED, [str(TestId.of(module, _NO_TEST)) for module in modules], exact=False).collected
    if len(listed) < MAX_COLLECTED_IDS or len(modules) == 1:
        return list(listed)
    middle = len(modules) // 2
    return _listed_tests(harness, files, modules[:middle]) + _listed_tests(harness, files, modules[middle:])


def _added_tests(tests: Sequence[str], others: Collection[str]) -> list[str]:
    """Return the tests that are not among the others. A module with none there failed to load, which shows nothing."""
    known = set(others)
    loaded_modules = set(map(file_of, known))
    return [test for test in tests if test not in known and file_of(test) in loaded_modules]
