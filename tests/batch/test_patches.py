import pytest

from exhibit_format.errors import UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import read_tree, write_tree
from tests.helpers.repos import commit_all, git, make_repo, write_files
from verifier.source.git import find_repository
from verifier.source.patches import apply_patch

LONG = "".join(f"line {number}\n" for number in range(40))
BEFORE = {
    "crlf.txt": b"one\r\ntwo\r\n",
    "binary": bytes(range(256)),
    "unended": "a\nb",
    "old name": LONG,
    "gone": "x\n",
    "becomes-folder": "y\n",
    "café.py": "a = 1 \n",
    "run.sh": "true\n",
    "untouched": "z\n",
}
AFTER = {name: BEFORE[name] for name in ("run.sh", "untouched")} | {
    "crlf.txt": b"one\r\nthree\r\n",
    "binary": bytes(reversed(range(256))),
    "unended": "a\nc",
    "new\tname": LONG + "more\n",
    "becomes-folder/empty": "",
    "café.py": "a = 2  \n",
}


def tree_of(repo, commit):
    repository = find_repository(repo)
    objects = ObjectStore(repository.hash_format)
    return read_tree(objects, repository.copy_commit(commit, objects))


@pytest.mark.parametrize("hash_format", ["sha1", "sha256"])
def test_base_and_patch_give_the_very_tree_of_the_fix(tmp_path, monkeypatch, hash_format):
    repo = write_files(tmp_path / "repo", {})
    git(repo, "init", "--quiet", f"--object-format={hash_format}")
    base, _ = make_repo(repo, BEFORE, AFTER)
    (repo / "run.sh").chmod(0o755)
    (repo / "link").symlink_to("untouched")
    commit_all(repo)
    patch = tmp_path / "patch"
    git(repo, "diff", "--binary", "--find-renames", f"--output={patch}", base, "HEAD")
    settings = write_files(tmp_path, {"config": "[apply]\nwhitespace = fix\n[core]\nautocrlf = true\n"}) / "config"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    tree = tree_of(repo, base)
    files = apply_patch(tree, patch.read_bytes())
    assert write_tree(tree.objects, files) == git(repo, "rev-parse", "HEAD^{tree}")
    assert tree.objects.read(files["crlf.txt"].oid) == AFTER["crlf.txt"]


@pytest.fixture
def tree(tmp_path):
    [commit] = make_repo(tmp_path / "repo", {"a": "1\n2\n", ".gitattributes": "* text eol=crlf filter=upper\n"})
    return tree_of(tmp_path / "repo", commit)


def test_a_plain_diff_that_lost_its_last_newline_applies_whatever_the_attributes(tree):
    files = apply_patch(tree, b"--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n 1\n-2\n+3")
    assert tree.objects.read(files["a"].oid) == b"1\n3\n"
    assert apply_patch(tree, b"\n") == tree.files


@pytest.mark.parametrize(
    "patch",
    [
        b"this is prose\n",
        b"--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n 0\n-2\n+3\n",
        b"--- a/absent\n+++ b/absent\n@@ -1 +1 @@\n-2\n+3\n",
        b"--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n",
        b"--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+x\n",
        b"--- /dev/null\n+++ b/a/below-a-file\n@@ -0,0 +1 @@\n+x\n",
    ],
)
def test_a_patch_that_does_not_fit_is_refused(tree, patch):
    with pytest.raises(UsageError, match="bad-patch"):
        apply_patch(tree, patch)
