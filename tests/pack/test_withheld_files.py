"""Exhibits with withheld files: every command works with them, and an absence never counts as the bug."""

import csv
import json

import pytest

from exhibit_format import TrustPolicy, open_exhibit
from exhibit_format.git.packs import pack_bytes
from tests.helpers.agents import scripted
from tests.helpers.cli import BUGGY, FIXED, TEST, call
from tests.helpers.missions import HEAD
from tests.helpers.repos import git, make_repo, remove_object

FILES = {".env": "API_TOKEN=hunter2hunter2\n", "big.bin": "large"}
GOOD = {"shop.py": FIXED["shop.py"] + "# at first\n"}


@pytest.fixture
def repo(tmp_path):
    """A history of a good, a buggy and a fixed commit, in a clone that lacks `big.bin`."""
    make_repo(tmp_path / "repo", GOOD | FILES, BUGGY | FILES, FIXED | FILES)
    remove_object(tmp_path / "repo", "HEAD:big.bin")
    return tmp_path / "repo"


def pack(repo, *options):
    return call("pack", "--repo", repo, "--reruns", 1, "-o", repo.with_suffix(".exf"), "--json", *options)


@pytest.mark.slow
def test_every_command_works_without_the_bytes(exf, repo, tmp_path):
    packed = pack(repo, "--withhold", ".env").data
    assert (packed["verdict"], packed["withheld"], packed["secrets"]) == ("VERIFIED", sorted(FILES), [])
    file = packed["file"]
    exhibit = open_exhibit(file, trust=TrustPolicy(any_signer=True))
    assert exhibit.withheld == sorted(FILES)
    assert exhibit.states["fixed"].commit == git(repo, "rev-parse", "HEAD")
    assert exhibit._opened.predicate.requires == ("withheld-files",)
    assert b"hunter2" not in b"".join(pack_bytes(exhibit._opened.contents.objects))

    verified = call("verify", file, "--json", "--strict")
    assert (verified.code, verified.data["withheld"]) == (0, sorted(FILES))
    for form in ([], ["--markdown"], ["--html"], ["--html", "--public"]):
        assert ".env, big.bin" in call("show", file, *form).stdout
    [row] = csv.DictReader(call("show", file, "--csv").stdout.splitlines())
    assert row["withheld_files"] == "2"

    unpacked = call("unpack", file, tmp_path / "out").stdout
    assert "-- pytest tests/test_shop.py::test_it" in unpacked
    assert git(tmp_path / "out", "status", "--porcelain") == ""
    found = call("bisect", file, "--repo", repo, "--good", "HEAD~2")
    assert found.stdout.startswith(f"FOUND  {git(repo, 'rev-parse', 'HEAD~')[:12]} brought the failure in: State 2")
    assert f"commit {git(repo, 'rev-parse', 'HEAD~2')[:12]}, the good end" in found.stderr

    remove_object(repo, "HEAD~2:shop.py")
    lacking = call("retest", file, "--repo", repo, "--at", "HEAD~2", "--json").data
    assert (lacking["reason"], lacking["message"]) == ("incomplete-repository", "the repository lacks shop.py")


@pytest.mark.slow
def test_a_row_with_patches_keeps_the_file_that_the_clone_lacks(exf, repo, tmp_path):
    row = {"instance_id": "one", "repo": str(repo), "base_commit": git(repo, "rev-parse", "HEAD~")}
    row["patch"] = git(repo, "diff", "HEAD~", "HEAD", "--", "shop.py")
    row["test_patch"] = git(repo, "diff", "HEAD~", "HEAD", "--", "tests")
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    assert exf("batch", tmp_path / "rows.jsonl", "-o", tmp_path / "out", "--reruns", 1).code == 0
    [member] = (tmp_path / "out/members").iterdir()
    exhibit = open_exhibit(member, trust=TrustPolicy(any_signer=True))
    assert exhibit.states["fixed"].tree == git(repo, "rev-parse", "HEAD^{tree}")
    assert "withholds files" in call("show", tmp_path / "out").stdout
    assert "withheld files: big.bin" in call("export", "swebench", tmp_path / "out", "-o", tmp_path / "a.jsonl").stdout


@pytest.mark.slow
def test_an_agent_cannot_fill_the_place_of_a_withheld_file(exf, repo, tmp_path):
    (repo / "big.bin").unlink()
    (tmp_path / "m.toml").write_text(HEAD + '[[check]]\nfile = "new.txt"\n')
    agent = scripted(tmp_path, "echo 1 > new.txt; echo 2 > big.bin", "writer")
    done = exf("mission", "m.toml", f"--agent={agent}", "-o", "work.exf", "--json", cwd=tmp_path)
    assert (done.code, done.data["withheld"], done.data["concerns"]) == (0, ["big.bin"], [])


@pytest.mark.slow
def test_a_bug_that_only_the_absence_causes_is_refused(exf, repo_of):
    buggy = "import os\n\n\ndef stock(levels, sku):\n    return 0 if os.path.exists('levels.csv') else None\n"
    data = {"levels.csv": "x,0"}
    done = pack(repo_of({"shop.py": buggy} | data, FIXED | data), "--withhold", "levels.csv")
    assert done.result == (1, "not-proven", "withheld-needed")


@pytest.mark.slow
def test_a_failure_for_a_module_that_the_clone_lacks_is_no_bug(exf, repo_of):
    buggy = "def stock(levels, sku):\n    import fast\n\n    return fast.ZERO\n"
    module = {"fast.py": "ZERO = 0\n"}
    repo = repo_of({"shop.py": buggy} | module, FIXED | module)
    remove_object(repo, "HEAD:fast.py")
    done = pack(repo)
    assert done.result == (1, "not-proven", "setup-error")
    assert done.data["hint"].startswith("the tests need fast.py, which is withheld")


@pytest.mark.parametrize("path", ["shop.py", "tests/test_shop.py", "conftest.py"])
def test_what_a_claim_rests_on_is_refused_before_anything_runs(exf, repo_of, path):
    conftest = {"conftest.py": "collect_ignore = []\n"}
    done = pack(repo_of(BUGGY | conftest, FIXED | conftest), "--withhold", path)
    assert done.result == (2, "usage", "withheld-needed")
    assert path in done.data["message"]


def test_changed_code_that_a_clone_lacks_is_named(exf, repo_of):
    repo = repo_of(BUGGY | {"tests/test_shop.py": TEST}, FIXED)
    remove_object(repo, "HEAD~:shop.py")
    done = pack(repo)
    assert done.data["reason"] == "incomplete-repository"
    assert done.data["message"].startswith("the repository lacks shop.py")
