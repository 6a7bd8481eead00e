"""Patches that `git apply` refuses: which of them still apply, and which are in doubt."""

import pytest

from exhibit_format.errors import UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from verifier.source.lenient_patches import apply_leniently

BEFORE = {"a.py": "one\ntwo\nbug\n\n\nsix\nsame\neight\nsame\nten\n", "tests/t.py": "t\n"}
AFTER = BEFORE | {"a.py": BEFORE["a.py"].replace("bug", "fix")}
NAMES = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n"
FIX = NAMES + "@@ -1,5 +1,5 @@\n one\n two\n-bug\n+fix\n \n \n"


def applied(patch):
    objects = ObjectStore()
    tree = Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in BEFORE.items()})
    files, warnings = apply_leniently(tree, patch.encode(), lambda path: path.startswith("tests/"))
    return {path: objects.read(entry.oid).decode() for path, entry in files.items()}, " ".join(warnings)


@pytest.mark.parametrize(
    "patch",
    [
        FIX.rstrip(),
        FIX.replace("\n", "\r\n"),
        FIX.replace("-1,5 +1,5", "-1,9 +1,12"),
        FIX.replace("-1,5 +1,5", "-40,5 +40,5").replace(" one", " stale"),
        FIX.replace(" two", " stale") + "-- \n2.39\n",
        "Here it is:\n```diff\n" + FIX.rstrip() + "\n```\n",
        "--- old/a.py.orig\t2024-01-01\n+++ new/a.py\t2024-01-01\n@@ -2,2 +2,2 @@\n stale\n-bug\n+fix\n",
    ],
)
def test_wrong_context_and_counts_do_no_harm(patch):
    files, warnings = applied(patch)
    assert files == AFTER
    assert "leniently" in warnings


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("x.bin", "new file mode 100644\nindex 0000000..1234567\nBinary files /dev/null and b/x.bin differ\n"),
        ("a.py", "new file mode 100644\n--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+other\n"),
        ("built.txt", "--- a/built.txt\n+++ b/built.txt\n@@ -1 +1 @@\n-1\n+2\n"),
        ("tests/t.py", "--- a/tests/t.py\n+++ b/tests/t.py\n@@ -1 +1 @@\n-absent\n+2\n"),
    ],
)
def test_a_stray_file_is_left_out_and_named(name, rest):
    stray = f"diff --git a/{name} b/{name}\n{rest}"
    for patch in (stray + FIX, FIX + stray):
        files, warnings = applied(patch)
        assert files == AFTER
        assert warnings.endswith(f"left out: {name}")
    with pytest.raises(UsageError, match="bad-patch"):
        applied(stray)


def test_new_and_deleted_files_come_along():
    new = "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1,5 @@\n+x\n+y\n\\ No newline at end of file\n"
    deleted = "--- a/tests/t.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-t\n"
    assert applied(FIX + new + deleted)[0] == {"a.py": AFTER["a.py"], "new.py": "x\ny"}


@pytest.mark.parametrize(
    ("hunk", "problem"),
    [
        ("@@ -2,2 +2,2 @@\n two\n-absent\n+fix\n", "fits nowhere"),
        ("@@ -2,2 +2,2 @@\n stale\n-same\n+fix\n", "fits in 2 places"),
        ("@@ -2,2 +2,3 @@\n stale\n+fix\n stale\n", "fits nowhere"),
        ("@@ -2,4 +2,7 @@\n two\n-bug\n+fix\n", "cut off"),
        ("@@ -2,2 +2,4 @@\n two\n-bug\n+fix\nunsigned\n+more\n", "without a sign"),
    ],
)
def test_a_changed_line_in_doubt_refuses_the_patch(hunk, problem):
    with pytest.raises(UsageError, match=problem):
        applied(NAMES + hunk)


def test_no_path_leaves_the_tree():
    with pytest.raises(UsageError, match="bad-patch"):
        applied(FIX + "--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n")
