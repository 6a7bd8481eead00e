import gzip
import io
import os
import stat
import tarfile
import zipfile
from datetime import UTC, datetime

import pytest

from exhibit_format import limits
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, SYMLINK, read_tree
from tests.helpers.repos import commit_all, git, make_repo, write_files
from tests.helpers.source import contents, refused, snapshot, trees_of
from verifier.source.intake import read_sdist

MARCH_2023 = 1_678_000_000


def names(intake):
    return sorted(trees_of(intake)["buggy"].files)


def test_a_folder_has_the_tree_that_git_gives_it_and_links_are_not_followed(take, repo, tmp_path):
    odd = ["caf\u00e9", "cafe\u0301", "a%0Ab", "new\nline", os.fsdecode(b"latin\xe9")]
    write_files(repo, {"src/a": b"x\r\n", "tool": "", ".gitignore": "", **{name: os.fsencode(name) for name in odd}})
    (repo / "tool").chmod(0o755)
    for name, target in {"inner": "src", "outward": tmp_path, "loop": "loop", "dangling": "nowhere"}.items():
        (repo / name).symlink_to(target)
    os.mkfifo(repo / "pipe")
    intake = take(buggy=repo)
    git(repo, "init")
    commit_all(repo)
    assert intake.states["buggy"].tree == git(repo, "rev-parse", "HEAD^{tree}")
    assert (intake.root, intake.name, intake.subject) == (repo, None, None)


def test_nested_ignore_files_and_what_is_never_packed(take, repo):
    rules = {".gitignore": "*.log\n/build/\n!build/kept\n", "src/.gitignore": "!wanted.log\n!sub/\nlocal\n"}
    kept = ["a.py", "local", "src/build/b.py", "src/wanted.log", "venv/not_an_environment.py"]
    ignored = ["a.log", "build/kept", "src/local", "src/sub/x.log", "src/__pycache__/a.pyc", "fix.exf", "e/pyvenv.cfg"]
    write_files(repo, rules | dict.fromkeys(kept + ignored, ""))
    assert names(take(buggy=repo)) == sorted([*rules, *kept])


def test_a_copied_submodule_that_lost_its_repository_stays_under_the_outer_rules(take, repo):
    write_files(repo, {".gitignore": ".env\n", "lib/.git": "gitdir: ../gone\n", "lib/.env": "", "lib/a.py": ""})
    assert names(take(buggy=repo)) == [".gitignore", "lib/a.py"]


def test_inside_a_repository_all_of_its_rules_apply(take, repo, tmp_path, user_config):
    make_repo(repo, {".gitignore": ".env\nbuild/\n*.dat\n", "sub/a.py": "", "sub/tracked.dat": ""})
    write_files(repo, {".git/info/exclude": "notes\n", "build/copy/a.dat": ""})
    write_files(repo / "sub", dict.fromkeys([".env", "notes", "a.swp", "new.py"], ""))
    user_config.write_text(f"[core]\nexcludesFile = {write_files(tmp_path, {'ignore': '*.swp'})}/ignore\n")
    make_repo(repo / "sub/inner", {".gitignore": "own\n"})
    write_files(repo, {"sub/inner/own": ""})
    before = snapshot(repo)
    assert names(take(buggy=repo / "sub")) == ["a.py", "inner/.gitignore", "new.py", "tracked.dat"]
    assert names(take(buggy=repo / "build/copy")) == ["a.dat"]
    assert snapshot(repo) == before


def test_folders_borrow_nothing_from_the_repository_around_the_command(take, repo, tmp_path, monkeypatch):
    git(tmp_path, "init", "--object-format=sha256", repo)
    git(repo, "remote", "add", "origin", "https://example.org/other/project")
    monkeypatch.chdir(repo)
    intake = take(buggy=write_files(tmp_path / "folder", {"a": ""}))
    assert (intake.objects.hash_format, intake.repository) == ("sha1", None)


def test_an_empty_folder_is_refused(take, repo):
    with refused("empty-state"):
        take(buggy=write_files(repo, {"__pycache__/a.pyc": ""}))


def member(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"size": len(data), "mtime": MARCH_2023, **fields}.items():
        setattr(info, field, value)
    return info, io.BytesIO(data)


def write_tar(path, *members, gzip_time=0):
    with gzip.GzipFile(path, "wb", mtime=gzip_time) as file, tarfile.open(fileobj=file, mode="w") as archive:
        for info, content in members:
            archive.addfile(info, content)
    return path


