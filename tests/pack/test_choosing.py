"""Which tests end up in the claim, and what the author is told about the others."""

from tests.helpers.cli import BUGGY, FIXED, TEST

IT = "tests/test_shop.py::test_it"
NEW_NAME = {"shop.py": FIXED["shop.py"] + "\n\ndef restock(): ...\n"}

MIXED = """
import pytest
from shop import stock

@pytest.mark.parametrize("sku", ["known", "unknown"])
def test_sku(sku):
    assert stock({"known": 0}, sku) == 0

def test_broken():
    assert stock({}, "x") == 1

def test_old_way():
    with pytest.raises(KeyError):
        stock({}, "x")

@pytest.mark.skip(reason="not today")
def test_skipped(): ...
"""


def test_under_flip1_flips_are_kept_by_parameter_and_each_module_runs_alone(exf, repo_of):
    modules = {"tests/test_mixed.py": MIXED, "tests/test_new.py": "from shop import restock\n" + TEST}
    done = exf.pack(repo_of(BUGGY, NEW_NAME | modules), "--rules", "flip/1")
    assert (done.data["verdict"], done.data["tests"]) == ("VERIFIED", ["tests/test_mixed.py::test_sku[unknown]"])
    dropped = {test.rpartition("::")[2]: why for test, why in done.data["dropped"].items()}
    assert "cannot import name 'restock'" in dropped.pop("test_it")
    assert dropped == {
        "test_sku[known]": "passed on both sides",
        "test_broken": "failed on both sides",
        "test_old_way": "passed on the buggy side and failed on the fixed",
        "test_skipped": "on the fixed side it was skipped: not today",
    }


def test_an_unsteady_test_is_dropped_unless_the_author_names_it(exf, repo_of):
    unsteady = '\n\ndef test_luck():\n    import os\n    assert os.environ["PYTHONHASHSEED"] == "1"\n    test_it()\n'
    repo = repo_of(BUGGY, FIXED | {"tests/test_shop.py": TEST + unsteady})
    luck = "tests/test_shop.py::test_luck"
    done = exf.pack(repo, reruns=2)
    assert done.data["tests"] == [IT]
    assert done.data["dropped"] == {luck: "did not flip the same way in every run"}
    assert any("test_luck" in concern["message"] for concern in done.data["concerns"])
    assert exf.pack(repo, "--test", IT, "--test", luck, reruns=2).result == (1, "not-proven", "flaky")


def with_parameters(ids, body):
    header = f"import os, pytest\nfrom shop import stock\n\n@pytest.mark.parametrize('sku', {ids}, ids=str)\n"
    return FIXED | {"tests/test_shop.py": f"{header}def test_it(sku):\n    {body}\n"}


LONG_IDS = "[f'{n:03}' + 'x' * 4000 for n in range(20)]"  # more than a claim has room for


def test_every_parameter_of_a_named_test_is_in_the_claim(exf, repo_of):
    repo = repo_of(BUGGY, with_parameters("range(210)", "assert stock({}, sku) == 0"))
    assert len(exf.pack(repo, "--test", IT, "--pytest-arg=--tb=no").data["tests"]) == 210


def test_a_named_parameter_that_has_no_room_is_still_judged(exf, repo_of):
    repo = repo_of(BUGGY, with_parameters(LONG_IDS, "assert stock({}, sku) == sku.startswith('019')"))
    assert exf.pack(repo, "--test", IT).result == (1, "not-proven", "fails-on-fixed")


def test_named_parameters_that_flip_but_have_no_room_are_warned_of(exf, repo_of):
    done = exf.pack(repo_of(BUGGY, with_parameters(LONG_IDS, "assert stock({}, sku) == 0")), "--test", IT)
    assert (done.data["verdict"], len(done.data["tests"])) == ("VERIFIED", 16)
    assert any(warning.startswith("4 of the named tests") for warning in done.data["warnings"])


def test_a_named_parameter_that_crashes_on_both_sides_is_not_left_out(exf, repo_of):
    repo = repo_of(BUGGY, with_parameters("range(3)", "assert stock({}, sku) == 0 if sku != 1 else os._exit(3)"))
    assert exf.pack(repo, "--test", IT).result == (1, "not-proven", "crashed")


def test_a_test_that_only_shows_a_new_name_gives_way_to_a_real_failure(exf, repo_of):
    new = "tests/test_shop.py::test_new"
    module = f"from shop import restock\n{TEST}\n\ndef test_new():\n    restock()\n"
    repo = repo_of(BUGGY, NEW_NAME | {"tests/test_shop.py": module})
    done = exf.pack(repo, "--test", IT, "--test", new)
    assert (done.data["verdict"], done.data["tests"]) == ("VERIFIED", [IT])
    assert "restock does not exist" in done.data["dropped"][new]
    assert any("--waive new-name keeps them" in warning for warning in done.data["warnings"])


def test_a_half_fixed_function_gives_way_to_a_whole_one(exf, repo_of):
    files = with_parameters("range(2)", "assert stock({}, sku) == sku")
    files["tests/test_shop.py"] += TEST.replace("test_it", "test_whole")
    assert exf.pack(repo_of(BUGGY, files)).data["tests"] == ["tests/test_shop.py::test_whole"]


