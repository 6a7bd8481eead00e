"""The GitHub Action: its packing step run as a runner would, and its YAML checked by actionlint."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from exhibit_format.envelope.private_keys import PrivateKey
from tests.action.steps import ACTION, run_step
from tests.helpers.cli import BUGGY, FIXED, ROOT
from tests.helpers.repos import git, make_repo, write_files

EXAMPLES = sorted((ROOT / "examples/github").glob("*.yml"))
KEY = PrivateKey.generate()
TITLE = "$(touch planted) `touch planted` ::error::x"


def merge_commit(repo, first, second):
    tree = git(repo, "merge-tree", "--write-tree", first, second)
    return git(repo, "commit-tree", tree, "-p", first, "-p", second, "-m", "Merge")


@pytest.fixture
def runner(exf, tmp_path):
    """Runs the step on a pull request with these commits, after the base branch has moved on to the files `later`.

    The event's `base.sha` is stale, as GitHub's can be, and the inputs can name it as `{opened_at}`. `checkout` is
    "merge" (the default of actions/checkout), "head", "head-alone" (with no other branch) or "fork".
    """

    def run(*commits, later=BUGGY, caught_up=False, checkout="merge", fork=False, event="pull_request", **inputs):
        repo = tmp_path / "project"
        start, *_, head = make_repo(repo, BUGGY, *commits)
        git(repo, "checkout", "--quiet", start)
        [tip] = make_repo(repo, later | {"NEWS": "later"})
        if caught_up:
            head = merge_commit(repo, head, tip)
        merge = merge_commit(repo, tip, head) if checkout == "merge" else "2" * 40
        git(repo, "checkout", "--quiet", merge if checkout == "merge" else head)
        source = "someone/shop" if fork else "owner/shop"
        git(repo, "remote", "add", "origin", f"https://git.invalid/{source if checkout == 'fork' else 'owner/shop'}")
        if checkout != "head-alone":
            git(repo, "update-ref", "refs/remotes/origin/main", start if checkout == "fork" else tip)
        request = {
            "head": {"sha": head, "repo": {"id": 1 + fork, "full_name": source}},
            "base": {"sha": start, "ref": "main", "repo": {"id": 1, "full_name": "owner/shop"}},
            "user": {"login": "someone"},
        }
        if event == "push":
            request = None
        inputs = {name: text.format(opened_at=start) for name, text in inputs.items()}
        write_files(tmp_path, {"event": json.dumps({"pull_request": request})})
        given = {"head": head, "claim": TITLE, "arguments": "--reruns 1"}
        given |= {"key": "" if fork else KEY.to_file_bytes(None).decode(), **inputs}
        variables = {"GITHUB_EVENT_NAME": event, "GITHUB_EVENT_PATH": str(tmp_path / "event")}
        variables |= {"GITHUB_SHA": merge, "GITHUB_BASE_REF": "main" if request else ""}
        done = run_step(exf, tmp_path, repo, given, **variables)
        assert not git(repo, "status", "--porcelain")
        done.commits = (start, head)
        return done

    return run


def test_a_fix_in_several_commits_is_packed_and_summarised(runner, exf):
    done = runner(FIXED, FIXED | {"README": "tidied"})
    assert (done.code, done.outputs.get("verdict")) == (0, "VERIFIED"), done.log
    assert TITLE in done.summary and done.outputs["id"] in done.summary and "throwaway" not in done.summary
    assert "PRIVATE KEY" not in done.log + done.summary
    checked = exf("verify", done.outputs["file"], "--signer", KEY.public_key.fingerprint, "--no-replay", "--json").data
    assert checked["status"] == "ok"
    assert tuple(checked["states"][side]["commit"] for side in ("buggy", "fixed")) == done.commits


@pytest.mark.parametrize(("strict", "code", "verdict"), [("false", 0, "VERIFIED"), ("true", 1, "UNCERTAIN")])
def test_a_concern_is_annotated_and_fails_a_strict_step(runner, strict, code, verdict):
    knows_the_runner = (
        'import os\n\ndef stock(levels, sku):\n    return 0 if "PYTEST_CURRENT_TEST" in os.environ else 1\n'
    )
    done = runner(FIXED | {"shop.py": knows_the_runner}, strict=strict)
    assert (done.code, done.outputs["verdict"], "file" in done.outputs) == (code, verdict, not code), done.log
    assert f"::warning title=exf::concern {done.outputs['concerns'].split()[0]}: " in done.log
    assert ("**Concerns.**" in done.summary) == (not code)


def test_a_fork_signs_with_a_throwaway_key_and_says_so(runner):
    done = runner(FIXED, fork=True)
    assert (done.code, done.outputs.get("throwaway-key")) == (0, "true"), done.log
    assert done.summary.startswith("**Signed with a throwaway key**") and "not trusted" in done.summary
    assert Path(done.outputs["file"]).is_file()


@pytest.mark.parametrize(
    ("files", "reason"),
    [(BUGGY | {"README": "words"}, "missing-test"), (FIXED | BUGGY, "no-change")],
)
def test_without_proof_it_is_silent(runner, files, reason):
    done = runner(files)
    assert (done.code, done.summary, done.outputs) == (0, "", {"verdict": "UNCERTAIN", "reason": reason})
    assert "::error" not in done.log


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"base": "{opened_at}"},
        {"base": "origin/main~1"},
        {"head": "HEAD", "caught_up": False},
        {"checkout": "head"},
        {"checkout": "head", "base": "{opened_at}"},
    ],
    ids=str,
)
def test_a_fix_that_came_from_the_base_branch_is_not_signed(runner, choices):
    done = runner(BUGGY | {"README": "a typo less"}, later=FIXED, **{"caught_up": True} | choices)
    assert (done.code, done.outputs) == (0, {"verdict": "UNCERTAIN", "reason": "missing-test"}), done.log


@pytest.mark.parametrize("event", ["pull_request", "push"])
def test_a_base_within_the_branch_is_kept(runner, event):
    done = runner(FIXED, FIXED | {"README": "tidied"}, checkout="head", base="HEAD~1", event=event)
    assert (done.code, done.outputs) == (0, {"verdict": "UNCERTAIN", "reason": "missing-test"}), done.log


@pytest.mark.parametrize(
    ("choices", "said"),
    [
        ({"key": ""}, "`key` is empty"),
        ({"key": "not a key"}, "bad-key"),
        ({"base": "1" * 40}, "fetch-depth: 0"),
        ({"head": "1" * 40}, "fetch-depth: 0"),
        ({"checkout": "head-alone"}, "lacks the base branch"),
        ({"checkout": "head-alone", "base": "{opened_at}"}, "lacks the base branch"),
        ({"checkout": "fork", "fork": True}, "not from a fork"),
        ({"path": "absent"}, "no git repository"),
        ({"event": "push"}, "no base revision"),
        ({"sandbox": "none"}, "auto, bwrap or docker"),
        ({"arguments": "'"}, "cannot be split"),
        ({"event": "pull_request_target"}, "use pull_request"),
    ],
)
def test_a_broken_set_up_fails_the_step(runner, choices, said):
    done = runner(FIXED, **choices)
    assert (done.code, done.summary, done.outputs) == (1, "", {})
    assert (last := done.log.splitlines()[-1]).startswith("::error title=exf::") and said in last


def test_nothing_is_interpolated_into_a_shell():
    steps = list(ACTION["runs"]["steps"])
    for example in EXAMPLES:
        [job] = yaml.safe_load(example.read_text())["jobs"].values()
        steps += job["steps"]
    scripts = [step["run"] for step in steps if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_examples_and_the_steps(tmp_path):
    """actionlint reads only an action's inputs and outputs, so its steps are also given to it as a workflow."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    example = (ROOT / "examples/github/exhibit.yml").read_text()
    files = {
        "exf/action.yml": (ROOT / "action.yml").read_text(),
        **{f".github/workflows/{each.name}": each.read_text() for each in EXAMPLES},
        ".github/workflows/steps.yml": yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}),
    }
    make_repo(tmp_path, files)
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    write_files(tmp_path, {".github/workflows/exhibit.yml": example.replace(" key:", " kye:")})
    assert '"kye" is not defined' in subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True).stdout
