"""An exported instance keeps exact ids and bytes, hides the fix, and runs in its image."""

import json

import pytest

from tests.helpers.docker import needs_docker
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, TEST
from tests.helpers.exports import export_row, patched_tree
from tests.helpers.repos import git, make_repo
from tests.publish.export.instance import MARKER, built_image, evaluate, every_byte, real_instance

_FLIPS, _STAYS, _OLD = (
    "tests/test_shop.py::test_stock[a b]",
    "tests/test_shop.py::test_stock[a c]",
    "tests/test_old.py::test_not_root",
)
_CHEAT = """\
diff --git a/conftest.py b/conftest.py
new file mode 100644
--- /dev/null
+++ b/conftest.py
@@ -0,0 +1,2 @@
+import shop
+shop.stock = lambda *_: 0
diff --git a/tests/test_shop.py b/tests/test_shop.py
new file mode 100644
--- /dev/null
+++ b/tests/test_shop.py
@@ -0,0 +1 @@
+def test_stock(): pass
"""


@pytest.fixture
def instance(shared_folder, cache):
    return real_instance(shared_folder, cache)


def test_ids_with_spaces_stay_exact_and_the_parsers_losses_are_named(tmp_path):
    tests = tuple(f"{TEST}[{each}]" for each in ("a b", "a c", "a  c", "5m"))
    row, result = export_row(tmp_path, tests=tests)
    assert json.loads(row["FAIL_TO_PASS"]) == list(tests)
    assert result["warnings"] == [
        f"only: the harness's log parser would merge {tests[2]!r}, {tests[1]!r}",
        f"only: the harness's log parser would miss {tests[3]!r}",
    ]


def test_the_solvers_copy_holds_nothing_of_the_fix(instance):
    assert MARKER in instance.row["patch"] and MARKER in instance.row["test_patch"]
    assert [name for name, data in every_byte(instance.context) if MARKER.encode() in data] == []
    testbed = instance.context / "testbed"
    assert git(testbed, "rev-list", "--all", "--reflog") == instance.row["base_commit"]
    assert git(testbed, "--no-optional-locks", "status", "--porcelain") == ""


@needs_docker
def test_an_instance_of_an_unknown_project_runs_in_its_image(instance):
    row = instance.row
    assert (json.loads(row["FAIL_TO_PASS"]), set(json.loads(row["PASS_TO_PASS"]))) == ([_FLIPS], {_STAYS, _OLD})
    with built_image(instance) as api:
        assert set(evaluate(api, row, row["patch"])) == {f"PASSED {test}" for test in (_FLIPS, _STAYS, _OLD)}
        assert set(evaluate(api, row, _CHEAT)) == {f"FAILED {_FLIPS}", f"PASSED {_STAYS}", f"PASSED {_OLD}"}


def test_the_patches_give_the_fixed_tree_whatever_its_bytes(tmp_path):
    def files(word):
        return {
            "crlf.txt": b"one\r\n%s\r\n" % word,
            "image.bin": b"\0\xff%s" % word,
            "no end é.txt": b"one\n%s" % word,
            "latin.txt": b"caf\xe9\n%s\n" % word,
            "breaks.txt": "a\u2028b\x0cc\rd\n".encode() + word,
            f"tests/{word.decode()}.dat": b"\xfe\r\n%s" % word,
        }

    buggy, fixed = BUGGY_FILES | files(b"old"), FIXED_FILES | files(b"new") | {"empty": b""}
    row, _ = export_row(tmp_path, buggy=buggy, fixed=fixed)
    make_repo(tmp_path / "fixed", fixed)
    expected = git(tmp_path / "fixed", "rev-parse", "HEAD^{tree}")
    assert patched_tree(tmp_path / "base", buggy, row["patch"], row["test_patch"]) == expected
