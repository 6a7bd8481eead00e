import os
import subprocess
import zlib
from datetime import UTC, datetime

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import pack_bytes
from tests.helpers.repos import commit_all, git, make_repo, write_files
from tests.helpers.source import commits_of, contents, refused, repo_with_submodules, snapshot, trees_of
from verifier.source.git import find_repository
from verifier.source.intake import take_state


@pytest.fixture
def commits(repo):
    return make_repo(repo, *({"a.py": f"a{n}", "src/b.py": f"b{n}", "same": "same"} for n in range(3)))


def test_with_nothing_named_the_fix_is_head_from_any_folder_inside(take, repo, commits, monkeypatch):
    monkeypatch.chdir(repo / "src")
    intake = take()
    assert commits_of(intake) == commits[1:]
    assert (intake.subject, intake.root, intake.warnings, intake.date_is_certain) == ("State 3", repo, (), True)
    assert intake.date == datetime.fromtimestamp(int(git(repo, "log", "-1", "--format=%ct")), UTC)
    assert [intake.objects.read(blob) for blob in intake.objects.blobs] in [
        [*a, b"same", *b] for a in ([b"a1", b"a2"], [b"a2", b"a1"]) for b in ([b"b1", b"b2"], [b"b2", b"b1"])
    ]


def test_defaults_when_one_state_is_named(take, repo, commits):
    git(repo, "tag", "-am", "Tag", "annotated", commits[1])
    assert commits_of(take(repo, fixed="annotated")) == commits[:2]
    assert commits_of(take(repo, fixed=":/State 2")) == commits[:2]
    assert list(take(repo, buggy="HEAD").states) == ["buggy"]
    with refused("missing-state", "--buggy"):
        take(repo, fixed=repo / "src")


def test_uncommitted_changes_are_pointed_out_but_an_earlier_exhibit_is_not(take, repo, commits):
    write_files(repo, {"fix.exf": "", ".venv/pyvenv.cfg": "", "src/__pycache__/b.pyc": ""})
    assert take(repo).warnings == ()
    write_files(repo, {"a.py": "changed", "new.py": ""})
    intake = take(repo)
    assert "a.py, new.py" in intake.warnings[0] and "--worktree" in intake.warnings[0]
    assert contents(intake)["a.py"] == b"a2"
    assert take(repo, fixed="HEAD").warnings == ()


def test_branches_and_merges(take, repo, commits):
    git(repo, "switch", "-c", "topic", commits[0])
    write_files(repo, {"fix.py": ""})
    commit_all(repo)
    tip = commit_all(repo)
    assert commits_of(take(repo, base="main")) == [commits[0], tip]
    git(repo, "switch", "main")
    git(repo, "merge", "--no-edit", "topic")
    assert commits_of(take(repo))[0] == commits[2]
    with refused("empty-range"):
        take(repo, fixed="topic", base="main")
    listed = find_repository(repo).list_commits(f"{commits[2]}..main", merges=False, limit=1)
    assert [(commit.oid, commit.subject) for commit in listed] == [(tip, "Change")]


def test_a_name_that_is_both_a_revision_and_a_folder_is_not_guessed(take, repo, commits, monkeypatch):
    git(repo, "branch", "src")
    monkeypatch.chdir(repo)
    with refused("ambiguous-state", "./src for the path, or src~0"):
        take(buggy="src")
    assert commits_of(take(buggy="./src", fixed="src~0")) == [None, commits[2]]


@pytest.mark.parametrize(
    "name", ["nowhere", "", "--all", "^HEAD", "HEAD~1..HEAD", "HEAD:a.py", "f" * 40, "a\0", "a\nb"]
)
@pytest.mark.slow
def test_names_of_no_commit(take, repo, commits, name):
    with refused("missing-revision"):
        take(repo, fixed=name)


def test_wrong_calls(take, repo, commits, tmp_path):
    for arguments in ([], [tmp_path], [tmp_path / "absent"], [None, "v1"]):
        with refused("not-a-repository"):
            take(*arguments)
    with refused("missing-file"):
        take(repo, buggy="gone.tar.gz")
    with refused("missing-revision", "first commit"):
        take(repo, fixed=commits[0])
    make_repo(tmp_path / "empty")
    with refused("missing-revision", "no commits yet"):
        take(tmp_path / "empty")
    for options in ({"fixed": "HEAD", "worktree": True}, {"buggy": "HEAD", "base": "main"}):
        with refused("conflicting-options"):
            take(repo, **options)


