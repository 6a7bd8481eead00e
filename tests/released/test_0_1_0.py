"""The files that 0.1.0 wrote say today what they said then."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import cli

EXHIBITS = {
    "built.exf": ("3e51b8cb0e8b3917b42bbd5d5f001a0b7da7ddf190ec830ceb976a970d3ea2f1", 0, "VERIFIED"),
    "sha256.exf": ("d8031870d50ee82abecaa89974a80eaf68f319d7ca17b25e679a44bd19f28aec", 0, "VERIFIED"),
    "mission.exf": ("b4d1eb5cfc3f465a365b358ebae7a656ba93120c68b01dcd85d5f8998176cd20", 0, "VERIFIED"),
    "partial.exf": ("06aae38aee76eb5bb606ea16df29782baf2d8c47dee254f4f192c68769f404f4", 1, "PARTIAL"),
}
UNCERTAIN = "d454a978b4f450c66c3921c9de4b1eb84426faed19f78c136afce597c53d7153"
FIRST_INDEX = "d251299e469cd2807bbb000483f37597e81bbd2fa81f88b9f4c7e2b1b1631f3b"
LAST_INDEX = "c2f34cb0387772f32ca9331d3f26ec771fe3d557fd0a8478c4ce70a79ea0ddf3"
TRUST = ("--trust", "allowed_signers", "--revoked", "revoked_keys")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path / "files"))


def call(*argv):
    done = cli.call(*argv, "--json")
    return done.code, done.lines


def verify(path, *more):
    return call("verify", path, "--no-replay", *TRUST, *more)


@pytest.mark.parametrize("name", EXHIBITS)
def test_an_exhibit_keeps_its_id_its_verdict_and_its_files(name):
    code, [report] = verify(name)
    assert (report["id"], code, report["verdict"]) == EXHIBITS[name]
    assert call("unpack", name, "unpacked", "--signer", "author.pub")[0] == 0
    assert "def stock" in next(Path("unpacked").rglob("shop.py")).read_text()


def test_attestations_inside_an_exhibit_and_beside_it_still_count():
    code, [report] = verify("sha256.exf", "--min-witnesses", 1)
    assert (code, [each["killed"] for each in report["strength"]]) == (0, [4])
    assert verify("built.exf", "--min-witnesses", 1)[0] == 4
    assert call("attach", "built.exf", "built.witness.json")[0] == 0
    assert verify("built.exf", "--min-witnesses", 1)[0] == 0


def test_the_collection_keeps_its_history_and_its_witness():
    code, [first, second, summary] = verify("collection", "--since", FIRST_INDEX)
    assert (code, summary["index_id"], first["name"], second["name"]) == (0, LAST_INDEX, "first", "second")
    assert [(each["name"], each["outcome"]) for each in first["witnesses"]] == [("witness", "intact")]


def test_the_ledger_lists_its_record(private_home):
    shutil.copytree("ledger", private_home / "ledger")
    [entry] = call("ledger")[1][0]["entries"]
    code, [report] = verify(entry["file"])
    assert (entry["id"], entry["reason"]) == (report["id"], report["reason"]) == (UNCERTAIN, "fails-on-fixed")
    assert (code, report["verdict"]) == (1, "UNCERTAIN")


def test_the_revoked_key_stays_revoked(private_home):
    shutil.copy("revoked_keys", private_home)
    code, [refusal] = call("trust", "add", "lost", "revoked_keys")
    assert (code, "revoked" in refusal["reason"]) == (2, True)
