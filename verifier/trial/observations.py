"""Make the runs that inform concerns, and that no judge reads. A fix that only adds one test needs none."""

import dataclasses
import time
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import Entry, Tree, changed_paths, lay_over
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.records import RunRecord
from exhibit_format.model.test_ids import file_of, is_whole_file, without_parameters
from exhibit_format.rules.evidence import ALONE, OLD_TESTS, OLD_TESTS_BEFORE
from exhibit_format.rules.flip2.neighbours import Round
from exhibit_format.rules.flip2.results import version2
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.sides import Sides
from exhibit_format.rules.test_file_rules import InlineTests
from verifier.sandbox.parallel import run_all
from verifier.support.progress import Progress
from verifier.trial.changes import review_of_flip
from verifier.trial.harness import Harness

_SECONDS = 60  # for each observation
_MAX_TESTS_ALONE = 4
_MAX_SELECTORS = 200
_MAX_RECORDED_TESTS = 2000


def observe(harness: Harness, claim: FlipClaim, on_fixed: RunRecord, progress: Progress) -> dict[str, RunRecord]:
    """Return the observations that are due, by name. `on_fixed` is a run of the named tests on the fixed side."""
    review = review_of_flip(harness.sides, claim.tests, harness.environment)
    edited = review.test_edits().edited if review else []
    alone = tests_to_run_alone(claim, on_fixed)
    if not edited and not alone:
        return {}
    progress.step("Checking for concerns: running tests alone, or as they were before the fix")
    seconds = harness.time_factor * _SECONDS
    deadline = time.monotonic() + seconds

    def run_alone(test: str) -> RunRecord | None:
        if time.monotonic() > deadline:
            return None
        return harness.run(FIXED, [test], budget_seconds=seconds).record

    selectors = _without_overlap({test.selector for test in edited})
    tasks = [partial(run_alone, test) for test in alone]
    *single_runs, old_tests = run_all([*tasks, partial(_run_old_tests, harness, FIXED, selectors)], harness.sandbox)
    observations = {}
    made = [run for run in single_runs if run]
    if made:
        observations[ALONE] = replace(made[0], tests=tuple(test for run in made for test in run.tests))
    if old_tests:
        observations[OLD_TESTS] = old_tests
        # A test that failed before the fix too pinned no behaviour that the fix has changed.
        failing = sorted(Round(version2(old_tests)).failed)[:_MAX_SELECTORS]
        before = _run_old_tests(harness, BUGGY, failing)
        if before:
            observations[OLD_TESTS_BEFORE] = before
    return observations


def tests_to_run_alone(claim: FlipClaim, on_fixed: RunRecord) -> list[str]:
    """Return a few of the named tests that ran after another. The last of each function comes first."""
    named = set(claim.tests)
    later_tests = [test.id for test in on_fixed.tests if test.id in named][1:]
    last_of_each_function = {without_parameters(test): test for test in later_tests}
    return list(reversed(last_of_each_function.values()))[:_MAX_TESTS_ALONE]


def _run_old_tests(harness: Harness, side: str, selectors: Sequence[str]) -> RunRecord | None:
    """Run the old form of some tests on one side's product. Return None if there is nothing that can run."""
    if not selectors:
        return None
    inline_tests = run_kind(harness.settings).test_file_rule.inline_tests
    trees = {**harness.sides.trees, side: _with_old_tests(harness.sides, side, inline_tests)}
    try:
        old_harness = dataclasses.replace(
            harness,
            sides=dataclasses.replace(harness.sides, trees=trees),
            settings=harness.runner.continuing_after_load_errors(harness.settings),
        )
    except Rejected:  # an old test file lies where the fix's build puts something
        return None
    record = old_harness.run(side, selectors, exact=False, budget_seconds=harness.time_factor * _SECONDS).record
    failures_first = sorted(record.tests, key=lambda test: not any(phase.raised for phase in test.phases()))
    return replace(record, tests=tuple(failures_first[:_MAX_RECORDED_TESTS]))


def _with_old_tests(sides: Sides, side: str, inline_tests: InlineTests | None) -> Tree:
    """Return a side with the buggy state's test files, and with its tests inside product files."""
    tree = sides.trees[side]
    kept = {path: entry for path, entry in tree.files.items() if path == sides.config or not sides.is_test_file(path)}
    old = {path: entry for path, entry in sides.states[BUGGY].files.items() if sides.is_test_file(path)}
    if inline_tests:
        for path in changed_paths(sides.states[BUGGY].files, sides.states[FIXED].files) & kept.keys():
            content = inline_tests.with_tests_of(tree, sides.states[BUGGY], path)
            if content is not None:
                kept[path] = Entry(kept[path].mode, tree.objects.add("blob", content))
    return Tree(tree.objects, lay_over(kept, old))


def _without_overlap(selectors: Collection[str]) -> list[str]:
    if len(selectors) > _MAX_SELECTORS:
        return sorted(set(map(file_of, selectors)))
    return sorted(each for each in selectors if is_whole_file(each) or file_of(each) not in selectors)
