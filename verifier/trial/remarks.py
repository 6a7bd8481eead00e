"""What a reader should know about a claim that the judge admitted. None of it changes a verdict."""

import shlex
from collections.abc import Iterator, Mapping

from exhibit_format.git.paths import is_within
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.mission import BEFORE
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.results import matches
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.rules.python.build_trees import describe_differences
from exhibit_format.rules.python.test_files import looks_like_test_module, test_folders
from verifier.support.wording import some_of


def remarks_on(case: FlipCase | MissionCase, run: PytestRun, builds: Mapping[str, Tree]) -> list[str]:
    if isinstance(case, MissionCase):
        return list(_on_mission(case))
    return [*_on_failures(case), *_on_options(case, run), *_on_builds(builds), *_on_further_tests(case)]


def _on_mission(case: MissionCase) -> Iterator[str]:
    claim, verified = case.claim, case.judgement.verdict == "VERIFIED"
    if claim.agent.stopped:
        yield f"the agent was stopped ({claim.agent.stopped}), and graded on what it had written by then"
    if verified and not case.sides.changed:
        yield "the checks pass with no change outside the test files, so they may ask for nothing"
    if verified and claim.allow is None:
        yield "the mission has no `allow`, so it forbids no change"
    if verified and claim.reruns == 1 and case.records.runs.get(BEFORE):
        yield "one run cannot show that a test is not flaky"


def _on_failures(case: FlipCase) -> Iterator[str]:
    if case.judgement.reach == "loaded":
        yield "the tests load the change, but call no Python function in a changed file"
    if case.claim.reruns == 1:
        yield "one run a side cannot show that a test is not flaky"
    failures = case.judgement.failures.values()
    if any(matches(failure, "ModuleNotFoundError") for failure in failures):
        yield "the buggy side fails for a missing module, which could be the environment's fault"
    in_tests = [failure for failure in failures if failure.file and case.sides.is_test_file(failure.file)]
    if any(matches(failure, "AttributeError") for failure in in_tests):
        yield "the test itself meets an AttributeError on the buggy side, so it may show only that a name is new"


def _on_options(case: FlipCase, run: PytestRun) -> Iterator[str]:
    claim, files = case.claim, case.sides.trees[BUGGY].files
    if claim.added_test_files:
        yield f"the author counts these as test files, taken from the fix: {some_of(claim.added_test_files)}"
    if claim.removed_test_files:
        yield f"the author counts these as product, so each side has its own: {some_of(claim.removed_test_files)}"
    modules = sorted(set(map(file_of, claim.tests)))
    if odd := [module for module in modules if not looks_like_test_module(module)]:
        folders = test_folders(files, modules)
        if outside := [module for module in odd if not any(is_within(module, folder) for folder in folders)]:
            yield f"both sides have the fixed {some_of(outside)}, which is not named like a test"
    if run.args:
        yield f"pytest runs with {shlex.join(run.args)}"
    if run.env:
        yield f"the tests run with {some_of([f'{name}={value}' for name, value in run.env.items()])}"


def _on_builds(builds: Mapping[str, Tree]) -> Iterator[str]:
    if FIXED in builds and (differing := describe_differences(builds[BUGGY].files, builds[FIXED].files)):
        yield f"build products differ between the sides ({some_of(differing)}); `verify --python` rebuilds them"


def _on_further_tests(case: FlipCase) -> Iterator[str]:
    if broken := case.further_tests()[1]:
        yield f"the fix breaks other tests, which pass without it: {some_of(broken)}"
