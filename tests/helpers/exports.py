"""Small collections, and the command line in this process."""

import json
import tempfile
from pathlib import Path

from tests.helpers.cli import call
from tests.helpers.collections import CURATOR, TRUST
from tests.helpers.exhibits import small_exhibit
from tests.helpers.repos import git, make_repo
from verifier.collection import add_to_collection


def collect(folder, **members):
    """Each value has the `changes` of a small exhibit. A second call extends the collection."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, changes in members.items():
            small_exhibit(Path(scratch, name), CURATOR, **{"text": f"the claim of {name}"} | changes)
        add_to_collection(folder, [(Path(scratch, name), name) for name in members], CURATOR)
    return folder


def trusting(*args):
    return call(*args, *TRUST, "--json")


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def export_row(tmp_path, **changes):
    """The one row of a collection of one, and the command's result."""
    done = trusting("export", "swebench", collect(tmp_path / "one", only=changes), "-o", tmp_path / "one.jsonl")
    assert done.code == 0, done
    return rows_of(tmp_path / "one.jsonl")[0], done.data


def patched_tree(repo, files, *patches):
    make_repo(repo, files)
    for patch in patches:
        (repo.parent / "patch.diff").write_text(patch, encoding="utf-8")  # as the harness writes it
        git(repo, "apply", repo.parent / "patch.diff")
    git(repo, "add", "--all")
    return git(repo, "write-tree")
