"""The fuzz targets still fit the code that they drive. Fuzzing itself needs atheris, and is not done here."""

import json
from contextlib import suppress
from random import Random

import pytest

from exhibit_format import ExhibitError
from exhibit_format.rules.kinds import ENVIRONMENT_KINDS, RUN_KINDS
from exhibit_format.rules.registry import RULES
from fuzz.compare import Answers, changed_inputs, compare
from fuzz.targets import TARGETS
from tests.publish.browser.node import needs_node

pytestmark = pytest.mark.slow


def is_accepted(target, data):
    with suppress(ExhibitError):
        target.run(data)
        return True
    return False


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_some_of_its_seeds_and_fails_on_none(name):
    target = TARGETS[name]
    assert sum(is_accepted(target, seed) for seed in target.first_inputs())
    for data in changed_inputs(target, 20, Random(1)):
        is_accepted(target, data)


def test_the_seeds_have_every_kind_of_environment():
    statements = b"".join(TARGETS["statement"].first_inputs())
    for kind in ENVIRONMENT_KINDS:
        assert f'"environment":{{"kind":"{kind}"'.encode() in statements


def test_the_trials_have_all_rules_and_every_kind_of_run():
    names = ("flip1", "flip2", "mission", "runners")
    trials = [json.loads(seed) for name in names for seed in TARGETS[name].first_inputs()]
    assert {(trial["claim"]["kind"], trial["claim"]["rules"]) for trial in trials} >= RULES.keys()
    assert {trial["run"]["kind"] for trial in trials} >= RUN_KINDS.keys()


@needs_node
@pytest.mark.parametrize("name", ["testimony", "flip2", "mission", "rust-splice"])
def test_a_target_builds_exhibits_that_both_verifiers_judge_alike(name):
    answered = compare(TARGETS[name], TARGETS[name].first_inputs()[:8])
    assert [answers for answers in answered if not answers.agree] == []
    assert any(answers.python["status"] in ("ok", "not-proven") for answers in answered)


@needs_node
def test_both_verifiers_give_one_code_for_a_mission_with_two_faults_in_one_step():
    trial = next(json.loads(seed) for seed in TARGETS["mission"].first_inputs() if b'"mission/2"' in seed)
    del trial["states"]["before"]
    trial["claim"]["added_test_files"] = ["../a"]
    [answers] = compare(TARGETS["mission"], [json.dumps(trial).encode()])
    assert answers.python["reason"] == answers.javascript["reason"] == "unsafe-path"


def test_another_verdict_is_a_disagreement_and_so_are_two_crashes():
    verified = {"status": "ok", "reason": None, "id": "1", "verdict": "VERIFIED", "message": "fine"}
    assert Answers(b"", verified, verified | {"message": "other words"}).agree
    assert not Answers(b"", verified, verified | {"verdict": "PARTIAL"}).agree
    assert not Answers(b"", {"message": "a traceback"}, {"message": "a stack"}).agree
