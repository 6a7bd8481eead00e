"""`--waive` and `--rules`."""

import dataclasses

import pytest
from msgspec.structs import replace

from exhibit_format.envelope import strict_json
from exhibit_format.errors import UsageError
from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.exhibits import key
from verifier.pack.packing import Output, write_proof
from verifier.pack.proof import prove, read_request
from verifier.pack.request import PackRequest, check_rules
from verifier.sandbox.context import Context

OLD_WAY = """
import pytest
from shop import stock

def test_old_way():
    with pytest.raises(KeyError):
        stock({}, "x")
"""


@pytest.mark.parametrize(
    "fields",
    [
        {"rules": "flip/3"},
        {"waivers": ("everything",)},
        {"rules": "flip/1", "waivers": ("new-name",)},
        {"rules": "flip/1", "neighbour_seconds": 5},
    ],
)
def test_rules_and_waivers_that_do_not_exist_or_do_not_go_together(fields):
    with pytest.raises(UsageError):
        check_rules(PackRequest(**fields))


def test_a_changed_module_with_no_flip_is_a_neighbour_and_only_the_used_waiver_is_signed(exf, repo_of):
    repo = repo_of(BUGGY, FIXED | {"tests/test_old.py": OLD_WAY})
    refused = exf.pack(repo)
    assert refused.result == (1, "not-proven", "breaks-tests")
    assert "--waive breaks-tests" in refused.stderr

    done = exf.pack(repo, "--waive", "new-name", "--waive", "breaks-tests")
    assert (done.result[0], done.data["verdict"], done.data["waivers"]) == (0, "QUALIFIED", ["breaks-tests"])
    assert any("--waive new-name was not needed" in warning for warning in done.data["warnings"])
    replayed = exf("verify", repo.with_suffix(".exf"), "--accept", "qualified", "--json")
    assert (replayed.result[0], replayed.data["also"]["broken"]) == (0, ["tests/test_old.py::test_old_way"])


def test_a_waiver_that_was_not_needed_leaves_the_verdict_verified_even_when_minimized(exf, repo_of):
    repo = repo_of(BUGGY, FIXED | {"tests/test_shop.py": TEST + "\nUNUSED = 1\n"})
    done = exf.pack(repo, "--waive", "data-only", "--minimize")
    assert (done.data["verdict"], done.data["waivers"]) == ("VERIFIED", [])
    assert done.data["minimized"]


def test_a_replay_diverges_if_more_tests_break_than_were_signed(exf, repo_of, cache, tmp_path):
    repo = repo_of(BUGGY, FIXED | {"tests/test_old.py": OLD_WAY + OLD_WAY.replace("old_way", "hidden")})
    request = PackRequest(repo=str(repo), reruns=1, waivers=("breaks-tests",))
    context = Context(cache=cache)
    proof = prove(request, read_request(request, context), context)

    # The author leaves one of the two broken tests out of the records.
    evidence = dict(proof.draft.evidence)
    for side, rounds in proof.case.records.neighbours.items():
        for run in rounds:
            tests = tuple(test for test in run.tests if not test.id.endswith("hidden"))
            evidence[f"neighbours/{side}/{run.hash_seed}.json"] = strict_json.encode(replace(run, tests=tests))
    forged = dataclasses.replace(proof, draft=dataclasses.replace(proof.draft, evidence=evidence))
    write_proof(forged, tmp_path / "a.exf", Output(), key("author"), context)

    replayed = exf("verify", tmp_path / "a.exf", "--any-signer", "--accept", "qualified", "--json")
    assert replayed.result == (1, "not-proven", "breaks-tests")
    assert "test_hidden" in replayed.data["message"]
