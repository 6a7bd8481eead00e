import os
import subprocess
import sys
from pathlib import Path

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.cli import BUGGY, ROOT, TEST
from tests.helpers.exhibit_a import CASE, SOURCES, archive, line, write_zip
from tests.helpers.repos import make_repo
from verifier.importers.exhibit_a.bundle import read_bundle
from verifier.importers.exhibit_a.signatures import Credentials
from verifier.importers.exhibit_a.states import take_case_states
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context

SAMPLES = os.environ.get("EXF_TEST_SAMPLES")


def imported(exf, file, *args):
    return exf("import", file, "--reruns", 1, "--json", *args)


def states(path, **options):
    return take_case_states(read_bundle(path, Credentials()), PackRequest(**options), Context())


def test_the_example(exf):
    variables = exf.environment(PATH=f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    done = subprocess.run(["sh", ROOT / "examples/import/run.sh"], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "VERIFIED  An unknown SKU raises KeyError" in done.stdout
    assert "the author's records say that the test fails on the buggy side" in done.stdout
    assert "with the Case's test_sku.py added" in done.stdout


def test_a_claimed_verdict_is_not_carried_over(exf, tmp_path):
    entries = archive(4, sources={"target": SOURCES["base"], "base": BUGGY})
    done = imported(exf, write_zip(tmp_path / "a.eef", entries))
    assert done.result == (1, "not-proven", "passes-on-buggy")
    assert (done.data["verdict"], done.data["imported"]["claimed_verdict"]) == ("UNCERTAIN", "VERIFIED")
    assert "signature was not checked" in done.data["warnings"][0]
    assert Path(done.data["record"]).exists()
    assert not list(exf.home.glob("*.exf"))


def test_withholding_applies_to_an_archive_too(exf, tmp_path):
    file = write_zip(tmp_path / "a.eef", archive(sources={"target": BUGGY | {".env": "TOKEN=1", "copy": "TOKEN=1"}}))
    assert imported(exf, file, "--withhold", ".env").result == (2, "usage", "withheld-copy")


def test_an_archive_with_no_fix_is_partial(exf, tmp_path):
    done = imported(exf, write_zip(tmp_path / "a.eef", archive(sources={"target": BUGGY})))
    assert (done.code, done.data["verdict"], done.data["file"]) == (0, "PARTIAL", "case-0123456789ab.exf")


def test_a_commit_stays_one_unless_the_test_has_to_be_added(tmp_path):
    repo, file = str(tmp_path / "repo"), tmp_path / "case.json"
    buggy, fixed, tested = make_repo(repo, BUGGY, SOURCES["base"], SOURCES["base"] | {"test_case.py": TEST})
    for target, kept in ((fixed, None), (tested, tested)):
        file.write_bytes(line(CASE | {"base_commit": buggy, "target_commit": target}))
        intake, notes = states(file, repo=repo)
        assert [state.commit for state in intake.states.values()] == [buggy, kept]
        assert notes == ([] if kept else [f"the fixed state is commit {fixed} with the Case's test_case.py added"])


def test_an_archive_gets_its_commits_only_from_a_repository_that_agrees(tmp_path):
    repo, file = str(tmp_path / "repo"), tmp_path / "a.eef"
    buggy, fixed = make_repo(repo, BUGGY, SOURCES["base"])
    write_zip(file, archive(case=CASE | {"base_commit": buggy, "target_commit": fixed}))
    assert states(file)[0].states["buggy"].commit is None
    assert states(file, repo=repo)[0].states["buggy"].commit == buggy
    write_zip(file, archive(case=CASE | {"base_commit": fixed, "target_commit": buggy}))
    with pytest.raises(UsageError, match="source-mismatch"):
        states(file, repo=repo)


def test_the_repository_that_a_case_names_is_not_opened(exf, tmp_path):
    buggy, fixed = make_repo(tmp_path / "repo", BUGGY, SOURCES["base"])
    file = tmp_path / "case.json"
    file.write_bytes(line(CASE | {"repo": str(tmp_path / "repo"), "base_commit": buggy, "target_commit": fixed}))
    assert imported(exf, file).result == (2, "usage", "not-a-repository")


@pytest.mark.skipif(not SAMPLES, reason="EXF_TEST_SAMPLES names no folder of archives that Exhibit A made")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exhibit-a-v2.eef", (0, "VERIFIED", None)),
        ("exhibit-a-v2-false-verified-skip.eef", (1, "UNCERTAIN", "not-run")),
    ],
)
def test_archives_that_exhibit_a_made(exf, name, expected):
    folder = Path(SAMPLES).absolute()
    done = imported(exf, folder / name, "--hmac-key", folder / "exhibit-a-sample-hmac.txt")
    assert (done.code, done.data["verdict"], done.data["reason"]) == expected
    assert done.data["imported"]["signature"] == "verified"
