"""What a newcomer does wrong gets a message that leads to the right command."""

from tests.helpers.cli import BUGGY, FIXED, TEST, call
from tests.helpers.declared import tree_of
from verifier.pack.author_warnings import warnings_of_large_files

OLD_TEST = 'from shop import stock\n\n\ndef test_known():\n    assert stock({"x": 1}, "x") == 1\n'
CARELESS_FIX = {"shop.py": "def stock(levels, sku):\n    return 0\n", "tests/test_unknown.py": TEST}


def test_the_tests_of_the_changed_module_are_pointed_out_if_they_did_not_run(exf, repo_of):
    repo = repo_of(BUGGY | {"tests/test_shop.py": OLD_TEST}, CARELESS_FIX)
    warnings = exf.pack(repo).data["warnings"]
    assert any(warning.endswith("add --also tests/test_shop.py") for warning in warnings)
    assert exf.pack(repo, "--also", "tests/test_shop.py").data["reason"] == "breaks-tests"


def test_an_uncommitted_fix_is_the_first_hint(exf, repo_of):
    repo = repo_of(BUGGY, {"tests/test_shop.py": TEST})
    assert "--worktree" not in exf.pack(repo).data["hint"]
    (repo / "shop.py").write_text(FIXED["shop.py"])
    first_hint, _, other_hint = exf.pack(repo).data["hint"].partition("; otherwise ")
    assert first_hint.endswith("add --worktree")
    assert "--buggy and --fixed" in other_hint


def test_the_buggy_state_alone_leads_to_the_fixed_one(exf, repo_of):
    assert "--fixed HEAD" in exf.pack(repo_of(BUGGY, FIXED), "--buggy", "HEAD~1").data["hint"]


def test_an_argument_leads_to_the_options():
    assert "name a commit with --fixed" in call("pack", "HEAD").stderr


def test_a_large_file_is_pointed_out_once():
    small, large = tree_of(BUGGY), tree_of(BUGGY | {"wip.exf": "x" * 6_000_000})
    assert not warnings_of_large_files([small, small])
    [warning] = warnings_of_large_files([large, large])
    assert warning.startswith("6.0 MB of the source is in wip.exf;")
