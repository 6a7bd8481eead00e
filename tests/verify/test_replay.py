"""Replaying whole exhibits: in another sandbox, from blobs found elsewhere, and when the records prove untrue."""

import shutil
from pathlib import Path

import pytest

from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.docker import needs_docker
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES
from tests.helpers.index import LoopbackIndex, make_wheel, use_only
from tests.helpers.repos import make_repo
from tests.helpers.trials import ending_of
from verifier.support.cache import Cache

OK = ("ok", None)


@pytest.mark.parametrize("name", [pytest.param("docker", marks=needs_docker), "none"])
def test_an_exhibit_from_bubblewrap_replays_in_another_sandbox(exf, packed, name):
    done = exf("verify", packed.file, "--signer", packed.signer, "--sandbox", name, "--reruns", 1, "--json")
    assert (done.code, done.data["replay"], done.data["sandbox"]) == (0, "reproduced", name)


@needs_docker
def test_an_exhibit_from_docker_replays_under_bubblewrap(exf, lab, tmp_path):
    make_repo(tmp_path / "repo", BUGGY, FIXED)
    assert exf.pack(tmp_path / "repo", "--sandbox", "docker").code == 0
    report = lab.verify(tmp_path / "repo.exf")
    assert ending_of(report) == OK
    assert (report.opened.predicate.host.sandbox, report.replay.sandbox) == ("docker", "bwrap")


def test_a_diverged_replay_says_what_happened_and_keeps_the_log(exf, lab, tmp_path):
    unfixed = FIXED_FILES | {"calc.py": b"def add(a, b):\n    return a * b\n"}
    done = exf("verify", lab.exhibit(tmp_path / "a.exf", fixed=unfixed), "--any-signer", "--json")
    assert done.result == (1, "not-proven", "fails-on-fixed")
    assert [done.data[name] for name in ("replay", "verdict", "recorded_verdict")] == [
        "diverged",
        "UNCERTAIN",
        "VERIFIED",
    ]
    assert "assert 2 == 3" in done.data["message"]
    assert "assert 2 == 3" in Path(done.data["details"]["log"]).read_text()


def test_a_flip_for_another_reason_than_the_signed_one_diverges(lab, tmp_path):
    buggy = BUGGY_FILES | {"calc.py": b"def add(a, b):\n    return a + c\n"}
    report = lab.verify(lab.exhibit(tmp_path / "a.exf", buggy=buggy))
    assert ending_of(report) == ("not-proven", "different-failure")
    assert "fails with NameError" in report.error.message
    assert "signed as failing with AssertionError" in report.error.message


def test_the_verifiers_own_ceiling_is_no_verdict(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("EXF_MAX_SECONDS", "1")
    slow = {"calc.py": b"import time\ntime.sleep(50)\n"}
    assert ending_of(lab.verify(lab.exhibit(tmp_path / "a.exf", buggy=slow))) == ("cannot-run", "ceiling-reached")


@pytest.fixture
def thin(lab, tmp_path):
    """A thin exhibit with one wheel that no cache has, in `blobs/`. Returns the exhibit and that wheel's place."""
    wheel, blob = lab.extra_wheel(make_wheel(tmp_path, "rare", files={"rare.py": f"# {tmp_path}\n"}))
    (tmp_path / "blobs").mkdir()
    kept = Path(shutil.copy(blob.path, tmp_path / "blobs" / wheel.sha256))
    return lab.exhibit(tmp_path / "thin.exf", wheels=[(wheel, blob)], thin=True), kept


def test_a_thin_exhibit_takes_blobs_from_a_folder_and_then_from_the_cache(exf, lab, thin):
    exhibit, kept = thin
    assert ending_of(lab.verify(exhibit)) == ("cannot-run", "missing-blob")
    assert exf("verify", exhibit, "--any-signer", "--blobs", kept.parent, "--json").data["replay"] == "reproduced"
    kept.unlink()
    assert ending_of(lab.verify(exhibit)) == OK


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:-1] + b"!"], ids=["cut", "altered"])
def test_a_damaged_blob_is_never_used(lab, cache, thin, damage):
    exhibit, kept = thin
    kept.write_bytes(damage(kept.read_bytes()))
    assert ending_of(lab.verify(exhibit, blob_folders=[kept.parent])) == ("rejected", "digest-mismatch")
    shutil.copy(kept, cache.blob_path(kept.name))
    assert ending_of(lab.verify(exhibit)) == ("cannot-run", "missing-blob")


def test_a_blob_folder_has_to_exist(lab, thin, tmp_path):
    report = lab.verify(thin[0], cache=Cache(tmp_path / "empty"), blob_folders=[tmp_path / "typo"])
    assert ending_of(report) == ("usage", "missing-file")


def test_the_index_confirms_a_wheel_or_gives_it_away(lab, tmp_path, monkeypatch):
    with LoopbackIndex(tmp_path / "index") as index:
        use_only(monkeypatch, PIP_INDEX_URL=index.url)
        published = index.wheel("rare")
        doctored = make_wheel(tmp_path, "rare", files={"rare.py": "VERSION = None\n"})
        honest, false = (
            lab.verify(lab.exhibit(tmp_path / "a.exf", wheels=[lab.extra_wheel(each)], thin=True), check_index=True)
            for each in (published, doctored)
        )
    assert (ending_of(honest), honest.index[published.name]) == (OK, "matches")
    assert any("your index does not list" in warning for warning in honest.warnings)
    assert ending_of(false) == ("untrusted", "index-mismatch")
    assert published.name in false.error.message
