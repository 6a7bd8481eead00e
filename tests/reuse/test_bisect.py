"""Finding the commit that brought a failure in, or saying why it cannot be named."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.cli import BUGGY, FIXED, ROOT
from tests.helpers.repos import commit_all, git, make_repo, write_files
from verifier.cli.main import run
from verifier.reuse.suspects import Suspects
from verifier.source.git import CommitSummary

GOOD = {"shop.py": FIXED["shop.py"]}
BROKEN = {"shop.py": "def stock(:\n"}
OTHER_FAILURE = {"shop.py": "def stock(levels, sku):\n    return None\n"}
FLAKY = {"shop.py": "import os\n\n\ndef stock(levels, sku):\n    return int(os.environ['PYTHONHASHSEED']) - 1\n"}


@pytest.fixture
def bisect(exf, packed_once, capsys, tmp_path):
    def call(*args, repo=tmp_path / "history"):
        code = run(["bisect", str(packed_once / "repo.exf"), "--repo", str(repo), *args, "--any-signer", "--json"])
        return code, json.loads(capsys.readouterr().out)

    return call


def test_the_example_names_a_planted_culprit_among_64_commits(exf):
    env = exf.environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    done = subprocess.run(["sh", ROOT / "examples/bisect/run.sh"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    [culprit] = [line for line in done.stdout.splitlines() if line.startswith("  culprit")]
    assert culprit.endswith("Edition 41")
    assert "64 commits" in done.stdout
    assert "build-failed" in done.stdout


def test_a_culprit_on_a_merged_branch_is_found_and_the_checkout_left_alone(bisect, tmp_path):
    repo = tmp_path / "history"
    good, _ = make_repo(repo, GOOD, GOOD | {"notes": "1"})
    git(repo, "checkout", "--quiet", "-b", "side", good)
    culprit, _ = make_repo(repo, BUGGY, BUGGY | {"more": "2"})
    git(repo, "checkout", "--quiet", "main")
    git(repo, "merge", "--quiet", "--no-edit", "side")
    git(repo, "checkout", "--quiet", "-b", "release", good)
    commit_all(repo)
    write_files(repo, {"shop.py": "unsaved work"})

    def snapshot():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in repo.rglob("*") if path.is_file()}

    before = snapshot()
    code, data = bisect("--good", "release", "--bad", "main")
    assert (code, data["outcome"], data["culprit"], data["good"]) == (0, "found", culprit, good)
    assert [(step["commit"], step["reruns"]) for step in data["steps"][-2:]] == [(culprit, 2), (good, 2)]
    assert snapshot() == before


def test_a_culprit_hidden_by_skips_is_not_guessed(bisect, tmp_path):
    good, *suspects = make_repo(tmp_path / "history", GOOD, BROKEN, OTHER_FAILURE, BUGGY)
    code, data = bisect("--good", good, "--bad", "HEAD")
    assert (code, data["outcome"], data["reason"], data["culprit"]) == (1, "ambiguous", "hidden-by-skips", None)
    assert data["candidates"] == suspects[::-1]


def test_a_parent_that_passed_by_luck_confirms_nothing(bisect, tmp_path):
    good, bad = make_repo(tmp_path / "history", FLAKY, BUGGY)
    code, data = bisect("--good", good, "--bad", bad)
    assert (code, data["reason"], data["culprit"], data["candidates"]) == (1, "unconfirmed", None, [bad])


@pytest.mark.parametrize(("state", "reason"), [(GOOD, "bad-does-not-fail"), (BUGGY, "good-does-not-pass")])
def test_both_ends_are_checked_first(bisect, tmp_path, state, reason):
    good, *_ = make_repo(tmp_path / "history", state, BROKEN, state)
    code, data = bisect("--good", good, "--bad", "HEAD")
    assert (code, data["outcome"], data["reason"]) == (1, "inconclusive", reason)


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["--good", "HEAD~"], "missing-revision"),
        (["--good", "nowhere", "--bad", "HEAD"], "missing-revision"),
        (["--good", "HEAD", "--bad", "HEAD"], "empty-range"),
        (["--good", "HEAD", "--bad", "HEAD~"], "not-an-ancestor"),
    ],
)
def test_wrong_ranges(bisect, tmp_path, args, reason):
    make_repo(tmp_path / "history", GOOD)
    commit_all(tmp_path / "history")
    code, data = bisect(*args)
    assert (code, data["reason"]) == (2, reason)


@pytest.mark.parametrize("seed", range(40))
def test_no_history_loses_its_culprit(seed):
    chance, count = random.Random(seed), 64
    parents = {0: []} | {n: {n - 1, *chance.sample(range(n), chance.random() < 0.3)} for n in range(1, count)}
    parents |= {n: [chance.randrange(n)] for n in chance.sample(range(1, count), 8)}
    parents[count] = [n for n in range(count) if not any(n in each for each in parents.values())]
    culprit, skipped = chance.randrange(count), set(chance.sample(range(count), seed % 4 * 6))
    bad = {culprit}
    for n in range(count + 1):
        bad |= {n} if bad & set(parents[n]) else set()
    suspects = Suspects([CommitSummary(str(n), tuple(map(str, parents[n])), None, "") for n in range(count, -1, -1)])
    tried = 0
    while commit := suspects.next_to_try():
        suspects.mark(commit, "skipped" if int(commit) in skipped else "bad" if int(commit) in bad else "good")
        tried += 1
    first_bad, *rest = (int(commit.oid) for commit in suspects.remaining())
    assert first_bad in bad and culprit in (first_bad, *rest) and skipped.issuperset(rest)
    assert skipped or tried <= 10
