import sys

import pytest

from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.docker import needs_docker
from tests.pack.test_projects import statement_of
from verifier.ecosystems.missing_programs import programs_in_skips
from verifier.ecosystems.python.plan.hints.programs import programs_in_failures

TEST = '''
import shutil, subprocess, pytest
from shop import stock


@pytest.mark.skipif(not shutil.which("git"), reason="Git is not installed")
def test_it(tmp_path):
    script = """
        git init -q inner && git -C inner commit -q --allow-empty -m first
        git init -q outer && cd outer
        git -c protocol.file.allow=always submodule -q add ../inner
        git -C inner log --format=%s
    """
    assert subprocess.check_output(["bash", "-ec", script], cwd=tmp_path) == b"first\\n"
    assert stock({}, "x") == 0
'''
WITH_SETTING = FIXED | {"tests/test_shop.py": TEST, "pyproject.toml": '[tool.exf]\nprogram = "git"\n'}


@pytest.mark.parametrize(
    ("message", "log", "programs"),
    [
        ("[Errno 2] No such file or directory: '/bin/bash'", "subprocess.py:1950", ["bash"]),
        ("[Errno 2] No such file or directory: 'data.txt'", "test_it.py:3", []),
        ("exit status 127", "/bin/sh: 1: bash: not found", ["bash"]),
        ("assert 127 == 0", "./run.sh: line 4: git: command not found", ["git"]),
        (
            "assert 127 == 0",
            "/usr/bin/env: \N{LEFT SINGLE QUOTATION MARK}node\N{RIGHT SINGLE QUOTATION MARK}: No such",
            ["node"],
        ),
        ("Executable `git` not found", "", ["git"]),
        ("The command was not found or was not executable: bash.", "", ["bash"]),
        ("assert 404 == 200", "GET page: not found", []),
        ("not a git repository", "", []),
    ],
)
def test_a_missing_program_is_named_however_it_was_started(message, log, programs):
    assert list(programs_in_failures([message], log.encode())) == programs


@pytest.mark.parametrize(
    ("reason", "programs"),
    [("requires bash", ["bash"]), ("needs more time to find a file", []), ("slow under git", [])],
)
def test_a_skip_names_a_program_only_if_it_speaks_of_a_lack(reason, programs):
    assert list(programs_in_skips([reason])) == programs


def test_each_refusal_names_the_option_and_both_kinds_of_replay_have_the_programs(exf, repo_of):
    repo = repo_of(BUGGY, FIXED | {"tests/test_shop.py": TEST}, WITH_SETTING)
    skipped = exf.pack(repo, "--fixed", "HEAD~1")
    assert (skipped.data["reason"], "add --program git\n" in skipped.stderr) == ("not-run", True)
    failed = exf.pack(repo, "--buggy", "HEAD~2", "--fixed", "HEAD")
    assert (failed.data["reason"], "add --program bash\n" in failed.stderr) == ("fails-on-fixed", True)
    assert exf.pack(repo, "--buggy", "HEAD~2", "--fixed", "HEAD", "--program", "bash").data["verdict"] == "VERIFIED"
    for options in ([], ["--python", sys.executable]):
        done = exf("verify", repo.with_suffix(".exf"), "--signer", exf.public_key, "--json", *options)
        assert done.data["replay"] == "reproduced"
    screen = exf("verify", repo.with_suffix(".exf"), "--signer", exf.public_key).stdout
    assert "bash, git, the dependencies and the builds are the author's word" in screen


@needs_docker
def test_carried_programs_run_under_docker(exf, repo_of):
    done = exf.pack(repo_of(BUGGY, WITH_SETTING), "--program", "bash", "--sandbox", "docker")
    assert done.data["verdict"] == "VERIFIED"


def test_an_independent_replay_does_not_take_the_authors_program(exf, repo_of, tmp_path):
    program = tmp_path / "tools/bin/stock-oracle"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho 0\n")
    program.chmod(0o755)
    test = (
        "import os, shop\n\n\ndef test_it():\n    assert shop.stock({}, 'x') == int(os.popen('stock-oracle').read())\n"
    )
    repo = repo_of(BUGGY, FIXED | {"tests/test_shop.py": test})
    assert exf.pack(repo, "--program", program).data["verdict"] == "VERIFIED"
    assert str(tmp_path) not in statement_of(repo)
    done = exf("verify", repo.with_suffix(".exf"), "--signer", exf.public_key, "--json", "--python", sys.executable)
    assert done.result == (5, "cannot-run", "no-program")
