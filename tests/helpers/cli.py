"""Run the real `exf` command as one user, and the small project that most tests pack."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from tests.helpers.exhibits import validate_against_schemas
from verifier.cli.main import run

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "verifier"]

BUGGY = {"shop.py": "def stock(levels, sku):\n    return levels[sku]\n"}
TEST = 'from shop import stock\n\n\ndef test_it():\n    assert stock({}, "x") == 0\n'
FIXED = {"shop.py": "def stock(levels, sku):\n    return levels.get(sku, 0)\n", "tests/test_shop.py": TEST}


@dataclass
class Done:
    code: int
    stdout: str
    stderr: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def data(self):
        [only] = self.lines
        return only

    @property
    def result(self):
        return self.code, self.data["status"], self.data["reason"]


def call(*args) -> Done:
    """exf in this process, which is far cheaper than starting it."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", newline="", write_through=True)
    with redirect_stdout(out), redirect_stderr(io.StringIO()) as err:
        code = run([str(each) for each in args])
    assert code != 70, err.getvalue()
    return Done(code, out.buffer.getvalue().decode(), err.getvalue())


class User:
    """Someone with a home of their own. Given a `cache`, they share it, which saves seconds in every test."""

    def __init__(self, home, cache=None):
        self.home = home
        home.mkdir(parents=True, exist_ok=True)
        if cache:
            cache.folder.mkdir(mode=0o700, exist_ok=True)
            (home / "cache").symlink_to(cache.folder)

    @property
    def public_key(self):
        if not (self.home / "key.pub").exists():
            assert self("keygen").code == 0
        return self.home / "key.pub"

    def environment(self, **variables):
        return {**os.environ, "EXF_HOME": str(self.home), "PYTHONPATH": str(ROOT), "EXF_DEBUG": "1", **variables}

    def __call__(self, *args, cwd=None, env=None, stdin=""):
        done = subprocess.run(
            [*COMMAND, *map(str, args)],
            cwd=cwd or self.home,
            env=self.environment(**env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
        )
        assert done.returncode != 70, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def pack(self, repo, *args, reruns=1, **options):
        """Pack as JSON into `repo.exf` beside the repository. One run a side, unless a test is about reruns."""
        out = repo.with_suffix(".exf")
        done = self("pack", "--repo", repo, "--reruns", reruns, "-o", out, "--force", "--json", *args, **options)
        if done.code == 0:
            validate_against_schemas(out)
        return done
