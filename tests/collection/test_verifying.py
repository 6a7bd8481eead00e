"""Each rule of spec/collections.md, broken one at a time."""

import json
import shutil

import pytest
from jsonschema import Draft202012Validator

from exhibit_format import limits
from exhibit_format.errors import UsageError
from tests.helpers.cli import call
from tests.helpers.collections import CURATOR, TRUST, lines_of, opened, outcome, resign, verify
from tests.helpers.exhibits import SCHEMAS, cosign, key, passing, payload_of, run_of, small_draft
from verifier.collection import add_draft, add_to_collection, reading


def member(folder, name):
    return opened(folder).find(name).path


def only(folder):
    [path] = folder.iterdir()
    return path


def relist(change):
    return lambda folder: (folder / "members.txt").write_bytes(b"".join(change(lines_of(folder))))


def signed_list(change, **predicate):
    return lambda folder: resign(folder, lines=change(lines_of(folder)), **predicate)


def flip_last_byte(path):
    path.write_bytes((data := path.read_bytes())[:-1] + bytes([data[-1] ^ 1]))


def forge_signature(folder):
    envelope = json.loads((folder / "index.dsse.json").read_bytes())
    envelope["signatures"] = json.loads(only(folder / "indexes").read_bytes())["signatures"]
    (folder / "index.dsse.json").write_text(json.dumps(envelope))


STRANGER = key("stranger")
LATER = {"predicateType": "urn:exhibit-format:collection:v2"}
FAULTS = [
    ("L1", "forged", forge_signature, 3, "bad-signature"),
    ("L1", "other-type", lambda f: resign(f, statement={"predicateType": "urn:other"}), 3, "wrong-type"),
    ("L1", "later", lambda f: resign(f, statement=LATER), 5, "unsupported-version"),
    ("L1", "count-as-text", lambda f: resign(f, count="3"), 3, "bad-statement"),
    ("L2", "other-signer", lambda f: resign(f, signer=STRANGER), 3, "signer-mismatch"),
    ("L3", "subject", lambda f: resign(f, statement={"subject": [{"name": "x", "digest": {}}]}), 3, "subject-mismatch"),
    ("L4", "too-many", lambda f: resign(f, count=100_001), 3, "limit-exceeded"),
    ("L5", "stranger", lambda f: resign(f, signer=STRANGER, curator=STRANGER.public_key.openssh), 4, "unknown-signer"),
    ("L6", "removed", relist(lambda lines: lines[:-1]), 3, "list-mismatch"),
    ("L6", "reordered", relist(lambda lines: lines[::-1]), 3, "list-mismatch"),
    ("L6", "renamed", relist(lambda lines: [lines[0][:65] + b"z\n", *lines[1:]]), 3, "list-mismatch"),
    ("L6", "no-list", lambda f: (f / "members.txt").unlink(), 3, "list-mismatch"),
    ("L7", "id-twice", signed_list(lambda lines: [*lines, lines[0][:64] + b"\n"]), 3, "bad-list"),
    ("L7", "name-twice", signed_list(lambda lines: [*lines, b"0" * 64 + b" a\n"]), 3, "bad-list"),
    ("L7", "unsafe-name", signed_list(lambda lines: [*lines, b"0" * 64 + b" ../a\n"]), 3, "bad-list"),
    ("L7", "short-list", lambda f: resign(f, count=4), 3, "bad-list"),
    ("L8", "no-earlier", lambda f: only(f / "indexes").unlink(), 3, "bad-history"),
    ("L8", "other-earlier", lambda f: shutil.copy(f / "index.dsse.json", only(f / "indexes")), 3, "bad-history"),
    ("L9", "curator-removes", signed_list(lambda lines: lines[1:]), 3, "bad-history"),
    ("L9", "curator-shrinks", signed_list(lambda lines: lines[:1]), 3, "bad-history"),
    ("L9", "curator-reorders", signed_list(lambda lines: lines[::-1]), 3, "bad-history"),
    ("L11", "no-file", lambda f: member(f, "b").unlink(), 3, "missing-member"),
    ("L11", "swapped", lambda f: shutil.copy(member(f, "a"), member(f, "b")), 3, "member-mismatch"),
    ("L11", "damaged", lambda f: flip_last_byte(member(f, "b")), 3, "bad-container"),
    ("L12", "no-blob", lambda f: only(f / "blobs").unlink(), 3, "missing-member"),
    ("L12", "damaged-blob", lambda f: flip_last_byte(only(f / "blobs")), 3, "digest-mismatch"),
]


@pytest.mark.parametrize(("damage", "code", "reason"), [pytest.param(*f[2:], id=f"{f[0]}-{f[1]}") for f in FAULTS])
@pytest.mark.slow
def test_a_fault_is_caught(folder, damage, code, reason):
    damage(folder)
    assert outcome(verify(folder)) == (code, reason)