def test_without_git_only_plain_folders_work(take, repo, commits, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    with refused("no-git", kind=CannotRun):
        take(repo)
    assert contents(take(buggy=write_files(tmp_path / "plain", {"a": "1"})), "buggy") == {"a": b"1"}


def test_a_shallow_clone_names_a_command_that_helps(take, repo, commits, tmp_path):
    git(tmp_path, "clone", "--depth=1", repo.as_uri(), "shallow")
    with refused("missing-revision", "git fetch --deepen=1"):
        take("shallow")
    git("shallow", "fetch", "--deepen=1")
    assert commits_of(take("shallow")) == commits[1:]


def test_a_partial_clone_is_not_fetched_into(take, repo, commits, tmp_path):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", repo.as_uri(), "partial")
    before = snapshot(tmp_path / "partial")
    assert take("partial").warnings == (
        "files that the repository lacks are withheld, so neither side has them: a.py, src/b.py",
    )
    assert snapshot(tmp_path / "partial") == before


def test_linked_worktrees_and_bare_repositories(take, repo, commits, tmp_path):
    git(repo, "worktree", "add", tmp_path / "linked", commits[1])
    assert commits_of(take("linked")) == commits[:2]
    write_files(tmp_path / "linked", {"a.py": "edited"})
    assert contents(take("linked", worktree=True)) == {"a.py": b"edited", "src/b.py": b"b1", "same": b"same"}
    git(tmp_path, "clone", "--bare", repo, "bare")
    assert commits_of(take("bare")) == commits[1:]
    with refused("no-worktree"):
        take("bare", worktree=True)


@pytest.mark.parametrize("hash_format", ["sha1", "sha256"])
def test_signed_commits_and_folders_have_gits_ids(take, repo, tmp_path, hash_format):
    git(tmp_path, "init", f"--object-format={hash_format}", repo)
    [first] = make_repo(repo, {"a": "1"})
    person, tree = "A <a@example.org> 1600000000 +0200", git(repo, "rev-parse", "HEAD^{tree}")
    head = f"tree {tree}\nparent {first}\nauthor {person}\ncommitter {person}\nencoding ISO-8859-1\n"
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n abcd\n -----END PGP SIGNATURE-----\n"
    (tmp_path / "commit").write_bytes(f"{head}{signature}\nCaf\xe9\n\nBody\n".encode("latin-1"))
    signed = git(repo, "hash-object", "-w", "-t", "commit", tmp_path / "commit")
    intake = take(repo, fixed=signed)
    assert (commits_of(intake), intake.subject, intake.date.year) == ([first, signed], "Caf\xe9", 2020)
    assert take(repo, "HEAD", repo).states["fixed"].tree == tree
    objects = ObjectStore(hash_format)
    assert take_state(signed, find_repository(repo), objects).tree == tree == objects.commit(signed).tree


def test_replace_refs_grafts_and_the_shells_variables_do_not_mislead(take, repo, commits, tmp_path, monkeypatch):
    git(repo, "replace", commits[2], commits[0])
    (repo / ".git/info/grafts").write_text(f"{commits[2]}\n")
    make_repo(tmp_path / "other", {"other": ""})
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "other/.git"))
    assert commits_of(take(repo)) == commits_of(take(repo, "HEAD~1", "HEAD")) == commits[1:]


def test_a_damaged_object_is_reported(take, repo, commits):
    blob = git(repo, "rev-parse", "HEAD:a.py")
    loose = repo / ".git/objects" / blob[:2] / blob[2:]
    loose.unlink()
    loose.write_bytes(zlib.compress(b"blob 2\0xx"))
    with refused("damaged-repository"):
        take(repo)


def test_export_attributes_change_no_bytes_and_lfs_pointers_are_pointed_out(take, repo):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5\n"
    files = {".gitattributes": b"a export-ignore\nb export-subst\n", "a": b"x\r\n", "b": b"$Format:%H$"}
    files |= {"large": os.urandom(3_000_000), "model.bin": pointer.encode()}
    make_repo(repo, files)
    intake = take(repo, "HEAD")
    assert contents(intake, "buggy") == files
    assert "LFS" in intake.warnings[0] and "model.bin" in intake.warnings[0]


def test_submodules_are_carried_at_each_states_commit(take, repo):
    repo_with_submodules(repo)
    intake = take(repo)
    assert (intake.submodules, intake.warnings) == (("lib", "lib/deep"), ())
    assert contents(intake, "buggy") == {"a.py": b"1", "lib/lib.py": b"old", "lib/deep/deep.py": b"deep"}
    assert contents(intake)["lib/lib.py"] == b"new"
    assert trees_of(take(repo, "HEAD", repo))["fixed"].files == trees_of(intake)["fixed"].files
    subprocess.run(["git", "index-pack", "--stdin"], cwd=repo, input=b"".join(pack_bytes(intake.objects)), check=True)


def test_a_submodule_that_lacks_one_states_commit_is_left_out_of_both(take, repo, tmp_path):
    repo_with_submodules(repo)
    git(tmp_path, "clone", repo, "clone")
    assert "git submodule update" in take("clone").warnings[0]
    git(tmp_path, "clone", "--depth=1", (repo / "lib").as_uri(), "clone/lib")
    intake = take("clone")
    assert (intake.submodules, len(intake.objects.commits), contents(intake)) == ((), 2, {"a.py": b"1"})
    assert "lib" in intake.warnings[0]


@pytest.mark.parametrize(
    ("tag", "at_tag", "after"),
    [
        ("v1.2.3", "1.2.3", "1.2.4.dev2"),
        ("py3-tool-2.0rc1", "2.0rc1", "2.0rc2.dev2"),
        ("rel_1_4_0", "1.4.0", "1.4.1.dev2"),
        ("tool/v3.0.dev0", "3.0.dev0", "3.0.dev2"),
        ("1.0-1", "1.0.post1", "1.0.post2.dev2"),
        ("v7", "7", "8.dev2"),
        ("ticket-123", None, None),
    ],
)
@pytest.mark.slow
def test_the_version_comes_from_the_nearest_tag_that_is_one(take, repo, commits, tag, at_tag, after):
    git(repo, "tag", tag, commits[0])
    git(repo, "tag", "before-py3-port", commits[1])
    assert (take(repo, commits[0]).version, take(repo).version) == (at_tag, after)


def test_the_name_and_address_are_public_ones(take, repo, commits):
    assert (take(repo).name, take(repo).repository) == (None, None)
    git(repo, "remote", "add", "origin", "https://alice:s3cret@example.org/team/tool.git")
    intake = take(repo)
    assert (intake.name, intake.repository) == ("tool", "https://example.org/team/tool")
    assert b"s3cret" not in repr(intake).encode() + b"".join(pack_bytes(intake.objects))
    make_repo(repo, {"pyproject.toml": "[project]\nname = 'declared'\n"}, {"pyproject.toml": "project = 1"})
    assert (take(repo, "HEAD~1").name, take(repo).name) == ("declared", "tool")
