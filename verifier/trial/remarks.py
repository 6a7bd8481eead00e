"""What a reader should know about a claim that the judge admitted. None of it changes a verdict."""

import shlex
from collections.abc import Iterable, Iterator, Mapping

from exhibit_format.git.trees import Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.layers import Service, services_of
from exhibit_format.model.mission import AFTER, BEFORE
from exhibit_format.model.mission2 import Mission2Claim
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip2.results import version2
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Environment, Runner, RunSettings
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.rootfs.services.known import KNOWN_SERVERS
from verifier.support.wording import some_of


def remarks_on(
    case: FlipCase | MissionCase,
    settings: RunSettings,
    environment: Environment,
    builds: Mapping[str, Tree],
) -> list[str]:
    """Return the warnings about a case. `builds` are the author's build trees, if the runs rely on them."""
    if isinstance(case, MissionCase):
        return list(_on_mission(case))
    runner = runner_for(settings)
    return [
        *_on_runs(case),
        *_on_unchecked_neighbours(case),
        *runner.remarks_on_failures(case.judgement.failures.values(), case.sides.is_test_file),
        *_on_test_files(case, runner),
        *_on_settings(settings, runner),
        *remarks_on_services(services_of(environment)),
        *_on_builds(environment, builds),
        *_on_further_tests(case),
    ]


def remarks_on_services(services: Iterable[Service]) -> Iterator[str]:
    """Yield the commands and variables that the author chose for services. They can decide how a test ends."""
    for service in services:
        commands = _commands_of(service)
        variables = set(service.env.items())
        if service.name in KNOWN_SERVERS:
            customary = KNOWN_SERVERS[service.name].service(service.port)
            commands = [command for command in commands if command not in _commands_of(customary)]
            variables -= set(customary.env.items())
        if commands:
            yield f"the service {service.name} runs its author's commands: {some_of(commands)}"
        if variables:
            assignments = [f"{name}={value}" for name, value in sorted(variables)]
            yield f"the service {service.name} gives the tests {some_of(assignments)}"


def _commands_of(service: Service) -> list[str]:
    commands = [*service.init, service.start, service.ready, *service.prepare]
    return [shlex.join(command) for command in commands if command]


def _on_mission(case: MissionCase) -> Iterator[str]:
    claim = case.claim
    if claim.agent.stopped:
        yield f"the agent was stopped ({claim.agent.stopped}), and graded on what it had written by then"
    if isinstance(claim, Mission2Claim):
        yield from _on_work_set_aside(claim, case.sides)
    if case.judgement.verdict != "VERIFIED":
        return
    if not case.sides.changed:
        yield "the checks pass with no change outside the test files, so they may ask for nothing"
    out_of_time = {
        selector for runs in case.records.neighbours.values() for run in runs for selector in version2(run).out_of_time
    }
    if out_of_time:
        yield f"time ran out before the end of the neighbouring tests in {some_of(sorted(out_of_time))}"
    if claim.allow is None:
        yield "the mission has no `allow`, so it forbids no change"
    if claim.reruns == 1 and case.records.runs.get(BEFORE):
        yield "one run cannot show that a test is not flaky"


def _on_work_set_aside(claim: Mission2Claim, sides: Sides) -> Iterator[str]:
    """Yield a warning for each kind of change by the agent that the checks did not run with."""
    written = sides.states[AFTER].files
    changed = changed_paths(sides.states[BEFORE].files, written)
    unused = {path for path in changed if sides.trees[AFTER].files.get(path) != written.get(path)}
    only_for_tests = unused & {*claim.set_aside, *claim.added_test_files}
    test_files = sorted(filter(sides.is_test_file, unused - only_for_tests))
    if test_files and claim.selectors:
        yield f"the checks ran with the mission's own test files, and without the agent's {some_of(test_files)}"
    if only_for_tests:
        names = some_of(sorted(only_for_tests))
        yield f"only the tests use {names}, so the agent's change is set aside unless `allow` names the file exactly"
    counted_as_product = sorted(changed.intersection(claim.removed_test_files))
    if counted_as_product:
        yield f"the agent changed {some_of(counted_as_product)}, which the author counts as product despite the name"


def _on_runs(case: FlipCase) -> Iterator[str]:
    if case.judgement.reach == "loaded":
        yield "the tests load the change, but were not seen to call a function in a changed file"
    if case.claim.reruns == 1:
        yield "one run a side cannot show that a test is not flaky"


def _on_unchecked_neighbours(case: FlipCase) -> Iterator[str]:
    """Yield a warning if neighbouring tests lack a module on both sides, so that they say nothing about the fix."""
    lacking = []
    for side in (BUGGY, FIXED):
        rounds = case.records.neighbours.get(side)
        tests = version2(rounds[0]).tests if rounds else ()
        lacking.append({test.missing.name for test in tests if test.missing and test.missing.kind == "module"})
    on_buggy, on_fixed = lacking
    if on_buggy & on_fixed:
        modules = some_of(sorted(on_buggy & on_fixed))
        yield f"the fix is unchecked against the neighbouring tests that need {modules}; `pack --with` adds a package"


def _on_test_files(case: FlipCase, runner: Runner) -> Iterator[str]:
    claim = case.claim
    if claim.added_test_files:
        yield f"the claim counts these as test files, taken from the fix: {some_of(claim.added_test_files)}"
    if claim.removed_test_files:
        yield f"the claim counts these as product, so each side has its own: {some_of(claim.removed_test_files)}"
    # A module of which only doctests run stays each side's own.
    test_files = sorted(filter(case.sides.is_test_file, set(map(file_of, claim.tests))))
    misnamed = runner.misnamed_test_files(test_files, case.sides.trees[BUGGY].files)
    if misnamed:
        yield f"both sides have the fixed {some_of(misnamed)}, which is not named like a test"


def _on_settings(settings: RunSettings, runner: Runner) -> Iterator[str]:
    if settings.args:
        yield f"{runner.name} runs with {shlex.join(settings.args)}"
    if settings.env:
        variables = [f"{name}={value}" for name, value in settings.env.items()]
        yield f"the tests run with {some_of(variables)}"


def _on_builds(environment: Environment, builds: Mapping[str, Tree]) -> Iterator[str]:
    if FIXED not in builds:
        return
    differing = ecosystem_for(environment).build_differences(builds[BUGGY].files, builds[FIXED].files)
    if differing:
        yield f"build products differ between the sides ({some_of(differing)}); `verify --python` rebuilds them"


def _on_further_tests(case: FlipCase) -> Iterator[str]:
    _, broken = case.further_tests()
    if broken:
        yield f"the fix breaks other tests, which pass without it: {some_of(broken)}"