@pytest.mark.parametrize(("limit", "reached"), [("MAX_COLLECTION_MEMBERS", 3), ("MAX_COLLECTION_INDEXES", 2)])
def test_a_limit_may_be_reached_but_not_passed(folder, monkeypatch, limit, reached):
    monkeypatch.setattr(limits, limit, reached)
    assert outcome(verify(folder)) == (0, None)
    with pytest.raises(UsageError, match="collection-full"):
        add_draft(folder, small_draft(folder.parent), None, CURATOR)
    monkeypatch.setattr(limits, limit, reached - 1)
    assert outcome(verify(folder)) == (3, "limit-exceeded")


def test_a_line_for_each_member_then_one_for_the_whole(folder):
    done = verify(folder)
    *members, whole = done.lines
    assert [(each["name"], each["verdict"]) for each in members] == [(name, "VERIFIED") for name in "abc"]
    assert (done.code, whole["count"], whole["index_id"]) == (0, 3, opened(folder).index_id)
    text = call("verify", folder, "--no-replay", *TRUST).stdout
    assert "VERIFIED on record  b: bug b" in text and whole["index_id"] in text and "none replayed" in text
    schema = json.loads((SCHEMAS / "collection-index.json").read_bytes())
    Draft202012Validator(schema).validate(json.loads(payload_of((folder / "index.dsse.json").read_bytes())))


def test_since_refuses_a_rollback_and_a_rewrite(folder, make, tmp_path):
    seen, old = opened(folder).index_id, shutil.copytree(folder, tmp_path / "old")
    add_to_collection(folder, [(make("d"), "d")], CURATOR)
    for since in (seen, old, old / "index.dsse.json", only(old / "indexes"), opened(folder).index_id):
        assert outcome(verify(folder, "--since", since)) == (0, None)
    assert outcome(verify(old, "--since", folder)) == (4, "history-diverged")
    resign(folder, lines=lines_of(folder)[1:], previous=None)
    assert outcome(verify(folder)) == (0, None)
    assert outcome(verify(folder, "--since", seen)) == (4, "history-diverged")


def test_each_member_meets_the_policy_by_itself(folder, make):
    cosign(member(folder, "a"), witness := key("witness"))
    done = verify(folder, "--witness", witness.public_key.fingerprint, "--min-witnesses", 1)
    assert [line["reason"] for line in done.lines] == [None, *["too-few-witnesses"] * 3]
    add_to_collection(folder, [(make("foreign", STRANGER), None)], CURATOR)
    assert outcome(verify(folder)) == (4, "unknown-signer")
    assert outcome(verify(folder, "--signer", STRANGER.public_key.fingerprint)) == (0, None)


def test_the_gravest_member_gives_the_status(folder, make):
    add_to_collection(folder, [(make("quiet", runs={"buggy": [run_of(passing())]}), "quiet")], CURATOR)
    assert outcome(verify(folder)) == (1, "passes-on-buggy")
    member(folder, "a").unlink()
    done = verify(folder)
    assert (done.code, done.lines[-1]["statuses"]) == (3, {"rejected": 1, "ok": 2, "not-proven": 1})


def test_what_is_not_listed_is_no_member(folder, make):
    shutil.copy(make("stray"), folder / "members")
    relist(lambda lines: [*lines, b"half a li"])(folder)
    done = verify(folder)
    assert (done.code, len(done.lines)) == (0, 4)
    assert "members/stray.exf" in done.lines[-1]["warnings"][0]


def test_a_shared_blob_is_hashed_once(folder, monkeypatch):
    hashed, real = [], reading.holds_blob
    monkeypatch.setattr(reading, "holds_blob", lambda *blob: hashed.append(blob) or real(*blob))
    assert (verify(folder).code, len(hashed)) == (0, 1)


def test_wrong_calls(folder, tmp_path):
    assert outcome(verify(tmp_path)) == (2, "not-a-collection")
    assert outcome(verify(folder, "--since", "abc123")) == (2, "bad-option")
    assert outcome(verify(folder, "--since", tmp_path / "a.exf")) == (2, "bad-option")
    assert outcome(verify(tmp_path / "a.exf", "--since", "0" * 64)) == (2, "bad-option")
    assert outcome(call("witness", folder, "-o", tmp_path / "out", "--json")) == (2, "bad-option")


def test_a_witness_signs_only_the_members_that_hold(folder):
    shutil.copy(member(folder, "a"), member(folder, "b"))
    assert call("keygen").code == 0
    done = call("witness", folder, "--no-replay", "--json", *TRUST)
    assert outcome(done) == (3, "member-mismatch")
    assert [bool(line["attestation"]) for line in done.lines[:-1]] == [True, False, True]
    assert [len(line["witnesses"]) for line in verify(folder).lines[:-1]] == [1, 0, 1]
