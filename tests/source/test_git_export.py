import os

import pytest

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import Source, State
from exhibit_format.git.trees import FILE, Entry, write_tree
from tests.helpers.repos import commit_all, git, make_repo, write_files
from tests.helpers.source import refused, repo_with_submodules, snapshot, trees_of
from verifier.source.git_export import write_repository


def unpack(intake, folder, checkout="fixed", **options):
    source = Source(pack="0" * 64, states=intake.states, submodules=intake.submodules)
    branches = write_repository(intake.objects, source, folder, checkout=checkout, **options)
    assert git(folder, "fsck", "--strict") == ""
    assert git(folder, "status", "--porcelain") == ""
    assert git(folder, "branch", "--show-current") == checkout
    assert {name: git(folder, "rev-parse", name) for name in branches} == branches
    return branches


@pytest.mark.parametrize("hash_format", ["sha1", "sha256"])
def test_real_commits_keep_their_ids_and_extra_states_sit_on_top(take, repo, tmp_path, hash_format):
    git(tmp_path, "init", f"--object-format={hash_format}", repo)
    _, buggy, fixed = make_repo(repo, {"a": "0"}, {"a": "1"}, {"a": "2", "tests/t.py": "test"})
    intake, out = take(repo), tmp_path / "out"
    trees = trees_of(intake)
    with_test = {**trees["buggy"].files, "tests/t.py": trees["fixed"].files["tests/t.py"]}
    branches = unpack(intake, out, "buggy-with-test", extra_states={"buggy-with-test": with_test})
    assert git(out, "rev-list", "fixed").split() == [fixed, buggy]
    assert git(out, "rev-list", "HEAD").split() == [branches["buggy-with-test"], buggy]
    assert ((out / "a").read_text(), (out / "tests/t.py").read_text()) == ("1", "test")
    assert len(intake.objects.commits) == 2
    git(out, "gc", "--quiet")
    assert git(out, "fsck") == ""


def test_folders_get_made_up_commits_and_an_empty_folder_is_filled_in_place(take, tmp_path):
    intake = take(None, write_files(tmp_path / "one", {"a": "1"}), write_files(tmp_path / "two", {"a": "2"}))
    out = write_files(tmp_path / "out", {})
    inode = out.stat().st_ino
    branches = unpack(intake, out)
    assert git(out, "rev-list", "fixed").split() == [branches["fixed"], branches["buggy"]]
    assert git(out, "rev-parse", "fixed^{tree}") == intake.states["fixed"].tree
    assert (out.stat().st_ino, sorted(os.listdir(out))) == (inode, [".git", "a"])


def test_submodules_are_repositories_with_both_commits(take, repo, tmp_path):
    buggy, _ = repo_with_submodules(repo)
    intake, out = take(repo), tmp_path / "out"
    unpack(intake, out, extra_states={"buggy-with-test": trees_of(intake)["buggy"].files})
    assert ((out / "lib/lib.py").read_text(), (out / "lib/deep/deep.py").read_text()) == ("new", "deep")
    assert git(out, "diff", "buggy", "buggy-with-test") == ""
    assert git(out / "lib", "fsck") == ""
    assert git(out / "lib", "show", git(out, "rev-parse", f"{buggy}:lib") + ":lib.py") == "old"


def test_bytes_and_links_are_exact_and_nothing_of_the_users_runs(take, repo, tmp_path, user_config):
    make_repo(repo, {"a": "1"}, {"crlf": b"a\r\n", "lf": b"$Id$\n"})
    (repo / "out").symlink_to(tmp_path)
    commit_all(repo)
    (repo / ".gitattributes").write_text("* text eol=crlf ident filter=mark\n")
    git(repo, "add", ".gitattributes")
    git(repo, "commit", "-m", "Attributes")
    intake, out, mark = take(repo), tmp_path / "out", tmp_path / "ran"
    hooks = write_files(tmp_path / "hooks", {"reference-transaction": f"#!/bin/sh\ntouch {mark}\n"})
    (hooks / "reference-transaction").chmod(0o755)
    user_config.write_text(f'[core]\nhooksPath={hooks}\n[filter "mark"]\nsmudge=touch {mark}\nclean=touch {mark}\n')
    unpack(intake, out)
    assert ((out / "crlf").read_bytes(), (out / "lf").read_bytes()) == (b"a\r\n", b"$Id$\n")
    assert (out / "out").readlink() == tmp_path
    assert not mark.exists()


def test_a_folder_in_use_and_an_unknown_state_are_refused(take, repo, tmp_path):
    make_repo(repo, {"a": "1"}, {"a": "2"})
    intake, before = take(repo), snapshot(repo)
    for occupied in (repo, repo / "a"):
        with refused("output-exists"):
            unpack(intake, occupied)
    with refused("cannot-write"):
        unpack(intake, repo / "a" / "below")
    with refused("missing-state", "buggy or fixed"):
        unpack(intake, tmp_path / "out", "other")
    assert snapshot(repo) == before


@pytest.mark.parametrize(
    ("side", "path", "reason", "kind"),
    [("buggy", "git~1/config", "git-failed", CannotRun), ("../config", "a", "bad-statement", Rejected)],
)
def test_a_failure_leaves_nothing_behind(tmp_path, side, path, reason, kind):
    objects, parent = ObjectStore("sha1"), write_files(tmp_path / "parent", {})
    state = State(tree=write_tree(objects, {path: Entry(FILE, objects.add("blob", b"x"))}))
    for folder in (parent, parent / "new"):
        with refused(reason, kind=kind):
            write_repository(objects, Source(pack="0" * 64, states={side: state}), folder, checkout=side)
        assert os.listdir(parent) == []
