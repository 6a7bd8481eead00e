"""Targets for the sides and the judges. An input is a trial: the states, the claim, the run's settings and the records.

A record has to name its side's tree, so the targets fill that in.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from conformance.generator.draft import Draft, build
from conformance.generator.edits import to_json
from conformance.generator.flip2 import contact, run2
from conformance.generator.records import MODULE, TEST, failing, passing
from exhibit_format.envelope import strict_json
from exhibit_format.errors import ExhibitError, Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.flip import FlipClaim
from exhibit_format.model.mission import FileCheck, MissionClaim
from exhibit_format.model.records import RunRecord, TestRecord
from exhibit_format.model.records2 import RunRecord2, TestRecord2
from exhibit_format.model.statement import Claim
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.kinds import RUN_KINDS
from exhibit_format.rules.mission1.judge import Grade
from exhibit_format.rules.mission2.sides import as_written
from exhibit_format.rules.registry import RULES, AnyRules
from exhibit_format.rules.run_kinds import PYTHON
from exhibit_format.rules.rust.items import Scope, parse_file
from exhibit_format.rules.rust.splice import splice
from exhibit_format.rules.rust.tokens import tokens_between
from exhibit_format.rules.sides import Sides
from exhibit_format.writer import add_files
from fuzz.mutate import mutate_json, mutate_text
from fuzz.seeds import trials as seeds
from fuzz.target import SIGNED_INPUTS, Submission, Target
from fuzz.targets.files import decoded, tree_of

_Object = dict[str, Any]


class _Trial(Struct):
    """An input. The parts that decide the sides stay as text, by which the sides are cached."""

    states: msgspec.Raw
    claim: msgspec.Raw
    run: msgspec.Raw
    runs: dict[str, list[_Object]]
    neighbours: dict[str, list[_Object]] = {}
    traces: dict[str, _Object] = {}


@dataclass(frozen=True)
class _Setting:
    """All of a trial but its records."""

    rules: AnyRules
    claim: Claim
    sides: Sides
    traced_ids: Mapping[str, str]


def trial(data: bytes) -> None:
    """Derive a trial's sides and judge its records. What the judge admits is checked again, without its code."""
    given = decoded(data, _Trial)
    setting = _setting(bytes(given.states), bytes(given.claim), bytes(given.run))
    records, judgement = _judged(setting, _evidence(given, setting))
    if judgement.verdict not in ("VERIFIED", "QUALIFIED"):
        return
    if isinstance(setting.claim, MissionClaim):
        _check_admitted_mission(setting.claim, setting.sides, records)
    else:
        _check_admitted_flip(setting.claim, records)


def rust_splice(data: bytes) -> None:
    """Give one Rust file the tests of another. The result has to hold just the product items that the first has."""
    own, _, given = data.partition(seeds.SOURCE_SEPARATOR)
    spliced = splice(own, given)
    own_scope = parse_file(own)
    if own_scope is None or parse_file(given) is None:
        assert spliced == own
        raise Rejected("unreadable", "a version is not a sequence of items")
    if _has_stray_inner_attribute(own, own_scope):
        raise Rejected("unreadable", "no compiler takes the first version")
    spliced_scope = parse_file(spliced)
    assert spliced_scope, "the result is not a sequence of items"
    assert _product(spliced, spliced_scope) == _product(own, own_scope)


def _has_stray_inner_attribute(source: bytes, scope: Scope) -> bool:
    """Return whether an inner attribute follows an item. If the splice drops that item, it becomes part of the head."""
    for item in scope.items:
        first, *rest = tokens_between(source, item.start, item.end)
        is_attribute = [source[token.start : token.end] for token in (first, *rest[:1])] == [b"#", b"!"]
        if is_attribute or first.kind == "inner-doc":
            return True
        if item.body and _has_stray_inner_attribute(source, item.body):
            return True
    return False


def _product(source: bytes, scope: Scope) -> list[object]:
    """Return the text of a scope's head, and of each of its items that is no test item."""
    parts: list[object] = [source[scope.start : scope.head_end].rstrip()]
    for item in scope.items:
        if item.is_test:
            continue
        if item.body:
            parts.append((source[item.start : item.body.start], _product(source, item.body)))
        else:
            parts.append(source[item.start : item.end])
    return parts


def _check_admitted_flip(claim: FlipClaim, records: Records) -> None:
    assert claim.tests
    assert len(records.runs["buggy"]) == len(records.runs["fixed"]) == claim.reruns
    for test in claim.tests:
        assert all(_passes(run, test) for run in records.runs["fixed"])
        assert not any(_passes(run, test) for run in records.runs["buggy"])


def _check_admitted_mission(claim: MissionClaim, sides: Sides, records: Records) -> None:
    for check in claim.checks:
        if isinstance(check, FileCheck):
            assert check.path in sides.states["after"].files
            continue
        assert len(records.runs["after"]) == claim.reruns
        for run in records.runs["after"]:
            for selector in check.tests:
                selected = [test for test in run.tests if _is_below(test.id, selector)]
                assert selected
                assert not any(map(_was_reported_as_failed, selected))


def _is_below(test: str, selector: str) -> bool:
    return test == selector or test.startswith((f"{selector}::", f"{selector}["))


def _was_reported_as_failed(test: TestRecord) -> bool:
    return any(phase.outcome == "failed" for phase in test.phases())