def test_an_sdist_is_taken_whole_without_its_top_folder(take, tmp_path):
    sdist = write_tar(
        tmp_path / "tool-1.0.tar.gz",
        member("./tool-1.0", type=tarfile.DIRTYPE),
        member("._tool-1.0"),
        member("./tool-1.0/PKG-INFO", b"Name: tool\nVersion: 1.0-RC1\n"),
        member("tool-1.0/.gitignore", b"*\n"),
        member("tool-1.0/.git/config"),
        member("tool-1.0/run", b"x", mode=0o4755),
        member("tool-1.0/copy", type=tarfile.LNKTYPE, linkname="tool-1.0/run"),
        member("tool-1.0/link", type=tarfile.SYMTYPE, linkname="../out"),
    )
    intake = take(buggy=sdist)
    files = trees_of(intake)["buggy"].files
    assert names(intake) == [".gitignore", "PKG-INFO", "copy", "link", "run"]
    assert (files["copy"], files["run"].mode, files["link"].mode) == (files["run"], EXECUTABLE, SYMLINK)
    assert (intake.name, intake.version, intake.release) == ("tool", "1.0rc1", ("tool", "1.0rc1"))
    assert (intake.date.timestamp(), intake.date_is_certain, intake.root) == (MARCH_2023, False, None)


def test_a_zip_gives_the_same_tree_as_a_tar(take, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.mkdir("a")
        for name, mode in (("a/run", stat.S_IFREG | 0o755), ("a/link", stat.S_IFLNK | 0o777)):
            info = zipfile.ZipInfo(name, (2019, 5, 6, 0, 0, 0))
            info.external_attr = mode << 16
            archive.writestr(info, "run")
    link = member("b/link", type=tarfile.SYMTYPE, linkname="run")
    tar, objects = write_tar(tmp_path / "b.tar.gz", member("b/run", b"run", mode=0o755), link), ObjectStore()
    assert read_sdist(tmp_path / "a.zip", objects) == read_sdist(tar, objects)
    assert take(buggy="a.zip").date == datetime(2019, 5, 6, tzinfo=UTC)


def test_an_archive_without_a_top_folder_is_kept_as_it_is(take, tmp_path):
    sdist = write_tar(tmp_path / "a.tar.gz", member("setup.py"), member("src/a.py"))
    assert contents(take(buggy=sdist), "buggy") == {"setup.py": b"", "src/a.py": b""}


@pytest.mark.parametrize("made_up", [0, 315532800, 1451606400, 1580601600, 2**40])
def test_made_up_dates_are_passed_over(take, tmp_path, made_up):
    started = datetime.now(UTC)
    assert take(buggy=write_tar(tmp_path / "a.tar.gz", member("a/f", mtime=made_up))).date >= started
    stamped = write_tar(tmp_path / "b.tar.gz", member("a/f", mtime=made_up), gzip_time=MARCH_2023)
    assert take(buggy=stamped).date.timestamp() == MARCH_2023


@pytest.mark.parametrize(
    ("reason", "members"),
    [
        ("unsafe-path", [member("a/../../x")]),
        ("unsafe-path", [member("/etc/x")]),
        ("unsafe-path", [member("a/l", type=tarfile.SYMTYPE, linkname="/tmp"), member("a/l/x")]),
        ("unsafe-path", [member("a/l", type=tarfile.LNKTYPE, linkname="/etc/passwd")]),
        ("unsafe-path", [member("a/null", type=tarfile.CHRTYPE)]),
        ("path-collision", [member("a/f", b"1"), member("a/f", b"2")]),
        ("limit-exceeded", [member("a/" * 200 + "f")]),
        ("empty-state", []),
    ],
)
def test_unsafe_archives_are_refused(take, tmp_path, reason, members):
    with refused(reason, "a.tar.gz"):
        take(buggy=write_tar(tmp_path / "a.tar.gz", *members))


def test_a_huge_member_is_refused_before_it_is_read(take, tmp_path):
    (tmp_path / "a.tar").write_bytes(member("a/f", size=limits.MAX_EXPANDED_BYTES + 1)[0].tobuf())
    with refused("limit-exceeded"):
        take(buggy="a.tar")


def test_damaged_archives_are_refused(tmp_path):
    whole = write_tar(tmp_path / "a.tar.gz", member("a/f", b"x"), member("a/g", b"y")).read_bytes()
    objects = ObjectStore()
    assert len(read_tree(objects, read_sdist(tmp_path / "a.tar.gz", objects)).files) == 2
    for damaged in (b"text", b"PK\x03\x04", whole[:-8] + bytes(8), *(whole[:size] for size in range(len(whole)))):
        (tmp_path / "a.tar.gz").write_bytes(damaged)
        with refused("bad-sdist"):
            read_sdist(tmp_path / "a.tar.gz", objects)
