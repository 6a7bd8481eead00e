"""Real git repositories for tests, the same whoever runs them."""

import os
import shutil
import subprocess
from pathlib import Path

_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}
_OPTIONS = ["init.defaultBranch=main", f"core.excludesFile={os.devnull}", f"core.attributesFile={os.devnull}"]


def git(repo, *args) -> str:
    """Run git in `repo`, and return what it printed, stripped."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _SETTINGS
    options = [word for option in _OPTIONS for word in ("-c", option)]
    done = subprocess.run(["git", *options, *args], cwd=repo, env=env, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, f"git {args}: {os.fsdecode(done.stderr + done.stdout)}"
    return os.fsdecode(done.stdout).strip()


def write_files(folder, files: dict[str, str | bytes]) -> Path:
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def commit_all(repo, message="Change") -> str:
    git(repo, "add", "--all", "--force")
    git(repo, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(repo, "rev-parse", "HEAD")


def remove_object(repo, name):
    """Delete a loose object, such as `HEAD:big.bin`, as a snapshot without its large files does."""
    oid = git(repo, "rev-parse", name)
    (repo / ".git/objects" / oid[:2] / oid[2:]).unlink()


def make_repo(path, *states: dict[str, str | bytes]) -> list[str]:
    """Commit each mapping in turn as the whole tree, and return the commit ids. A repository at `path` is continued."""
    path = write_files(path, {})
    if not (path / ".git").exists():
        git(path, "init", "--quiet")
    commits = []
    for number, files in enumerate(states, 1):
        for old in path.iterdir():
            if old.name != ".git":
                shutil.rmtree(old) if old.is_dir() and not old.is_symlink() else old.unlink()
        git(path, "read-tree", "--empty")  # so that git trusts no file's size and time
        write_files(path, files)
        commits.append(commit_all(path, f"State {number}"))
    return commits
