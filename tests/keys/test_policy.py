"""What meets a policy, and what never helps to."""

import shutil

import pytest

from tests.helpers.cli import call
from tests.helpers.exhibits import attach, cosign, key, small_exhibit
from tests.helpers.trust import OK, ask, check, fingerprint, line, untrusted, usage

AUTHOR = ("--signer", line("author"))
TOO_FEW = untrusted("too-few-witnesses")


def trust(name, *options, key_of=None):
    assert ask("trust", "add", name, line(key_of or name), *options).result == OK


def test_saved_authors_are_the_default_and_signer_replaces_them(exhibit):
    assert check(exhibit) == untrusted("unknown-signer")
    trust("Ada L", key_of="author")
    assert "signed by Ada L" in call("verify", exhibit, "--no-replay").stdout
    assert check(exhibit, "--signer", line("other")) == untrusted("unknown-signer")


def test_a_named_file_replaces_the_saved_one_but_not_the_revocations(exhibit, tmp_path):
    trust("author")
    trust("other", "--trust", theirs := tmp_path / "theirs")
    assert check(exhibit, "--trust", theirs) == untrusted("unknown-signer")
    trust("author", "--trust", theirs)
    assert check(exhibit, "--trust", theirs) == OK
    ask("trust", "revoke", "author")
    (empty := tmp_path / "empty").touch()
    for options in (("--trust", theirs), ("--revoked", empty), AUTHOR, ("--any-signer",)):
        assert check(exhibit, *options) == untrusted("revoked-key")


def test_a_named_revocation_list(exhibit, tmp_path):
    ask("trust", "revoke", fingerprint("author"), "--revoked", theirs := tmp_path / "revoked")
    assert (check(exhibit, *AUTHOR), check(exhibit, *AUTHOR, "--revoked", theirs)) == (OK, untrusted("revoked-key"))


def test_a_list_that_cannot_be_read_is_not_an_empty_one(exhibit, tmp_path, private_home):
    for option in ("--trust", "--revoked"):
        assert check(exhibit, *AUTHOR, option, tmp_path / "absent") == usage("missing-file")
        assert check(exhibit, *AUTHOR, option, tmp_path) == usage("unreadable-file")
    (private_home / "revoked_keys").symlink_to(tmp_path / "absent")
    assert check(exhibit, *AUTHOR) == usage("missing-file")


@pytest.mark.parametrize(
    ("at", "valid"),
    [("2019-12-31T23:59:59Z", False), ("2020-01-01", True), ("2020-06-30T23:59:59Z", True), ("2020-07-01", False)],
)
def test_a_window_includes_its_first_and_last_day(exhibit, at, valid):
    trust("author", "--valid-after", "2020-01-01", "--valid-before", "2020-06-30")
    assert check(exhibit, "--at", at) == (OK if valid else untrusted("expired-key"))


def test_a_narrower_window_takes_effect_whatever_date_the_exhibit_claims(exhibit):
    trust("author")
    trust("author", "--valid-before", "2025-01-02")
    assert check(exhibit) == untrusted("expired-key")


def test_roles_are_separate(exhibit):
    cosign(exhibit, key("w"))
    trust("author", "--role", "witness")
    trust("w", "--role", "author")
    assert check(exhibit) == untrusted("unknown-signer")
    assert check(exhibit, *AUTHOR, "--min-witnesses", 1) == TOO_FEW
    trust("w", "--role", "both")
    assert check(exhibit, *AUTHOR, "--min-witnesses", 1) == OK


def test_naming_a_witness_demands_nothing(exhibit):
    assert check(exhibit, *AUTHOR, "--witness", line("w")) == OK


def moved_from_another_exhibit(exhibit):
    small_exhibit(other := exhibit.with_name("other.exf"), key("author"), text="another claim")
    attach(exhibit, cosign(other, key("second")))


def revoked(exhibit):
    cosign(exhibit, key("second"))
    ask("trust", "revoke", "second")


def expired(exhibit):
    cosign(exhibit, key("second"))
    trust("second", "--role", "witness", "--valid-before", "2025-06-01")


def one_key_under_two_names(exhibit):
    cosign(exhibit, key("first"), created="2025-02-02T00:00:00Z")
    copy = exhibit.with_name("copy")
    ask("trust", "add", "alias", line("first"), "--role", "witness", "--trust", copy)
    with open(ask("trust", "list").data["file"], "a") as file:
        file.write(copy.read_text())


NO_HELP = {
    "one key under two names": one_key_under_two_names,
    "the author": lambda exhibit: cosign(exhibit, key("author")),
    "moved": moved_from_another_exhibit,
    "revoked": revoked,
    "expired": expired,
    "a stranger": lambda exhibit: cosign(exhibit, key("stranger")),
    "a stranger's dissent": lambda exhibit: cosign(exhibit, key("stranger"), outcome="diverged"),
    "a stranger under a trusted name": lambda exhibit: cosign(exhibit, key("stranger"), witness=line("second")),
    "junk": lambda exhibit: attach(exhibit, b"\xff not JSON"),
    "no replay": lambda exhibit: cosign(exhibit, key("second"), checked="integrity", outcome="intact"),
}


@pytest.mark.parametrize("case", NO_HELP)
def test_it_neither_helps_nor_spoils(exhibit, case):
    for name in ("author", "first", "second"):
        trust(name, "--role", "witness")
    cosign(exhibit, key("first"))
    NO_HELP[case](exhibit)
    assert check(exhibit, *AUTHOR, "--min-witnesses", 2) == TOO_FEW
    assert check(exhibit, "--vouch", "--min-witnesses", 2) == untrusted("unknown-signer")
    assert check(exhibit, *AUTHOR, "--min-witnesses", 1) == OK


def test_vouching_has_to_be_asked_for_and_takes_a_witness(exhibit):
    trust("w", "--role", "witness")
    assert "0 of the 1" in ask("verify", exhibit, "--no-replay", "--vouch").data["message"]
    cosign(exhibit, key("w"))
    assert check(exhibit, "--min-witnesses", 1) == untrusted("unknown-signer")
    assert ask("verify", exhibit, "--no-replay", "--vouch").data["trust"] == "vouched"


def test_independent_witnesses_demands_at_least_one(exhibit):
    options = (*AUTHOR, "--witness", line("w"), "--independent-witnesses")
    cosign(exhibit, key("w"))
    assert check(exhibit, *options) == TOO_FEW
    cosign(exhibit, key("w"), checked="independent")
    assert check(exhibit, *options) == OK


def test_ones_own_key_is_trusted_as_author(exhibit, private_home, monkeypatch):
    (private_home / "key").write_bytes(key("author").to_file_bytes())
    (private_home / "key.pub").write_text(line("one that it replaced"))
    assert check(exhibit) == OK
    assert check(exhibit, "--signer", line("other")) == untrusted("unknown-signer")
    shutil.copy(exhibit, private_home / "key")
    assert check(exhibit, *AUTHOR) == OK
    monkeypatch.setenv("EXF_KEY", key("author").to_file_bytes().decode())
    assert check(exhibit) == OK
