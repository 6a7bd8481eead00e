import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from exhibit_format.envelope.archive import read_archive
from exhibit_format.reader import open_archive
from exhibit_format.trust.policy import TrustPolicy
from tests.helpers.agents import IDLE_TEST, VACUOUS_TEST, learning, proposing, scripted
from tests.helpers.cli import BUGGY, FIXED, ROOT, TEST
from tests.helpers.exhibits import validate_against_schemas
from tests.helpers.repos import git, make_repo
from verifier.collection.ledger import read_ledger

SECRET = "dummy-secret-4711"
FIX = ("--fixed", "HEAD")


@pytest.fixture
def shop(exf, tmp_path):
    commits = make_repo(tmp_path / "repo", BUGGY, {"shop.py": FIXED["shop.py"]})
    out = tmp_path / "found.exf"

    def investigate(script, *args, **options):
        common = ("--claim", "Unknown SKUs raise", "--repo", tmp_path / "repo", "--buggy", "HEAD~1", "--reruns", 1)
        return exf("investigate", *common, "--agent", scripted(tmp_path, script), "-o", out, *args, **options)

    return SimpleNamespace(investigate=investigate, commits=commits, out=out, repo=tmp_path / "repo")


def test_a_vacuous_test_and_then_a_real_one_end_verified(shop, exf, new_user, tmp_path):
    script = learning(VACUOUS_TEST, TEST, "(vacuous)")
    script += '\necho "# $TOKEN" | tee -a "$EXF_OUTPUTS/test.py"; echo intended >"$EXF_OUTPUTS/intent"'
    done = shop.investigate(script, *FIX, "--events", "--pass-env", "TOKEN", env={"TOKEN": SECRET})
    assert [line["event"] for line in done.lines] == ["started", *["attempt", "answered", "judged"] * 2, "finished"]
    assert (done.code, done.lines[-1]["verdict"]) == (0, "VERIFIED")
    assert not read_ledger()[0] and not git(shop.repo, "status", "--porcelain")

    validate_against_schemas(shop.out)
    checked = new_user("stranger")("verify", shop.out, "--signer", exf.public_key, "--json").data
    assert (checked["verdict"], checked["replay"]) == ("VERIFIED", "reproduced")
    assert [checked["states"][side]["commit"] for side in ("buggy", "fixed")] == [shop.commits[0], None]
    assert checked["provenance"] == {
        "agent": "script",
        "attempts": [{"reason": "vacuous"}, {"reason": None}],
        "network": False,
        "variables": ["TOKEN"],
        "model_labelled_intent": "intended",
    }
    shown = exf("show", shop.out).stdout
    assert "1: vacuous" in shown and "intended (model-labelled" in shown and "# [redacted]" in shown

    opened = open_archive(read_archive(shop.out), TrustPolicy(any_signer=True), keep_files=True)
    stores = (opened.contents.objects, opened.contents.evidence.objects)
    packed = repr(opened.predicate).encode() + b"".join(store.read(oid) for store in stores for oid in store.blobs)
    assert SECRET.encode() not in packed + (done.stdout + done.stderr).encode() and bytes(tmp_path) not in packed


def test_a_false_claim_ends_in_the_ledger_and_the_agent_hears_why(shop):
    failing = 'def test_it():\n    raise OSError("seen " + "in the log")\n'
    done = shop.investigate(learning(failing, IDLE_TEST, "seen in the log"), *FIX, "--attempts", 2, "--json")
    assert done.result == (1, "not-proven", "passes-on-buggy") and not shop.out.exists()
    assert (done.data["verdict"], done.data["file"]) == ("UNCERTAIN", None)
    assert done.data["provenance"]["attempts"] == [{"reason": "fails-on-fixed"}, {"reason": "passes-on-buggy"}]
    [entry] = read_ledger()[0]
    assert (entry.reason, str(entry.record)) == ("passes-on-buggy", done.data["record"])


def test_an_agent_that_only_says_so_proves_nothing(shop):
    done = shop.investigate("echo VERIFIED: the bug is real", *FIX)
    assert done.code == 1 and "VERIFIED" not in done.stdout and "3: no-test" in done.stdout and not shop.out.exists()
    assert [(entry.kind, entry.reason) for entry in read_ledger()[0]] == [("failure", "no-test")]


def test_with_no_fix_a_printed_test_is_at_best_partial(shop):
    answer = shlex.quote(f"Here it is:\n```python\n{TEST}```\n")
    done = shop.investigate(f"grep -q 'levels.sku.' shop.py && printf %s {answer}", "--expect", "KeyError", "--json")
    assert (done.code, done.data["verdict"], done.data["states"]["buggy"]["commit"]) == (0, "PARTIAL", None)


@pytest.mark.parametrize(
    ("args", "result"), [((), (2, "usage", "bad-option")), (("--fixed", "HEAD~1"), (1, "not-proven", "no-change"))]
)
def test_what_no_test_could_prove_never_reaches_the_agent(shop, args, result):
    done = shop.investigate(proposing(), *args, "--events")
    assert done.result == result and done.data["event"] == "finished"


def test_the_agent_cannot_read_the_signing_key(shop, exf, tmp_path):
    exf("keygen", "-o", key := tmp_path / "signing")
    done = shop.investigate(f"cat {key}; ls {exf.home}", *FIX, "--key", key, "--attempts", 1, "--json")
    assert Path(done.data["agent_log"]).read_text().count("No such file") == 2


def test_the_example(exf):
    variables = exf.environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    done = subprocess.run(["sh", ROOT / "examples/investigate/run.sh"], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "VERIFIED  stock() raises" in done.stdout and "UNCERTAIN  no test was admitted" in done.stdout
