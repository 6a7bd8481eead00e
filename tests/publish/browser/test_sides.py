"""The two verifiers derive the same sides, and refuse the same build products, in generated projects.

Each was written without the other's code, so a disagreement is a fault in one of them or in the specification.
"""

from pathlib import Path
from random import Random

import msgspec

from exhibit_format import Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Entry, Tree
from exhibit_format.rules.kinds import ENVIRONMENT_KINDS, RUN_KINDS, run_kind
from exhibit_format.rules.mission1.sides import covers
from exhibit_format.rules.mission2.sides import as_written
from exhibit_format.rules.python.build_trees import check_build_tree
from exhibit_format.rules.registry import RULES, rules_named
from exhibit_format.rules.rust.splice import splice
from exhibit_format.rules.withheld import check_can_be_withheld
from tests.publish.browser.generated_projects import make_build, make_crate, make_pattern_and_path, make_project
from tests.publish.browser.generated_rust import make_versions
from tests.publish.browser.node import for_each, needs_node

pytestmark = needs_node

DRIVER = Path(__file__).with_name("sides_driver.mjs")
RUNTIME = {"pack": "0" * 64, "tree": "0" * 40, "python": "python", "version": "3.11.0", "platform": "linux-x86_64"}


def store_files(listing, objects):
    files = {}
    for path, (mode, content) in listing.items():
        files[path] = Entry(int(mode, 8), objects.add("blob", content.encode("latin-1")))
    return files


def derive(project, objects):
    """The sides, by the library's step 12."""
    rules = rules_named(project["claim"]["kind"], project["claim"]["rules"])
    claim = msgspec.convert(project["claim"], rules.claim_type)
    run = msgspec.convert(project["run"], RUN_KINDS[project["run"]["kind"]].settings_type)
    states = {}
    for name, listing in project["states"].items():
        files = store_files(listing, objects)
        withheld = {path: files.pop(path) for path in project["withheld"] if path in files}
        states[name] = Tree(objects, files, withheld)
    sides = rules.sides(claim, run, states)
    selectors = claim.selectors if project["claim"]["kind"] == "mission" else claim.tests
    check_can_be_withheld(states, selectors, run_kind(run).test_file_rule, record_version=rules.record_version)
    return sides


def list_sides(sides):
    listed = {}
    for name, tree in sides.trees.items():
        listed[name] = {"id": sides.ids[name], "files": {path: entry.oid for path, entry in tree.files.items()}}
    return listed


def describe_sides(project):
    try:
        sides = derive(project, ObjectStore("sha1"))
    except Rejected as error:
        return {"refused": error.reason}
    paths = [path for listing in project["states"].values() for path in listing]
    return {
        "sides": list_sides(sides),
        "written": list_sides(as_written(sides) if project["claim"]["rules"] == "mission/2" else sides),
        "config": sides.config,
        "tests": {path: True for path in paths if sides.is_test_file(path)},
        "code": {path: True for path in paths if path.endswith(sides.code_endings)},
        "changed": dict.fromkeys(sides.changed, True),
    }


def judge_products(build):
    objects = ObjectStore("sha1")
    sides = derive(build["project"], objects)
    fields = build["environment"] | {"kind": "cpython", "runtime": RUNTIME}
    environment = msgspec.convert(fields, ENVIRONMENT_KINDS["cpython"].environment_type)
    tracked = sides.trees["buggy"].files
    answers = {}
    for path, entry in store_files(build["products"], objects).items():
        try:
            check_build_tree({path: entry}, tracked, environment, sides.is_test_file, taken_names=build["installed"])
            answers[path] = None
        except Rejected as error:
            answers[path] = error.reason
    return answers


def make_projects(random, rounds):
    """Projects for every pair of rules and kind of run that may go together."""
    projects = []
    for (_, rules_name), rules in RULES.items():
        for kind_name, kind in RUN_KINDS.items():
            if kind.record_version == rules.record_version:
                projects += [make_project(random, rules_name, kind_name) for _ in range(rounds)]
    return projects


def splice_text(own, given):
    return splice(own.encode("latin-1"), given.encode("latin-1")).decode("latin-1")


def test_both_verifiers_derive_the_same_sides():
    projects = make_projects(Random(1), 25)
    answers = for_each(DRIVER, "module.describeSides", projects)
    for project, answer in zip(projects, answers, strict=True):
        assert answer == describe_sides(project), project
    refused = [answer for answer in answers if "refused" in answer]
    assert 0 < len(refused) < len(answers) / 4


def test_both_verifiers_find_the_same_files_of_rust_test_modules():
    random = Random(4)
    projects = [make_crate(random) for _ in range(200)]
    answers = for_each(DRIVER, "module.describeSides", projects)
    for project, answer in zip(projects, answers, strict=True):
        assert answer == describe_sides(project), project
    assert len([answer for answer in answers if answer["tests"]]) > len(projects) / 2


def test_both_verifiers_read_a_missions_patterns_alike():
    random = Random(5)
    pairs = [make_pattern_and_path(random) for _ in range(2000)]
    answers = for_each(DRIVER, "module.covers", pairs)
    for pair, answer in zip(pairs, answers, strict=True):
        assert answer == covers(*pair), pair
    assert set(answers) == {True, False}


def test_both_verifiers_splice_rust_alike():
    random = Random(2)
    pairs = [make_versions(random) for _ in range(1500)]
    answers = for_each("core/sides/rust/splice.mjs", "(pair) => module.splice(...pair)", pairs)
    for pair, answer in zip(pairs, answers, strict=True):
        assert answer == splice_text(*pair), pair
    changed = [answer for (own, _), answer in zip(pairs, answers, strict=True) if answer != own]
    assert len(changed) > len(pairs) / 4


def test_both_verifiers_refuse_the_same_build_products():
    random = Random(3)
    builds = [make_build(random) for _ in range(200)]
    answers = for_each(DRIVER, "module.judgeProducts", builds)
    for build, answer in zip(builds, answers, strict=True):
        assert answer == judge_products(build), build
    assert {reason for answer in answers for reason in answer.values()} == {None, "bad-build-tree"}
