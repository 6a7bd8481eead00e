import pytest

from tests.helpers.agents import IDLE_TEST, proposing, scripted
from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.repos import make_repo
from verifier.collection.ledger import read_ledger

UNTESTED = {"shop.py": FIXED["shop.py"]}
OLD_TEST = {"tests/test_shop.py": IDLE_TEST}


def test_only_fixes_that_bring_no_test_go_to_the_agent(exf, tmp_path):
    work, out = tmp_path / "work", tmp_path / "out"
    make_repo(work / "tested", BUGGY, FIXED)
    make_repo(work / "untested", BUGGY | OLD_TEST, UNTESTED | OLD_TEST)
    make_repo(work / "silent", BUGGY, UNTESTED)
    (work / "fixes.csv").write_text(
        "id,repo,claim\ntested,tested,raises\nuntested,untested,raises\nsilent,silent,hush\n"
    )
    scripted(tmp_path / "agent", f"grep -q hush || {proposing()}")
    agent = ("--agent", "script=sh agent/script.sh", "--attempts", 1)
    done = exf("batch", work / "fixes.csv", "-o", out, "--reruns", 1, "--json", *agent, cwd=tmp_path)
    results = {each["name"]: each for each in done.data["results"]}
    outcomes = {name: each["reason"] or each["verdict"] for name, each in results.items()}
    assert outcomes == {"tested": "VERIFIED", "untested": "VERIFIED", "silent": "no-test"}
    assert [entry.reason for entry in read_ledger()[0]] == ["no-test"]
    members = [line for line in exf("verify", out, "--no-replay", "--json").lines if "provenance" in line]
    agents = {line["tests"][0]: line["provenance"] and line["provenance"]["agent"] for line in members}
    assert agents == {"tests/test_shop.py::test_it": None, "tests/test_investigation.py::test_it": "script"}


@pytest.mark.parametrize("args", [("--agent", "a=true", "--probe"), ("--network",)])
def test_options_that_make_no_sense_are_refused(exf, tmp_path, args):
    (manifest := tmp_path / "fixes.csv").write_text("id,repo\nfix,shop\n")
    done = exf("batch", manifest, "-o", tmp_path / "out", "--json", *args)
    assert done.result == (2, "usage", "bad-option") and "agent" in done.data["message"]
