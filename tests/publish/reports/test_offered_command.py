"""The command that a report offers is run here, and must decide as the report did."""

import html
import re
import shlex

import pytest

from tests.helpers.cli import Done
from tests.helpers.exhibits import cosign, key
from tests.publish.reports.specimens import OUTCOMES, mixed_collection
from verifier.cli.main import run

AUTHOR, WITNESS, OTHER = (key(name).public_key.fingerprint for name in ("author", "witness", "other"))
FORMS = [(), ("--markdown",), ("--html",)]


@pytest.fixture
def follow(capsys, tmp_path, monkeypatch):
    """Run the command in a report, and return its status and reason."""
    monkeypatch.chdir(tmp_path)

    def follow_report(text):
        command = re.search(r"exf verify [^<\n]*", text)[0]
        done = Done(run([*shlex.split(html.unescape(command))[1:], "--no-replay", "--json"]), *capsys.readouterr())
        return done.result[1:]

    return follow_report


@pytest.mark.parametrize("form", FORMS)
def test_a_revoked_signer_is_never_offered(show, make, follow, form):
    text = show(make(), *form, "--signer", AUTHOR, "--revoked", AUTHOR).stdout
    assert "--signer" not in text
    assert "key is revoked" in text
    assert follow(text) == ("untrusted", "revoked-key")


def test_an_expired_signer_is_never_offered(show, make, tmp_path):
    (tmp_path / "signers").write_text(f'ada valid-before="20200101Z" {key("author").public_key.openssh}\n')
    assert "--signer" not in show(make(), "--html", "--trust", tmp_path / "signers").stdout


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--signer", AUTHOR, "--min-witnesses", 1), ("ok", None)),
        (("--signer", AUTHOR, "--min-witnesses", 2), ("untrusted", "too-few-witnesses")),
        (("--signer", AUTHOR, "--independent-witnesses"), ("untrusted", "too-few-witnesses")),
        (("--vouch",), ("ok", None)),
        (("--vouch", "--revoked", WITNESS), ("untrusted", "unknown-signer")),
    ],
)
def test_witness_rules_are_kept(show, make, follow, options, expected):
    cosign(path := make("it's $(a) fix.exf", **OUTCOMES["open"]), key("witness"))
    text = show(path, "--html", "--witness", WITNESS, "--witness", OTHER, *options).stdout
    assert follow(text) == expected
    assert OTHER not in text


@pytest.mark.parametrize("rule", [("--signer", AUTHOR, "--min-witnesses", 1), ("--vouch",)])
def test_a_refusal_names_the_revocation_that_caused_it(show, make, rule):
    cosign(path := make(), key("witness"))
    text = show(path, "--html", "--witness", WITNESS, "--revoked", WITNESS, *rule).stdout
    assert f"the witness {WITNESS} does not count, because that key is revoked" in text


def test_an_index_refuses_a_revoked_curator(show, tmp_path, author, follow):
    mixed_collection(tmp_path / "fixes", author.key)
    show(tmp_path / "fixes", "--html", "-o", tmp_path / "site", "--revoked", AUTHOR)
    text = (tmp_path / "site/index.html").read_text(encoding="utf-8")
    assert text.count('<span class="tag bad">revoked</span>') == len(OUTCOMES)
    assert follow(text) == ("untrusted", "revoked-key")
