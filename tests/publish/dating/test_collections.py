"""Dating a collection, and carrying its tokens into whatever is made from it."""

import json

import pytest

from tests.helpers.cli import call
from tests.helpers.collections import CURATOR, TRUST
from tests.helpers.exhibits import CREATED, small_exhibit
from tests.helpers.exports import collect, rows_of, trusting
from tests.helpers.trust import OK, ask, check, fingerprint, key_file
from verifier.collection import add_to_collection, open_collection
from verifier.keys.policy import build_policy


@pytest.fixture
def study(tmp_path):
    return collect(tmp_path / "study", first={}, second={})


def outcome(folder, *options):
    last = ask("verify", folder, "--no-replay", *options).lines[-1]
    return last["status"], last["reason"]


def test_a_collection_outlives_its_curators_key_until_its_index_changes(study, tsa, root, after_expiry):
    assert outcome(study, *after_expiry, *root) == ("untrusted", "expired-key")
    *members, total = ask("timestamp", study, *tsa).lines
    assert ([each["name"] for each in members], total["dated"]) == (["first", "second"], 2)
    *verified, last = ask("verify", study, "--no-replay", *after_expiry, *root).lines
    assert last["status"] == "ok"
    assert [each["timestamps"] for each in verified] == [[{"time": each["time"], "trusted": True}] for each in members]
    assert f"--signer {fingerprint('curator')}" in call("show", study, *after_expiry, *root).stdout
    assert outcome(study, *after_expiry) == ("untrusted", "expired-key")
    assert outcome(study, *after_expiry, *root, "--revoked", fingerprint("curator")) == ("untrusted", "revoked-key")

    add_to_collection(study, [], CURATOR, title="signed after the token")
    assert outcome(study, *after_expiry, *root) == ("untrusted", "expired-key")
    assert "--signer" not in call("show", study, *after_expiry, *root).stdout


def test_a_second_run_asks_only_for_what_is_new(study, authority, tsa, root, after_expiry):
    ask("timestamp", study, *tsa, *root)
    collect(study, third={})
    asked = authority.asked
    *members, total = ask("timestamp", study, *tsa, *root).lines
    assert [(each["added"], each["trusted"]) for each in members] == [(False, True), (False, True), (True, True)]
    assert (authority.asked - asked, total["index"]["added"]) == (2, True)
    assert outcome(study, *after_expiry, *root) == ("ok", None)


def test_tokens_survive_a_merge_a_mirror_a_bag_and_extraction(study, tsa, root, after_expiry, tmp_path):
    reader = (*after_expiry, *root)
    assert trusting("mirror", "push", study, tmp_path / "mirror").code == 0
    assert trusting("mirror", "pull", tmp_path / "mirror", "-o", tmp_path / "copy").code == 0
    ask("timestamp", study, *tsa)
    assert trusting("mirror", "pull", tmp_path / "mirror", "-o", study, "--force").code == 0
    assert outcome(study, *reader) == ("ok", None)
    assert ask("mirror", "push", study, tmp_path / "mirror", *reader).code == 0
    assert ask("mirror", "pull", tmp_path / "mirror", "-o", tmp_path / "pulled", *reader).code == 0
    assert ask("export", "bag", tmp_path / "pulled", "-o", tmp_path / "bag", *reader).code == 0
    assert ask("extract", tmp_path / "bag/data/collection", "first", "-o", tmp_path / "first.exf", *reader).code == 0
    assert check(tmp_path / "first.exf", *reader) == OK
    merged = trusting("collect", tmp_path / "copy", tmp_path / "first.exf", "--key", key_file(tmp_path, "curator"))
    assert merged.data["attestations"] == 1


def test_exports_give_a_time_as_trusted_only_if_it_is(study, tsa, root, tmp_path):
    time = ask("timestamp", study, *tsa).lines[0]["time"]
    for options, trusted_time in ((root, time), ((), None)):
        listed = [{"time": time, "trusted": bool(options)}]
        trusting("export", "bag", study, "-o", tmp_path / "bag", "--force", *options)
        entry = json.loads((tmp_path / "bag/data/exhibits.json").read_text())[0]
        assert (entry["trusted_time"], entry["timestamps"]) == (trusted_time, listed)
        trusting("export", "swebench", study, "-o", tmp_path / "rows.jsonl", "--force", *options)
        row = rows_of(tmp_path / "rows.jsonl")[0]
        assert (row["trusted_time"], json.loads(row["timestamps"])) == (trusted_time or "", listed)


def test_a_commit_that_is_dated_after_its_token_does_not_pass_a_cut_off(study, tsa, root, tmp_path, monkeypatch):
    monkeypatch.setattr("verifier.publish.export.instances.commit_date", lambda _: CREATED.replace(year=2089))
    ask("timestamp", study, *tsa)
    export = ("export", "swebench", study, "-o", tmp_path / "rows.jsonl", "--force", "--after", "2088-01-01")
    assert trusting(*export).code == 0
    assert "2 too-early" in trusting(*export, *root).data["message"]


def test_a_file_in_a_members_place_is_not_dated(study, tsa):
    member = open_collection(study, build_policy(signers=TRUST[1:]), CREATED).members[0]
    small_exhibit(member.path, CURATOR, text="not the member")
    before = member.path.read_bytes()
    assert ask("timestamp", study, *tsa).code == 3
    assert member.path.read_bytes() == before
