import shutil

from tests.helpers.repos import commit_all, git, make_repo, write_files
from tests.helpers.source import commits_of, contents, refused, repo_with_submodules, snapshot


def test_the_tree_is_what_git_would_stage_and_the_repository_is_untouched(take, repo):
    names = ["edited", "gone", "tool", "to-folder", "to-file/f", "to-link/f", "touched", "staged", "kept.log"]
    make_repo(repo, {"crlf-in-git": b"a\r\n", **dict.fromkeys(names, "old\n")})
    write_files(repo, {".gitignore": "*.log\n", ".gitattributes": "* text=auto\n"})
    head = commit_all(repo)
    for name in ("gone", "to-folder"):
        (repo / name).unlink()
    for name in ("to-file", "to-link"):
        shutil.rmtree(repo / name)
    (repo / "to-link").symlink_to("to-folder")
    (repo / "tool").chmod(0o755)
    write_files(repo, {"staged": "new\n", "announced": "new\n"})
    git(repo, "add", "staged")
    git(repo, "add", "--intent-to-add", "announced")
    write_files(repo, dict.fromkeys(["edited", "to-folder/f", "to-file", "n\u00e9w\nname", "secret.log"], b"new\r\n"))
    write_files(repo, {"touched": "old\n", "crlf-in-git": b"a\r\nb\r\n"})
    before = snapshot(repo)
    intake = take(repo, worktree=True)
    assert snapshot(repo) == before
    git(repo, "add", "--all")
    assert (commits_of(intake), intake.states["fixed"].tree) == ([head, None], git(repo, "write-tree"))
    assert (contents(intake)["edited"], contents(intake)["crlf-in-git"]) == (b"new\n", b"a\r\nb\r\n")
    assert b"new\r\n" not in map(intake.objects.read, intake.objects.blobs)
    assert "untracked" in intake.warnings[0]


def test_no_filter_hook_or_monitor_runs(take, repo, tmp_path):
    make_repo(repo, {}, {".gitattributes": "*.key filter=crypt\n", "a.key": "sealed", "a.py": "1"})
    script = write_files(tmp_path, {"post-index-change": f"#!/bin/sh\ntouch {tmp_path}/ran\n"}) / "post-index-change"
    script.chmod(0o755)
    for key in ("filter.crypt.clean", "filter.crypt.process", "core.fsmonitor"):
        git(repo, "config", key, script)
    git(repo, "config", "filter.crypt.required", "true")
    git(repo, "config", "core.hooksPath", tmp_path)
    write_files(repo, {"a.key": "opened", "b.key": "opened", "a.py": "2"})
    before = snapshot(repo)
    take(repo)
    intake = take(repo, worktree=True)
    assert not (tmp_path / "ran").exists()
    assert snapshot(repo) == before
    assert contents(intake) == contents(intake, "buggy") | {"a.py": b"2"}
    assert "a.key, b.key" in intake.warnings[0]


def test_environments_exhibits_and_other_repositories_are_left_out(take, repo):
    first, _ = make_repo(repo, {"a": "1"}, {"a": "2"})
    write_files(repo, {"env/pyvenv.cfg": "", "env/lib/x.py": "", "__pycache__/a.pyc": "", "old.exf": ""})
    make_repo(repo / "vendor", {"v": ""})
    intake = take(repo, worktree=True, base=first)
    assert (commits_of(intake), contents(intake)) == ([first, None], {"a": b"2"})
    assert "vendor" in intake.warnings[0]


def test_a_submodule_counts_at_its_checked_out_commit(take, repo):
    repo_with_submodules(repo)
    git(repo / "lib", "switch", "--detach", "HEAD~1")
    write_files(repo, {"lib/lib.py": "uncommitted"})
    intake = take(repo, worktree=True)
    assert (contents(intake, "buggy")["lib/lib.py"], contents(intake)["lib/lib.py"]) == (b"new", b"old")
    assert "inside submodules" in intake.warnings[0]


def test_files_outside_a_sparse_checkout_stay(take, repo):
    make_repo(repo, {"in/a": "1", "out/b": "1"})
    git(repo, "sparse-checkout", "set", "--sparse-index", "in")
    write_files(repo, {"in/a": "2"})
    assert contents(take(repo, worktree=True)) == {"in/a": b"2", "out/b": b"1"}


def test_a_conflict_counts_as_it_is_on_disk(take, repo):
    make_repo(repo, {"a": "1"}, {"a": "2"})
    write_files(repo.parent, {"side": "3"})
    blob = git(repo, "hash-object", "-w", repo.parent / "side")
    git(repo, "update-index", "--cacheinfo", f"100644,{blob},a")
    theirs = git(repo, "write-tree")
    git(repo, "reset", "--hard")
    git(repo, "read-tree", "-m", "HEAD~1", "HEAD", theirs)
    write_files(repo, {"a": "resolved"})
    assert git(repo, "ls-files", "--unmerged")
    assert contents(take(repo, worktree=True)) == {"a": b"resolved"}


def test_a_clean_work_tree_holds_no_fix(take, repo):
    make_repo(repo, {"a": "1"}, {"a": "2"})
    with refused("empty-range", "no uncommitted change"):
        take(repo, worktree=True)