def test_under_flip1_a_test_that_imports_a_name_that_only_the_fix_adds_is_refused(exf, repo_of):
    repo = repo_of(BUGGY, NEW_NAME | {"tests/test_shop.py": "from shop import restock\n" + TEST})
    done = exf.pack(repo, "--rules", "flip/1")
    assert done.result == (1, "not-proven", "setup-error")
    assert "hint: the buggy side has no restock" in done.stderr
    assert not repo.with_suffix(".exf").exists()


def test_with_no_flip_the_refusal_is_about_the_test_that_the_fix_brought(exf, repo_of):
    old = "def test_old():\n    assert False\n"
    new = 'from shop import stock\n\n\ndef test_new():\n    assert stock({"x": 1}, "x") == 1\n\n\n'
    done = exf.pack(repo_of(BUGGY | {"tests/test_shop.py": old}, FIXED | {"tests/test_shop.py": new + old}))
    assert done.result == (1, "not-proven", "passes-on-buggy")
    assert done.data["tests"] == ["tests/test_shop.py::test_new"]


def test_under_flip1_also_records_what_still_passes_and_warns_of_what_the_fix_breaks(exf, repo_of):
    repo = repo_of(BUGGY | {"tests/test_mixed.py": MIXED}, FIXED)
    done = exf.pack(repo, "--also", "tests/test_mixed.py", "--rules", "flip/1")
    also = {"pass": ["tests/test_mixed.py::test_sku[known]"], "broken": ["tests/test_mixed.py::test_old_way"]}
    assert (done.data["verdict"], done.data["also"]) == ("VERIFIED", also)
    assert any("the fix breaks" in warning and "test_old_way" in warning for warning in done.data["warnings"])
    assert exf("verify", repo.with_suffix(".exf"), "--no-replay", "--json").data["also"] == also


def test_options_and_settings_reach_the_tests(exf, repo_of):
    files = {
        "pyproject.toml": '[tool.exf]\nenv = {SHELF = "top"}\n',
        "conftest.py": 'def pytest_addoption(parser):\n    parser.addoption("--sku")\n',
        "tests/test_shop.py": "import os\nfrom samples import LEVELS\nfrom shop import stock\n\n\n"
        "def test_it(pytestconfig):\n"
        '    assert (os.environ["SHELF"], os.environ["AISLE"], pytestconfig.option.sku) == ("top", "a b", "x")\n'
        '    assert stock(LEVELS, "x") == 0\n',
        "samples.py": "LEVELS = {}\n",
    }
    repo = repo_of(BUGGY, FIXED | files)
    options = ("--env", "AISLE=a b", "--pytest-arg=--sku=x")
    assert "--test-file samples.py" in exf.pack(repo, *options).stderr
    done = exf.pack(repo, *options, "--test-file", "samples.py")
    assert done.data["verdict"] == "VERIFIED"
    assert all(word in "\n".join(done.data["warnings"]) for word in ("samples.py", "--sku=x", "AISLE=a b"))


STRICT = {"pytest.ini": "[pytest]\nfilterwarnings = error\n"}
WARN = 'import warnings\n\n\ndef stock(levels, sku):\n    warnings.warn("old", DeprecationWarning)\n    return {}\n'


def test_a_warning_that_the_project_makes_an_error_does_not_sink_a_fix(exf, repo_of):
    before, after = ({"shop.py": WARN.format(code)} for code in ("levels[sku]", "levels.get(sku, 0)"))
    done = exf.pack(repo_of(STRICT | before, FIXED | after))
    assert done.data["verdict"] == "VERIFIED"
    assert done.data["failures"][IT]["exception"] == "builtins.KeyError"


def test_a_warning_alone_is_a_flip_only_when_it_is_expected(exf, repo_of):
    repo = repo_of(STRICT | {"shop.py": WARN.format("0")}, FIXED)
    refused = exf.pack(repo)
    assert refused.result == (1, "not-proven", "passes-on-buggy")
    assert "--expect DeprecationWarning" in refused.stderr
    assert exf.pack(repo, "--expect", "DeprecationWarning").data["verdict"] == "VERIFIED"


def test_a_hang_beside_an_ordinary_flip_is_left_out_with_the_option_that_admits_it(exf, repo_of):
    hang = "\n\ndef wait():\n    import time\n    time.sleep({})\n"
    test = "import shop\n\n\ndef test_hang():\n    shop.wait()\n\n\n" + TEST
    repo = repo_of(
        {"shop.py": BUGGY["shop.py"] + hang.format(600)},
        {"shop.py": FIXED["shop.py"] + hang.format(0), "tests/test_shop.py": test},
    )
    done = exf.pack(repo, "--timeout", 8)
    assert done.data["tests"] == [IT]
    assert "--expect timeout" in done.data["dropped"]["tests/test_shop.py::test_hang"]


def test_a_misspelt_test_is_answered_with_the_nearest(exf, repo_of):
    done = exf.pack(repo_of(BUGGY, FIXED), "--test", IT + "t")
    assert done.result == (1, "not-proven", "not-run")
    assert done.data["message"].endswith(f"there is {IT}")
