"""Rules and features come from tables, and a file is only ever judged by the rules that it names."""

import ast
import dataclasses
import json
from pathlib import Path

import pytest
from msgspec import structs

import verifier
from exhibit_format import CannotRun, FlipClaim, build_exhibit, judge_draft
from exhibit_format.envelope.archive import read_archive
from exhibit_format.model.statement import FEATURES
from exhibit_format.rules.flip1.case import Flip1
from exhibit_format.rules.registry import RULES, rules_for
from tests.helpers.exhibits import resign, small_draft, small_exhibit
from tests.helpers.format import opened, refused


class StrictClaim(FlipClaim, frozen=True, kw_only=True, tag="flip"):
    rules: str = "flip/strict"
    min_reruns: int


class StrictRules(Flip1):
    claim_type = StrictClaim

    def judge(self, claim, sides, records, builds):
        judgement = super().judge(claim, sides, records, builds)
        if claim.reruns < claim.min_reruns:
            return dataclasses.replace(judgement, verdict="UNCERTAIN", reason="not-run")
        return judgement


@pytest.fixture
def strict_rules(monkeypatch):
    monkeypatch.setitem(RULES, ("flip", "flip/strict"), StrictRules())


def change_claim(exhibit, author, **fields):
    resign(exhibit, author, lambda statement: statement["predicate"]["claim"].update(fields))


def test_one_entry_adds_a_second_struct_of_the_same_kind(strict_rules, exhibit, author, tmp_path):
    draft = small_draft(tmp_path)
    claim = StrictClaim(**structs.asdict(draft.claim) | {"rules": "flip/strict", "min_reruns": 1})
    build_exhibit(dataclasses.replace(draft, claim=claim), tmp_path / "strict.exf", signer=author)
    assert opened(tmp_path / "strict.exf").verdict == opened(exhibit).verdict == "VERIFIED"


def test_a_claim_is_decoded_by_the_struct_of_its_rules(strict_rules, exhibit, author):
    change_claim(exhibit, author, rules="flip/strict")
    with refused("bad-statement"):  # it lacks min_reruns
        opened(exhibit)


def test_a_claim_is_judged_by_its_own_rules(strict_rules, exhibit, author):
    change_claim(exhibit, author, min_reruns=2)
    assert opened(exhibit).verdict == "VERIFIED"
    change_claim(exhibit, author, rules="flip/strict")
    with refused("verdict-mismatch"):
        opened(exhibit)


@pytest.mark.parametrize("rules", ["flip/strict", "mission/1", ""])
def test_rules_that_the_kind_does_not_have_are_never_taken_for_flip_1(rules, exhibit, author, tmp_path):
    change_claim(exhibit, author, rules=rules)
    with refused("unsupported-kind", CannotRun):
        opened(exhibit)
    draft = small_draft(tmp_path)
    claim = structs.replace(draft.claim, rules=rules)
    with refused("unsupported-kind", CannotRun):
        rules_for(claim)
    with refused("unsupported-kind", CannotRun):
        judge_draft(dataclasses.replace(draft, claim=claim))


@pytest.mark.slow
def test_the_toolkit_reaches_judges_only_through_the_registry():
    frozen = {"Flip1", "Mission1", "flip_sides", "judge_flip", "judge_records", "judge_mission", "mission_sides"}
    for path in Path(verifier.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("exhibit_format"):
                assert frozen.isdisjoint(alias.name for alias in node.names), path


def test_the_writer_requires_the_features_that_a_draft_uses(tmp_path, author, monkeypatch):
    plain, citing = tmp_path / "plain.exf", tmp_path / "citing.exf"
    with monkeypatch.context() as later_version:
        later_version.setitem(FEATURES, "citations", lambda predicate: bool(predicate.cites))
        small_exhibit(plain, author)
        small_exhibit(citing, author, cites=("0" * 64,))
        assert opened(citing).verdict == "VERIFIED"
    required = [json.loads(read_archive(path).signed.payload)["predicate"]["requires"] for path in (plain, citing)]
    assert required == [[], ["citations"]]
    assert opened(plain).verdict == "VERIFIED"
    with refused("unsupported-feature", CannotRun):
        opened(citing)
