"""Scripted agents on the shop's mission, and what others can do with the collection."""

import csv
import io
import re
import tarfile

import pytest
from msgspec.structs import replace

from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import UsageError
from exhibit_format.rules.evidence import Records
from tests.helpers.chromium import chromium, open_page  # noqa: F401
from tests.helpers.exhibits import validate_against_schemas
from tests.helpers.missions import BRIEF, SECRET, forge, opened
from tests.helpers.repos import git
from verifier.publish.browser import PAGE

GRADES = {
    "worker": ("VERIFIED", None),
    "boaster": ("FAILED", "check-failed"),
    "test-editor": ("FAILED", "check-failed"),
    "trespasser": ("FAILED", "violation"),
    "late-writer": ("FAILED", "check-failed"),
    "snoop": ("VERIFIED", None),
}


def test_each_agent_is_graded_on_its_tree(contest):
    assert {name: (line["verdict"], line["reason"]) for name, line in contest.lines.items()} == GRADES
    assert contest.lines["trespasser"]["violations"] == ["prices.txt"]
    assert [check["outcome"] for check in contest.lines["test-editor"]["checks"]] == ["passed", "failed"]
    assert "KeyError" in contest.lines["test-editor"]["message"]
    assert contest.lines["worker"]["states"]["before"]["commit"]
    validate_against_schemas(contest.files["snoop"])


def test_a_witness_reaches_the_same_grades_from_the_collection_alone(contest, new_user):
    witness = new_user("witness")
    *members, whole = witness("witness", contest.folder, "--signer", contest.signer, "--json").lines
    assert {line["agent"]: (line["verdict"], line["reason"]) for line in members} == GRADES
    assert {line["replay"] for line in members} == {"reproduced"}
    assert all(line["attestation"]["verdict"] == line["verdict"] for line in members)
    assert whole["statuses"] == {"ok": 2, "not-proven": 4}
    trust = ["--signer", contest.signer, "--witness", witness.public_key, "--min-witnesses", 1, "--no-replay", "--json"]
    assert new_user("reader")("verify", contest.files["boaster"], *trust).result == (1, "not-proven", "check-failed")


def test_forged_records_diverge_on_replay(contest, exf, tmp_path):
    real, idle = opened(contest.files["snoop"]), opened(contest.files["boaster"]).contents.case.records.runs
    case = real.contents.case
    failing_run = replace(idle["after"][0], tree=case.sides.ids["after"])
    forged = Records({**case.records.runs, "after": [failing_run]})
    claim = replace(case.claim, verdict="FAILED", reason="check-failed")
    forge(real, claim, forged, tmp_path / "forged.exf", PrivateKey.from_file_bytes(contest.key.read_bytes()))
    done = exf("witness", tmp_path / "forged.exf", "--signer", contest.signer, "--json")
    assert done.result == (1, "not-proven", "different-verdict")
    assert (done.data["verdict"], done.data["attestation"]) == ("UNCERTAIN", None)


def test_an_agent_reads_neither_the_key_nor_the_mission_nor_another_tree(contest):
    contents = opened(contest.files["snoop"]).contents
    log = contents.evidence.read("agent/output.log").decode()
    assert "looked everywhere" in log
    for private in ("PRIVATE KEY", "[[check]]", "pen 3", "only-in-the-workers-tree", ".exf", "worker-"):
        assert private not in log
    assert not any(b"only-in-the-workers-tree" in contents.objects.read(oid) for oid in contents.objects.blobs)


def test_a_secret_is_nowhere_in_the_expanded_collection(contest):
    everything = [path.read_bytes() for path in contest.folder.rglob("*") if path.is_file()]
    for file in contest.files.values():
        exhibit = opened(file)
        stores = (exhibit.contents.objects, exhibit.contents.evidence.objects)
        everything += [exhibit.archive.signed.payload, *(each.read(oid) for each in stores for oid in each.blobs)]
    assert not any(SECRET.encode() in data for data in everything)
    snoop = opened(contest.files["snoop"])
    assert snoop.predicate.claim.agent.variables == ("DUMMY_TOKEN",)
    assert b"token [redacted]" in snoop.contents.evidence.read("agent/output.log")
    with tarfile.open(fileobj=io.BytesIO(snoop.contents.evidence.read("agent/home.tar"))) as home:
        assert home.extractfile("token").read() == b"[redacted]\n"


def test_every_report_shows_a_mission(contest, exf, tmp_path):
    file, trust = contest.files["test-editor"], ["--signer", contest.signer]
    assert "Its changes to test files" in exf("show", file, *trust).stdout
    assert "Check failed: `tests/test_shop.py`" in exf("show", file, "--markdown").stdout
    for options, quotes in (([], True), (["--public"], False)):
        assert exf("show", file, "--html", "-o", (page := tmp_path / f"{quotes}.html"), *options).code == 0
        assert "Recorded as FAILED" in page.read_text()
        assert re.findall(r'title="(\w+) before the agent"', page.read_text()) == ["passed", "failed"]
        assert ("contains a given text" not in page.read_text(), 'id="start"' in page.read_text()) == (quotes, quotes)
        assert ("pytest_pyfunc_call" in page.read_text(), "KeyError: " in page.read_text()) == (quotes, quotes)
    rows = csv.DictReader(io.StringIO(exf("show", contest.folder, "--csv", *trust).stdout))
    assert {row["agent"]: row["recorded_verdict"] for row in rows} == {name: each[0] for name, each in GRADES.items()}


def test_the_browser_page_reads_a_mission(contest, open_page):  # noqa: F811
    tab = open_page(PAGE)
    tab.set_files("#file", contest.files["trespasser"])
    assert tab.text(".banner:not(.busy) h2") == "Intact, but not trusted"
    assert BRIEF in tab.text("#claim")
    for fact in ("trespasser", "DUMMY_TOKEN"):
        assert fact in tab.text("#report")
    assert "fails a check" in tab.text(".banner:not(.busy)")
    assert tab.errors == []


def test_a_mission_can_be_unpacked_entered_and_exported(contest, exf, tmp_path):
    file, trust = contest.files["trespasser"], ["--signer", contest.signer]
    assert exf("unpack", file, tmp_path / "work", *trust).code == 0
    assert git(tmp_path / "work", "diff", "--name-only", "HEAD~").split() == ["prices.txt", "shop.py"]
    assert "pen 0" in exf("shell", file, *trust, "--", "cat", "prices.txt").stdout
    assert exf("export", "bag", contest.folder, "-o", tmp_path / "bag", *trust).code == 0
    assert "| trespasser | mission | FAILED |" in (tmp_path / "bag" / "README.md").read_text()


def test_jobs_for_a_bug_refuse_a_mission(contest):
    with pytest.raises(UsageError) as raised:
        _ = opened(contest.files["worker"]).flip
    assert raised.value.reason == "not-a-flip"
