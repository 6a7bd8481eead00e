import stat

from exhibit_format.errors import CannotRun
from tests.helpers.cli import BUGGY, FIXED, call
from tests.helpers.collections import CURATOR, outcome, verify
from tests.helpers.exhibits import key, passing, run_of, small_draft
from tests.helpers.repos import make_repo
from verifier.collection.ledger import keep_silence, ledger_folder, note_failure


def silence(scratch, signer=CURATOR, text="quiet"):
    draft = small_draft(scratch, text=text, runs={"buggy": [run_of(passing())]})
    return keep_silence(draft, signer, "it passes without the fix")


def listed(*options):
    return call("ledger", "--json", *options).data


def test_a_real_uncertain_pack_is_kept_with_its_records(exf, tmp_path):
    make_repo(repo := tmp_path / "repo", BUGGY, FIXED | {"tests/test_shop.py": "def test_it():\n    pass\n"})
    done = exf.pack(repo)
    assert (done.code, done.data["verdict"], done.data["file"]) == (1, "UNCERTAIN", None)
    [entry] = listed()["entries"]
    assert (entry["kind"], entry["reason"], entry["file"]) == ("uncertain", done.data["reason"], done.data["record"])
    shown = exf("show", entry["file"], "--json").data
    assert (shown["recorded_verdict"], shown["id"]) == ("UNCERTAIN", entry["id"])
    assert stat.S_IMODE(ledger_folder().stat().st_mode) == 0o700
    assert not any((ledger_folder() / "blobs").iterdir())


def test_a_failure_before_the_judge_is_noted_but_a_wrong_call_is_not(tmp_path):
    make_repo(repo := tmp_path / "repo", BUGGY, {"shop.py": FIXED["shop.py"]})
    assert outcome(call("pack", "--repo", repo, "-o", tmp_path / "a.exf", "--json")) == (2, "missing-test")
    assert outcome(call("pack", "--repo", repo, "-o", tmp_path, "--json")) == (2, "cannot-write")
    [entry] = listed()["entries"]
    assert (entry["kind"], entry["reason"], entry["what"], entry["file"]) == (
        "failure",
        "missing-test",
        str(repo),
        None,
    )


def test_a_ledger_that_cannot_be_written_changes_no_result(tmp_path):
    make_repo(repo := tmp_path / "repo", BUGGY, BUGGY | {"tests/test_shop.py": FIXED["tests/test_shop.py"]})
    pack = ("pack", "--repo", repo, "-o", tmp_path / "a.exf", "--json")
    ledger_folder().write_text("a file is in the way")
    done = call(*pack)
    assert (*outcome(done), done.data["record"]) == (1, "no-change", None)
    assert "could not be kept" in done.stderr
    assert outcome(call(*pack, "--fixed", "no-such-commit"))[0] == 2
    ledger_folder().unlink()
    assert outcome(call(*pack)) == (1, "no-change")
    assert listed()["reasons"] == {"no-change": 1}


def test_it_is_a_collection_whichever_key_packed(tmp_path):
    other = key("other")
    assert silence(tmp_path, other, "first") and silence(tmp_path)
    done = verify(ledger_folder(), "--signer", other.public_key.fingerprint)
    assert (done.code, done.lines[-1]["reasons"]) == (1, {"passes-on-buggy": 2})


def test_counting_filtering_and_clearing(tmp_path):
    assert listed()["count"] == 0 and not ledger_folder().exists()
    record = silence(tmp_path)
    for _ in range(2):
        note_failure(CannotRun("build-failed", "no \x1b[2J compiler"), what="calc \udcff")
    assert list(listed()["reasons"].items()) == [("build-failed", 2), ("passes-on-buggy", 1)]
    assert listed("--reason", "build-failed")["count"] == 2
    text = call("ledger").stdout
    assert f"exf show {record}" in text and "\x1b" not in text
    assert outcome(call("ledger", "--clear", "--reason", "flaky", "--json")) == (2, "bad-option")
    assert (listed("--clear")["deleted"], listed()["count"], record.exists()) == (3, 0, False)
    assert silence(tmp_path).exists()


def test_credentials_are_not_noted():
    url = "https://me:hunter/2@git.example/repo.git?token=hunter3"
    note_failure(CannotRun("clone-failed", f"cannot reach {url} today"), what=url)
    assert "hunter" not in (ledger_folder() / "notes.jsonl").read_text()
    assert listed()["entries"][0]["what"] == "https://git.example/repo.git"


def test_damage_hides_no_other_entry(tmp_path):
    silence(tmp_path)
    (ledger_folder() / "notes.jsonl").write_text('{"created": "20')
    note_failure(CannotRun("build-failed", "no compiler"), what="calc")
    assert listed()["reasons"] == {"build-failed": 1, "passes-on-buggy": 1}
    (ledger_folder() / "index.dsse.json").write_text("{")
    assert silence(tmp_path, text="later") is None
    assert (listed()["count"], len(listed()["warnings"])) == (2, 2)
