"""Which bytes a state does without: those that a clone lacks, and those that an author names."""

import pytest

from exhibit_format.git.packs import pack_bytes
from exhibit_format.git.source import Source
from exhibit_format.git.trees import FILE, Entry
from exhibit_format.git.withheld import places_to_list, withheld_paths
from tests.helpers.repos import git, make_repo, remove_object
from tests.helpers.source import commits_of, contents, refused, trees_of
from verifier.pack.withholding import withhold
from verifier.source.git_export import write_repository
from verifier.source.intake import with_test_modules
from verifier.source.patches import apply_patch

SECRET = "API_TOKEN=hunter2hunter2\n"


@pytest.fixture
def without(take, repo):
    """A function that commits two states with these further files, and withholds some places."""

    def make(places, on_buggy, on_fixed=None):
        make_repo(repo, {"a.py": "1", **on_buggy}, {"a.py": "2", **(on_fixed or on_buggy)})
        return withhold(take(repo), places)

    return make


def packed_bytes(intake):
    return b"".join(pack_bytes(intake.objects))


def test_a_file_that_a_clone_lacks_is_withheld_in_every_version(take, repo):
    commits = make_repo(repo, {"a.py": "1", "big.bin": "old bytes"}, {"a.py": "2", "big.bin": "new bytes"})
    remove_object(repo, "HEAD~:big.bin")
    intake = take(repo)
    assert commits_of(intake) == commits
    assert contents(intake) == {"a.py": b"2"}
    assert b"new bytes" not in packed_bytes(intake)
    assert intake.warnings == ("files that the repository lacks are withheld, so neither side has them: big.bin",)


def test_a_folder_that_a_clone_lacks_is_named_by_its_path(take, repo):
    make_repo(repo, {"lib/a.py": "1"}, {"lib/a.py": "2"})
    remove_object(repo, "HEAD~:lib")
    with refused("incomplete-repository", "the folder lib of commit"):
        take(repo)


def test_a_patch_that_changes_a_lacking_file_names_it(take, repo):
    make_repo(repo, {"a.py": "1\n"})
    remove_object(repo, "HEAD:a.py")
    with refused("incomplete-repository", "a.py"):
        apply_patch(trees_of(take(repo, buggy="HEAD"))["buggy"], b"--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-1\n+2\n")


def test_a_file_that_the_fix_deletes_can_be_withheld(without):
    intake = without([".env"], {".env": SECRET}, {"README": ""})
    assert SECRET.encode() not in packed_bytes(intake)
    assert "check guesses at a short secret" in intake.warnings[-1]


def test_a_folder_is_listed_once_and_keeps_its_empty_files(without):
    files = {"data/a": "a", "data/more/b": "b", "data/__init__.py": "", "database": "kept", "docs/only": "c"}
    intake = without(["./data/", "docs"], files)
    assert contents(intake).keys() == {"a.py", "data/__init__.py", "database"}
    assert places_to_list(trees_of(intake).values()) == ("data", "docs/only")


@pytest.mark.parametrize("place", ["etc/.env", "etc"])
def test_a_secret_is_not_called_withheld_while_a_renamed_copy_is_packed(without, place):
    with refused("withheld-copy", "add --withhold old.txt"):
        without([place], {"old.txt": SECRET}, {"etc/.env": SECRET})


def test_a_file_of_a_folder_stays_if_its_bytes_are_packed_anyway(without):
    intake = without(["docs"], {"docs/logo": "png", "docs/manual": "pdf", "logo": "png"})
    assert withheld_paths(trees_of(intake).values()) == ["docs/manual"]
    assert "docs/logo (as logo)" in intake.warnings[0]


@pytest.mark.parametrize(("place", "reason"), [("*.env", "missing-file"), (".", "bad-option")])
def test_a_path_that_names_nothing_or_everything_is_refused(without, place, reason):
    with refused(reason, "--withhold"):
        without([place], {".env": SECRET})


def test_an_edited_state_keeps_its_withheld_files(without):
    intake = without([".env"], {".env": SECRET})
    edited = with_test_modules(intake, {"test_a.py": Entry(FILE, intake.objects.add("blob", b"test"))})
    assert trees_of(edited)["fixed"].withheld == trees_of(intake)["fixed"].withheld != {}


def test_git_works_in_an_unpacked_repository(without, tmp_path):
    intake = without(["data"], {"data/a [1]": "old", "data/b": "b"}, {"data/a [1]": "new", "data/b": "b"})
    out = tmp_path / "out"
    write_repository(intake.objects, Source(pack="0" * 64, states=intake.states), out, checkout="buggy")
    assert git(out, "fsck", "--strict") == git(out, "status", "--porcelain") == ""
    git(out, "switch", "fixed")
    assert git(out, "rev-parse", "HEAD") == commits_of(intake)[1]
    assert sorted(path.name for path in out.iterdir()) == [".git", "a.py"]
    (out / "a.py").write_text("3")
    git(out, "commit", "--all", "--message=More")
    assert git(out, "diff", "--name-only", "--no-renames", "HEAD~") == "a.py"
