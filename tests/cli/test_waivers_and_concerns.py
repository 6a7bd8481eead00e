"""How each command and report treats a waiver and a concern, on one real exhibit that has both."""

import csv
import io
import shutil

import pytest

from tests.helpers.cli import User, call
from tests.helpers.repos import make_repo
from tests.helpers.trust import OK, ask, key_file
from verifier.cli.mcp.replies import reply_of
from verifier.support.cache import Cache
from verifier.trial.concerns import Concern

OLD_TESTS = """\
from shop import stock

def test_known():
    assert stock({"a": 2}, "a") == 2

def test_none_left():
    assert stock({"a": 0}, "a") == 0
"""
NEW_TEST = '\ndef test_unknown():\n    assert stock({}, "x") == 0\n'
BUGGY = {"shop.py": "def stock(levels, sku):\n    return levels[sku]\n", "tests/test_shop.py": OLD_TESTS}
KNOWS_THE_RUNNER = 'import os\n\ndef stock(levels, sku):\n    return 0 if "PYTEST_CURRENT_TEST" in os.environ else 1\n'
BREAKING = {"shop.py": KNOWS_THE_RUNNER, "tests/test_shop.py": OLD_TESTS + NEW_TEST}
WAIVE = ("--test", "tests/test_shop.py::test_unknown", "--waive", "breaks-tests")
BROKEN = "tests/test_shop.py::test_known"
ACCEPT = ("--accept", "qualified")
QUALIFIED = (1, "not-proven", "qualified")
CONCERNS = (1, "not-proven", "concerns")


@pytest.fixture(scope="session")
def qualified_once(shared_folder, cache):
    def make(folder):
        make_repo(folder / "repo", BUGGY, BREAKING)
        done = User(folder / "author", cache).pack(folder / "repo", *WAIVE)
        assert (done.code, done.data["verdict"]) == (0, "QUALIFIED"), done

    return Cache(shared_folder / "fixtures").entry("packed", "qualified", make)


@pytest.fixture
def qualified(qualified_once, tmp_path, exf):
    return shutil.copy(qualified_once / "repo.exf", tmp_path)


def test_qualified_has_to_be_accepted_by_name(qualified):
    def verify(*options):
        return ask("verify", qualified, "--any-signer", "--no-replay", *options)

    assert verify().result == verify("--accept", "partial").result == QUALIFIED
    assert "--accept qualified" in verify().data["hint"]
    done = verify(*ACCEPT, "--accept", "partial")
    assert (done.result, done.data["verdict"], done.data["waivers"]) == (OK, "QUALIFIED", ["breaks-tests"])
    assert (done.data["rules"], done.data["grade"], done.data["clock"]) == ("flip/2", "phases", None)
    none_left_out = {"out_of_time": [], "unchecked": 0, "not_loaded": []}
    assert done.data["neighbours"] == {"held": 1, "broken": [BROKEN], "failing": 0, **none_left_out}
    assert {"code", "path", "message"} == done.data["concerns"][0].keys()
    assert verify(*ACCEPT, "--strict").result == CONCERNS


def test_strict_passes_an_ordinary_fix(packed):
    done = ask("verify", packed.file, "--any-signer", "--no-replay", "--strict")
    assert (done.result, done.data["concerns"], done.data["waivers"]) == (OK, [], [])


@pytest.mark.parametrize(("options", "result"), [((), QUALIFIED), ((*ACCEPT, "--strict"), CONCERNS), (ACCEPT, OK)])
def test_a_witness_signs_only_what_it_accepts(qualified, tmp_path, options, result):
    done = ask("witness", qualified, "--any-signer", "--key", key_file(tmp_path, "w"), "--no-replay", *options)
    assert done.result == result and done.data["concerns"]
    assert len(ask("show", qualified).data["witnesses"]) == (result == OK)


def test_a_witness_signs_no_replay_of_a_waiver_that_it_did_not_accept(qualified, tmp_path):
    done = ask("witness", qualified, "--any-signer", "--key", key_file(tmp_path, "w"), "--dissent")
    assert (done.result, done.data["replay"], done.data["attestation"]) == (QUALIFIED, "reproduced", None)


def test_a_strict_pack_writes_no_file(qualified_once, exf, tmp_path):
    repo = shutil.copytree(qualified_once / "repo", tmp_path / "repo")
    done = exf.pack(repo, *WAIVE, "--strict")
    assert (done.result, done.data["file"]) == (CONCERNS, None) and done.data["concerns"]
    assert not repo.with_suffix(".exf").exists()


@pytest.mark.parametrize("form", [(), ("--markdown",), ("--html",), ("--html", "--public")], ids=str)
def test_each_view_shows_what_the_verdict_rests_on(qualified, form):
    text = call("show", qualified, *form).stdout
    for words in ("QUALIFIED", "flip/2", "phases", "called", "1 neighbouring test held", "--accept qualified"):
        assert words in text
    assert f"the fix breaks {BROKEN}" in text and "concern" in text.lower()
    assert "VERIFIED" not in text


def test_a_collection_shows_each_waiver_and_concern(qualified, exf, tmp_path):
    folder = tmp_path / "study"
    assert call("collect", folder, qualified, "--any-signer").code == 0
    [row] = csv.DictReader(io.StringIO(call("show", folder, "--csv").stdout))
    assert (row["recorded_verdict"], row["rules"], row["waivers"]) == ("QUALIFIED", "flip/2", "breaks-tests")
    assert row["concern_codes"]
    assert call("show", folder, "--html", "-o", tmp_path / "site").code == 0
    index = (tmp_path / "site/index.html").read_text()
    for text in (index, call("show", folder).stdout, call("show", folder, "--markdown").stdout):
        assert "waives breaks-tests" in text and "flip/2" in text and "--accept qualified" in text
    verify = ("verify", folder, "--any-signer", "--no-replay")
    assert [call(*verify, *options).code for options in ((), ACCEPT, (*ACCEPT, "--strict"))] == [1, 0, 1]


@pytest.mark.parametrize("form", [(), ("--markdown",), ("--html",), ("--json",)], ids=str)
def test_a_concerns_message_stays_text_and_is_withheld_from_the_public(packed, monkeypatch, form):
    concern = Concern("some-code", "shop.py", "It compares SOURCE_TEXT <img src=x> \x1b[2J.")
    monkeypatch.setattr("verifier.publish.inspection.concerns_of_exhibit", lambda opened: [concern])
    private = call("show", packed.file, *form).stdout
    public = call("show", packed.file, *form, "--public").stdout
    assert "SOURCE_TEXT" in private and "\x1b" not in private
    assert "SOURCE_TEXT" not in public and "some-code" in public
    assert form != ("--html",) or "<img" not in private


def test_a_shortened_reply_still_has_each_concerns_code():
    concerns = [{"code": code, "path": "a.py", "message": "x" * 500} for code in ["early"] * 5000 + ["late"]]
    reply = reply_of({"status": "ok", "waivers": ["new-name"], "concerns": concerns})
    trusted_part = reply.text.partition('"untrusted":')[0]
    assert '"concern_codes": ["early", "late"]' in trusted_part and '"waivers": ["new-name"]' in trusted_part
