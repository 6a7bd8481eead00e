"""Dating one exhibit with `openssl ts`, and what a reader then sees. The vectors hold the rules one by one."""

import base64
import codecs
import json
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from jsonschema import validate
from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

import exhibit_format as xf
from exhibit_format import limits
from exhibit_format.envelope.archive import read_archive
from exhibit_format.trust.timestamps import sign_timestamp
from exhibit_format.trust.tokens import is_trusted, read_token
from tests.helpers.cli import ROOT, call
from tests.helpers.collections import CURATOR, TRUST
from tests.helpers.exhibits import attach, cosign, key, members_of, payload_of, small_exhibit
from tests.helpers.trust import OK, ask, check, fingerprint, key_file, untrusted, usage
from tests.helpers.tsa import Authority, serving


def listed(path, *options):
    done = ask("verify", path, "--no-replay", *TRUST, *options)
    assert done.result == OK
    return done.data["timestamps"]


def only_statement(path):
    [envelope] = members_of(path)[2].values()
    return json.loads(payload_of(envelope))


def only_response(path):
    return base64.b64decode(only_statement(path)["predicate"]["response"])


def test_a_token_is_trusted_only_under_its_own_root(exhibit, tsa, root, tmp_path):
    assert listed(exhibit, *root) == []
    before = datetime.now(UTC).replace(microsecond=0)
    stamped = ask("timestamp", exhibit, *tsa).data
    time = stamped["time"]
    assert before <= datetime.fromisoformat(time) <= datetime.now(UTC)
    assert (stamped["added"], stamped["trusted"]) == (True, False)
    same_names = Authority(tmp_path / "other").root
    assert listed(exhibit, *root) == [{"time": time, "trusted": True}]
    assert listed(exhibit) == listed(exhibit, "--tsa-root", same_names) == [{"time": time, "trusted": False}]
    assert listed(exhibit, "--tsa-root", same_names, *root) == [{"time": time, "trusted": True}]
    validate(only_statement(exhibit), json.loads((ROOT / "spec/schemas/timestamp-statement.json").read_text()))


def test_an_exhibit_outlives_its_key_but_not_its_revocation(exhibit, tsa, root, after_expiry):
    assert check(exhibit, *after_expiry, *root) == untrusted("expired-key")
    ask("timestamp", exhibit, *tsa)
    assert check(exhibit, *after_expiry, *root) == OK
    refused = ask("verify", exhibit, "--no-replay", *after_expiry)
    assert refused.result == untrusted("expired-key")
    assert "--tsa-root" in refused.data["hint"]
    assert [each["trusted"] for each in refused.data["timestamps"]] == [False]
    assert check(exhibit, *after_expiry, *root, "--revoked", fingerprint("curator")) == untrusted("revoked-key")
    assert f"--signer {fingerprint('curator')}" in call("show", exhibit, *after_expiry, *root).stdout
    assert "--signer" not in call("show", exhibit, *after_expiry).stdout


def test_a_token_does_not_date_another_exhibit(exhibit, tsa, root, after_expiry, tmp_path):
    ask("timestamp", exhibit, *tsa)
    other = tmp_path / "other.exf"
    other_id = small_exhibit(other, CURATOR, text="another claim")
    attach(other, *members_of(exhibit)[2].values())
    attach(other, sign_timestamp(other_id, only_response(exhibit), CURATOR))
    assert listed(other, *root) == []
    assert check(other, *after_expiry, *root) == untrusted("expired-key")


@pytest.mark.slow
def test_a_response_with_any_one_byte_changed_is_not_trusted(exhibit, tsa, authority):
    """That includes the parts that the authority does not sign, such as its copy of the root."""
    ask("timestamp", exhibit, *tsa)
    response = only_response(exhibit)
    roots = [x509.load_pem_x509_certificate(authority.root.read_bytes()).public_bytes(Encoding.DER)]
    assert is_trusted(read_token(response), roots)
    still_trusted = []
    for place, byte in enumerate(response):
        token = read_token(response[:place] + bytes([byte ^ 1]) + response[place + 1 :])
        if token and is_trusted(token, roots):
            still_trusted.append(place)
    assert still_trusted == []


def test_a_changed_attestation_is_passed_over(exhibit, tsa, root, tmp_path):
    ask("timestamp", exhibit, *tsa)
    [envelope] = members_of(exhibit)[2].values()
    copy = tmp_path / "copy.exf"
    assert small_exhibit(copy, CURATOR) == read_archive(exhibit).signed.id
    for place in range(0, len(envelope), 150):
        attach(copy, envelope[:place] + bytes([envelope[place] ^ 1]) + envelope[place + 1 :])
    assert listed(copy, *root) == []


def test_every_view_says_whether_the_date_is_trusted(exhibit, tsa, root):
    day = ask("timestamp", exhibit, *tsa).data["time"][:10]
    for view in (["verify", "--no-replay"], ["show"], ["show", "--markdown"], ["show", "--html"]):
        trusting = call(*view, exhibit, *TRUST, *root).stdout.lower()
        doubting = call(*view, exhibit, *TRUST).stdout.lower()
        assert f"signed no later than {day}" in trusting
        assert "not trusted" not in trusting
        assert f"token says {day}" in doubting
        assert "not trusted" in doubting
        assert "no later than" not in doubting


