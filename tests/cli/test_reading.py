"""`show`, `unpack` and `shell`."""

import json

from tests.helpers.cli import BUGGY, TEST
from tests.helpers.exhibits import BUGGY_FILES, key, small_exhibit
from tests.helpers.repos import git


def test_show_has_the_fix_and_the_failure_and_says_what_was_not_checked(exf, packed):
    done = exf("show", packed.file)
    assert done.code == 0
    assert done.stdout.startswith("NOT REPLAYED  An unknown SKU has no stock")
    for expected in ("NOT trusted", "+    return levels.get(sku, 0)", "E       KeyError: 'x'", "Nothing was run"):
        assert expected in done.stdout
    assert git(packed.repo, "rev-parse", "HEAD") in done.stdout
    assert "NOT trusted" not in exf("show", packed.file, "--signer", packed.signer).stdout


def test_show_gives_a_program_no_verdict(exf, packed):
    data = exf("show", packed.file, "--json").data
    assert (data["verdict"], data["recorded_verdict"], data["trust"]) == (None, "VERIFIED", "untrusted")
    assert "-    return levels[sku]" in data["diff"]


def test_unpack_gives_both_commits_the_test_and_the_logs(exf, packed, tmp_path):
    folder = tmp_path / "un packed é"
    assert exf("unpack", packed.file, folder).code == 4
    assert not folder.exists()

    assert exf("unpack", packed.file, folder, "--signer", packed.signer).code == 0
    assert git(folder, "rev-parse", "buggy", "fixed") == git(packed.repo, "rev-parse", "HEAD~", "HEAD")
    assert ((folder / "shop.py").read_text(), (folder / "tests/test_shop.py").read_text()) == (BUGGY["shop.py"], TEST)
    assert "KeyError" in (folder / ".exhibit/runs/buggy/2.log").read_text()
    assert json.loads((folder / ".exhibit/statement.json").read_text())["predicate"]["claim"]["reruns"] == 2
    assert git(folder, "status", "--porcelain") == ""
    assert exf("unpack", packed.file, folder, "--any-signer", "--json").result == (2, "usage", "output-exists")


def test_unpack_keeps_its_logs_out_of_a_tracked_folder_of_the_same_name(exf, tmp_path):
    small_exhibit(path := tmp_path / "a.exf", key("author"), buggy=BUGGY_FILES | {".exhibit/statement.json": b"mine"})
    data = exf("unpack", path, tmp_path / "out", "--any-signer", "--json").data
    assert (tmp_path / "out/.exhibit/statement.json").read_text() == "mine"
    assert data["evidence"] == str(tmp_path / "out/.exhibit1")


def test_a_shell_has_the_state_its_tests_and_its_exit_status(exf, packed):
    typed = exf("shell", packed.file, "--signer", packed.signer, stdin="pytest -q --color=no\nexit 7\n")
    assert (typed.code, "1 failed" in typed.stdout) == (7, True)
    named = exf("shell", packed.file, "--signer", packed.signer, "--side", "fixed", "--", "pytest", "-q", "--color=no")
    assert (named.code, "1 passed" in named.stdout) == (0, True)
