"""The two programs that these tests compare: the release, installed from git history, and the work tree."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from tests.helpers.repos import git

ROOT = Path(__file__).parents[2]
RELEASE_COMMIT = "8017246d4634ca3a827fbf0c2e2687c6482e92d5"
_PERSONAL_VARIABLES = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "SSH_AUTH_SOCK", "EXF_KEY", "EXF_KEY_PASSPHRASE")


@dataclass(frozen=True)
class Answer:
    """The exit code of a command, the JSON objects that it printed, and its standard error."""

    code: int
    lines: list
    stderr: str

    @property
    def last(self):
        return self.lines[-1]


@dataclass(frozen=True)
class Program:
    """An installed exf. It is always run in a folder whose `home` is its EXF_HOME."""

    python: Path
    source: Path | None = None  # a work tree that comes before whatever is installed

    @property
    def command(self):
        return self.python.with_name("exf")

    def environment(self, folder):
        variables = {name: value for name, value in os.environ.items() if name not in _PERSONAL_VARIABLES}
        variables |= {"EXF_HOME": str(folder / "home"), "EXF_DEBUG": "1"}
        if self.source:
            variables["PYTHONPATH"] = str(self.source)
        return variables

    def run(self, folder, *arguments):
        """Run exf with `--json` in `folder`, and return its answer."""
        done = self._finish(folder, [self.command, *arguments, "--json"])
        return Answer(done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr)

    def run_python(self, folder, *arguments):
        """Run the program's interpreter in `folder`, and return what it printed."""
        done = self._finish(folder, [self.python, "-P", *arguments])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _finish(self, folder, argv):
        variables = self.environment(folder)
        return subprocess.run(
            argv, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
        )


TODAY = Program(Path(sys.executable), source=ROOT)


def made_once(folder, make):
    """Return `folder`, after one of the processes that ask for it has filled it by `make(folder)`."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished = folder.with_name(f"{folder.name}.finished")
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            finished.touch()
    return folder


def installed_release(folder):
    """Return the release, in a virtual environment that has its own dependencies and nothing of the work tree."""
    return Program(made_once(folder, _install_release) / "venv/bin/python")


def _install_release(folder):
    git(ROOT, "archive", "--output", folder / "source.tar", RELEASE_COMMIT)  # a shallow clone lacks the commit
    (folder / "source").mkdir()
    subprocess.run(["tar", "-xf", "../source.tar"], cwd=folder / "source", check=True)
    uv = [find_uv_bin(), "--quiet"]
    subprocess.run([*uv, "venv", "--no-project", "--python", sys.executable, "venv"], cwd=folder, check=True)
    subprocess.run([*uv, "pip", "install", "--python", "venv/bin/python", "./source[mcp]"], cwd=folder, check=True)