def _passes(run: RunRecord, test_id: str) -> bool:
    """Return whether a run has the test, with a pass in every phase and no other sign of a failure."""
    test = next((each for each in run.tests if each.id == test_id), None)
    if test is None or test.failed_subtest:
        return False
    if isinstance(test, TestRecord2) and (test.uncaught or test.returned_false or test.never_awaited):
        return False
    phases = [test.setup, test.call, test.teardown]
    if isinstance(run, RunRecord2) and run.grade == "outcomes":
        phases = [test.call, *test.phases()]
    return all(phase and phase.outcome == "passed" and not phase.raised for phase in phases)


@lru_cache(maxsize=2048)  # a change to a record leaves the sides as they were
def _setting(states: bytes, claim_text: bytes, run_text: bytes) -> _Setting:
    claim_fields = strict_json.decode(claim_text, _Object, "bad-statement", "the claim")
    run_fields = strict_json.decode(run_text, _Object, "bad-statement", "the run")
    rules = RULES.get((str(claim_fields.get("kind")), str(claim_fields.get("rules"))))
    run_kind = RUN_KINDS.get(str(run_fields.get("kind")))
    if not rules or not run_kind or rules.record_version != run_kind.record_version:
        raise Rejected("bad-statement", "no rules judge such a claim and run")
    claim = strict_json.convert(claim_fields, rules.claim_type, "bad-statement", "the claim")
    run: Any = strict_json.convert(run_fields, run_kind.settings_type, "bad-statement", "the run")
    sides = rules.sides(claim, run, _trees(states))
    traced = as_written(sides) if claim.rules == "mission/2" else sides
    return _Setting(rules, claim, sides, traced.ids)


def _files(states: bytes) -> dict[str, dict[str, bytes]]:
    """Return the files of each state."""
    files = {}
    for name, texts in decoded(states, dict[str, dict[str, str]]).items():
        files[name] = {path: text.encode() for path, text in texts.items()}
    return files


@lru_cache(maxsize=1024)
def _trees(states: bytes) -> dict[str, Tree]:
    store = ObjectStore("sha1")
    return {name: read_tree(store, add_files(store, files)) for name, files in _files(states).items()}


def _evidence(given: _Trial, setting: _Setting) -> dict[str, bytes]:
    """Return the files of the evidence tree."""
    files = {}
    for side, tree_id in setting.sides.ids.items():
        for folder, runs in (("runs", given.runs), ("neighbours", given.neighbours)):
            for number, run in enumerate(runs.get(side, ()), 1):
                about = {"side": side, "tree": tree_id, "hash_seed": number}
                files[f"{folder}/{side}/{number}.json"] = msgspec.json.encode(about | run)
        if side in given.traces:
            about = {"side": side, "tree": setting.traced_ids[side]}
            files[f"traces/{side}.json"] = msgspec.json.encode(about | given.traces[side])
    return files


def _judged(setting: _Setting, evidence: Mapping[str, bytes]) -> tuple[Records, Judgement | Grade]:
    records = setting.rules.read_records(tree_of(evidence), setting.sides)
    return records, setting.rules.judge(setting.claim, setting.sides, records, {})


def _with_trial(data: bytes) -> Submission:
    """Return the exhibit of a trial. If the library can judge it, the claim states what the library finds."""
    given = decoded(data, _Trial)
    _trees(bytes(given.states))  # the generator cannot write states that are no trees
    states = _files(bytes(given.states))
    claim = decoded(bytes(given.claim), _Object)
    run = decoded(bytes(given.run), _Object)
    evidence: dict[str, bytes] = {}
    try:
        setting = _setting(bytes(given.states), bytes(given.claim), bytes(given.run))
        evidence = _evidence(given, setting)
        _, judgement = _judged(setting, evidence)
    except ExhibitError:
        pass  # both verifiers have to refuse it too
    else:
        claim |= {"verdict": judgement.verdict, "reason": judgement.reason}
        if isinstance(judgement, Judgement):
            claim["reach"] = judgement.reach
    run_kind = RUN_KINDS.get(str(run.get("kind")), RUN_KINDS["pytest"])
    draft = Draft(
        states=states,
        runs=dict.fromkeys([*states, "buggy", "fixed"], ()),
        traces={},
        test_places=(),
        evidence=lambda _: evidence,
        ecosystem=None if run_kind.ecosystem == PYTHON else run_kind.ecosystem,
        predicate={"claim": claim, "run": run},
    )
    return Submission(build(draft)[0])


def _with_rust_versions(data: bytes) -> Submission:
    """Return an exhibit whose records name the sides that the library splices from these versions of a file."""
    own, _, given = data.decode(errors="replace").partition(seeds.SOURCE_SEPARATOR.decode())
    document = {
        "states": {"buggy": {"src/lib.rs": own}, "fixed": {"src/lib.rs": given, MODULE: ""}},
        "claim": {"kind": "flip", "rules": "flip/2", "text": "", "tests": [TEST], "reruns": 1, "verdict": "VERIFIED"},
        "run": {"kind": "cargo-test", "timeout_seconds": 60},
        "runs": {"buggy": [run2(failing())], "fixed": [run2(passing())]},
        "neighbours": {"fixed": [run2(passing())]},
        "traces": {"buggy": contact("called", "src/lib.rs")},
    }
    return _with_trial(to_json(document))


TARGETS = {
    "flip1": Target(trial, seeds.flip1_trials, SIGNED_INPUTS, mutate_json, _with_trial),
    "flip2": Target(trial, seeds.flip2_trials, SIGNED_INPUTS, mutate_json, _with_trial),
    "mission": Target(trial, seeds.mission_trials, SIGNED_INPUTS, mutate_json, _with_trial),
    "runners": Target(trial, seeds.trials_of_other_runners, SIGNED_INPUTS, mutate_json, _with_trial),
    "rust-splice": Target(rust_splice, seeds.rust_versions, 20_000, mutate_text, _with_rust_versions),
}
