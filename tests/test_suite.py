"""The suite and the linters leave no file out, whatever its folder is called."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def output_of(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_every_test_file_is_collected():
    report = output_of("pytest", "--collect-only", "--quiet", "-p", "no:cacheprovider", "-rs").splitlines()
    collected = {line.partition("::")[0] for line in report if "::" in line}
    # A module that lacks an optional package skips itself as a whole: "SKIPPED [1] tests/test_x.py:14: why".
    skipped = {line.split()[2].partition(":")[0] for line in report if line.startswith("SKIPPED")}
    written = {str(path.relative_to(ROOT)) for path in ROOT.glob("tests/**/test_*.py")}
    assert written - collected - skipped == set()


@pytest.mark.skipif(not find_spec("ruff"), reason="needs the extra `lint`")
def test_ruff_checks_every_python_file():
    checked = set(map(Path, output_of("ruff", "check", "--show-files").splitlines()))
    folders = [folder for folder in ROOT.iterdir() if not folder.name.startswith(".")]
    written = {path for folder in folders for path in folder.glob("**/*.py")}
    assert written - checked == set()
