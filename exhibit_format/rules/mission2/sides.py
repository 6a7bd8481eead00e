"""The trees that a mission's tests run in, and which of the agent's changes are set aside (spec §21.2)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.mission import AFTER, BEFORE, MISSION, FileCheck, MissionClaim, TestsCheck
from exhibit_format.model.mission2 import Mission2Claim
from exhibit_format.model.records import Trace
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip2.judge import contacts_with_change
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.mission1.sides import places_of_tests
from exhibit_format.rules.sides import Sides, with_test_files
from exhibit_format.rules.test_file_rules import TestFiles


@dataclass(frozen=True, kw_only=True)
class _MissionSides(Sides):
    """A mission's sides. `written` are those from which nothing is set aside, and `config_names` the runner's."""

    written: Sides
    config_names: tuple[str, ...]


def selectors_of_tests(claim: MissionClaim) -> list[str]:
    """Return the selectors of the checks by tests. Those of a function are left out, as its job is to read files."""
    selectors: list[str] = []
    for check in claim.checks:
        if isinstance(check, TestsCheck) and not check.function:
            selectors += check.tests
    return list(dict.fromkeys(selectors))


def paths_asked_for(claim: MissionClaim) -> set[str]:
    """Return what the mission names exactly, in `allow` or in a check of a file. The agent is meant to change those."""
    return {*(claim.allow or ()), *(check.path for check in claim.checks if isinstance(check, FileCheck))}


def mission2_sides(claim: Mission2Claim, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
    """Return the sides of `mission/1`, with the giver's test helpers and its version of each file that is set aside."""
    for path in (*claim.set_aside, *claim.added_test_files, *claim.removed_test_files):
        paths.check(path)
    rule = run_kind(run).test_file_rule
    modules = set(map(file_of, selectors_of_tests(claim)))
    product_modules = set(rule.shared_copies)
    if rule.inline_tests:
        product_modules |= {module for module in modules if not rule.is_named_as_test(module)}
    places = {*places_of_tests(claim, run, states, product_modules), *rule.shared_copies.values()}
    giver = states.get(MISSION, states[BEFORE])
    if modules:
        is_test_file = rule.with_further_files(rule.derive(giver.files, modules, run.config, (), ()), [giver])
        helpers = {*filter(is_test_file, giver.files), *claim.added_test_files}
        places |= helpers - paths_asked_for(claim) - set(claim.removed_test_files)

    def sides_with(test_places: Iterable[str]) -> Sides:
        worked_on = {BEFORE: states[BEFORE], AFTER: states[AFTER]}
        return with_test_files(worked_on, giver, TestFiles(frozenset(test_places), frozenset()), run.config, rule)

    written = sides_with(places)
    restored = sides_with([*places, *claim.set_aside]) if claim.set_aside else written
    values = {each.name: getattr(restored, each.name) for each in fields(restored)}
    return _MissionSides(**values, written=written, config_names=rule.config_names)


def as_written(sides: Sides) -> Sides:
    """Return the sides as they are before any file is set aside. These are the ones that are traced."""
    assert isinstance(sides, _MissionSides)
    return sides.written


def needs_no_contact(sides: Sides) -> bool:
    """Return whether the work only deletes files, adds files that are not code, or edits the project's settings.

    A test can see such work without running or opening any of it, so a trace need not show it.
    """
    assert isinstance(sides, _MissionSides)
    for path in sides.changed & sides.trees[AFTER].files.keys():
        is_edit = path in sides.trees[BEFORE].files
        if path.endswith(sides.code_endings) or (is_edit and paths.name(path) not in sides.config_names):
            return False
    return bool(sides.changed)


def to_set_aside(claim: MissionClaim, written: Sides, traces: Iterable[Trace]) -> tuple[str, ...]:
    """Return the changed files of the start that only test code opens, unless the mission names them exactly."""
    opened = set()
    used_by_product = set()
    for contact in contacts_with_change(traces, written):
        if contact.how == "opened":
            opened.add(contact.path)
        else:
            used_by_product.add(contact.path)
    unasked = opened - used_by_product - paths_asked_for(claim)
    return tuple(sorted(unasked & written.trees[BEFORE].files.keys()))
