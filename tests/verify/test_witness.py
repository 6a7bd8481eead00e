"""`exf witness`, on exhibits whose records are written by hand and whose environment is real."""

import os
import sys
from pathlib import Path

import pytest

from exhibit_format.envelope.archive import read_archive
from tests.helpers.cli import ROOT, User, call
from tests.helpers.exhibits import (
    FIXED_FILES,
    cosign,
    key,
    passing,
    run_of,
    small_exhibit,
    validate_against_schemas,
)
from tests.helpers.trust import OK, ask, check, fingerprint, line, tool, untrusted, usage

AUTHOR = ("--signer", line("author"))
DEMAND = (*AUTHOR, "--witness", line("w"), "--min-witnesses", 1)


def test_a_reproduction_is_cosigned(packed, witness):
    before = read_archive(packed.file).signed.id
    done = witness(packed.file, "--signer", packed.signer, "--reruns", 1, "--at", "2001-01-01")
    assert (done.result, done.data["id"], done.data["replay"]) == (OK, before, "reproduced")
    [seen] = ask("verify", packed.file, "--no-replay", "--signer", packed.signer, *DEMAND).lines
    [said] = seen["witnesses"]
    assert (seen["status"], seen["id"], said["fingerprint"]) == ("ok", before, fingerprint("w"))
    assert (said["checked"], said["sandbox"], said["platform"][:6]) == ("sealed", "bwrap", "linux-")
    assert said["created"] >= seen["created"] and done.data["attestation"]["reruns"] == 1
    assert any("author's own machine" in warning for warning in seen["warnings"])
    validate_against_schemas(packed.file)


def test_a_failure_with_no_fix_can_be_reproduced_independently(runnable, witness):
    path = runnable(fixed=None, expect="AssertionError")
    done = witness(path, "--python", sys.executable)
    assert (done.result, done.data["verdict"]) == (OK, "PARTIAL")
    assert check(path, *DEMAND, "--independent-witnesses", "--accept", "partial") == OK


def test_a_forged_record_gets_nothing_but_a_dissent(runnable, witness):
    path = runnable(fixed=FIXED_FILES | {"calc.py": b"def add(a, b):\n    return a * b\n"})
    before, diverged = path.read_bytes(), (1, "not-proven", "fails-on-fixed")
    done = witness(path)
    assert (done.result, done.data["attestation"], path.read_bytes() == before) == (diverged, None, True)
    done = witness(path, "--dissent")
    said = done.data["attestation"]
    assert (done.result, said["outcome"], said["reason"]) == (diverged, "diverged", "fails-on-fixed")
    assert check(path, *AUTHOR, "--witness", line("w")) == untrusted("witness-dissent")
    assert check(path, *AUTHOR) == OK


def test_without_a_replay_it_is_no_reproduction(exhibit, witness):
    said = witness(exhibit, "--no-replay").data["attestation"]
    assert (said["checked"], said["outcome"], said["host"]["sandbox"]) == ("integrity", "intact", None)
    assert check(exhibit, *DEMAND) == untrusted("too-few-witnesses")


def uncertain(path):
    small_exhibit(path, key("author"), runs={"buggy": [run_of(passing())]})


def damaged(path):
    path.write_bytes(path.read_bytes()[:-1])


@pytest.mark.parametrize(
    ("prepare", "options", "result"),
    [
        (uncertain, ["--dissent"], (1, "not-proven", "passes-on-buggy")),
        (uncertain, ["--no-replay"], (1, "not-proven", "passes-on-buggy")),
        (damaged, ["--dissent"], (3, "rejected", "bad-container")),
        (lambda path: small_exhibit(path, key("stranger")), ["--dissent"], untrusted("unknown-signer")),
        (lambda path: small_exhibit(path, key("w")), ["--any-signer"], usage("author-as-witness")),
        (lambda _: None, ["--dissent", "--toolchain", "3.1"], (5, "cannot-run", "no-python")),
        (lambda _: call("trust", "revoke", line("w")), [], usage("revoked-key")),
        (lambda _: None, ["--no-replay", "--dissent"], usage("bad-option")),
    ],
)
def test_nothing_is_signed(exhibit, witness, prepare, options, result):
    prepare(exhibit)
    before = exhibit.read_bytes()
    assert (witness(exhibit, *options).result, exhibit.read_bytes()) == (result, before)


def test_other_witnesses_stop_it_only_if_it_asks(exhibit, witness):
    call("trust", "add", "other", line("other"), "--role", "witness")
    assert witness(exhibit, "--no-replay", "--min-witnesses", 1).result == untrusted("too-few-witnesses")
    cosign(exhibit, key("other"), outcome="diverged")
    assert witness(exhibit, "--no-replay", "--min-witnesses", 1).result == untrusted("witness-dissent")
    done = witness(exhibit, "--no-replay")
    assert done.result == OK
    assert ("other", "trusted", "diverged") in [
        (w["name"], w["standing"], w["outcome"]) for w in done.data["witnesses"]
    ]


def test_an_attestation_in_a_file_of_its_own(exhibit, witness, tmp_path):
    before, apart = exhibit.read_bytes(), tmp_path / "w.json"
    assert witness(exhibit, "--no-replay", "-o", apart).result == OK
    assert witness(exhibit, "-o", apart).result == usage("output-exists")
    assert witness(exhibit, "-o", exhibit, "--force").result == usage("bad-option")
    assert witness(exhibit, "-o", tmp_path, "--force").result == usage("not-a-file")
    assert witness(exhibit, "-o", tmp_path / "absent" / "w.json").result == usage("cannot-access")
    assert exhibit.read_bytes() == before
    assert ask("attach", exhibit, apart).result == OK
    assert [each.signer for each in read_archive(exhibit).attestations.values()] == [key("w").public_key]


def test_the_example(tmp_path, cache, monkeypatch):
    for name in ("author", "witness1", "witness2", "stranger"):
        User(tmp_path / "homes" / name, cache)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shown = tool("sh", ROOT / "examples" / "witnesses" / "run.sh", tmp_path)
    assert "whom you do not know; reproduced by 2 trusted witnesses" in shown
    assert len({path.read_text() for path in tmp_path.glob("homes/*/key.pub")}) == 3