def test_the_library_gives_only_a_trusted_time(exhibit, tsa, authority):
    time = datetime.fromisoformat(ask("timestamp", exhibit, *tsa).data["time"])
    der = x509.load_pem_x509_certificate(authority.root.read_bytes()).public_bytes(Encoding.DER)
    assert xf.open_exhibit(exhibit, trust=xf.TrustPolicy(any_signer=True, tsa_roots=(der,))).trusted_time == time
    assert xf.open_exhibit(exhibit, trust=xf.TrustPolicy(any_signer=True)).trusted_time is None
    with pytest.raises(xf.UsageError, match="bad-certificate"):
        xf.open_exhibit(exhibit, trust=xf.TrustPolicy(any_signer=True, tsa_roots=(b"junk",)))


def test_roots_are_read_as_people_save_them(exhibit, tsa, authority, tmp_path):
    ask("timestamp", exhibit, *tsa)
    pem = authority.root.read_text()
    chain = x509.load_pem_x509_certificates((authority.folder / "chain.pem").read_bytes())
    forms = {
        "der": chain[-1].public_bytes(Encoding.DER),
        "crlf": codecs.BOM_UTF8 + pem.replace("\n", "\r\n").encode(),
        "utf-16": pem.encode("utf-16"),
        "indented": ("Racine é\n" + pem.replace("\n", " \n\n  ")).encode("cp1252"),
        "bundle": (authority.folder / "chain.pem").read_bytes() + pem.encode(),
        "pkcs7": pkcs7.serialize_certificates(chain, Encoding.DER),
        "pkcs7-pem": pkcs7.serialize_certificates(chain, Encoding.PEM),
    }
    for name, data in forms.items():
        (tmp_path / name).write_bytes(data)
        assert listed(exhibit, "--tsa-root", tmp_path / name)[0]["trusted"], name


def test_a_file_that_is_no_root_is_refused_by_name(exhibit, authority, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(authority.root.read_bytes()[:200])
    for path in (tmp_path / "empty", tmp_path / "cut", exhibit, authority.folder / "signer.pem"):
        done = ask("verify", exhibit, "--tsa-root", path)
        assert done.result == usage("bad-certificate")
        assert str(path) in done.data["message"]
    assert check(exhibit, "--tsa-root", tmp_path / "absent") == usage("missing-file")


def test_a_bad_answer_leaves_the_exhibit_as_it_was(exhibit, authority, tmp_path):
    def again(request):
        """The same digest, as an earlier request would have had it, with another nonce."""
        return 200, authority.answer(request[:-4] + bytes([request[-4] ^ 1]) + request[-3:])

    other_digest = TimestampRequestBuilder(b"other", HashAlgorithm.SHA256).build().as_bytes()
    weak = Authority(tmp_path / "weak", digest="sha1")
    answers = {
        "answered 404": lambda _: (404, b""),
        "not a time-stamp response": lambda _: (200, b"<html>"),
        "too large": lambda _: (200, bytes(200_000)),
        "did not grant the request: Bad request format": lambda _: (200, authority.answer(b"junk")),
        "no token for the digest": lambda _: (200, authority.answer(other_digest)),
        "another request": again,
        "weaker than SHA-256": lambda request: (200, weak.answer(request)),
    }
    before = exhibit.read_bytes()
    for words, answer in answers.items():
        with serving(answer) as url:
            done = ask("timestamp", exhibit, "--tsa", url.replace("//", "//ada:secret@"))
        assert (done.code, words in done.data["message"]) == (5, True), done
        assert "secret" not in done.stdout + done.stderr
    with authority.serving() as url:
        assert ask("timestamp", exhibit, "--tsa", url, "--tsa-root", weak.root).result == untrusted("unknown-authority")
    assert ask("timestamp", exhibit, "--tsa", "tsa.pem").result == usage("bad-option")
    assert ask("timestamp", exhibit).result == usage("bad-option")
    assert exhibit.read_bytes() == before


def test_a_busy_authority_is_asked_again(exhibit, authority):
    statuses = iter([503, 200])
    with serving(lambda request: (next(statuses), authority.answer(request))) as url:
        assert ask("timestamp", exhibit, "--tsa", url).result == OK


def test_a_strangers_token_stays_in_a_full_exhibit_if_it_is_the_earliest(exhibit, tsa, root, tmp_path, monkeypatch):
    """Its signer has the most attestations here, so it would be the first to go."""
    monkeypatch.setattr(limits, "MAX_ATTESTATIONS", 4)
    stranger = key_file(tmp_path, "stranger")
    earliest = ask("timestamp", exhibit, *tsa, "--key", stranger).data["time"]
    for _ in range(3):
        ask("timestamp", exhibit, *tsa, "--key", stranger)
    small_exhibit(tmp_path / "copy.exf", CURATOR)
    for number in range(8):
        (tmp_path / "loose.json").write_bytes(cosign(tmp_path / "copy.exf", key(f"witness {number}")))
        small_exhibit(tmp_path / "copy.exf", CURATOR)
        assert len(ask("attach", exhibit, tmp_path / "loose.json", *root).data["evicted"]) == 1
    assert listed(exhibit, *root)[0] == {"time": earliest, "trusted": True}


def test_the_authors_token_stays_even_with_someone_who_names_no_root(exhibit, tsa, root, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ATTESTATIONS", 2)
    ask("timestamp", exhibit, *tsa, "--key", key_file(tmp_path, "curator"))
    for number in range(6):
        witness = key_file(tmp_path, f"witness {number}")
        assert ask("witness", exhibit, *TRUST, "--no-replay", "--key", witness).result == OK
    assert [each["trusted"] for each in listed(exhibit, *root)] == [True]
